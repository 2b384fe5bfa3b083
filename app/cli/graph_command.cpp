#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "viz/export.h"

namespace fusestep::cli {

int graph_command(const Options& options, const Document& document) {
  export_graph(document.compilation, {options.kind, options.tensor, options.step, options.groups},
               options.output);
  require_stage(document, true);
  if (options.json) {
    fmt::print("{}",
               JsonText::object({{"ok", true}, {"kind", options.kind}, {"path", options.output}}).document());
  }
  return 0;
}

}  // namespace fusestep::cli
