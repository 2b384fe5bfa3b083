#include "app/window/runner.h"

#include "engine/pipeline/saved_run.h"

namespace fusestep::window {

void Runner::start(Jobs& jobs, std::shared_ptr<const Document> document) {
  if (busy()) return;
  last_ = {};
  recorded_ = false;
  report("starting", 0);
  task_.start(jobs, [this, shown = std::move(document), chosen = device](const std::stop_token& stop) {
    const auto on_progress = [this](std::string_view activity, double done) { report(activity, done); };
    return run(*shown, {.device = chosen, .progress = on_progress, .stop = stop});
  });
}

void Runner::load_saved(Jobs& jobs, std::shared_ptr<const Document> document) {
  if (busy()) return;
  recorded_ = true;
  report("reading the saved run", 0);
  task_.start(jobs,
              [shown = std::move(document)](const std::stop_token&) { return recorded_result(*shown); });
}

void Runner::cancel() {
  task_.cancel();
  last_ = {};
}

void Runner::poll() {
  if (auto finished = task_.take()) last_ = std::move(*finished);
}

Runner::Progress Runner::progress() const {
  const std::lock_guard lock(progress_mutex_);
  return progress_;
}

void Runner::report(std::string_view activity, double done) {
  const std::lock_guard lock(progress_mutex_);
  progress_ = {std::string(activity), static_cast<float>(done)};
}

}  // namespace fusestep::window
