#include "engine/codegen/codegen.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "engine/codegen/expressions.h"
#include "engine/codegen/helpers.h"
#include "engine/codegen/index_printer.h"
#include "engine/ir/identity.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Kind = Statement::Kind;

constexpr size_t kCommentColumn = 64;

/// `T0.size[1]` becomes `T0_size1`.
std::string identifier(std::string_view wanted) {
  std::string name;
  for (const unsigned char each : wanted) {
    if (each != '[' && each != ']') name += std::isalnum(each) != 0 ? static_cast<char>(each) : '_';
  }
  return is_reserved_in_cuda(name) ? "my_" + name : name;
}

class CudaWriter {
 public:
  explicit CudaWriter(const Kernel& kernel)
      : kernel_(kernel), graph_(kernel.graph), tensors_(graph_.tensors.size()), indices_(kernel, names_) {
    for (const TensorId tensor : graph_.tensors.ids())
      tensors_[tensor] = names_.claim(identifier(graph_[tensor].name));
  }

  CudaSource write() {
    signature();
    ++depth_;
    shared_arrays();
    scope(kernel_.body);
    --depth_;
    line("}");
    std::string preamble =
        fmt::format("using index_t = {};\n\n{}", cuda_type(kernel_.index_type), helpers_for(source_.text));
    source_.kernel_line = static_cast<int>(std::ranges::count(preamble, '\n')) + 1;
    source_.origins.insert(source_.origins.begin(), source_.kernel_line - 1, TensorId{});
    source_.text.insert(0, preamble);
    return std::move(source_);
  }

 private:
  void line(const std::string& code, TensorId tensor = {}, const std::string& comment = {}) {
    std::string text = std::string(static_cast<size_t>(2 * depth_), ' ') + code;
    if (!comment.empty()) text = fmt::format("{:<{}}  // {}", text, kCommentColumn, comment);
    source_.text += text + '\n';
    source_.origins.push_back(tensor.valid() ? graph_[tensor].origin : TensorId{});
  }

  void statement_line(const std::string& code, TensorId tensor, std::string_view what = {}) {
    line(code, tensor,
         fmt::format("line {}: {}", graph_[tensor].position.line,
                     what.empty() ? graph_[tensor].op.label : what));
  }

  void signature() {
    const LaunchPlan& launch = kernel_.launch;
    line(fmt::format("// Grid: {}, {}, {}. Block: {}.", to_string(launch.grid[0]), to_string(launch.grid[1]),
                     to_string(launch.grid[2]), fmt::join(launch.block, ", ")));
    line(fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(",
                     launch.block[0] * launch.block[1] * launch.block[2], launch.kernel_name));
    for (int index = 0; index < length(launch.parameters); ++index) {
      const TensorId tensor = kernel_.parameter_tensors[index];
      const auto [declaration, comment] = parameter(launch.parameters[index], tensor);
      line(fmt::format("    {}{}", declaration, index + 1 < length(launch.parameters) ? "," : ") {"), tensor,
           comment);
    }
  }

  std::pair<std::string, std::string> parameter(const KernelParameter& parameter, TensorId tensor) {
    const std::string_view type = cuda_type(parameter.type);
    if (parameter.kind == KernelParameter::Kind::Value) {
      const bool is_symbol = parameter.value.as_symbol() != nullptr;
      const std::string name = names_.claim(is_symbol                     ? identifier(parameter.name)
                                            : is_floating(parameter.type) ? "scalar"
                                                                          : "size");
      values_[{parameter.value, parameter.type}] = name;
      if (parameter.type == kernel_.index_type) indices_.name_parameter(parameter.value, name);
      return {fmt::format("{} {}", parameter.type == kernel_.index_type ? "index_t" : type, name),
              is_symbol ? "" : parameter.name};
    }
    if (parameter.name != graph_[tensor].name) {
      std::string& name = workspaces_[{tensor, parameter.kind}] = names_.claim(identifier(parameter.name));
      return {fmt::format("{}* {}", type, name), "workspace"};
    }
    std::vector<std::string> shape;
    for (const Scalar& size : shape_of(graph_, tensor)) shape.push_back(to_string(size));
    if (parameter.kind == KernelParameter::Kind::Workspace)
      return {fmt::format("{}* {}", type, tensors_[tensor]), "workspace"};
    return {
        fmt::format("{}{}* __restrict__ {}", parameter.kind == KernelParameter::Kind::Input ? "const " : "",
                    type, tensors_[tensor]),
        fmt::format("[{}]", fmt::join(shape, ", "))};
  }

