#pragma once

#include <string>

#include "viz/dataflow.h"

/// What sizing a tensor's box and painting it must agree on.
namespace fusestep::viz::dataflow_metrics {

constexpr float kTitleSize = 13;
constexpr float kDetailSize = 11;
constexpr float kPadding = 9;
constexpr float kStripe = 5;
constexpr float kHeight = 38;
constexpr Point kSpacing = {20, 18};
constexpr int kLongestOp = 30;

/// The note at the right of a box. A segment's frame makes its number needless.
inline std::string tags_of(const DataflowScene::Node& node, bool framed) {
  std::string tags = node.segment >= 0 && !framed ? " seg " + std::to_string(node.segment) : "";
  return node.is_output ? tags + " output" : tags;
}

}  // namespace fusestep::viz::dataflow_metrics
