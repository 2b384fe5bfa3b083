#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/compile.h"

namespace fusestep::property {

/// Scheduling calls that only make sense together, such as a binding and the `parallelize_like` after it.
using Move = std::vector<ScheduleCall>;

/// A fusion's manual schedule as it grows. It is compiled after each move, so the next can be chosen by the
/// loops as they stand. Tensors have the ids that a `ScheduleCall` uses.
class Draft {
 public:
  explicit Draft(Script fusion);

  /// Keeps the move unless it is refused with a way out, or launches more threads than a test can wait for.
  void attempt(const Move& move);

  /// For a move that is legal by construction.
  void require(const Move& move);

  /// An error that should not have been. The move that caused it is the script's last.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  [[nodiscard]] const Script& script() const { return script_; }

  [[nodiscard]] const Kernel& kernel() const { return *compilation_.segments.at(0).kernel; }
  [[nodiscard]] const Graph& graph() const { return compilation_.segments.at(0).schedule.graph(); }
  [[nodiscard]] const Tensor& operator[](TensorId tensor) const { return graph()[scheduled(tensor)]; }
  [[nodiscard]] std::vector<TensorId> tensors() const { return names_.ids(); }
  [[nodiscard]] std::vector<TensorId> computed() const;
  [[nodiscard]] std::vector<TensorId> intermediates() const;
  [[nodiscard]] std::vector<TensorId> consumers(TensorId tensor) const;
  [[nodiscard]] TensorId first_output() const { return script_.graph.outputs.at(0).tensor; }

  /// The id that the next call to return a tensor gives it.
  [[nodiscard]] TensorId next_tensor() const { return TensorId{names_.size()}; }

  [[nodiscard]] int loops(TensorId tensor) const;
  [[nodiscard]] const IterDomain& axis(TensorId tensor, int loop) const;
  [[nodiscard]] std::int64_t value(const Scalar& scalar) const {
    return compilation_.bindings.integer(scalar);
  }

  int attempted = 0;
  int refused = 0;

 private:
  [[nodiscard]] TensorId scheduled(TensorId tensor) const;
  void make(const Move& move, bool may_be_refused);

  Script script_;
  IdVector<TensorId, std::string> names_;
  Compilation compilation_;
  std::optional<Error> failure_;
};

}  // namespace fusestep::property
