#include "viz/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "engine/support/error.h"

namespace fusestep::viz {
namespace {

/// Never returns into the parent's code, nor runs its destructors.
[[noreturn]] void serve(const std::function<std::string()>& work, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    const std::string bytes = work();
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t written = write(pipe, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) _exit(1);
      if (written > 0) rest.remove_prefix(static_cast<size_t>(written));
    }
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

std::string read_to_end(int pipe) {
  std::string bytes;
  std::array<char, 1 << 14> buffer{};
  for (ssize_t count = -1; count != 0;) {
    count = read(pipe, buffer.data(), buffer.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.append(buffer.data(), static_cast<size_t>(count));
  }
  return bytes;
}

}  // namespace

std::optional<std::string> in_child_process(const std::function<std::string()>& work,
                                            std::unique_lock<std::mutex>& library,
                                            const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const pid_t child = fork();
  if (child == 0) serve(work, ends[1]);
  close(ends[1]);
  if (child < 0) {
    close(ends[0]);
    return std::nullopt;
  }
  library.unlock();

  std::string bytes;
  {
    // Until the child is waited for, its id cannot be another's.
    const std::stop_callback end_child(stop, [child] { kill(child, SIGKILL); });
    bytes = read_to_end(ends[0]);
  }
  close(ends[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0)
    throw fault(stop.stop_requested() ? "the layout was stopped" : "the layout's process failed");
  return bytes;
}

}  // namespace fusestep::viz
