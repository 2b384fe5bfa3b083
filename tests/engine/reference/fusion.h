#pragma once

#include <gmock/gmock.h>

#include <limits>

#include "engine/ir/builder.h"
#include "engine/reference/reference.h"

namespace fusestep {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A graph that is built together with its inputs' values.
struct Fusion : GraphBuilder {
  TensorId input(DataType type, const Shape& sizes, const std::vector<double>& values) {
    inputs.push_back(HostTensor::of(type, sizes, {values.begin(), values.end()}));
    return input_tensor(std::vector<InputDimension>(sizes.size()), type);
  }

  TensorId floats(const std::vector<double>& values) {
    return input(DataType::Float, {std::ssize(values)}, values);
  }

  TensorId call(std::string_view name, std::vector<Operand> operands) {
    return std::get<TensorId>(elementwise(fusestep::elementwise(name), std::move(operands)));
  }

  TensorId to(TensorId tensor, DataType type) { return std::get<TensorId>(cast(tensor, type)); }

  /// An op that is given as it is. Its tensor has the axes of its operand, which the reference must not read.
  TensorId raw(const Op& op, DataType type) {
    const TensorId tensor = segment_set(std::get<TensorId>(op.operands.at(0)));
    raw_ops[tensor] = {op, type};
    return tensor;
  }

  [[nodiscard]] Expected expect(TensorId tensor) const {
    Graph whole = graph();
    for (const auto& [id, op] : raw_ops) std::tie(whole.tensors[id].op, whole.tensors[id].type) = op;
    return evaluate_reference(whole, inputs, {tensor}).at(tensor);
  }

  std::vector<HostTensor> inputs;
  std::map<TensorId, std::pair<Op, DataType>> raw_ops;
};

inline Scalar real(double value) { return Scalar::constant(value, DataType::Double); }

inline std::vector<double> doubles(const HostTensor& tensor) {
  std::vector<double> values;
  for (const Number value : tensor.values()) values.push_back(as_double(value));
  return values;
}

}  // namespace fusestep
