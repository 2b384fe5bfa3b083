#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/window/widgets/canvas.h"
#include "app/window/widgets/file_picker.h"

namespace fusestep::window {

/// The search and the export that every graph has in the bar under it.
struct GraphTools {
  std::string typed;
  std::pair<SharedDocument, std::string> searched;  ///< What `matches` are for.
  std::vector<viz::TensorRef> matches;

  FilePicker picker;
  std::string file_name;
  Task<std::string> saving;  ///< It gives the path.
  Finished<std::string> saved;
};

/// A field whose matches are outlined in `canvas`; Enter selects one after the other. It finds the tensors
/// of `graph` or, if that is null, of every stage.
void draw_graph_search(const Context& context, GraphTools& tools, Canvas& canvas, const Graph* graph);

/// Paints all of a graph on another thread, so it must own what it reads.
using WholePainter = std::function<viz::Picture(const viz::Palette&)>;

/// A menu that saves the graph as SVG or PNG. `painter` is asked once the user has picked a file.
void draw_graph_export(const Context& context, GraphTools& tools,
                       const std::function<WholePainter()>& painter);

}  // namespace fusestep::window
