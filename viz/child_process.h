#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

namespace fusestep::viz {

/// Does `work` in a copy of this process, which unlike a thread can be ended in the middle of a library's
/// code, and returns the bytes that it gives. Throws if it is stopped or dies.
///
/// `library` guards the globals that `work` uses. It must be locked, and is released once the copy is made.
/// If no copy can be made, it stays locked and nothing is returned.
std::optional<std::string> in_child_process(const std::function<std::string()>& work,
                                            std::unique_lock<std::mutex>& library,
                                            const std::stop_token& stop);

}  // namespace fusestep::viz
