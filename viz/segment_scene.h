#pragma once

#include <string>
#include <vector>

#include "viz/grouping.h"
#include "viz/layout.h"
#include "viz/tensor_box.h"

namespace fusestep::viz {

/// For each segment, whether its ops are drawn. A collapsed one is a single card.
using Expansion = std::vector<bool>;

/// All expanded, unless the fusion has too many ops to take in.
Expansion default_expansion(const Compilation& compilation);

/// Only the segments that compute `tensor`, its producers or its consumers are expanded.
Expansion expansion_around(const Compilation& compilation, const TensorRef& tensor);

/// The graph as it is run, laid out once by its final segments. Every step of segmentation is painted on this
/// one layout, so nothing moves as the groups grow.
struct SegmentScene {
  struct Node {
    enum class Kind : std::uint8_t {
      Op,
      Input,  ///< Of the fusion. Each segment that reads it has its own box, which spares long arrows.
      Card,   ///< A collapsed segment.
      Chip,   ///< The label of a cut, on an arrow of its largest tensor. Of many cuts, a far one has its
              ///< arrows unrouted up to here, and the label says where they come from.
    };

    Kind kind = Kind::Op;
    int owner = -1;   ///< Its segment, or a chip's cut. -1 for an output that no segment computes.
    TensorId tensor;  ///< With `box`, for an op or an input.
    TensorBox box;
    int edge = -1;  ///< The first that leads to a chip. The next one leads on from it.
  };

  struct Frame {
    std::string title;       ///< `segment 1 · reduction`
    std::string summary;     ///< `12 ops · 1.2 MB`
    std::string highlights;  ///< The ops that characterise it: `T12 sum, T18 sum`.
    int card = -1;           ///< Its node, if it is collapsed.
    Rect area;
  };

  GroupHistory history;
  std::vector<Frame> frames;  ///< One for each segment.
  std::vector<std::string> cut_labels;

  std::vector<Node> nodes;     ///< In step with the diagram's.
  std::vector<int> edge_cuts;  ///< For each edge of the diagram, the cut that it crosses, or -1.

  /// Where a tensor is seen: its boxes, or the card of its segment.
  IdVector<TensorId, std::vector<int>> nodes_of;

  Diagram diagram;
  Placement placement;
};

/// Throws the compilation's error if it failed before there were segments.
SegmentScene segment_scene(const Compilation& compilation, const Expansion& expanded,
                           const std::stop_token& stop = {});

/// The scene's diagram with a cluster for each group of several ops, as they stand after `step`.
Diagram diagram_at(const SegmentScene& scene, int step);

}  // namespace fusestep::viz
