#pragma once

#include <string>
#include <vector>

#include "viz/geometry.h"

namespace fusestep::viz {

/// Above this many nodes, a layout gives up some tidiness to finish soon.
constexpr int kLargeDiagram = 300;

/// A directed graph that runs from top to bottom, before it has a layout. Parts refer to each other by index.
struct Diagram {
  enum class Row { Free, First, Last };

  struct Node {
    std::vector<std::string> lines;  ///< Only for `to_dot`; a layout goes by `size`.
    Point size;
    int cluster = -1;

    /// The nodes of the first row stand from left to right in their order here.
    Row row = Row::Free;
    bool keeps_edge_order = false;  ///< Its successors stand from left to right as its edges are listed.
    std::string style;              ///< Only for `to_dot`, in Graphviz's words, such as "dashed".
  };

  struct Edge {
    int from = 0;
    int to = 0;
    int weight = 1;         ///< A heavier edge is kept straighter.
    bool sideways = false;  ///< A dashed link that has no say in the rows.
    bool unrouted =
        false;  ///< The layout ignores it, and it runs straight to its end, under whatever is in the way.
  };

  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<std::string> clusters;  ///< Their titles. One with no nodes is left out.
  Point spacing = {22, 24};
  float cluster_margin = 28;

  int add(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }
};

/// An edge costs Graphviz a hidden node in each row that it passes, so this marks the long edges of a large
/// diagram as unrouted. The edge to a node's nearest reader stays. Edges must come in order of
/// their consumers.
void leave_long_edges_unrouted(Diagram& diagram);

/// For people and for Graphviz's own tools.
std::string to_dot(const Diagram& diagram);

/// Blank boxes of our own sizes, so that Graphviz measures no text. Node, edge and cluster 3 are named `n3`,
/// `e3` and `cluster3`.
std::string to_blank_dot(const Diagram& diagram);

}  // namespace fusestep::viz
