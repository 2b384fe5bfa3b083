#include "viz/picture.h"

#include <cmath>
#include <ranges>

#include "viz/text.h"

namespace fusestep::viz {
namespace {

void move(Box& box, Point by) { box.area = box.area.moved(by); }
void move(Curve& curve, Point by) { curve.points = moved(std::move(curve.points), by); }
void move(Label& label, Point by) { label.start = label.start + by; }
void move(Arrowhead& head, Point by) {
  for (Point& corner : head.corners) corner = corner + by;
}

/// The unit vector along which the spline reaches its end.
Point final_direction(const Spline& spline) {
  for (const Point point : std::views::reverse(spline)) {
    const Point way = spline.back() - point;
    const float distance = std::hypot(way.x, way.y);
    if (distance > 3) return way * (1 / distance);
  }
  return {0, 1};
}

}  // namespace

void Picture::add_centred(Label label) {
  label.start.x -= text_width(label.text, label.size) / 2;
  add(std::move(label));
}

void Picture::add_arrow(Curve curve) {
  if (curve.points.empty()) return;
  const Point tip = curve.points.back();
  const Point along = final_direction(curve.points);
  const Point base = tip - along * 6.5F;
  const Point across = Point{-along.y, along.x} * 3.4F;
  const Arrowhead head{{tip, base + across, base - across}, curve.stroke.colour};
  curve.points.back() = tip - along * 3;  // A thick line would blunt the tip.
  add(std::move(curve));
  add(head);
}

void Picture::append_below(const Picture& other) {
  const Point by{0, size.y};
  for (Shape shape : other.shapes) {
    std::visit([&](auto& each) { move(each, by); }, shape);
    add(std::move(shape));
  }
  for (Hotspot hotspot : other.hotspots) {
    hotspot.area = hotspot.area.moved(by);
    hotspots.push_back(std::move(hotspot));
  }
  size = {std::max(size.x, other.size.x), size.y + other.size.y};
}

const Hotspot* Picture::hotspot_at(Point point) const {
  for (const Hotspot& hotspot : std::views::reverse(hotspots)) {
    if (hotspot.area.holds(point)) return &hotspot;
  }
  return nullptr;
}

Spline straight(Point from, Point to) { return {from, from, to, to}; }

Spline descent(Point from, Point to) {
  const float middle = (from.y + to.y) / 2;
  return {from, {from.x, middle}, {to.x, middle}, to};
}

Spline bridge(Point from, Point to, float level) {
  constexpr float kRadius = 7;
  const float ahead = std::copysign(kRadius, to.x - from.x);
  const float back = std::copysign(kRadius, from.y - level);
  const Point first{from.x, level};
  const Point second{to.x, level};
  Spline spline{from};
  const auto go = [&](Point control, Point end) { spline.insert(spline.end(), {control, control, end}); };
  go(from, first + Point{0, back});
  go(first, first + Point{ahead, 0});
  go(spline.back(), second - Point{ahead, 0});
  go(second, second + Point{0, back});
  go(spline.back(), to);
  return spline;
}

Spline moved(Spline spline, Point by) {
  for (Point& point : spline) point = point + by;
  return spline;
}

}  // namespace fusestep::viz
