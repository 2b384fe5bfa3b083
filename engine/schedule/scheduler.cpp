#include "engine/schedule/scheduler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace fusestep {

// Each is defined in the file of its name.
extern const Scheduler kView;
extern const Scheduler kTranspose;
extern const Scheduler kPointwise;
extern const Scheduler kReduction;
extern const Scheduler kInnerPersistent;
extern const Scheduler kOuterPersistent;
extern const Scheduler kInnerOuterPersistent;
extern const Scheduler kMatmul;
extern const Scheduler kScan;  // These three are in rows.cpp.
extern const Scheduler kSort;
extern const Scheduler kScatter;

namespace {

constexpr std::array kSchedulers = {&kView,
                                    &kTranspose,
                                    &kPointwise,
                                    &kReduction,
                                    &kInnerPersistent,
                                    &kOuterPersistent,
                                    &kInnerOuterPersistent,
                                    &kMatmul,
                                    &kScan,
                                    &kSort,
                                    &kScatter};

}  // namespace

std::span<const Scheduler* const> all_schedulers() { return kSchedulers; }

const Scheduler* find_scheduler(std::string_view name) {
  for (const Scheduler* scheduler : kSchedulers) {
    if (scheduler->name == name) return scheduler;
  }
  return nullptr;
}

Acceptance offer(const Graph& group, GuardedSizes& sizes, const Target& target, const Scheduler* only) {
  const std::variant<Frame, Objection> found = find_frame(group);
  const Frame no_frame;
  const Frame* frame = std::get_if<Frame>(&found);
  // What the schedulers after the first taker say changes no kernel, so it leaves no guard.
  GuardedSizes unguarded(sizes.bindings());
  Acceptance acceptance;
  for (const Scheduler* scheduler : kSchedulers) {
    if (only != nullptr && scheduler != only) continue;
    const Planning planning{group, frame != nullptr ? *frame : no_frame,
                            acceptance.scheduler == nullptr ? sizes : unguarded, target};
    Verdict& verdict = acceptance.verdicts.emplace_back(
        scheduler->name, scheduler->needs_frame && frame == nullptr ? std::get<Objection>(found)
                                                                    : scheduler->objection(planning));
    if (only != nullptr && verdict.objection && verdict.objection->kind == Objection::Kind::NoGain)
      verdict.objection.reset();
    if (!verdict.objection && acceptance.scheduler == nullptr) acceptance.scheduler = scheduler;
  }
  return acceptance;
}

std::string verdicts_text(const std::vector<Verdict>& verdicts) {
  using Saying = std::pair<std::string_view, std::vector<std::string_view>>;
  std::vector<Saying> sayings;
  for (const Verdict& verdict : verdicts) {
    const std::string_view text = verdict.objection ? std::string_view(verdict.objection->text) : "accepted";
    auto same = std::ranges::find(sayings, text, &Saying::first);
    if (same == sayings.end()) same = sayings.insert(same, {text, {}});
    if (!verdict.scheduler.empty()) same->second.push_back(verdict.scheduler);
  }
  std::vector<std::string> parts;
  for (const auto& [text, names] : sayings)
    parts.push_back(names.empty() ? std::string(text) : fmt::format("{}: {}", fmt::join(names, ", "), text));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::vector<Parameter> apply_scheduler(Scheduling to, const Scheduler& scheduler, GuardedSizes& sizes,
                                       const Target& target, const ParameterValues& requested) {
  const Frame frame = scheduler.needs_frame ? std::get<Frame>(find_frame(to.graph())) : Frame();
  Step step = to.step(std::string(scheduler.name),
                      fmt::format("the {} scheduler plans for the {}", scheduler.name, target.name), {});
  if (scheduler.needs_frame) {
    step.reason += fmt::format(", and takes {} as its reference, since it spans all axes",
                               to.graph()[frame.reference].name);
    step.subjects = {subject(to.graph(), frame.reference)};
  }
  const Trace::Scope scope = to.trace.open(std::move(step));
  Parameters parameters(to, requested);
  scheduler.schedule(to, {to.graph(), frame, sizes, target}, parameters);
  return parameters.finish(scheduler.name);
}

}  // namespace fusestep
