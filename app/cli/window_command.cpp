#include "app/cli/commands.h"
#include "app/window/window.h"

namespace fusestep::cli {

int window_command(const Options& options) {
  return run_window({.file = options.file,
                     .step = options.step,
                     .view = options.view,
                     .select = options.tensor,
                     .size = options.size,
                     .screenshot = options.screenshot,
                     .theme = options.theme,
                     .scale = options.scale,
                     .overrides = options.overrides});
}

}  // namespace fusestep::cli
