#include <fmt/format.h>

#include <algorithm>

#include "engine/device/virtual/decoder.h"
#include "engine/device/virtual/lanes.h"
#include "engine/device/virtual/subroutines.h"
#include "engine/support/containers.h"

namespace fusestep::vgpu {
namespace {

constexpr int kDeepestCall = 200;

/// Decodes a kernel, and each function that it calls in place of the call. So diverged lanes need no stack,
/// and a library function's findings can name the line that called it. A call that cannot be
/// inlined goes to a subroutine.
class Loader {
 public:
  Loader(const Module& module, const Function& kernel, const Launch& launch)
      : module_(module), layout_(module, launch, program_), subroutines_(module, kernel, layout_, program_) {
    const auto located =
        std::ranges::find_if(kernel.statements, [](auto& each) { return each.origin.file != 0; });
    if (located != kernel.statements.end()) first_origin_ = located->origin;
  }

  Program load(const Function& kernel, const std::vector<std::vector<std::byte>>& arguments) {
    if (kernel.cluster_line != 0)
      throw located(unsupported("the virtual GPU does not have clusters of blocks"), kernel.cluster_line,
                    first_origin_.line);
    for (int index = 0; index < length(arguments); ++index) {
      layout_.bind_argument(kernel.scopes[0].declarations.at(kernel.parameters[index]), arguments[index]);
    }
    add_body({module_, kernel, {}}, first_origin_.line);
    program_.code.push_back({.flow = Flow::Exit});
    subroutines_.add_copies([this](const Subroutines::Copy& copy) {
      add_body({module_, *copy.function, {}}, copy.calling_line);
    });
    if (program_.code.back().flow != Flow::Exit) program_.code.push_back({.flow = Flow::Exit});
    rank_instructions(program_.code);
    return std::move(program_);
  }

 private:
  /// Until a body is complete, its branches hold the statement that they lead to.
  struct Body {
    const Frame& frame;
    std::vector<int> branches;
  };

  void add_body(const Frame& frame, int calling_line) {
    callers_.push_back(&frame.function);
    Body body = {frame, {}};
    std::vector<int> starts;
    for (const Statement& statement : frame.function.statements) {
      starts.push_back(length(program_.code));
      add_statement(body, statement, length(starts), line_of(statement.origin, calling_line));
    }
    starts.push_back(length(program_.code));
    for (const int branch : body.branches)
      program_.code[branch].target = starts[program_.code[branch].target];
    callers_.pop_back();
  }

  [[nodiscard]] int line_of(const Origin& origin, int calling_line) const {
    if (first_origin_.file == 0) return origin.ptx_line;
    return origin.file == first_origin_.file ? origin.line : calling_line;
  }

  void add_statement(Body& body, const Statement& statement, int next_statement, int line) {
    try {
      if (++statements_ > kMostStatements)
        throw unsupported("the kernel is too long once its calls are inlined");
      const size_t first = program_.code.size();
      Decoder decoder(statement, body.frame, layout_, program_.code, line);
      if (statement.mnemonic == kMarkerMnemonic) return add_marker(decoder, body.frame, statement);
      if (!decode_control_flow(decoder, body, statement, next_statement, line)) decode_operation(decoder);
      decoder.finish();
      if (first < program_.code.size()) program_.code[first].starts_statement = true;

    } catch (const Error& error) {
      if (error.position.known()) throw;
      throw located(error, statement.origin.ptx_line, line);
    }
  }

  void add_marker(Decoder& decoder, const Frame& frame, const Statement& statement) {
    Marker marker;
    for (const Operand& operand : statement.operands) {
      Marker::Word& word = marker.words.emplace_back(Marker::Word{operand.name});
      const Declaration* found = frame.find(operand.name, statement.scope);
      if (operand.kind != Operand::Kind::Name) {
        word.type = operand.kind == Operand::Kind::Float32   ? kF32
                    : operand.kind == Operand::Kind::Float64 ? kF64
                                                             : Type{Category::Signed, 8};
        word.row = decoder.constant(operand.bits, word.type);
      } else if (found && found->space == Space::Register) {
        word.type = found->type;
        word.row = decoder.any_register(operand, word.type);
      }
    }
    decoder.emit([](const Instruction&, Warp&, LaneMask) {}, {}).marker = length(program_.markers);
    program_.markers.push_back(std::move(marker));
  }

  [[nodiscard]] Error located(const Error& error, int ptx_line, int line) const {
    const bool has_source = module_.files.contains(first_origin_.file);
    Error placed(error.kind,
                 has_source ? fmt::format("{} (PTX line {})", error.what(), ptx_line) : error.what(),
                 {has_source ? line : ptx_line, 1}, error.hint);
    placed.file = has_source ? module_.files.at(first_origin_.file) : kPtxFileName;
    return placed;
  }

  bool decode_control_flow(Decoder& decoder, Body& body, const Statement& statement, int next_statement,
                           int line) {
    const Function& function = body.frame.function;
    if (decoder.is("bra")) {
      add_branch(decoder, body, find_named(function, &Scope::labels, decoder.operand(0), statement.scope));
    } else if (decoder.is("brx") && decoder.take("idx")) {
      add_jump_table(decoder, body, statement);
    } else if (decoder.is("exit") || (decoder.is("ret") && function.is_kernel)) {
      decoder.emit(nullptr, {}).flow = Flow::Exit;
    } else if (decoder.is("ret")) {
      add_branch(decoder, body, length(function.statements));
    } else if (decoder.is("trap") || decoder.is("brkpt")) {
      decoder.emit(nullptr, {}).flow = Flow::Trap;
    } else if (decoder.is("call")) {
      if (statement.guard) add_branch(decoder, body, next_statement).guard_flip ^= kAllLanes;
      add_call(decoder, body.frame, statement, line);
    } else {
      return false;
    }
    decoder.take("uni");
    return true;
  }

