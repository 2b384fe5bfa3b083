#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep::writer {

/// Spells the tensors and scalars of a graph, a script's or a concrete one, as calls on `fd`. Only what
/// nvFuser has no op for takes one of fusestep's own.
class OpWriter {
 public:
  explicit OpWriter(const Graph& graph) : graph_(graph) {}

  /// The expression that makes this tensor of its operands' variables.
  [[nodiscard]] std::string definition(TensorId id) const;
  [[nodiscard]] std::string of(const Operand& operand) const;

  /// The functions that those expressions call, if any.
  [[nodiscard]] std::string preamble() const;

  IdVector<TensorId, std::string> tensors;  ///< Their variables.
  std::vector<std::string> inputs;

 private:
  [[nodiscard]] std::string list(const std::vector<Operand>& operands) const;
  [[nodiscard]] std::string sizes_text(const std::vector<Scalar>& sizes) const;
  [[nodiscard]] std::string call_of(const Elementwise& function, const std::vector<Operand>& operands,
                                    DataType type) const;
  [[nodiscard]] std::string symbol_text(const Symbol& symbol) const;
  [[nodiscard]] std::string input_text(TensorId id) const;
  [[nodiscard]] std::string broadcast_text(const Op& op) const;
  [[nodiscard]] std::string reduction_text(const Tensor& tensor) const;
  [[nodiscard]] std::string matmul_text(const Tensor& tensor) const;
  [[nodiscard]] std::string resize_text(const Op& op) const;
  [[nodiscard]] std::string cat_text(const Op& op) const;
  [[nodiscard]] std::string gather_text(const Op& op) const;

  const Graph& graph_;
};

}  // namespace fusestep::writer
