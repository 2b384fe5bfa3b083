#pragma once

#include "app/window/session.h"
#include "viz/tensor_survey.h"

namespace fusestep::window {

/// Gets one tensor of the session's last run, with its statistics, in the background.
class TensorLoader {
 public:
  /// Call this in every frame in which the session has a run. `tensor` is of the script's graph.
  void follow(Session& session, TensorId tensor);

  /// Leaves neither a value nor an error, until `retry` or another tensor.
  void cancel();
  void retry() { due_ = true; }

  /// Also lets go of the run.
  void clear();

  [[nodiscard]] bool busy() const { return due_ || task_.busy(); }
  [[nodiscard]] Runner::Progress progress() const;
  [[nodiscard]] const Finished<viz::TensorSurvey>& loaded() const { return loaded_; }

 private:
  void start(Session& session);

  std::shared_ptr<const ObservedRun> run_;
  TensorId tensor_;
  bool due_ = false;
  Finished<viz::TensorSurvey> loaded_;
  std::atomic<bool> evaluated_ = false;
  std::atomic<float> done_ = 0;
  Task<viz::TensorSurvey> task_;  // Last, because its job reports to the members above.
};

}  // namespace fusestep::window
