#pragma once

#include <functional>
#include <utility>

namespace fusestep {

/// Runs an action when it goes out of scope.
class Cleanup {
 public:
  explicit Cleanup(std::function<void()> action) : action_(std::move(action)) {}
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace fusestep
