#include "engine/codegen/span_recorder.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr char kOpen = '\x01';
constexpr char kClose = '\x02';  // The piece's number follows, up to `kEnd`.
constexpr char kEnd = '\x03';

void gather_variables(const Atoms& atoms, const Index& index, std::vector<AtomId>& found) {
  for (const Term& term : index.terms()) {
    for (const AtomId id : term.atoms) {
      if (atoms[id].kind == Atom::Kind::Loop || atoms[id].kind == Atom::Kind::Launch) {
        add_once(found, id);
      } else if (atoms[id].kind != Atom::Kind::Parameter) {
        gather_variables(atoms, atoms[id].left, found);
      }
    }
  }
}

/// Null unless the index is one variable and nothing else.
const Atom* as_variable(const Atoms& atoms, const Index& index) {
  if (index.terms().size() != 1 || index.terms()[0].coefficient != 1 || index.terms()[0].atoms.size() != 1)
    return nullptr;
  const Atom& atom = atoms[index.terms()[0].atoms[0]];
  return atom.kind == Atom::Kind::Loop || atom.kind == Atom::Kind::Launch ? &atom : nullptr;
}

/// Keeps the transforms that work on `axis` or on what came of it.
void keep_those_after(const Graph& graph, AxisId axis, std::vector<TransformId>& transforms) {
  std::vector<AxisId> reached = {axis};
  std::vector<TransformId> kept;
  for (const TransformId id : transforms) {
    if (std::ranges::find_first_of(graph[id].inputs, reached) == graph[id].inputs.end()) continue;
    kept.push_back(id);
    reached.insert(reached.end(), graph[id].outputs.begin(), graph[id].outputs.end());
  }
  transforms = std::move(kept);
}

}  // namespace

const Graph& graph_of(const Kernel& kernel) { return kernel.graph; }

SpanRecorder::SpanRecorder(const Kernel& kernel)
    : graph_(kernel.graph), atoms_(kernel.atoms), owners_(graph_.axes.size()) {
  for (const TensorId tensor : graph_.tensors.ids()) {
    for (const AxisId axis : graph_[tensor].root) owners_[axis] = tensor;
    for (const LoopAxis loop : graph_[tensor].loop) owners_[loop.axis] = tensor;
    for (const TransformId id : history(graph_, tensor)) {
      for (const AxisId axis : graph_[id].outputs) owners_[axis] = tensor;
    }
  }
}

std::string SpanRecorder::mark(Piece piece, const std::string& text) {
  pieces_.push_back(std::move(piece));
  return fmt::format("{}{}{}{}{}", kOpen, text, kClose, pieces_.size() - 1, kEnd);
}

std::string SpanRecorder::mark(const Index& index, const std::string& text, bool is_part) {
  std::vector<AtomId> variables;
  gather_variables(atoms_, index, variables);
  return variables.empty() ? text : mark({index, is_part}, text);
}

std::string SpanRecorder::mark(const Condition& condition, const std::string& text) {
  return mark(Piece{condition}, text);
}

void SpanRecorder::turn_to(const Statement& statement) {
  subjects_.clear();
  gather_subjects(statement);
  if (statement.kind != Statement::Kind::Loop) return;
  const AxisId counter = atoms_[statement.variable].loop;
  const int depth = depth_of(counter);
  for (const TensorId tensor : subjects_) {
    if (depth >= 0 && depth < length(graph_[tensor].loop))
      code_.counters[graph_[tensor].loop[depth].axis] = counter;
  }
}

int SpanRecorder::depth_of(AxisId loop) const {
  return owners_[loop].valid() ? index_of(loop_axes(graph_[owners_[loop]]), loop) : -1;
}

void SpanRecorder::gather_subjects(const Statement& statement) {
  if (statement.target.tensor.valid() && statement.kind != Statement::Kind::Allocate &&
      statement.kind != Statement::Kind::Barrier)
    subjects_.push_back(statement.target.tensor);
  for (const Statement& inner : statement.body) gather_subjects(inner);
}

