#pragma once

#include "app/window/widgets/tensor_panes.h"

namespace fusestep::window {

struct TensorExport {
  int layer = 0;
  std::string path;
  Finished<std::string> saved;  ///< The path that was written last.
  Task<std::string> task;
};

/// The contents of a menu that writes one layer of the whole tensor as `.npy`, in the background.
void draw_tensor_export(const Context& context, TensorExport& state,
                        const std::shared_ptr<const viz::TensorSurvey>& survey);

}  // namespace fusestep::window
