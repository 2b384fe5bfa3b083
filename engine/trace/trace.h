#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/ir/graph.h"
#include "engine/ir/root_map.h"
#include "engine/trace/verdict.h"

namespace fusestep {

enum class Stage : std::uint8_t { Graph, Concrete, Segment, Schedule, Replay, Lower };
enum class Outcome : std::uint8_t { Done, Skipped, Refused, Failed };

/// In lower case, as in JSON.
std::string_view name_of(Stage stage);
std::string_view name_of(Outcome outcome);

/// A tensor that a step is about.
struct Subject {
  std::string name;
  TensorId tensor;  ///< In the graph that the step's stage works on.
  TensorId origin;  ///< In the script's graph.
};

Subject subject(const Graph& graph, TensorId tensor);

/// What one step of a replay did, for views. A replay makes the loops of `target` follow those of `model`.
struct ReplayEvent {
  enum class Kind : std::uint8_t {
    Begin,      ///< The parent of the others. `pairs` is the root map.
    Mark,       ///< The step's `axes`: the model's first `position` loop axes.
    Influence,  ///< `transform` made a marked axis, so its inputs, the step's `axes`, are marked.
    Map,        ///< `pairs`: the influenced axes at which the forward pass starts.
    Apply,      ///< `transform` was repeated on the target as `counterpart`; `pairs` are their outputs.
    Reuse,      ///< The same, where the target already had `counterpart`.
    Skip,       ///< `transform` was not repeated.
    Drop,       ///< The target's own `counterpart` was in the way, and is undone.
    Order,      ///< The matched axes, `pairs`, moved to the front.
  };

  Kind kind = Kind::Begin;
  TensorId model;
  TensorId target;
  int position = 0;
  TransformId transform;
  TransformId counterpart;
  AxisPairs pairs;  ///< The model's axis, then the target's.
};

/// What one step of segmentation did, for views. Ids are those of `Segmentation::graph`.
struct GroupEvent {
  enum class Kind : std::uint8_t {
    Whole,  ///< All ops were offered as one group; if that was refused, each now is a group.
    Merge,  ///< The groups that hold `first` and `second` became one, unless the step was refused.
    Final,  ///< The group that holds `first` is segment `segment`.
  };

  Kind kind = Kind::Merge;
  TensorId first;
  TensorId second;
  int segment = -1;
  std::vector<Verdict> verdicts;
};

/// An op as it was and as a pass left it.
struct Rewrite {
  std::string before;
  std::string after;
};

/// For the parts that few steps have, since a large fusion has hundreds of thousands of steps.
template <typename Part>
std::shared_ptr<const Part> boxed(Part part) {
  return std::make_shared<const Part>(std::move(part));
}

/// One decision and its reason.
struct Step {
  Stage stage = Stage::Graph;
  std::string action;  ///< A word or two, such as "split" or "merge groups".
  std::string reason;  ///< One sentence with the numbers that decided it.
  std::vector<Subject> subjects;
  Outcome outcome = Outcome::Done;
  std::vector<AxisId> axes;  ///< The axes that it made or is about.
  std::optional<ReplayEvent> replay;
  SourcePosition position;
  std::shared_ptr<const Rewrite> rewrite;
  std::shared_ptr<const GroupEvent> grouping;

  int parent = -1;   ///< The step that this one is a part of.
  int depth = 0;     ///< How many ancestors it has.
  int segment = -1;  ///< Whose schedule or kernel it shapes.
  int version = 0;   ///< Of that segment's Schedule, once this step is done (but not yet its parts).
};

/// Every decision of one compilation, in order. A step's parts follow it directly.
class Trace {
 public:
  /// While this lives, new steps are parts of the step that opened it.
  class [[nodiscard]] Scope {
   public:
    Scope(Trace& trace, int step) : trace_(&trace), outer_(trace.parent_) { trace.parent_ = step; }
    ~Scope() { trace_->parent_ = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Trace* trace_;
    int outer_;
  };

  /// Fills in the parent, the depth and the segment, and returns the step's index.
  int add(Step step);
  Scope open(Step step) { return {*this, add(std::move(step))}; }

  /// Goes on with steps that were recorded apart, and in the segment that they ended in.
  void append(Trace later);

  /// Steps are large, so moving them costs more than room that is never touched.
  void reserve(size_t steps) { steps_.reserve(steps); }

  /// The steps that follow belong to this segment.
  void enter_segment(int segment) { segment_ = segment; }

  /// The steps that follow come from this place in the script, unless they name another.
  void at(SourcePosition position) { position_ = position; }

  /// Once this is stopped, `add` throws `Cancelled`. A pass that works long between steps checks it itself.
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
  int parent_ = -1;
  int segment_ = -1;
  SourcePosition position_;
  std::stop_token stop_;
};

}  // namespace fusestep
