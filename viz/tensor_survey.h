#pragma once

#include <functional>
#include <stop_token>

#include "viz/tensor_view.h"

// Statistics of a whole tensor. They take two passes over it, so they belong in the background.

namespace fusestep::viz {

struct ValueRange {
  double low = 0;
  double high = 0;

  /// From 0 at `low` to 1 at `high`, and no further. A range of one value gives it one half.
  [[nodiscard]] double share_of(double value) const;
  [[nodiscard]] double at(double share) const;
};

struct LayerStatistics {
  std::int64_t finite = 0;
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  ValueRange range;  ///< Of the finite elements, as are the mean and the histogram.
  double mean = 0;

  ValueRange binned;  ///< What the bins divide evenly. A few whole numbers get one bin each.
  std::vector<std::int64_t> bins;
};

/// Some elements of a tensor, to walk through.
struct ElementList {
  std::int64_t count = 0;
  std::vector<std::int64_t> positions;  ///< Rising. Of a huge count, only the first 2^24.

  /// Both wrap around, and need a list that is not empty.
  [[nodiscard]] std::int64_t after(std::optional<std::int64_t> position) const;
  [[nodiscard]] std::int64_t before(std::optional<std::int64_t> position) const;
};

struct TensorSurvey {
  TensorValues tensor;
  ByLayer<LayerStatistics> statistics{};
  ElementList wrong;
  ElementList not_finite;  ///< Among the values.

  /// The wrong element that is furthest from the reference, with NaN furthest of all. If none is wrong, the
  /// one with the largest finite difference; none if all are equal.
  std::optional<std::int64_t> worst;
};

/// Reports the share that is done, and throws soon after a stop is requested.
TensorSurvey survey_tensor(TensorValues tensor, const std::stop_token& stop = {},
                           const std::function<void(double)>& progress = {});

}  // namespace fusestep::viz
