#pragma once

#include <cstdint>

namespace fusestep::viz {

/// Names a `Segmentation` as a whole, or a segment or a cut by its place in it. The default names nothing.
struct SegmentPart {
  enum class Kind : std::uint8_t { None, Whole, Segment, Cut };

  Kind kind = Kind::None;
  int index = -1;

  static SegmentPart segment(int index) { return {Kind::Segment, index}; }
  static SegmentPart cut(int index) { return {Kind::Cut, index}; }

  [[nodiscard]] bool valid() const { return kind != Kind::None; }
  friend bool operator==(SegmentPart, SegmentPart) = default;
};

}  // namespace fusestep::viz