  void shared_arrays() {
    const bool is_dynamic = kernel_.launch.dynamic_shared_bytes > 0;
    if (is_dynamic) line("extern __shared__ __align__(16) char shared_memory[];");
    for (const SharedArray& array : kernel_.shared) {
      const std::string name =
          array.tensor.valid() ? tensors_[array.tensor] : scratch_[array.type] = names_.claim("scratch");
      const std::string_view type = cuda_type(array.type);
      line(is_dynamic ? fmt::format("{0}* {1} = reinterpret_cast<{0}*>(shared_memory + {2});", type, name,
                                    array.byte_offset)
                      : fmt::format("__shared__ __align__(16) {} {}[{}];", type, name, array.elements),
           array.tensor);
    }
  }

  void scope(const std::vector<Statement>& body, AtomId variable = {}) {
    for (const std::string& definition : indices_.enter(body, variable)) line(definition);
    block(body);
    indices_.leave();
  }

  void block(const std::vector<Statement>& body) {
    // A single register is declared by the statement that sets it, if that stands in the same block.
    std::set<TensorId> set_here;
    for (const Statement& each : body) {
      if ((each.kind == Kind::Compute || each.kind == Kind::Initialize) &&
          is_single_register(each.target.tensor))
        set_here.insert(each.target.tensor);
    }
    for (const Statement& each : body) {
      if (each.kind == Kind::Allocate && set_here.contains(each.target.tensor)) {
        undeclared_.insert(each.target.tensor);
      } else {
        statement(each);
      }
    }
  }

  void statement(const Statement& statement) {
    const TensorId tensor = statement.target.tensor;
    switch (statement.kind) {
      case Kind::Loop: return loop(statement);
      case Kind::If:
        line(fmt::format("if ({}) {{", indices_.text(statement.conditions)));
        ++depth_;
        block(statement.body);
        --depth_;
        return line("}");
      case Kind::Allocate: return declare(tensor);
      case Kind::Compute:
        return assign(statement, converted(value_of(statement), graph_[tensor].type), transfer(statement));
      case Kind::VectorCopy: return vector_copy(statement);
      case Kind::Initialize:
        return assign(statement, identity(tensor), graph_[tensor].op.label + ", to start");
      case Kind::Accumulate:
        return assign(statement, folded(tensor, read(statement.target),
                                        read(statement.sources[0], graph_[tensor].type)));
      case Kind::BlockReduce:
        return assign(statement, {block_reduction(statement)}, graph_[tensor].op.label + ", across threads");
      case Kind::GridReduce:
        return assign(statement, {grid_reduction(statement)}, graph_[tensor].op.label + ", across blocks");
      case Kind::Barrier: return line("__syncthreads();", tensor, "for " + tensors_[tensor]);
    }
  }

  void loop(const Statement& loop) {
    if (loop.unroll) line("#pragma unroll");
    line(fmt::format("for (index_t {0} = 0; {0} < {1}; ++{0}) {{", indices_.text(loop.variable),
                     indices_.text(loop.extent)));
    ++depth_;
    scope(loop.body, loop.variable);
    --depth_;
    line("}");
  }

  [[nodiscard]] bool is_local(TensorId tensor) const { return graph_[tensor].memory == MemoryType::Local; }
  [[nodiscard]] bool is_single_register(TensorId tensor) const {
    return is_local(tensor) && kernel_.buffers.at(tensor).loops.empty();
  }

