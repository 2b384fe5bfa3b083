#pragma once

#include <map>
#include <string>

#include "app/window/session.h"
#include "app/window/theme.h"
#include "app/window/workspace.h"

namespace fusestep::window {

/// Where each control was drawn in the last frame, by name, so that a test can find and click it.
using Landmarks = std::map<std::string, Rect>;

/// What every control is drawn with, whether or not a file is open.
struct Surface {
  const Theme& theme;
  const viz::Palette& colours;
  Landmarks& landmarks;
  std::string_view scope;  ///< Goes before the names of landmarks: the title of the panel.

  void mark(std::string_view name, const Rect& area) const {
    landmarks[std::string(scope).append("/").append(name)] = area;
  }
  void mark_last_item(std::string_view name) const {
    mark(name, {point(ImGui::GetItemRectMin()), point(ImGui::GetItemRectMax())});
  }
};

/// What every panel is drawn with.
struct Context : Surface {
  Session& session;
  Workspace& workspace;
};

/// Whether `now` differs from what was `seen` last; it has been seen afterwards.
template <typename Value>
bool is_news(Value& seen, const Value& now) {
  if (seen == now) return false;
  seen = now;
  return true;
}

}  // namespace fusestep::window