  template <typename Table>
  static const Table::mapped_type& find_named(const Function& function, Table Scope::* table,
                                              const Operand& label, int scope) {
    for (; scope >= 0; scope = function.scopes[scope].parent) {
      const Table& entries = function.scopes[scope].*table;
      if (entries.contains(label.name)) return entries.at(label.name);
    }
    throw bad_input(fmt::format("there is no label {}", label.name));
  }

  Instruction& add_branch(Decoder& decoder, Body& body, int statement) const {
    body.branches.push_back(length(program_.code));
    return decoder.emit_branch(statement);
  }

  void add_jump_table(Decoder& decoder, Body& body, const Statement& statement) const {
    if (statement.guard) decoder.refuse();
    const Function& function = body.frame.function;
    const Row index = decoder.source(0, kU32);
    const Row matches = decoder.scratch(kPredicate);
    const std::vector<Operand> labels =
        find_named(function, &Scope::jump_tables, decoder.operand(1), statement.scope);
    for (int entry = 0; entry < length(labels); ++entry) {
      decoder.emit(lanewise<bool, U32, U32>(std::equal_to<>()), {matches, index, decoder.constant(entry)});
      add_branch(decoder, body, find_named(function, &Scope::labels, labels[entry], statement.scope)).guard =
          matches;
    }
    decoder.emit(nullptr, {}).flow = Flow::Trap;
  }

  /// Either list may be missing. A call through a pointer ends with the name of its prototype.
  Call read_call(Decoder& decoder, const Statement& statement, int line) const {
    Call call = {.locate = [this, ptx_line = statement.origin.ptx_line, line](const Error& error) {
      return located(error, ptx_line, line);
    }};
    int next = 0;
    const auto is_list_next = [&] {
      return next < decoder.operand_count() && statement.operands[next].kind == Operand::Kind::List;
    };
    if (is_list_next()) call.results = decoder.operand(next++).elements;
    call.target = decoder.operand(next++);
    if (is_list_next()) call.arguments = decoder.operand(next++).elements;
    if (next < decoder.operand_count()) decoder.operand(next);
    return call;
  }

  void add_call(Decoder& decoder, const Frame& caller, const Statement& statement, int line) {
    const Call call = read_call(decoder, statement, line);
    const std::string& name = call.target.name;
    if (caller.find(name, statement.scope)) return subroutines_.emit_indirect_call(decoder, call, line);
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end() || found->second.is_kernel) {
      if (decode_system_call(decoder, call)) return;
      throw unsupported(fmt::format("the virtual GPU does not have the function {}", source_name(name)));
    }
    const Function& callee = found->second;
    if (contains(callers_, &callee) || length(callers_) > kDeepestCall)
      return subroutines_.emit_call(decoder, call, callee, line);
    add_inlined(decoder, call, callee, line);
  }

  /// A `.param` parameter is the caller's own variable, and a `.reg` parameter is copied.
  void add_inlined(Decoder& decoder, const Call& call, const Function& callee, int line) {
    if (call.results.size() != callee.results.size() || call.arguments.size() != callee.parameters.size())
      decoder.fail("the operands do not match the function's parameters");
    Frame frame = {module_, callee, {}};
    std::vector<std::pair<Row, Row>> returned;
    const auto bind = [&](const std::string& name, const Operand& operand, bool is_result) {
      const Declaration& parameter = callee.scopes[0].declarations.at(name);
      if (parameter.space != Space::Register) {
        frame.arguments[&parameter] = decoder.variable(operand);
        if (!frame.arguments[&parameter])
          throw unsupported("the virtual GPU passes a .param argument only in a .param variable");
        return;
      }
      const Row row = layout_.named_register(parameter, name, callee);
      if (!is_result) return decoder.move(row, decoder.source(operand, parameter.type));
      returned.emplace_back(decoder.result(operand, parameter.type), row);
    };
    for (size_t at = 0; at < call.results.size(); ++at) bind(callee.results[at], call.results[at], true);
    for (size_t at = 0; at < call.arguments.size(); ++at)
      bind(callee.parameters[at], call.arguments[at], false);
    add_body(frame, line);
    for (const auto& [to, from] : returned) decoder.move(to, from);
  }

  const Module& module_;
  Program program_;
  Layout layout_;
  Subroutines subroutines_;
  Origin first_origin_;  // Its file is the kernel's own; lines in other files mean nothing to the user.
  std::vector<const Function*> callers_;
  int statements_ = 0;
};

}  // namespace

std::vector<Row> results_of(const Instruction& instruction) {
  if (instruction.routine) return instruction.routine->results;
  return {instruction.rows.begin(), instruction.rows.begin() + instruction.results};
}

std::vector<Row> sources_of(const Instruction& instruction) {
  if (instruction.routine) return instruction.routine->sources;
  std::vector<Row> sources(instruction.rows.begin() + instruction.results, instruction.rows.end());
  std::erase_if(sources, [](Row row) { return row.offset == kTrueRow.offset; });
  return sources;
}

Program load_program(const Module& module, const Function& kernel, const Launch& launch,
                     const std::vector<std::vector<std::byte>>& arguments) {
  return Loader(module, kernel, launch).load(kernel, arguments);
}

}  // namespace fusestep::vgpu