  void declare(TensorId tensor) {
    const Buffer& buffer = kernel_.buffers.at(tensor);
    line(fmt::format("{} {}{}{};", cuda_type(graph_[tensor].type), tensors_[tensor],
                     buffer.loops.empty() ? "" : fmt::format("[{}]", buffer.elements),
                     buffer.zeroed ? " = {}" : ""),
         tensor);
  }

  /// "load" or "store" for a cache, which has no op of its own in the script.
  [[nodiscard]] std::string transfer(const Statement& statement) const {
    const Tensor& tensor = graph_[statement.target.tensor];
    if (tensor.op.label != "set") return {};
    if (tensor.memory != MemoryType::Local) return "store";
    return is_local(producers(tensor)[0]) ? "" : "load";
  }

  void assign(const Statement& statement, const Expression& value, const std::string& what = {}) {
    const TensorId tensor = statement.target.tensor;
    const std::string declaration =
        undeclared_.erase(tensor) == 0 ? ""
                                       : fmt::format("{}{} ", statement.kind == Kind::Compute ? "const " : "",
                                                     cuda_type(graph_[tensor].type));
    statement_line(fmt::format("{}{} = {};", declaration, read(statement.target).text, value.text), tensor,
                   what);
  }

  Expression read(const Access& access) {
    const std::string& name = tensors_[access.tensor];
    return {
        is_single_register(access.tensor) ? name : fmt::format("{}[{}]", name, indices_.text(access.offset)),
        graph_[access.tensor].type};
  }

  Expression read(const Source& source, DataType type) {
    if (const auto* access = std::get_if<Access>(&source.value)) return converted(read(*access), type);
    if (const auto* index = std::get_if<Index>(&source.value))
      return converted({fmt::format("index_t({})", indices_.text(*index)), kernel_.index_type}, type);
    const auto& scalar = std::get<Scalar>(source.value);
    return scalar.is_constant() ? literal(scalar.value(), type)
                                : converted({values_.at({scalar, scalar.type()}), scalar.type()}, type);
  }

  Expression value_of(const Statement& statement) {
    const Tensor& tensor = graph_[statement.target.tensor];
    switch (tensor.op.kind) {
      case OpKind::Elementwise: return elementwise_value(statement);
      case OpKind::Iota: return iota_value(statement);
      case OpKind::Gather: return looked_up(statement);
      default: return first_that_applies(statement.sources, tensor.type);
    }
  }

  Expression elementwise_value(const Statement& statement) {
    const Tensor& tensor = graph_[statement.target.tensor];
    const Elementwise& function = *tensor.op.function;
    const DataType working = working_type(function, tensor.op.operand_type);
    std::vector<Expression> operands;
    for (const Source& source : statement.sources) {
      const bool is_condition = function.rule == TypeRule::Select && operands.empty();
      operands.push_back(is_condition ? read(source, DataType::Bool)
                                      : converted(read(source, tensor.op.operand_type), working));
    }
    return applied(function, operands, tensor.op.operand_type, tensor.type);
  }

  Expression iota_value(const Statement& statement) {
    const DataType type = computed_type(graph_[statement.target.tensor].type);
    const auto is = [&](int slot, double value) {
      const auto& scalar = std::get<Scalar>(statement.sources[slot].value);
      return scalar.is_constant() && as_double(scalar.value()) == value;
    };
    Expression value = read(statement.sources[2], type);
    if (!is(1, 1)) value = applied(elementwise("mul"), {value, read(statement.sources[1], type)}, type, type);
    return is(0, 0) ? value
                    : applied(elementwise("add"), {read(statement.sources[0], type), value}, type, type);
  }

  Expression looked_up(const Statement& statement) {
    const auto& table = std::get<Access>(statement.sources[0].value);
    return {fmt::format("{}[{} + {} * ({})]", tensors_[table.tensor], indices_.text(table.offset),
                        read(statement.sources[1], kernel_.index_type).as_operand(),
                        indices_.text(statement.extent)),
            graph_[table.tensor].type};
  }

