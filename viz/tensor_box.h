#pragma once

#include <string>
#include <vector>

#include "engine/ir/bindings.h"
#include "viz/diagram.h"
#include "viz/picture.h"

namespace fusestep::viz {

/// How a tensor appears in a graph: its name and op above its type and shape.
struct TensorBox {
  enum class Role { Input, Elementwise, Reduction, Layout };

  TensorRef tensor;
  std::string op;    ///< `add(T3, 0.5)`, shortened to fit.
  std::string type;  ///< `Float [2, 96]`
  std::vector<std::string> sizes;
  std::string tip;
  Role role = Role::Elementwise;
  bool is_output = false;
  std::string tag;  ///< A note at the right, such as `output`.
};

constexpr float kBoxTitleSize = 13;
constexpr float kBoxDetailSize = 11;
constexpr Point kBoxSpacing = {20, 18};

/// `sized` has the same ids as `graph`, and gives the shape.
TensorBox tensor_box(const Graph& graph, const Graph& sized, TensorId tensor, const Bindings& bindings);

/// The room that the box needs, and its words for DOT.
Diagram::Node diagram_node(const TensorBox& box);

struct BoxLook {
  Colour light;  ///< Of the highlight, if it has one.
  Colour tag;
  std::vector<int> conflicting_dims;
  bool lettered = true;
};

/// Adds the box, but no hotspot.
void paint_box(Picture& picture, const TensorBox& box, const Rect& area, const BoxLook& look,
               const Palette& palette);

}  // namespace fusestep::viz
