#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "app/window/context.h"
#include "app/window/widgets/canvas.h"
#include "app/window/widgets/code_view.h"
#include "app/window/widgets/file_picker.h"
#include "viz/coverage.h"
#include "viz/dataflow.h"
#include "viz/domain_picture.h"
#include "viz/loop_nest.h"
#include "viz/memory_map.h"
#include "viz/rewrites.h"

// A panel is a struct of what it remembers between frames, and a function that draws it into the current
// ImGui window. `revision` is the session's when the panel last caught up with it.

namespace fusestep::window {

struct ScriptPanel {
  CodeView code;
  int revision = -1;
};
void draw_script(const Context& context, ScriptPanel& panel);

struct StepsPanel {
  int revision = -1;
};
void draw_steps(const Context& context, StepsPanel& panel);

void draw_reason(const Context& context);

/// The Dataflow and the Segments panel each have one.
struct TensorGraphPanel {
  Derived<SharedDocument, viz::DataflowScene> scene;
  Canvas canvas;
  int revision = -1;
};
void draw_dataflow(const Context& context, TensorGraphPanel& panel);
void draw_segments(const Context& context, TensorGraphPanel& panel);

/// The graph that `compute` makes of the document, in all the room but `reserved` at the bottom.
void draw_tensor_graph(const Context& context, TensorGraphPanel& panel, float reserved,
                       viz::DataflowScene (*compute)(const SharedDocument&, const std::stop_token&));

struct DomainsPanel {
  using Key = std::pair<SharedDocument, viz::DomainFocus>;
  Derived<Key, viz::DomainScene> scene;
  viz::DomainFocus focus;
  viz::AxisColours colours = viz::AxisColours::Kind;
  bool all_tensors = false;
  Canvas canvas;
  int revision = -1;
  bool painted = false;
};
void draw_domains(const Context& context, DomainsPanel& panel);

struct LoopsPanel {
  using Key = std::tuple<SharedDocument, viz::Moment, viz::Moment>;  ///< After the step, and before it.
  Derived<Key, std::vector<viz::NestLine>> nest;
  int revision = -1;
};
void draw_loops(const Context& context, LoopsPanel& panel);

struct CudaPanel {
  SharedDocument document;  ///< With `segment`, whose `source` it is.
  int segment = -1;
  CudaSource source;
  CodeView code;
  int revision = -1;
};
void draw_cuda(const Context& context, CudaPanel& panel);

struct TensorsPanel {
  enum class Values { Got, Reference, Difference };
  int output = 0;
  Values values = Values::Got;
  std::int64_t first_row = 0;
  std::int64_t first_column = 0;
  int revision = -1;
};
void draw_tensors(const Context& context, TensorsPanel& panel);

struct InputsPanel {
  FilePicker picker;
  float outcome_height = 0;  ///< As it was drawn last.
};
void draw_inputs(const Context& context, InputsPanel& panel);

/// Loads an `.npy` into the selected input, or else into the first tensor.
void drop_file(Session& session, const std::string& path);

struct LayoutPanel {
  Derived<SharedDocument, std::vector<viz::StoredTensor>> tensors;
  std::string tensor;  ///< The name of the one that is shown.
  std::int64_t first_row = 0;
  viz::Picture picture;
};
void draw_layout(const Context& context, LayoutPanel& panel);

struct RewritesPanel {
  Derived<SharedDocument, std::vector<viz::RewriteView>> rewrites;
  int shown = -1;
};
void draw_rewrites(const Context& context, RewritesPanel& panel);

struct ElementsPanel {
  /// The last three are the tensor, the position of its loop, and the index.
  using Key = std::tuple<SharedDocument, viz::Moment, TensorId, int, std::int64_t>;
  Derived<Key, viz::Coverage> coverage;
  std::int64_t index = 0;
};
void draw_elements(const Context& context, ElementsPanel& panel);

struct SchedulePanel {
  std::int64_t factor = 4;
  std::string export_path;
  std::string exported;  ///< The file that was written last.
  std::optional<Error> export_error;
  size_t calls_seen = 0;
};
void draw_schedule(const Context& context, SchedulePanel& panel);

}  // namespace fusestep::window
