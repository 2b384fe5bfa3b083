#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/frontend/contiguity.h"
#include "engine/pipeline/document.h"

// The inputs of an `execute` call as text that can be edited, and the way back from that text to recipes.

namespace fusestep::viz {

enum class InputField { Sizes, Strides, Offset, Values, File };

/// One input. The text is the user's, and stays as it is even if nothing can be made of it.
struct InputForm {
  std::string name;
  InputRecipe start;  ///< As the script passes it.

  std::string sizes;
  std::string strides;
  std::string offset;
  std::string values;  ///< Of a scalar, or of an integer tensor that is short enough to give a shape.
  std::string file;    ///< An `.npy` with the elements; it outranks `values`.

  bool edited = false;
  bool own_strides = false;  ///< They were typed, and no longer follow the sizes.

  std::vector<int> order;      ///< Of the strides that follow the sizes, the slowest first.
  std::vector<bool> expanded;  ///< The dimensions in which those are 0.
};

/// One for each input of the script's `execute` number `call`.
std::vector<InputForm> forms_for(const Document& opened, int call);

/// Whether `values` has a meaning for this input.
bool takes_values(const InputForm& form);

/// Brings the other fields in line with one that was edited. New sizes keep the order of the strides, their
/// zeros and their gaps, so a dense layout stays dense. A file or a list of values brings its own sizes.
///
/// This and the next two throw bad input that says which field cannot be read.
void follow_edit(InputForm& form, InputField edited);

/// Reads no file.
Argument argument_of(const InputForm& form);

InputRecipe recipe_of(const InputForm& form);

/// What the definition of an input tensor promises.
Contiguity promised_contiguity(const Graph& graph, TensorId tensor);

/// The `shape=` of that definition: `[-1, 32]`.
std::string declared_shape_text(const Graph& graph, TensorId tensor);

/// As a script writes them: `[True, None]`, from the slowest dimension to the fastest, and `[1, 0]`.
std::string flags_text(const Contiguity& contiguity);
std::string stride_order_text(const Contiguity& contiguity);

}  // namespace fusestep::viz
