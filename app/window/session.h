#pragma once

#include <memory>

#include "app/window/input_editor.h"
#include "app/window/jobs.h"
#include "app/window/runner.h"
#include "app/window/schedule_editor.h"
#include "app/window/step_tree.h"
#include "viz/segment_part.h"
#include "viz/timeline.h"

namespace fusestep::window {

/// The one thing that is lit in every panel.
struct Selection {
  viz::TensorRef tensor;
  AxisId axis;   ///< In the session's `graph`; may be invalid.
  int loop = 0;  ///< The tensor's loop that was picked last. It outlasts steps and edits, unlike `axis`.
  viz::SegmentPart part;
};

/// Stepping by the clock, forwards or backwards.
struct Playback {
  int until = 0;
  double steps_per_second = 1;
  double due = 0;  ///< The steps that the clock has earned and that are not taken yet.
};

/// All that the window shows, with no widget in it. Read the fields; change them through the functions below.
struct Session {
  explicit Session(Document opened);

  Jobs jobs;
  ScheduleEditor editor;
  InputEditor inputs;
  Runner runner;

  SharedDocument document;  ///< The editor's, as of the last `poll`.
  int step = -1;
  StepTree tree;
  Selection selection;
  std::optional<Playback> playback;
  std::vector<bool> expanded;  ///< For each segment, whether the Segments view draws its ops.

  /// The tensor that views turn to. It is none after a step, and then they follow the step.
  viz::TensorRef attention;

  /// Counts the changes of all the above. A panel that sees a new number repaints and scrolls to the news.
  int revision = 0;

  viz::Moment moment;  ///< The segment that views show, as it stands at `step`.
  Graph graph;         ///< At that moment.

  [[nodiscard]] const Compilation& compilation() const { return document->compilation; }

  /// Null if the trace is empty.
  [[nodiscard]] const Step* current_step() const { return viz::step_at(compilation(), step); }
};

/// Stops at either end of the trace, and ends any playback.
void go_to_step(Session& session, int step);

/// Plays from `from` to `until`, at a pace that suits the distance.
void play(Session& session, int from, int until);

/// Takes the steps that are due after this many more seconds.
void play_on(Session& session, double seconds);

/// Selects a segment or a cut, and perhaps a tensor in it. The views turn to a segment.
void select_part(Session& session, viz::SegmentPart part, const viz::TensorRef& tensor = {});

/// Selects a tensor, or nothing, and turns the views to it.
void select(Session& session, const viz::TensorRef& tensor);

/// Selects a tensor of the session's graph, and perhaps one of its axes, and leaves the views where they are.
void select_in_place(Session& session, const viz::TensorRef& tensor, AxisId axis = {});

/// The same for a loop, by its position.
void select_loop(Session& session, const viz::TensorRef& tensor, int loop);

/// The tensor that the current step acts on; none if it is about none, or about a crowd.
viz::TensorRef main_subject(const Session& session);

/// The tensor of `graph` whose loops the user can pick from: the selected one, else the step's, else an
/// output.
TensorId tensor_in_hand(const Session& session, const Graph& graph);

/// Takes in finished edits and runs. Once for each frame.
void poll(Session& session);

}  // namespace fusestep::window
