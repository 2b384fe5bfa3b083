#pragma once

#include "app/window/context.h"
#include "app/window/widgets/graph_tools.h"
#include "viz/dataflow.h"

namespace fusestep::window {

struct DataflowPanel {
  using Key = std::pair<SharedDocument, viz::DataflowFocus>;
  Derived<Key, viz::DataflowScene> scene{6};
  std::shared_ptr<const viz::DataflowScene> shown;  ///< It stays up until the next one is laid out.
  SharedDocument document;
  std::optional<bool> focused;  ///< Until the user says, only a large graph is.
  viz::DataflowFocus focus;
  Canvas canvas;
  GraphTools tools;
  int revision = -1;
};
void draw_dataflow(const Context& context, DataflowPanel& panel);

}  // namespace fusestep::window
