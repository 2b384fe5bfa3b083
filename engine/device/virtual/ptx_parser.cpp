#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>

#include "engine/device/virtual/ptx.h"
#include "engine/device/virtual/ptx_numbers.h"
#include "engine/support/containers.h"

namespace fusestep::vgpu {
namespace {

constexpr int kDeepestList = 8;
constexpr std::int64_t kLargestVariable = std::int64_t{1} << 31;

/// NVRTC puts the working directory in front of a relative file name.
std::string_view as_given(std::string_view path) {
  std::error_code ignored;
  const std::string prefix = std::filesystem::current_path(ignored).string() + "/";
  return !ignored && path.starts_with(prefix) ? path.substr(prefix.size()) : path;
}

void flatten_into(std::vector<Operand>& values, Operand operand) {
  if (operand.kind != Operand::Kind::List) return values.push_back(std::move(operand));
  for (Operand& element : operand.elements) flatten_into(values, std::move(element));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Module parse() {
    while (lexer_.peek().kind != Token::Kind::End) parse_module_item();
    return std::move(module_);
  }

 private:
  void parse_module_item() {
    const int line = lexer_.peek().line;
    if (lexer_.accept(".version") || lexer_.accept(".target")) return skip_line(line);
    if (lexer_.accept(".pragma") || lexer_.accept(".alias")) return skip_past(";");
    if (lexer_.accept(".section")) return skip_past("}");
    if (lexer_.accept(".address_size")) {
      if (lexer_.accept("64")) return;
      lexer_.fail("the virtual GPU has only 64-bit addresses", ErrorKind::Unsupported);
    }
    if (lexer_.accept(".file")) {
      const int index = parse_count();
      const std::string_view quoted = lexer_.take(Token::Kind::String, "a file name").text;
      module_.files[index] = as_given(quoted.substr(1, quoted.size() - 2));
      return skip_line(line);
    }
    const bool is_extern = lexer_.accept(".extern");
    while (lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".common")) continue;
    if (lexer_.peek().text == ".entry" || lexer_.peek().text == ".func") return parse_function();
    parse_declarations(module_.globals, is_extern);
  }

  void parse_function() {
    Function function = {.is_kernel = lexer_.take().text == ".entry", .scopes = {Scope{}}};
    if (!function.is_kernel) function.results = parse_parameters(function.scopes[0]);
    function.name = lexer_.take(Token::Kind::Word, "the function's name").text;
    function.parameters = parse_parameters(function.scopes[0]);
    while (!lexer_.accept("{")) {
      if (lexer_.accept(";")) return;
      if (lexer_.accept(".pragma")) {
        skip_past(";");
      } else if (lexer_.accept(".maxntid") || lexer_.accept(".reqntid")) {
        function.most_threads = parse_count();
        for (int axis = 1; axis < 3 && lexer_.accept(","); ++axis) {
          *function.most_threads *= std::min(parse_count(), 1024);
        }
      } else if (lexer_.peek().text == ".reqnctapercluster" || lexer_.peek().text == ".explicitcluster") {
        function.cluster_line = lexer_.take().line;
      } else {
        lexer_.take();  // Tuning hints for the assembler.
      }
    }
    parse_body(function);
    const std::string name = function.name;
    module_.functions[name] = std::move(function);
  }