  Expression first_that_applies(std::span<const Source> sources, DataType type) {
    Expression value = read(sources[0], type);
    if (sources[0].when.empty()) return value;
    return {fmt::format("{} ? {} : {}", indices_.text(sources[0].when), value.text,
                        first_that_applies(sources.subspan(1), type).text),
            type, true};
  }

  void vector_copy(const Statement& copy) {
    const auto& source = std::get<Access>(copy.sources[0].value);
    const std::string_view verb = is_local(copy.target.tensor) ? "load"
                                  : is_local(source.tensor)    ? "store"
                                                               : "copy";
    const std::string stride =
        verb == "copy" || copy.lane_stride == 1 ? "" : ", " + indices_.text(copy.lane_stride);
    statement_line(fmt::format("{}_vector<{}>(&{}, &{}{});", verb, *copy.extent.constant(),
                               read(copy.target).text, read(source).text, stride),
                   copy.target.tensor, transfer(copy));
  }

  [[nodiscard]] Expression identity(TensorId tensor) const {
    return literal(reduction_identity(*graph_[tensor].op.function, graph_[tensor].type).value(),
                   graph_[tensor].type);
  }

  [[nodiscard]] Expression folded(TensorId tensor, const Expression& first, const Expression& second) const {
    const Elementwise& fold = *graph_[tensor].op.function;
    const DataType type = graph_[tensor].type;
    return applied(fold,
                   {converted(first, working_type(fold, type)), converted(second, working_type(fold, type))},
                   type, type);
  }

  [[nodiscard]] std::string fold_lambda(TensorId tensor) const {
    const DataType type = graph_[tensor].type;
    return fmt::format("[]({0} a, {0} b) {{ return {1}; }}", cuda_type(type),
                       folded(tensor, {"a", type}, {"b", type}).text);
  }

  std::string block_reduction(const Statement& reduce) {
    const TensorId tensor = reduce.target.tensor;
    const Team& team = reduce.threads;
    const std::string start = fmt::format("({}, {}", read(reduce.target).text, fold_lambda(tensor));
    const std::int64_t threads = *team.size.constant();
    if (reduce.by_shuffles && threads <= 32) return fmt::format("shuffle_reduce<{}>{})", threads, start);
    const std::string& scratch = scratch_.at(graph_[tensor].type);
    if (reduce.by_shuffles)
      return fmt::format("shuffle_reduce<{}>{}, {}, {})", threads, start, scratch,
                         indices_.text(team.number));
    return fmt::format("tree_reduce<{}, {}>{}, {}, {}, {})", threads, *team.teams.constant(), start, scratch,
                       indices_.text(team.rank), indices_.text(team.number));
  }

  std::string grid_reduction(const Statement& reduce) {
    const TensorId tensor = reduce.target.tensor;
    const Team& blocks = reduce.blocks;
    const Index first_partial = (blocks.number * reduce.threads.teams + reduce.threads.number) * blocks.size;
    return fmt::format("grid_reduce({}, {}, {}, &{}[{}], &{}[{}], {}, {}, {}, {})", read(reduce.target).text,
                       identity(tensor).text, fold_lambda(tensor),
                       workspaces_.at({tensor, KernelParameter::Kind::Workspace}),
                       indices_.text(first_partial),
                       workspaces_.at({tensor, KernelParameter::Kind::Counters}),
                       indices_.text(blocks.number), indices_.text(blocks.rank), indices_.text(blocks.size),
                       indices_.text(reduce.threads.rank), indices_.text(reduce.threads.size));
  }

  const Kernel& kernel_;
  const Graph& graph_;
  Names names_;
  IdVector<TensorId, std::string> tensors_;
  std::map<std::pair<Scalar, DataType>, std::string> values_;
  std::map<std::pair<TensorId, KernelParameter::Kind>, std::string> workspaces_;
  std::map<DataType, std::string> scratch_;
  IndexPrinter indices_;
  std::set<TensorId> undeclared_;
  CudaSource source_;
  int depth_ = 0;
};

}  // namespace

CudaSource generate_cuda(const Kernel& kernel) { return CudaWriter(kernel).write(); }

}  // namespace fusestep