CodeSpan SpanRecorder::trace(const Index& index, TensorId tensor, AxisId axis) const {
  CodeSpan span{.tensor = tensor, .axis = axis};
  if (!tensor.valid()) return span;
  std::vector<AtomId> variables;
  gather_variables(atoms_, index, variables);
  const std::vector<LoopAxis>& loops = graph_[tensor].loop;
  std::vector<AxisId> axes;
  for (int depth = 0; depth < length(loops); ++depth) {
    // Tensors that share a loop have it at the same depth, and its variable is named after one of them.
    const auto runs_over_it = [&](AtomId id) {
      const Atom& atom = atoms_[id];
      return atom.kind == Atom::Kind::Launch ? atom.launch == loops[depth].parallel
                                             : depth_of(atom.loop) == depth;
    };
    if (std::ranges::none_of(variables, runs_over_it)) continue;
    span.loops.push_back(loops[depth]);
    axes.push_back(loops[depth].axis);
  }
  span.transforms = transforms_leading_to(graph_, axes);
  if (axis.valid()) keep_those_after(graph_, axis, span.transforms);
  return span;
}

CodeSpan SpanRecorder::explain(const Index& index, bool is_part) const {
  if (const Atom* variable = as_variable(atoms_, index)) {
    const bool is_counter = variable->kind == Atom::Kind::Loop;
    CodeSpan span = trace(index, is_counter ? owners_[variable->loop] : subject(), {});
    span.kind = CodeSpan::Kind::Variable;
    span.axis = is_counter ? variable->loop : span.loops.empty() ? AxisId{} : span.loops[0].axis;
    return span;
  }
  const auto named = atoms_.axes.find(index);
  if (!is_part || named == atoms_.axes.end()) return trace(index, subject(), {});
  return trace(index, owners_[named->second.axis], named->second.axis);
}

CodeSpan SpanRecorder::explain(const Condition& condition) const {
  using enum CodeSpan::Kind;
  const auto known = atoms_.needs.find(condition);
  if (known == atoms_.needs.end()) {
    CodeSpan span = trace(condition.left, subject(), {});
    const Atom* variable = as_variable(atoms_, condition.left);
    const bool picks_member = variable != nullptr && variable->kind == Atom::Kind::Launch;
    span.kind = condition.relation != Condition::Relation::Equal ? Choice
                : picks_member                                   ? OneWriter
                                                                 : FirstTime;
    return span;
  }
  // Tensors that share their loops share the predicate. Speak of one that stands under this test.
  const std::vector<Need>& needs = known->second;
  const auto here = std::ranges::find_first_of(needs, subjects_, {}, &Need::tensor);
  const Need& need = here == needs.end() ? needs.front() : *here;
  CodeSpan span = trace(condition.left, need.tensor, need.axis);
  span.cause = need.transform;
  span.kind = !need.transform.valid() ? Parallel : graph_[need.transform].is_split() ? Split : Resize;
  return span;
}

std::string SpanRecorder::end_line(std::string_view marked, TensorId tensor) {
  code_.tensors.push_back(tensor);
  std::string text;
  std::vector<size_t> opened;
  for (size_t at = 0; at < marked.size(); ++at) {
    if (marked[at] == kOpen) {
      opened.push_back(text.size());
    } else if (marked[at] == kClose && !opened.empty()) {
      const size_t end = marked.find(kEnd, at);
      const Piece& piece = pieces_.at(std::stoul(std::string(marked.substr(at + 1, end - at - 1))));
      const auto* index = std::get_if<Index>(&piece.what);
      CodeSpan span =
          index != nullptr ? explain(*index, piece.is_part) : explain(std::get<Condition>(piece.what));
      span.line = length(code_.tensors);
      span.begin = opened.back();
      span.end = text.size();
      if (span.tensor.valid()) code_.spans.push_back(std::move(span));
      opened.pop_back();
      at = end;
    } else {
      text += marked[at];
    }
  }
  return text;
}

AnnotatedCode SpanRecorder::finish(std::string text, int lines_before) {
  code_.text = std::move(text);
  code_.tensors.insert(code_.tensors.begin(), lines_before, TensorId{});
  for (CodeSpan& span : code_.spans) span.line += lines_before;
  return std::move(code_);
}

}  // namespace fusestep
