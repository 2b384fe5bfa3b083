#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

namespace fusestep {

/// What `define_tensor` promises about one dimension of an input.
struct InputDimension {
  std::int64_t size = -1;  ///< -1 is known at run time, and 1 is a broadcast.
  bool contiguous = false;
  bool expanded = false;  ///< Its stride is 0.
};

/// Builds the Graph of a script, one call for each call of the script.
///
/// Each method checks what can be checked without the inputs and throws bad input at the current position.
/// Dimensions may be negative. Where a size is wanted, a scalar of any type that holds a whole number will
/// do.
class GraphBuilder {
 public:
  std::uint64_t seed = 0;  ///< For the random ops that are given none.
  int streams_drawn = 0;   ///< How many of those there are so far.

  /// The script position of the calls that follow.
  void at(SourcePosition position) { position_ = position; }

  /// `stride_order` is a permutation with 0 for the fastest dimension, or empty for row-major.
  TensorId input_tensor(const std::vector<InputDimension>& dimensions, DataType type,
                        const std::vector<int>& stride_order = {});
  Scalar input_scalar(DataType type);

  /// Promotes the types and lines up the ranks. Scalars alone give a scalar.
  Operand elementwise(const Elementwise& function, std::vector<Operand> operands);
  Operand cast(const Operand& operand, DataType type);

  /// Either bound may be missing.
  Operand clamp(const Operand& operand, const std::optional<Operand>& low,
                const std::optional<Operand>& high);

  /// `name` is "sum", "prod", "max", "min" or "welford". No `dims` means all of them.
  TensorId reduce(std::string_view name, TensorId tensor, const std::optional<std::vector<int>>& dims,
                  bool keepdim = false, std::optional<DataType> type = std::nullopt);

  TensorId broadcast(TensorId tensor, const std::vector<bool>& is_new);
  TensorId broadcast_in_dim(TensorId tensor, const std::vector<Scalar>& shape, const std::vector<int>& dims);
  TensorId expand(TensorId tensor, const std::vector<Scalar>& shape);
  TensorId squeeze(TensorId tensor, const std::vector<int>& dims, bool squeeze_expanded = false);
  TensorId permute(TensorId tensor, const std::vector<int>& dims);
  TensorId full(const std::vector<Scalar>& shape, const Operand& fill, std::optional<DataType> type);
  TensorId iota(const Scalar& count, const Scalar& start, const Scalar& step, DataType type);
  TensorId segment_set(TensorId tensor);

  /// A copy that has this layout if it becomes an output.
  TensorId stride_order(TensorId tensor, const std::vector<int>& order);

  Scalar size(TensorId tensor, int dim);
  std::vector<Scalar> shape(TensorId tensor);

  /// A scalar becomes a 0-d tensor.
  void add_output(const Operand& operand, const std::vector<int>& stride_order = {});

  /// An output that is written over the input `target`.
  void add_output_over(const Operand& operand, TensorId target);

  /// Names a tensor or a scalar input after the script's variable. The first name stays, and a name that
  /// is taken gets a number.
  void name(const Operand& operand, const std::string& name);

  /// The graph so far.
  [[nodiscard]] const Graph& graph() const { return graph_; }

  /// Whether the graph has reached the limit on ops.
  [[nodiscard]] bool is_full() const;

  /// Names what the script left unnamed.
  [[nodiscard]] Graph finish() const;

  /// Adds a tensor for `op`, with the axes that follow from its operands.
  TensorId add(Op op, DataType type);

  /// Adds a tensor with these axes, for an op of which nothing is known but its label and operands.
  TensorId add_opaque(Op op, DataType type, const std::vector<IterDomain>& axes);

  /// Wraps a negative dimension and refuses one out of range.
  [[nodiscard]] int dimension(int dim, int rank) const;

  /// Bad input at the current position.
  [[nodiscard]] Error refuse(const std::string& cause, std::string hint = {}) const;

 private:
  [[nodiscard]] DataType type_of(const Operand& operand) const;
  [[nodiscard]] DataType common_type(std::span<const Operand> operands) const;
  [[nodiscard]] std::vector<int> distinct_dimensions(const std::vector<int>& dims, int rank) const;
  [[nodiscard]] std::vector<int> permutation(const std::vector<int>& dims, int rank) const;
  Operand call(const Elementwise& function, std::vector<Operand> operands, DataType operand_type,
               DataType result_type);

  Graph graph_;
  SourcePosition position_;
};

}  // namespace fusestep
