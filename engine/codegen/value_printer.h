#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "engine/codegen/expressions.h"
#include "engine/codegen/index_printer.h"

namespace fusestep {

/// Spells the elements that a kernel's statements touch and the values that they compute, and hands out the
/// names of its variables.
class ValuePrinter {
 public:
  explicit ValuePrinter(const Kernel& kernel);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  IndexPrinter& indices() { return indices_; }

  /// A legal and unused identifier that is much like `wanted`.
  std::string claim(std::string_view wanted);
  std::string name_parameter(const KernelParameter& value);
  [[nodiscard]] const std::string& name(TensorId tensor) const { return tensors_[tensor]; }
  [[nodiscard]] bool is_single_register(TensorId tensor) const;

  /// What each of the tensor's registers holds, which for a Welford reduction is more than a number.
  [[nodiscard]] std::string register_type(TensorId tensor) const;

  /// The element, as something to assign to or to take the address of.
  std::string place(const Access& access);
  Expression read(const Source& source, DataType type);

  /// The new value of the target of a Compute, and of an Accumulate.
  Expression value_of(const Statement& statement);
  Expression accumulated(const Statement& statement);

  /// For a reduction or a scan: what it starts from, and a lambda that combines two partial results.
  [[nodiscard]] Expression identity(TensorId tensor) const;
  [[nodiscard]] std::string fold_lambda(TensorId tensor) const;

 private:
  Expression elementwise_value(const Statement& statement);
  Expression iota_value(const Statement& statement);
  Expression looked_up(const Statement& statement);
  Expression first_that_applies(std::span<const Source> sources, DataType type);

  const Kernel& kernel_;
  const Graph& graph_;
  Names names_;
  IdVector<TensorId, std::string> tensors_;
  std::map<std::pair<Scalar, DataType>, std::string> parameters_;
  IndexPrinter indices_;
};

}  // namespace fusestep
