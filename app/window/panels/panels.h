#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "app/window/context.h"
#include "app/window/widgets/canvas.h"
#include "app/window/widgets/file_picker.h"
#include "app/window/widgets/graph_tools.h"
#include "app/window/widgets/script_export.h"
#include "viz/coverage.h"
#include "viz/domain_picture.h"
#include "viz/loop_nest.h"
#include "viz/memory_map.h"
#include "viz/rewrites.h"
#include "viz/segment_facts.h"
#include "viz/segment_scene.h"
#include "viz/what_if.h"

// A panel is a struct of what it remembers between frames, and a function that draws it into the current
// ImGui window. `revision` is the session's when the panel last caught up with it.

namespace fusestep::window {

void draw_reason(const Context& context);

struct SegmentsPanel {
  using Key = std::pair<SharedDocument, viz::Expansion>;
  Derived<Key, viz::SegmentScene> scene{6};
  std::shared_ptr<const viz::SegmentScene> shown;  ///< It stays up until the next one is laid out.
  SharedDocument shown_document;
  int anchor = -1;  ///< The segment that was folded or unfolded last, which keeps its place.
  Canvas canvas{.reading_zoom = 0.8F};
  GraphTools tools;
  int revision = -1;
};
void draw_segments(const Context& context, SegmentsPanel& panel);

struct WhyPanel {
  SharedDocument document;  ///< Whose `cuts` and `tallies` they are.
  std::vector<int> cuts;
  std::vector<viz::CutTally> tallies;
  int more_cuts = 0;  ///< Listed beyond the first few.
  viz::SegmentPart part;

  ScriptExport exporter;
  Task<std::string> saving_values;  ///< Of the exported segment's inputs; it gives their folder.
  Finished<std::string> saved_values;
};
void draw_why(const Context& context, WhyPanel& panel);
void draw_why_segment(const Context& context, WhyPanel& panel, int segment);

struct WhatIfPanel {
  using Key = std::pair<SharedDocument, SharedDocument>;  ///< Before the overrides, and now.
  Derived<Key, viz::CostChange> costs;
  bool was_refused = false;
};
void draw_what_if(const Context& context, WhatIfPanel& panel);

/// Compiles under these overrides, and shows the panel that will tell the outcome.
void ask_what_if(const Context& context, Overrides overrides);

struct DomainsPanel {
  using Key = std::pair<SharedDocument, viz::DomainFocus>;
  Derived<Key, viz::DomainScene> scene{6};
  viz::DomainFocus focus;
  viz::AxisColours colours = viz::AxisColours::Kind;
  bool all_tensors = false;
  bool neighbours = false;  ///< Every producer and consumer is shown, not just one.
  Canvas canvas;
  GraphTools tools;
  bool lettered = true;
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
  ScriptExport exporter;
  size_t calls_seen = 0;
};
void draw_schedule(const Context& context, SchedulePanel& panel);

}  // namespace fusestep::window
