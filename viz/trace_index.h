#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/pipeline/compile.h"
#include "viz/breakpoints.h"

namespace fusestep::viz {

/// Consecutive steps of one phase, from `first` up to but not including `end`.
struct PhaseRun {
  Stage phase = Stage::Graph;
  int first = 0;
  int end = 0;
};

/// How far compilation got in one stage.
struct StageProgress {
  enum class State : std::uint8_t {
    Done,
    Partial,  ///< Some segments went through it before another failed.
    Failed,
    NotReached,
  };

  Stage stage = Stage::Graph;
  State state = State::Done;
  int steps = 0;
};

/// What a timeline needs to know of a trace, so that no frame has to read all of it. For one thread only.
class TraceIndex {
 public:
  /// `compilation` must outlive this.
  explicit TraceIndex(const Compilation& compilation);

  [[nodiscard]] const std::vector<PhaseRun>& runs() const { return runs_; }
  [[nodiscard]] const std::array<StageProgress, 5>& stages() const { return stages_; }

  /// Where the stage next begins after `step`, wrapping round; its failure, if it has one. -1 if it has no
  /// steps.
  [[nodiscard]] int entry_of(const StageProgress& stage, int step) const;

  /// These are in order, and are found when they are first asked for.
  [[nodiscard]] const std::vector<int>& steps_about(const std::string& tensor) const;
  [[nodiscard]] const std::vector<int>& stops_of(const Breakpoint& breakpoint) const;

 private:
  const Trace* trace_;
  std::vector<PhaseRun> runs_;
  std::array<StageProgress, 5> stages_ = {
      {{Stage::Graph}, {Stage::Concrete}, {Stage::Segment}, {Stage::Schedule}, {Stage::Lower}}};
  mutable std::map<std::string, std::vector<int>> about_;
  mutable std::map<std::string, std::vector<int>> stops_;  // By the breakpoint's description.
};

}  // namespace fusestep::viz