  std::vector<std::string> parse_parameters(Scope& scope) {
    std::vector<std::string> names;
    if (!lexer_.accept("(") || lexer_.accept(")")) return names;
    do {
      const Declaration parameter = parse_declarator(parse_specifiers());
      names.push_back(parameter.name);
      scope.declarations[parameter.name] = parameter;
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return names;
  }

  void parse_body(Function& function) {
    origin_ = {};
    for (int scope = 0; scope >= 0;) {
      for (const Token& marker : lexer_.take_markers()) add_marker(function, scope, marker);
      if (lexer_.accept("{")) {
        function.scopes.push_back({.parent = scope});
        scope = length(function.scopes) - 1;
      } else if (lexer_.accept("}")) {
        scope = function.scopes[scope].parent;
      } else if (lexer_.accept(".loc")) {
        parse_location();
      } else if (lexer_.accept(".pragma")) {
        skip_past(";");
      } else if (lexer_.peek().kind == Token::Kind::Directive) {
        parse_declarations(function.scopes[scope], false);
      } else if (!lexer_.accept(";")) {
        parse_label_or_statement(function, scope);
      }
    }
  }

  void add_marker(Function& function, int scope, const Token& comment) const {
    constexpr std::string_view kBlanks = " \t\r";
    Statement marker = {.mnemonic = std::string(kMarkerMnemonic), .scope = scope, .origin = origin_};
    marker.origin.ptx_line = comment.line;
    for (size_t start = comment.text.find_first_not_of(kBlanks); start != std::string_view::npos;) {
      const size_t end = comment.text.find_first_of(kBlanks, start);
      const std::string_view word = comment.text.substr(start, end - start);
      marker.operands.push_back(read_number(word).value_or(Operand{}));
      marker.operands.back().name = word;
      start = comment.text.find_first_not_of(kBlanks, end);
    }
    function.statements.push_back(std::move(marker));
  }

  void parse_label_or_statement(Function& function, int scope) {
    Statement statement = {.scope = scope, .origin = origin_};
    statement.origin.ptx_line = lexer_.peek().line;
    if (lexer_.accept("@")) statement.guard = parse_operand();
    statement.mnemonic = lexer_.take(Token::Kind::Word, "an instruction").text;
    if (!lexer_.accept(":")) {
      is_in_call_ = statement.mnemonic.starts_with("call");
      statement.operands = parse_operands(";");
      function.statements.push_back(std::move(statement));
    } else if (lexer_.accept(".branchtargets")) {
      function.scopes[scope].jump_tables[statement.mnemonic] = parse_operands(";");
    } else if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) {
      skip_past(";");
    } else {
      function.scopes[scope].labels[statement.mnemonic] = length(function.statements);
    }
  }

  /// `inlined_at` names only the nearest call, but the PTX states that call's own location first.
  void parse_location() {
    const std::array<int, 3> here = {parse_count(), parse_count(), parse_count()};
    Origin origin = {.file = here[0], .line = here[1]};
    while (lexer_.accept(",")) {
      if (lexer_.take().text != "inlined_at") {
        parse_operand();
        continue;
      }
      const std::array<int, 3> call = {parse_count(), parse_count(), parse_count()};
      origin = outermost_.try_emplace(call, Origin{.file = call[0], .line = call[1]}).first->second;
    }
    outermost_[here] = origin;
    if (origin.line != 0) origin_ = origin;  // Line 0 is code that the compiler merged from several lines.
  }

