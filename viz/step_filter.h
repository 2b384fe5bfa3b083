#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/trace/trace.h"

namespace fusestep::viz {

/// Which steps to list. A step must meet every condition that is set.
struct StepFilter {
  /// Words that must all occur in the action, the reason or a tensor's name, in any case. A word that is the
  /// name of a tensor means that tensor, so that `T1` does not find `T12`.
  std::string text;
  std::string tensor;  ///< The name of one that the step is about.
  std::optional<Stage> stage;
  std::optional<Outcome> outcome;

  [[nodiscard]] bool active() const { return *this != StepFilter{}; }
  friend bool operator==(const StepFilter&, const StepFilter&) = default;
};

bool is_about(const Step& step, std::string_view tensor);

/// The words of a trace, prepared once so that each search is a scan of one string.
class StepSearch {
 public:
  /// `trace` must outlive this.
  explicit StepSearch(const Trace& trace);

  [[nodiscard]] std::vector<int> matches(const StepFilter& filter) const;

 private:
  [[nodiscard]] std::string_view words_of(int step) const;

  const Trace* trace_;
  std::string words_;           // In lower case, step after step.
  std::vector<size_t> starts_;  // Of each step in `words_`, and then its end.
};

}  // namespace fusestep::viz
