#pragma once

#include <optional>

#include "app/window/context.h"

namespace fusestep::window {

/// One finding as a box that can be clicked, with each access of a race. Returns the moment that was picked.
/// Its landmarks start with `name`.
std::optional<ThreadMoment> draw_finding(const Surface& surface, const Finding& finding,
                                         const std::string& name, const std::string& place = {});

std::vector<Finding> findings_of_segment(const RunResult& result, int segment);

/// The first `most` of a run's findings, each of which opens the debugger, and a way to the rest.
void draw_findings(const Context& context, const RunResult& result, int most = 2);

/// In place of a run's result: its progress, why there is none, or `invitation` and a way to run. A run that
/// is too large is offered shrunk, or with only some of its blocks.
void draw_missing_run(const Context& context, std::string_view invitation);

/// The last run's findings, or why there are none.
void draw_run_findings(const Context& context);

/// Whether shrinking or running only some blocks would get round the error.
bool is_refusal_for_size(const Error& error);

}  // namespace fusestep::window
