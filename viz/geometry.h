#pragma once

#include <algorithm>

namespace fusestep::viz {

/// In pixels at zoom 1, with y downwards.
struct Point {
  float x = 0;
  float y = 0;

  friend Point operator+(Point left, Point right) { return {left.x + right.x, left.y + right.y}; }
  friend Point operator-(Point left, Point right) { return {left.x - right.x, left.y - right.y}; }
  friend Point operator*(Point point, float factor) { return {point.x * factor, point.y * factor}; }
  friend bool operator==(Point, Point) = default;
};

struct Rect {
  Point min;
  Point max;

  static Rect at(Point corner, Point size) { return {corner, corner + size}; }
  static Rect around(Point centre, Point size) { return at(centre - size * 0.5F, size); }

  [[nodiscard]] float width() const { return max.x - min.x; }
  [[nodiscard]] float height() const { return max.y - min.y; }
  [[nodiscard]] Point size() const { return max - min; }
  [[nodiscard]] Point centre() const { return (min + max) * 0.5F; }
  [[nodiscard]] Point top() const { return {centre().x, min.y}; }
  [[nodiscard]] Point bottom() const { return {centre().x, max.y}; }

  [[nodiscard]] Rect moved(Point by) const { return {min + by, max + by}; }
  [[nodiscard]] Rect grown(float by) const { return {min - Point{by, by}, max + Point{by, by}}; }
  [[nodiscard]] Rect united(const Rect& other) const {
    return {{std::min(min.x, other.min.x), std::min(min.y, other.min.y)},
            {std::max(max.x, other.max.x), std::max(max.y, other.max.y)}};
  }
  [[nodiscard]] bool holds(Point point) const {
    return point.x >= min.x && point.x <= max.x && point.y >= min.y && point.y <= max.y;
  }
  [[nodiscard]] bool overlaps(const Rect& other) const {
    return min.x < other.max.x && other.min.x < max.x && min.y < other.max.y && other.min.y < max.y;
  }
  friend bool operator==(const Rect&, const Rect&) = default;
};

}  // namespace fusestep::viz
