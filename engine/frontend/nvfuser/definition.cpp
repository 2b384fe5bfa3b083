#include "engine/frontend/nvfuser/definition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "engine/frontend/nvfuser/fusion_ops.h"
#include "engine/frontend/nvfuser/recorder.h"
#include "engine/support/containers.h"

namespace fusestep::nvfuser {
namespace {

using python::as;

/// What one call costs of the runtime's budget.
constexpr int kStepsPerCall = 60;
constexpr int kMostScalarTerms = 1000;
constexpr size_t kMostExecutions = 256;
constexpr size_t kMostWithRepeats = 32;
constexpr size_t kMostLacking = 200;

/// A scalar is walked as a tree, so one that is used twice counts twice.
void count_terms(const Scalar& scalar, int& terms) {
  if (++terms > kMostScalarTerms) {
    throw bad_input(fmt::format("this scalar is past the limit of {} terms", kMostScalarTerms));
  }
  if (scalar.function() == nullptr) return;
  for (const Scalar& operand : scalar.operands()) count_terms(operand, terms);
}

bool same_inputs(const Execution& left, const Execution& right) {
  const auto fields = [](const InputRecipe& each) {
    const Argument& argument = each.argument;
    return std::tie(argument.is_tensor, argument.type, argument.scalar, argument.sizes, argument.strides,
                    argument.offset, each.fill.kind, each.fill.first, each.fill.second, each.fill.values);
  };
  return std::ranges::equal(left.inputs, right.inputs, {}, fields, fields);
}

/// Where the value of one of `words`, and not just its bits, would matter.
std::optional<SourcePosition> first_use_as_number(const Graph& graph, std::set<TensorId> words) {
  for (const TensorId id : graph.tensors.ids()) {
    const OpKind kind = graph[id].op.kind;
    const auto is_word = [&](TensorId each) { return words.contains(each); };
    if (words.empty() || kind == OpKind::Random || std::ranges::none_of(producers(graph[id]), is_word))
      continue;
    if (kind != OpKind::Slice && kind != OpKind::Squeeze) return graph[id].position;
    words.insert(id);
  }
  for (const GraphOutput& output : graph.outputs) {
    if (words.contains(output.tensor)) return output.position;
  }
  return std::nullopt;
}

/// A list as short as a shape is part of any call's cost. The operands of a `cat` may be many more.
std::int64_t steps_for_long_lists(const Call& call) {
  std::int64_t steps = 0;
  for (const auto* group : {&call.positional, &call.keywords}) {
    for (const Given& argument : *group) {
      if (const auto* list = as<python::Collection>(argument.value))
        steps += std::int64_t{12} * std::max(list->size() - 8, 0);
    }
  }
  return steps;
}

}  // namespace

void note_once(std::vector<Note>& notes, Note note) {
  if (std::ranges::count(notes, note.text, &Note::text) == 0) notes.push_back(std::move(note));
}

void Definition::spoil(const Error& reason) {
  if (recorder != nullptr && !executed_) recorder->refuse(reason);
  if (failure_ != nullptr || executed_) return;
  failure_ = &reason;
  builder_at_failure_ = builder;
}

void Definition::suspect(const Error& reason) {
  if (!closed_) spoil(reason);
  if (closed_ && !executed_) {
    note_once(notes_,
              {"the fusion is passed to a function that is not known here; it is assumed to stay unchanged",
               reason.position});
  }
}

bool Definition::changed_by(std::string_view method) const { return !is_query(method); }

Value Definition::unknown_answer(const std::string& query) {
  python::Opaque* answer = runtime.unevaluated(fmt::format("the query '{}'", query));
  answer->member = query;
  answer->may_alias(this);
  return answer;
}

Value Definition::method(std::string callee, python::NativeBody body) {
  const python::NativeBody build = [this, body = std::move(body)](const Call& call) {
    // The call may fail at an earlier argument, and its dtype is to be named all the same.
    for (const auto* group : {&call.positional, &call.keywords}) {
      for (const Given& argument : *group) {
        const auto* member = as<python::EnumMember>(argument.value);
        if (member != nullptr && member->family == "DataType" && member->name != "UInt64") type(argument);
      }
    }
    builder.at(call.position);
    try {
      return body(call);
    } catch (const Error& error) {
      if (builder.is_full()) throw python::LimitExceeded(error);  // Every further op would fail too.
      throw;
    }
  };
  const auto checked = [this, build, callee = std::move(callee)](const Call& call) {
    runtime.charge(kStepsPerCall + steps_for_long_lists(call));
    if (executed_) {
      note_once(notes_, {"changes to the fusion after its first execution are left out", call.position});
      throw bad_input("a fusion cannot change once it has been executed");
    }
    return recorder == nullptr ? build(call) : recorder->record(callee, call, build);
  };
  return runtime.function(checked, this);
}

Error Definition::lacks(const std::string& feature, SourcePosition where) {
  if (lacking_.empty()) first_lacking_ = where;
  if (!executed_ && lacking_.size() < kMostLacking) add_once(lacking_, feature);
  const Error& error = runtime.keep(unsupported("not supported yet: " + feature, where));
  spoil(error);
  return error;
}

Value Definition::wrap(const Operand& operand) {
  if (const auto* scalar = std::get_if<Scalar>(&operand)) {
    int terms = 0;
    count_terms(*scalar, terms);
    runtime.charge(terms);
    return runtime.make<FusionValue>(*this, operand);
  }
  Value& value = tensor_values_[std::get<TensorId>(operand)];
  if (python::is_none(value)) value = runtime.make<FusionValue>(*this, operand);
  return value;
}

Operand Definition::operand(const Given& given) const {
  if (const auto* flag = std::get_if<bool>(&given.value))
    return Scalar::constant(std::int64_t{*flag}, DataType::Bool);
  if (const auto* integer = std::get_if<std::int64_t>(&given.value)) return Scalar(*integer);
  if (const auto* real = std::get_if<double>(&given.value)) return Scalar::constant(*real, DataType::Double);
  const auto& value = given.object<FusionValue>("a tensor or a scalar of the fusion");
  if (value.definition != this) throw bad_input("this value belongs to another fusion", given.position);
  return value.operand;
}

TensorId Definition::tensor(const Given& given) const {
  const auto* value = as<FusionValue>(given.value);
  if (value == nullptr || !std::holds_alternative<TensorId>(value->operand))
    throw given.mismatch("a tensor of the fusion");
  return std::get<TensorId>(operand(given));
}

Scalar Definition::scalar(const Given& given) const {
  const Operand value = operand(given);
  if (!std::holds_alternative<Scalar>(value)) throw given.mismatch("a scalar");
  return std::get<Scalar>(value);
}

std::optional<DataType> Definition::type(const Given& given) {
  if (!given.present() || given.member_of("DataType") == "Null") return std::nullopt;
  const std::string& name = given.member_of("DataType");
  if (const auto known = data_type_named(name == "Index" ? "Int" : name)) return known;
  throw lacks("the dtype " + name, given.position);
}

std::optional<Value> Definition::record(ScheduleCall call) {
  is_scheduling = true;
  schedule_.push_back(std::move(call));
  if (!schedule_.back().returns_tensor()) return std::nullopt;
  returning_calls_.push_back(schedule_.size() - 1);
  return wrap(TensorId{kFirstScheduled + length(returning_calls_) - 1});
}

std::vector<TensorId> Definition::tensors() const {
  std::vector<TensorId> ids = Dataflow(builder.graph()).order;
  for (int made = 0; made < length(returning_calls_); ++made) ids.push_back({kFirstScheduled + made});
  return ids;
}

void Definition::name(const Operand& operand, const std::string& name) {
  const auto* tensor = std::get_if<TensorId>(&operand);
  if (tensor == nullptr || !is_scheduled(*tensor)) return builder.name(operand, name);
  std::string& slot = schedule_[returning_calls_[tensor->index - kFirstScheduled]].name;
  if (slot.empty()) slot = name;
}

void Definition::complete() {
  if (std::exchange(completed_, true)) return;
  for (const std::string step : {"definition", "schedule"}) {
    const auto method = owner_->attribute(runtime, step);
    if (!method || as<python::Opaque>(*method) != nullptr || (step == "definition" && is_used())) continue;
    is_scheduling = step == "schedule";
    const int failures_before = runtime.failures;
    const auto* result = as<python::Opaque>(runtime.call(*method, {{}, {}, position, step}));
    if (result != nullptr && runtime.failures != failures_before) spoil(*result->reason);
  }
}

void Definition::execute(const Given& inputs, SourcePosition where) {
  complete();
  const Value failure = runtime.attempt([&] {
    Execution execution = read_inputs(inputs, where, notes_);
    for (const InputRecipe& input : execution.inputs) {
      runtime.charge((8 + length(input.fill.values)) * (1 + length(executions_) / std::int64_t{16}));
    }
    // A timing loop would only run the same kernels on the same sizes again.
    const bool repeats = executions_.size() >= kMostWithRepeats &&
                         std::ranges::any_of(executions_, [&](const Execution& each) {
                           return each.position == where && same_inputs(each, execution);
                         });
    if (!repeats && executions_.size() == kMostExecutions)
      throw bad_input("there are too many executions", where);
    if (repeats)
      note_once(notes_, {fmt::format("after {} executions, those that repeat earlier inputs are left out",
                                     kMostWithRepeats),
                         where});
    if (!repeats) executions_.push_back(std::move(execution));
    return Value{};
  });
  if (const auto* unknown = as<python::Opaque>(failure)) {
    spoil(*unknown->reason);
    note_once(notes_, {fmt::format("a later execution is left out: {}", unknown->reason->what()), where});
  }
  if (!std::exchange(executed_, true)) on_first_execution();
}

bool Definition::is_reduction(TensorId tensor) const {
  std::set<TensorId> reductions;
  for (const TensorId each : builder.graph().tensors.ids()) {
    if (builder.graph()[each].op.kind == OpKind::Reduce) reductions.insert(each);
  }
  TensorId made{kFirstScheduled};
  for (const size_t index : returning_calls_) {
    const ScheduleCall& call = schedule_[index];
    const bool takes_over = call.kind == ScheduleCall::Kind::CacheBefore && reductions.erase(call.tensor) > 0;
    if (takes_over || call.kind == ScheduleCall::Kind::Rfactor) reductions.insert(made);
    ++made.index;
  }
  return reductions.contains(tensor);
}

Value Definition::ops(const std::string& spelling) {
  return runtime.make<python::Namespace>(
      "fd.ops", python::Members{}, [this, spelling](const std::string& name) {
        const std::string callee = fmt::format("{}.{}", spelling, name);
        if (has_op(name))
          return method(callee, [this, name](const Call& call) { return apply_op(*this, name, call); });
        const auto refuse = [this, name](const Call& call) -> Value {
          throw lacks("the op " + name, call.position);
        };
        return recorder == nullptr ? runtime.function(refuse) : method(callee, refuse);
      });
}

std::optional<Value> Definition::attribute(Runtime& /*runtime*/, const std::string& name) {
  if (name == "ops" || name == "Ops") return ops(name);
  if (name == "sched") {
    return runtime.make<python::Namespace>(
        "fd.sched", python::Members{},
        [this](const std::string& function) { return scheduling_function(*this, function); });
  }
  if (name == "fusion") return this;
  if (name == "__enter__" || name == "__exit__") {
    return runtime.function([this, name](const Call&) {
      closed_ = name == "__exit__";
      return owner_;
    });
  }
  if (name == "__init__") {
    // In the oldest dialect, it is the `Fusion` given here that executes.
    return runtime.function([this](const Call& call) {
      auto* fusion = call.positional.empty() ? nullptr : as<python::Instance>(call.positional[0].value);
      if (fusion != nullptr && fusion->type->name == "Fusion") fusion->core = this;
      return Value{};
    });
  }
  if (name == "execute" || name == "validate" || name == "manual_execute" || name == "manual_validate") {
    return runtime.function([this, name](const Call& call) {
      if (name.starts_with("manual")) dialect = Dialect::Direct;
      const Given inputs = call.positional.empty() ? call.keyword("inputs") : call.positional[0];
      execute({inputs.value, inputs.position, "inputs"}, call.position);
      if (recorder != nullptr) recorder->record_execution(name, call);
      return runtime.unevaluated("the outputs of an execution");
    });
  }
  if (is_query(name)) return unknown_answer(name);
  return declaring_method(*this, name);
}

/// With the ids and names that only the finished graph can give.
std::vector<ScheduleCall> Definition::finished_schedule(const Graph& graph) const {
  const auto renumber = [&](TensorId& tensor) {
    if (is_scheduled(tensor)) tensor.index += graph.tensors.size() - kFirstScheduled;
  };
  const auto with_name = [&](const Scalar& leaf) {
    Symbol symbol = *leaf.as_symbol();
    const bool of_tensor = symbol.kind >= Symbol::Kind::TensorSize;
    symbol.owner_name = of_tensor ? graph[TensorId{symbol.owner}].name : graph.inputs[symbol.owner].name;
    return Scalar::symbol(std::move(symbol), leaf.type());
  };
  std::vector<ScheduleCall> calls = schedule_;
  for (ScheduleCall& call : calls) {
    renumber(call.tensor);
    renumber(call.other);
    call.factor = substitute(call.factor, with_name);
    std::ranges::for_each(call.selected, renumber);
  }
  return calls;
}

Script Definition::finish() const {
  if (failure_ != nullptr && (failure_->kind != ErrorKind::Unsupported || lacking_.empty()))
    throw Error(*failure_);
  if (!lacking_.empty()) {
    throw unsupported(fmt::format("not supported yet: {}", fmt::join(lacking_, ", ")), first_lacking_,
                      "docs/scripts.md lists what is supported");
  }
  if (const auto use = first_use_as_number(builder.graph(), unsigned_inputs))
    throw unsupported("not supported yet: the dtype UInt64, other than as a random seed or offset", *use);
  if (builder.graph().outputs.empty()) {
    throw bad_input("this fusion has no outputs", position, "mark a result with fd.add_output(...)");
  }
  Script script{dialect, builder.finish(), {}, executions_, notes_};
  script.schedule = finished_schedule(script.graph);
  if (script.executions.empty()) script.executions.push_back(make_up_inputs(script.graph, script.notes));
  return script;
}

}  // namespace fusestep::nvfuser
