#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/window/opener.h"

namespace fusestep::window {

/// A script of `samples/`, which is built into the program.
struct Sample {
  std::string_view name;  ///< Of its file.
  std::string_view text;
  std::string lesson;  ///< Its opening comment.
  Panel view;          ///< Where the lesson can be seen.
};

/// There must be one.
const Sample& sample_named(std::string_view name);

Opening opening_of(const Sample& sample);

struct SampleGroup {
  std::string_view title;
  std::vector<Sample> samples;
};

/// In the order in which a newcomer should meet them.
const std::vector<SampleGroup>& sample_groups();

}  // namespace fusestep::window
