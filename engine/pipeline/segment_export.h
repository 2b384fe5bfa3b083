#pragma once

#include <string>

#include "engine/pipeline/document.h"

namespace fusestep {

/// A stand-alone script of one segment, for the sizes and scalars at hand. Its inputs have the shapes,
/// strides, offsets and dtypes that the kernel sees. Those of the fusion are drawn as its script draws them,
/// and those that cross a cut from a range in which each op is defined. Nothing is run.
std::string export_segment(const Compilation& compilation, int segment);

/// Runs the segments before this one, and writes the values that it is given into `directory` as `in<k>.npy`,
/// in the order of the exported script's inputs.
void export_segment_inputs(const Document& document, int segment, const std::string& directory,
                           DeviceChoice device = DeviceChoice::Auto);

}  // namespace fusestep
