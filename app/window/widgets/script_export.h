#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/window/context.h"

namespace fusestep::window {

struct ScriptExport {
  std::string suffix;  ///< Of the name that was suggested last.
  std::string path;
  std::string saved;  ///< The file that was written last.
  std::optional<Error> error;
};

/// The contents of a menu that saves a script or copies it. The name that it suggests is the opened file's
/// stem and `suffix`. An Error that `script` throws is shown.
void draw_script_export(const Context& context, ScriptExport& state, const std::string& heading,
                        const std::string& suffix, const std::function<std::string()>& script);

}  // namespace fusestep::window
