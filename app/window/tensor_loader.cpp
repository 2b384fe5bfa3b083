#include "app/window/tensor_loader.h"

namespace fusestep::window {

void TensorLoader::follow(Session& session, TensorId tensor) {
  if (run_ != session.runner.observed() || tensor_ != tensor) {
    clear();
    run_ = session.runner.observed();
    tensor_ = tensor;
    due_ = true;
  }
  if (auto finished = task_.take()) loaded_ = std::move(*finished);
  if (due_ && !task_.busy()) start(session);
}

void TensorLoader::cancel() {
  task_.cancel();
  due_ = false;
}

void TensorLoader::clear() {
  cancel();
  run_.reset();
  loaded_ = {};
}

Runner::Progress TensorLoader::progress() const {
  return {evaluated_ ? "Reading the values" : "Evaluating the reference", due_ ? 0 : done_.load()};
}

void TensorLoader::start(Session& session) {
  due_ = false;
  evaluated_ = false;
  done_ = 0;
  task_.start(session.jobs,
              [this, document = session.document, run = run_, tensor = tensor_](const std::stop_token& stop) {
                const auto report = [this](double done) { done_ = static_cast<float>(done); };
                TensorValues values = tensor_values(document->compilation, run, tensor, stop, report);
                evaluated_ = true;
                return viz::survey_tensor(std::move(values), stop, report);
              });
}

}  // namespace fusestep::window