  void parse_declarations(Scope& scope, bool is_extern) {
    Declaration common = parse_specifiers();
    common.is_extern = is_extern;
    do {
      Declaration declaration = parse_declarator(common);
      if (lexer_.accept("=")) flatten_into(declaration.initial_values, parse_operand());
      if (declaration.bytes == 0)
        declaration.bytes = length(declaration.initial_values) * declaration.type.bytes;
      const std::string name = declaration.name;
      scope.declarations[name] = std::move(declaration);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  /// `.shared .align 4 .b8`
  Declaration parse_specifiers() {
    const std::string_view first = lexer_.peek().text;
    if (lexer_.peek().kind != Token::Kind::Directive) lexer_.take(Token::Kind::Directive, "a declaration");
    const std::optional<Space> space = space_named(first.substr(1));
    if (!space) lexer_.fail(fmt::format("the virtual GPU does not know {}", first), ErrorKind::Unsupported);
    lexer_.take();

    std::optional<Type> type;
    int lanes = 1;
    while (lexer_.peek().kind == Token::Kind::Directive) {
      const std::string_view word = lexer_.take().text.substr(1);
      if (word == "align") parse_count();  // Every variable is aligned to more than any can ask for.
      if (word == "attribute") skip_past(")");
      if (word == "v2" || word == "v4") lanes = word[1] - '0';
      if (word == "b128") type = Type{Category::Bits, 16};
      if (word == "texref" || word == "surfref" || word == "samplerref") type = kU64;
      if (!type) type = type_named(word);
    }
    if (!type) lexer_.fail("the declaration has no type");
    return {.space = *space, .type = *type, .bytes = type->bytes * lanes};
  }

  /// `name`, `name<count>` or `name[4][8]`
  Declaration parse_declarator(Declaration declaration) {
    declaration.name = lexer_.take(Token::Kind::Word, "a name").text;
    if (lexer_.accept("<")) {
      declaration.numbered = parse_count();
      lexer_.expect(">");
    }
    while (lexer_.accept("[")) {
      declaration.bytes *= lexer_.peek().text == "]" ? 0 : parse_count();
      if (declaration.bytes > kLargestVariable) lexer_.fail(fmt::format("{} is too large", declaration.name));
      lexer_.expect("]");
    }
    return declaration;
  }

  std::vector<Operand> parse_operands(std::string_view close, int depth = 0) {
    if (depth > kDeepestList) lexer_.fail("lists are nested too deeply");
    std::vector<Operand> operands;
    if (lexer_.accept(close)) return operands;
    do {
      Operand operand = parse_operand(depth);
      if (lexer_.accept("|")) operand = {.kind = Operand::Kind::List, .elements = {operand, parse_name()}};
      operands.push_back(std::move(operand));
    } while (lexer_.accept(","));
    lexer_.expect(close);
    return operands;
  }

  Operand parse_operand(int depth = 0) {
    using enum Operand::Kind;
    if (lexer_.accept("{")) return {.kind = List, .elements = parse_operands("}", depth + 1)};
    if (is_in_call_ && lexer_.accept("(")) return {.kind = List, .elements = parse_operands(")", depth + 1)};
    if (lexer_.accept("[")) {
      Operand address = lexer_.peek().kind == Token::Kind::Word ? parse_name() : parse_constant(lexer_);
      address.kind = Address;
      if (lexer_.accept(",")) {  // A texture and its coordinates, for the decoder to refuse by name.
        return {.kind = List, .elements = parse_operands("]", depth + 1)};
      }
      lexer_.expect("]");
      return address;
    }
    if (lexer_.peek().kind == Token::Kind::Word || lexer_.peek().text == "!") return parse_name();
    Operand number = parse_constant(lexer_);
    if (!lexer_.accept("(")) return number;
    Operand masked = parse_name();
    masked.shift = std::countr_zero(number.bits) % 64;
    lexer_.expect(")");
    return masked;
  }

  Operand parse_name() {
    Operand operand = {.negated = lexer_.accept("!")};
    operand.name = lexer_.take(Token::Kind::Word, "a name").text;
    if (operand.name == "generic" && lexer_.accept("(")) {  // Only a shared address has another generic form.
      operand.name = lexer_.take(Token::Kind::Word, "a name").text;
      lexer_.expect(")");
    }
    if (lexer_.accept("+") || lexer_.peek().text == "-") operand.bits = parse_constant(lexer_).bits;
    return operand;
  }

  int parse_count() {
    const Operand number = parse_number(lexer_);
    if (number.kind != Operand::Kind::Integer || number.bits > INT32_MAX) {
      lexer_.fail("expected a count below 2^31");
    }
    return static_cast<int>(number.bits);
  }

  void skip_line(int line) {
    while (lexer_.peek().kind != Token::Kind::End && lexer_.peek().line == line) lexer_.take();
  }

  void skip_past(std::string_view text) {
    while (lexer_.take().text != text) continue;
  }

  PtxLexer lexer_;
  Module module_;
  Origin origin_;
  bool is_in_call_ = false;  // There, parentheses hold a list and not a constant.
  std::map<std::array<int, 3>, Origin> outermost_;
};

}  // namespace

Module parse_ptx(std::string_view text) {
  if (std::ranges::count(text, ';') > kMostStatements) {
    PtxLexer(text).fail(
        fmt::format("the PTX has more than {} statements, which is the limit", kMostStatements),
        ErrorKind::Unsupported);
  }
  return Parser(text).parse();
}

}  // namespace fusestep::vgpu
