#include "app/window/samples.h"

#include <algorithm>

#include "window_samples.h"

namespace fusestep::window {
namespace {

enum Topic { Models, Replay, Cuts, Shapes };

struct Place {
  std::string_view prefix;
  Topic topic;
  Panel view;
};

/// The first row whose prefix starts a sample's name is the one for it.
constexpr Place kPlaces[] = {{"replay_03", Replay, Panel::Loops},   {"replay_10", Replay, Panel::Loops},
                             {"replay_", Replay, Panel::Domains},   {"cut_", Cuts, Panel::Segments},
                             {"in_place_", Cuts, Panel::Segments},  {"views_", Cuts, Panel::Segments},
                             {"expand_as_", Cuts, Panel::Segments}, {"shape_computed", Cuts, Panel::Dataflow},
                             {"cache_", Shapes, Panel::Inputs},     {"strides_", Shapes, Panel::Inputs},
                             {"expand_", Shapes, Panel::Inputs},    {"dynamic_", Shapes, Panel::Rewrites},
                             {"reshape_", Shapes, Panel::Rewrites}, {"shape_", Shapes, Panel::Inputs},
                             {"slice_", Shapes, Panel::Dataflow},   {"transformer_", Models, Panel::Segments},
                             {"", Models, Panel::Dataflow}};

std::string opening_comment(std::string_view text) {
  std::string comment;
  while (text.starts_with("# ")) {
    const std::string_view line = text.substr(0, text.find('\n'));
    comment.append(comment.empty() ? "" : " ").append(line.substr(2));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return comment;
}

std::vector<SampleGroup> sort_samples() {
  std::vector<SampleGroup> groups = {{"Fusions from models"},
                                     {"Schedules and replay, in order"},
                                     {"Why a fusion is several kernels"},
                                     {"Shapes, strides and guards"}};
  for (const auto& [name, text] : kEmbeddedFiles) {
    const Place& place =
        *std::ranges::find_if(kPlaces, [&](const Place& row) { return name.starts_with(row.prefix); });
    groups[place.topic].samples.push_back({name, text, opening_comment(text), place.view});
  }
  return groups;
}

}  // namespace

const Sample& sample_named(std::string_view name) {
  for (const SampleGroup& group : sample_groups()) {
    const auto found = std::ranges::find(group.samples, name, &Sample::name);
    if (found != group.samples.end()) return *found;
  }
  throw fault(std::string("there is no sample named ").append(name));
}

Opening opening_of(const Sample& sample) {
  return {std::string("<sample>/").append(sample.name), std::string(sample.text), sample.view};
}

const std::vector<SampleGroup>& sample_groups() {
  static const std::vector<SampleGroup> groups = sort_samples();
  return groups;
}

}  // namespace fusestep::window
