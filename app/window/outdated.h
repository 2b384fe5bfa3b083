#pragma once

#include <algorithm>

#include "app/window/session.h"

namespace fusestep::window {

/// Whether the script or a kernel has been edited since the run, whose verdict is then about other code.
inline bool is_outdated(const Session& session, const RunResult& result) {
  std::map<int, ReplacedKernel> now = session.source.kernels();
  now.insert(session.document->saved_kernels.begin(), session.document->saved_kernels.end());
  const auto same = [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.text == right.second.text;
  };
  return session.source.script() != session.editor.opened()->text ||
         !std::ranges::equal(now, result.replaced, same);
}

}  // namespace fusestep::window
