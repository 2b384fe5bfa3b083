#pragma once

#include <string>
#include <vector>

#include "engine/data/input_recipe.h"

namespace fusestep::writer {

/// A Python literal of the kind of `type` that reads back as exactly this number.
std::string literal(Number number, DataType type);

/// The statements that set the variable `inputs`.
std::string inputs_text(const std::vector<InputRecipe>& inputs);

}  // namespace fusestep::writer
