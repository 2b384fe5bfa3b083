#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/data/input_recipe.h"
#include "engine/ir/graph.h"
#include "engine/ir/schedule_call.h"

namespace fusestep {

enum class Dialect : std::uint8_t { Legacy, Direct };

/// One `execute` call. A list among its inputs counts as its entries.
struct Execution {
  std::vector<InputRecipe> inputs;
  SourcePosition position;
};

/// Something that the reader chose or assumed, which the user should be told.
struct Note {
  std::string text;
  SourcePosition position;
};

/// What a repro script asks for.
struct Script {
  Dialect dialect = Dialect::Legacy;
  Graph graph;
  std::vector<ScheduleCall> schedule;  ///< Empty leaves it to the segmenter and the automatic schedulers.
  std::vector<Execution> executions;   ///< At least one: inputs are made up, with a note, if there is none.
  std::vector<Note> notes;
};

/// An error in a script that had already defined some tensors.
class UnfinishedScript : public Error {
 public:
  UnfinishedScript(const Error& error, Graph defined)
      : Error(error), graph(std::make_shared<const Graph>(std::move(defined))) {}

  std::shared_ptr<const Graph> graph;  ///< As it stood at the error, so it may have no outputs.
};

/// Interprets the Python subset that repro scripts use. Nothing is executed and no data is generated.
///
/// Throws bad input for a malformed script, and unsupported, naming all of them, for unknown ops.
/// Either is an UnfinishedScript if tensors were defined before it, unless their number is the error. `seed`
/// is for the random ops that the script gives none. Throws `Cancelled` when `stop` is requested.
Script read_script(std::string_view text, std::uint64_t seed = 0, const std::stop_token& stop = {});

}  // namespace fusestep
