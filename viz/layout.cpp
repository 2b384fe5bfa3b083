#include "viz/layout.h"

#include <fmt/format.h>
#include <gvc.h>

#include <cstring>
#include <memory>
#include <mutex>

#include "engine/support/containers.h"
#include "viz/child_process.h"

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace fusestep::viz {
namespace {

/// The one plugin that is needed is linked in, so that Graphviz looks for no files.
GVC_t* context() {
  static const std::array<lt_symlist_t, 2> plugins = {
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {nullptr, nullptr}}};
  static GVC_t* const made = gvContextPlugins(plugins.data(), 0);
  return made;
}

void release(Agraph_t* graph) {
  gvFreeLayout(context(), graph);
  agclose(graph);
}

/// Reads a finished layout, turning Graphviz's upward y downwards.
class PlacementReader {
 public:
  explicit PlacementReader(Agraph_t* graph) : graph_(graph), bounds_(GD_bb(graph)) {}

  [[nodiscard]] Point size() const { return rect(bounds_).size(); }
  [[nodiscard]] Point centre(int index) const { return point(ND_coord(node(index))); }

  [[nodiscard]] Rect cluster(int index) const {
    Agraph_t* found = agsubg(graph_, fmt::format("cluster{}", index).data(), 0);
    const bool placed = found != nullptr && agnnodes(found) > 0;
    return placed ? rect(GD_bb(found)) : Rect{};
  }

  /// Empty if Graphviz found no route.
  [[nodiscard]] Spline route(const Diagram::Edge& edge, int index) const {
    Agedge_t* found = agedge(graph_, node(edge.from), node(edge.to), fmt::format("e{}", index).data(), 0);
    if (found == nullptr || ED_spl(found) == nullptr || ED_spl(found)->size == 0) return {};
    const bezier& curve = ED_spl(found)->list[0];
    Spline spline;
    for (size_t i = 0; i < curve.size; ++i) spline.push_back(point(curve.list[i]));
    return spline;
  }

 private:
  [[nodiscard]] Agnode_t* node(int index) const {
    return agnode(graph_, fmt::format("n{}", index).data(), 0);
  }
  [[nodiscard]] Point point(pointf at) const {
    return {float(at.x - bounds_.LL.x), float(bounds_.UR.y - at.y)};
  }
  [[nodiscard]] Rect rect(const boxf& area) const {
    return {point({area.LL.x, area.UR.y}), point({area.UR.x, area.LL.y})};
  }

  Agraph_t* graph_;
  boxf bounds_;
};

/// Above this many nodes, Graphviz takes longer than a user should wait for another picture.
constexpr int kLongLayout = 800;

Placement ask_graphviz(const Diagram& diagram, const std::string& dot) {
  GVC_t* const shared = context();
  agseterr(AGERR);
  const std::unique_ptr<Agraph_t, decltype(&release)> graph(agmemread(dot.c_str()), release);
  if (!graph || gvLayout(shared, graph.get(), "dot") != 0)
    throw fault("Graphviz could not lay out the graph");

  const PlacementReader reader(graph.get());
  Placement placement{.size = reader.size()};
  for (int index = 0; index < length(diagram.nodes); ++index) {
    placement.nodes.push_back(Rect::around(reader.centre(index), diagram.nodes[index].size));
  }
  for (int index = 0; index < length(diagram.edges); ++index) {
    const Diagram::Edge& edge = diagram.edges[index];
    Spline route = reader.route(edge, index);
    if (route.empty()) route = descent(placement.nodes[edge.from].bottom(), placement.nodes[edge.to].top());
    placement.edges.push_back(std::move(route));
  }
  for (int index = 0; index < length(diagram.clusters); ++index) {
    placement.clusters.push_back(reader.cluster(index));
  }
  return placement;
}

/// Calls `transfer` with the address and the length of each of the placement's stretches of bytes, and the
/// length of each list before the list.
template <typename Transfer>
void transfer_parts(Placement& placement, Transfer transfer) {
  const auto resize = [&](auto& list) {
    size_t count = list.size();
    transfer(&count, sizeof count);
    list.resize(count);
  };
  const auto whole = [&](auto& list) {
    resize(list);
    if (!list.empty()) transfer(list.data(), list.size() * sizeof list[0]);
  };
  transfer(&placement.size, sizeof placement.size);
  whole(placement.nodes);
  whole(placement.clusters);
  resize(placement.edges);
  for (Spline& edge : placement.edges) whole(edge);
}

std::string to_bytes(Placement placement) {
  std::string bytes;
  transfer_parts(placement, [&](const void* from, size_t count) {
    bytes.append(static_cast<const char*>(from), count);
  });
  return bytes;
}

Placement from_bytes(std::string_view bytes) {
  Placement placement;
  transfer_parts(placement, [&](void* to, size_t count) {
    ensure(count <= bytes.size(), "a layout arrives whole");
    std::memcpy(to, bytes.data(), count);
    bytes.remove_prefix(count);
  });
  return placement;
}

}  // namespace

Placement lay_out(const Diagram& diagram, const std::stop_token& stop) {
  if (diagram.nodes.empty()) return {.clusters = std::vector<Rect>(diagram.clusters.size())};
  const std::string dot = to_blank_dot(diagram);

  static std::mutex graphviz;  // It keeps its state in globals.
  std::unique_lock lock(graphviz);
  if (stop.stop_possible() && length(diagram.nodes) > kLongLayout) {
    const auto bytes = in_child_process([&] { return to_bytes(ask_graphviz(diagram, dot)); }, lock, stop);
    if (bytes) return from_bytes(*bytes);
  }
  return ask_graphviz(diagram, dot);
}

Placement with_margin(Placement placement, float margin) {
  const Point by{margin, margin};
  placement.size = placement.size + by * 2;
  for (Rect& node : placement.nodes) node = node.moved(by);
  for (Rect& cluster : placement.clusters) cluster = cluster.moved(by);
  for (Spline& edge : placement.edges) edge = moved(std::move(edge), by);
  return placement;
}

}  // namespace fusestep::viz
