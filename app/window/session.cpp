#include "app/window/session.h"

#include "engine/support/containers.h"
#include "viz/segment_facts.h"
#include "viz/segment_scene.h"

namespace fusestep::window {
namespace {

void refresh(Session& session, bool new_document = false) {
  const Compilation& compilation = session.compilation();
  const viz::SegmentPart part = session.selection.part;
  const int segment = part.kind == viz::SegmentPart::Kind::Segment
                          ? part.index
                          : viz::segment_to_show(compilation, session.step, session.attention);
  const viz::Moment moment = viz::moment_of(compilation, segment, session.step);
  if (new_document || moment.segment != session.moment.segment) session.selection.axis = {};
  if (new_document || moment != session.moment) session.graph = viz::graph_at(compilation, moment);
  session.moment = moment;
  ++session.revision;
}

void show_editors_document(Session& session) {
  session.runner.cancel();
  const SharedDocument before = std::exchange(session.document, session.editor.document());
  session.playback.reset();
  // Numbers do not outlast a compilation, unless the same segments came of it.
  if (!before || !viz::have_same_segments(before->compilation, session.compilation())) {
    session.selection.part = {};
    session.expanded = viz::default_expansion(session.compilation());
  }
  session.tree = {};
  const std::vector<int> outermost = session.tree.visible(session.compilation().trace);
  session.step = outermost.empty() ? -1 : outermost.back();
  session.attention = session.selection.tensor;
  refresh(session, true);
}

}  // namespace

Session::Session(Document opened)
    : editor(std::make_shared<const Document>(std::move(opened))), inputs(editor.document()) {
  show_editors_document(*this);
}

void go_to_step(Session& session, int step) {
  session.step = std::min(std::max(step, 0), viz::last_step(session.compilation()));
  session.tree.reveal(session.compilation().trace, session.step);
  session.attention = {};
  session.playback.reset();
  const Step* now = session.current_step();
  if (now == nullptr || session.selection.part != viz::SegmentPart::segment(now->segment))
    session.selection.part = {};
  refresh(session);
}

void play(Session& session, int from, int until) {
  constexpr double kSlowest = 2.5;
  constexpr double kLongestSeconds = 40;
  go_to_step(session, from);
  session.playback = {until, std::max(kSlowest, std::abs(until - from) / kLongestSeconds)};
}

void play_on(Session& session, double seconds) {
  if (!session.playback) return;
  Playback playback = *session.playback;
  playback.due += std::min(seconds, 0.1) * playback.steps_per_second;
  const int due = static_cast<int>(playback.due);
  playback.due -= due;
  if (due > 0) go_to_step(session, session.step + std::clamp(playback.until - session.step, -due, due));
  session.playback = session.step == playback.until ? std::nullopt : std::optional(playback);
}

void select_part(Session& session, viz::SegmentPart part, const viz::TensorRef& tensor) {
  session.selection = {.tensor = tensor, .part = part};
  session.attention = tensor;
  refresh(session);
}

void select(Session& session, const viz::TensorRef& tensor) {
  session.selection = {tensor};
  session.attention = tensor;
  refresh(session);
}

void select_in_place(Session& session, const viz::TensorRef& tensor, AxisId axis) {
  const TensorId id = viz::find_tensor(session.graph, tensor);
  const int loop = id.valid() ? index_of(loop_axes(session.graph[id]), axis) : -1;
  session.selection = {tensor, axis, std::max(loop, 0)};
  refresh(session);
}

void select_loop(Session& session, const viz::TensorRef& tensor, int loop) {
  const TensorId id = viz::find_tensor(session.graph, tensor);
  const bool exists = id.valid() && loop < length(session.graph[id].loop);
  session.selection = {tensor, exists ? session.graph[id].loop[loop].axis : AxisId{}, loop};
  refresh(session);
}

viz::TensorRef main_subject(const Session& session) {
  const std::vector<viz::TensorRef> subjects = viz::subjects_at(session.compilation(), session.step);
  return subjects.size() == 1 || subjects.size() == 2 ? subjects.front() : viz::TensorRef{};
}

TensorId tensor_in_hand(const Session& session, const Graph& graph) {
  for (const viz::TensorRef& wanted : {session.selection.tensor, main_subject(session)}) {
    const TensorId found = viz::find_tensor(graph, wanted);
    if (found.valid()) return found;
  }
  return graph.outputs.empty() ? TensorId{} : graph.outputs.front().tensor;
}

void poll(Session& session) {
  session.editor.poll();
  session.inputs.poll(session.jobs, session.editor);
  if (session.editor.document() != session.document) show_editors_document(session);
  session.runner.poll();
}

}  // namespace fusestep::window
