#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/codegen/codegen.h"
#include "engine/codegen/index_printer.h"
#include "engine/ir/printer.h"

namespace fusestep {
namespace {

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, SpanRecorder* spans)
      : kernel_(kernel), graph_(kernel.graph), names_(kernel.graph), indices_(kernel, names_), spans_(spans) {
    indices_.record_in(spans);
  }

  std::string print() {
    const LaunchPlan& launch = kernel_.launch;
    std::vector<std::string> parameters;
    for (const KernelParameter& parameter : launch.parameters) {
      parameters.push_back(parameter.name);
      if (parameter.kind == KernelParameter::Kind::Value)
        indices_.name_parameter(parameter.value, parameter.name);
    }
    line(0, fmt::format("{}({})", launch.kernel_name, fmt::join(parameters, ", ")));
    line(1, fmt::format("grid [{}, {}, {}], block [{}], {} indices", to_string(launch.grid[0]),
                        to_string(launch.grid[1]), to_string(launch.grid[2]), fmt::join(launch.block, ", "),
                        name_of(kernel_.index_type)));
    for (const auto& [tensor, buffer] : kernel_.buffers) {
      if (graph_[tensor].memory != MemoryType::Local) line(1, allocation(tensor), tensor);
    }
    if (spans_ != nullptr) spans_->turn_to({.body = kernel_.body});
    scope(kernel_.body, {}, 1);
    return text_;
  }

 private:
  void line(int depth, const std::string& text, TensorId tensor = {}) {
    const std::string indented = std::string(static_cast<size_t>(2 * depth), ' ') + text;
    text_ += (spans_ != nullptr ? spans_->end_line(indented, tensor) : indented) + '\n';
  }

  void scope(const std::vector<Statement>& body, AtomId variable, int depth) {
    for (const std::string& definition : indices_.enter(body, variable)) line(depth, definition);
    for (const Statement& each : body) statement(each, depth);
    indices_.leave();
  }

  [[nodiscard]] std::string allocation(TensorId tensor) const {
    return fmt::format("allocate {}: {}[{}], {}", graph_[tensor].name, name_of(graph_[tensor].type),
                       kernel_.buffers.at(tensor).elements, name_of(graph_[tensor].memory));
  }

  std::string element(const Access& access) {
    return fmt::format("{}[{}]", graph_[access.tensor].name, indices_.text(access.offset));
  }

  std::string operands(const Statement& statement) {
    std::vector<std::string> texts;
    for (const Source& source : statement.sources) {
      const auto* access = std::get_if<Access>(&source.value);
      const auto* index = std::get_if<Index>(&source.value);
      texts.push_back(access != nullptr  ? element(*access)
                      : index != nullptr ? indices_.text(*index)
                                         : to_string(std::get<Scalar>(source.value)));
      if (!source.when.empty()) texts.back() += " if " + indices_.text(source.when);
    }
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  std::string reduction(const Statement& reduce) {
    std::vector<std::string> teams;
    if (reduce.threads.size != 1) teams.push_back(indices_.text(reduce.threads.size) + " threads");
    if (reduce.blocks.size != 1) teams.push_back(indices_.text(reduce.blocks.size) + " blocks");
    const std::string more =
        reduce.extent == 1 ? "" : fmt::format(" and the next {}", indices_.text(reduce.extent - 1));
    return fmt::format("{}{} = {} over {}", element(reduce.target), more,
                       graph_[reduce.target.tensor].op.label, fmt::join(teams, " and "));
  }

  void statement(const Statement& statement, int depth) {
    using enum Statement::Kind;
    if (spans_ != nullptr) spans_->turn_to(statement);
    if (statement.kind == Loop) {
      line(depth, fmt::format("{} {} < {}:", statement.unroll ? "unrolled" : "for",
                              indices_.text(statement.variable), indices_.text(statement.extent)));
      return scope(statement.body, statement.variable, depth + 1);
    }
    if (statement.kind == If) {
      line(depth, fmt::format("if {}:", indices_.text(statement.conditions)));
      return scope(statement.body, {}, depth + 1);
    }
    line(depth, action(statement), statement.target.tensor);
  }

  std::string action(const Statement& statement) {
    using enum Statement::Kind;
    const std::string target = element(statement.target);
    const std::string& op = graph_[statement.target.tensor].op.label;
    switch (statement.kind) {
      case Allocate: return allocation(statement.target.tensor);
      case VectorCopy:
        return fmt::format("{} = vector of {} from {}", target, indices_.text(statement.extent),
                           operands(statement));
      case Initialize: return fmt::format("{} = identity of {}", target, op);
      case Accumulate: return fmt::format("{0} = {1}({0}, {2})", target, op, operands(statement));
      case BlockReduce:
      case GridReduce: return reduction(statement);
      case Row:
        return fmt::format("{} = {}({}) for all {} < {}, by {} threads", target, op, operands(statement),
                           indices_.text(statement.variable), indices_.text(statement.extent),
                           indices_.text(statement.threads.size));
      case Barrier: return "barrier for " + graph_[statement.target.tensor].name;
      default: return fmt::format("{} = {}({})", target, op, operands(statement));
    }
  }

  const Kernel& kernel_;
  const Graph& graph_;
  Names names_;
  IndexPrinter indices_;
  SpanRecorder* spans_;
  std::string text_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return KernelPrinter(kernel, nullptr).print(); }

AnnotatedCode annotated_loops(const Kernel& kernel) {
  SpanRecorder spans(kernel);
  return spans.finish(KernelPrinter(kernel, &spans).print(), 0);
}

}  // namespace fusestep
