#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "engine/ir/builder.h"
#include "engine/ir/printer.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

/// A fusion that a test defines and then schedules. `finish` lies between the two.
class Fusion : public testing::Test {
 protected:
  TensorId input(const std::vector<std::int64_t>& sizes) {
    std::vector<InputDimension> dims;
    dims.reserve(sizes.size());
    for (const std::int64_t size : sizes) dims.push_back({size, true});
    return named(builder.input_tensor(dims, DataType::Float));
  }

  TensorId neg(TensorId tensor) { return named(builder.elementwise(elementwise("neg"), {tensor})); }
  TensorId add(TensorId left, TensorId right) {
    return named(builder.elementwise(elementwise("add"), {left, right}));
  }
  TensorId sum(TensorId tensor, int dim) { return named(builder.reduce("sum", tensor, {{dim}})); }
  TensorId broadcast(TensorId tensor, const std::vector<bool>& is_new) {
    return named(builder.broadcast(tensor, is_new));
  }
  TensorId transpose(TensorId tensor) { return named(builder.permute(tensor, {1, 0})); }

  void finish(const std::vector<TensorId>& outputs) {
    for (const TensorId output : outputs) builder.add_output(output);
    schedule = Schedule(builder.finish());
  }

  [[nodiscard]] const Graph& graph() const { return schedule.graph(); }
  [[nodiscard]] AxisId loop(TensorId tensor, int index) const { return graph()[tensor].loop.at(index).axis; }

  /// Each loop's kind and extent, with a bar at the compute-at position, as in `i3 | i4 r9`.
  [[nodiscard]] std::string loops(TensorId tensor) const {
    std::string text;
    int depth = 0;
    for (const LoopAxis each : graph()[tensor].loop) {
      const IterDomain& axis = graph()[each.axis];
      text += fmt::format(" {}{}", name_of(axis.kind).front(), to_string(axis.extent));
      if (each.parallel != ParallelType::Serial) text += fmt::format(":{}", name_of(each.parallel));
      if (++depth == graph()[tensor].compute_at) text += " |";
    }
    return text.substr(1);
  }

  [[nodiscard]] std::vector<std::string> replay_steps() const {
    std::vector<std::string> actions;
    for (const Step& step : trace.steps()) {
      if (step.stage == Stage::Replay) actions.push_back(step.action);
    }
    return actions;
  }

  /// The cause and the way out. The call must throw bad input that has both.
  static std::string refusal(const std::function<void()>& call) {
    try {
      call();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, ErrorKind::BadInput);
      EXPECT_NE(error.hint, "");
      return fmt::format("{}; {}", error.what(), error.hint);
    }
    return "it was accepted";
  }

  GraphBuilder builder;
  Schedule schedule;
  Trace trace;
  Scheduling to{schedule, trace};

 private:
  TensorId named(const Operand& operand) {
    const TensorId tensor = std::get<TensorId>(operand);
    builder.name(tensor, fmt::format("T{}", tensor.index));
    return tensor;
  }
};

}  // namespace fusestep
