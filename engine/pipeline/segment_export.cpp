#include "engine/pipeline/segment_export.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/data/files.h"
#include "engine/data/npy.h"
#include "engine/frontend/script_writer.h"
#include "engine/ir/index_sources.h"
#include "engine/ir/naming.h"
#include "engine/pipeline/execute.h"
#include "engine/pipeline/index_inputs.h"
#include "engine/segment/extract.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// By position, the inputs that are used as indices, each with the smallest size that it indexes.
std::map<int, std::int64_t> index_limits(const Graph& graph) {
  std::map<int, std::int64_t> limits;
  for (const Tensor& tensor : graph.tensors) {
    const Op& op = tensor.op;
    if (!uses_index(op)) continue;
    const std::int64_t size =
        shape_of(graph, std::get<TensorId>(op.operands[0]))[op.dims[0]].integer().value();
    for (const int input : value_sources(graph, std::get<TensorId>(op.operands[1])).direct) {
      std::int64_t& limit = limits.try_emplace(input, size).first->second;
      limit = std::min(limit, size);
    }
  }
  return limits;
}

/// Positive values suit a logarithm, a root and a divisor alike.
Fill fill_across_cut(DataType type, std::optional<std::int64_t> index_limit) {
  constexpr double kIntegers = 10;
  if (type == DataType::Bool) return {Fill::Kind::Integer, 0, 2};
  if (index_limit)
    return {Fill::Kind::Integer, 0, static_cast<double>(std::max<std::int64_t>(*index_limit, 1))};
  return is_floating(type) ? Fill{Fill::Kind::Uniform, 0.25, 1.25} : Fill{Fill::Kind::Integer, 1, kIntegers};
}

InputRecipe recipe_across_cut(const Compilation& compilation, TensorId tensor,
                              std::optional<std::int64_t> index_limit) {
  const Graph& graph = compilation.segmentation->graph;
  const Bindings& bindings = compilation.bindings;
  const int argument = graph[tensor].op.argument;
  InputRecipe recipe{.argument = {.type = graph[tensor].type,
                                  .sizes = bindings.integers(shape_of(graph, tensor)),
                                  .strides = bindings.integers(strides_of(graph, tensor)),
                                  .offset = argument < 0 ? 0 : bindings.arguments.at(argument).offset},
                     .fill = fill_across_cut(graph[tensor].type, index_limit)};
  recipe.storage_elements =
      recipe.argument.offset + slots_spanned(recipe.argument.sizes, recipe.argument.strides);
  return recipe;
}

/// The segment's graph with every size and scalar a constant, and its inputs and outputs as a script's.
Graph standing_alone(const Compilation& compilation, const Segment& segment) {
  Graph graph = extract(compilation.segmentation->graph, segment);
  change_scalars(graph, [&](Scalar& scalar) {
    scalar = Scalar::constant(compilation.bindings.number(scalar), scalar.type());
  });
  for (int position = 0; position < length(graph.inputs); ++position)
    graph.tensors[graph.inputs[position].tensor].op.argument = position;
  for (GraphOutput& output : graph.outputs) {
    if (segment.has_kernel()) output.stride_order = graph[output.tensor].layout.stride_order;
  }
  return graph;
}

}  // namespace

std::string export_segment(const Compilation& compilation, int segment) {
  const Graph& whole = compilation.segmentation->graph;
  const Segment& part = compilation.segmentation->segments.at(segment);
  Script script{.graph = standing_alone(compilation, part), .executions = {{}}};
  const std::map<int, std::int64_t> limits = index_limits(script.graph);
  std::vector<InputRecipe>& recipes = script.executions[0].inputs;
  for (const TensorId input : part.inputs) {
    const auto limit = limits.find(length(recipes));
    InputRecipe recipe =
        whole[input].is_input()
            ? compilation.script->executions.at(0).inputs.at(whole[input].op.argument)
            : recipe_across_cut(compilation, input,
                                limit == limits.end() ? std::nullopt : std::optional(limit->second));
    recipe.stream = length(recipes);
    recipes.push_back(std::move(recipe));
  }
  return fmt::format("# Segment {} of {}, which fusestep gives to its {} scheduler.\n{}", segment,
                     compilation.segmentation->segments.size(), part.scheduler, write_script(script, {}));
}

void export_segment_inputs(const Document& document, int segment, const std::string& directory,
                           DeviceChoice device) {
  const Compilation& compilation = document.compilation;
  if (compilation.error && length(compilation.segments) <= segment) throw Error(*compilation.error);
  const std::vector<HostTensor> inputs = prepare_inputs(document).values;
  const std::unique_ptr<Device> opened = open_device(device);
  Executor executor(compilation, inputs, *opened);
  for (int index = 0; index < segment; ++index) {
    const std::vector<Finding> findings = executor.launch(
        index,
        compile_kernel(compilation, index, document.saved_kernels, opened->architecture(), *document.ptx));
    if (!findings.empty()) {
      throw bad_input(fmt::format("segment {} comes first, and it fails: {}", index, findings[0].message), {},
                      "`fusestep run` shows the finding");
    }
    executor.release_after(index);
  }
  std::error_code problem;
  std::filesystem::create_directories(directory, problem);
  if (problem) throw bad_file(directory, "cannot make this folder: " + problem.message());
  for (int position = 0; const TensorId input : compilation.segmentation->segments.at(segment).inputs)
    write_npy(std::filesystem::path(directory) / fmt::format("in{}.npy", position++), executor.values(input));
}

}  // namespace fusestep
