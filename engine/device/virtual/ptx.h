#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/error.h"

/// The virtual GPU. This header is PTX as it is written: names are not resolved and opcodes mean nothing yet.
namespace fusestep::vgpu {

enum class Space : std::uint8_t { Generic, Global, Shared, Local, Const, Param, Register };
enum class Category : std::uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

struct Type {
  Category category = Category::Bits;
  int bytes = 4;
  bool packed = false;  ///< Two 16-bit floats.

  [[nodiscard]] bool is_signed() const { return category == Category::Signed; }
  [[nodiscard]] bool is_integer() const { return category <= Category::Signed; }
  [[nodiscard]] bool is_float() const { return category == Category::Float || category == Category::BFloat; }
  [[nodiscard]] bool is_narrow_float() const { return is_float() && (packed || bytes == 2); }
  [[nodiscard]] int bits() const { return bytes * 8; }
  friend bool operator==(Type, Type) = default;
};

constexpr Type kU32 = {Category::Unsigned, 4};
constexpr Type kS32 = {Category::Signed, 4};
constexpr Type kU64 = {Category::Unsigned, 8};
constexpr Type kF32 = {Category::Float, 4};
constexpr Type kF64 = {Category::Float, 8};
constexpr Type kPredicate = {Category::Predicate, 4};

/// Both take the word without its dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

struct Operand {
  enum class Kind : std::uint8_t {
    Name,     ///< `%r1`, `!%p1`, `table+8`, `_`
    Integer,  ///< `-4`
    Float32,  ///< `0f3F800000`
    Float64,  ///< `0d3FF0000000000000`, `1.0`
    Address,  ///< `[%rd1+8]`; the name may be empty
    List,     ///< `{a, b}`, `(a, b)`, `a|b`
  };
  Kind kind = Kind::Name;
  std::string name;
  std::uint64_t bits = 0;  ///< A literal, or the offset from the name.
  bool negated = false;
  int shift = 0;  ///< In an initial value, `0xff00(name)` is the address without its 8 lowest bits.
  std::vector<Operand> elements;

  /// A literal's bits when it is used as `type`.
  [[nodiscard]] std::uint64_t literal_as(Type type) const;
};

struct Declaration {
  std::string name;
  Space space = Space::Register;
  Type type;
  std::int64_t bytes = 0;     ///< 0 for an array whose size is left open.
  std::int64_t numbered = 0;  ///< `%r<5>` declares %r0 to %r4.
  bool is_extern = false;
  std::vector<Operand> initial_values;
};

/// Where a statement came from, after following `inlined_at` to the outermost call.
struct Origin {
  int ptx_line = 0;
  int file = 0;  ///< 0 if the PTX does not say.
  int line = 0;
};

/// The mnemonic of a marker. Its operands are its words: all have their text as a name, and some are numbers.
constexpr std::string_view kMarkerMnemonic = "//@";

struct Statement {
  std::string mnemonic;  ///< With all modifiers: "ld.global.f32".
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  int scope = 0;
  Origin origin;
};

/// What one pair of braces declares.
struct Scope {
  int parent = -1;
  std::map<std::string, Declaration, std::less<>> declarations;
  std::map<std::string, int, std::less<>> labels;  ///< Each gives the statement that follows it.
  std::map<std::string, std::vector<Operand>, std::less<>> jump_tables;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  std::vector<std::string> results;  ///< These and the parameters are declared in scope 0.
  std::vector<std::string> parameters;
  std::optional<std::int64_t> most_threads;  ///< From `__launch_bounds__`.
  int cluster_line = 0;  ///< Of the PTX, if a directive there asks for clusters of blocks.
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
};

struct Module {
  Scope globals;
  std::map<std::string, Function, std::less<>> functions;  ///< Those with a body.
  std::map<int, std::string> files;
};

/// Errors in PTX name this file, unless they can be traced to the CUDA.
constexpr std::string_view kPtxFileName = "kernel.ptx";

/// Of a module, and of a kernel once its calls are inlined.
constexpr int kMostStatements = 1'000'000;

/// Malformed text is bad input, at its PTX line.
Module parse_ptx(std::string_view text);

/// Throws bad input that lists the module's kernels if none has this name.
const Function& find_kernel(const Module& module, std::string_view name);

std::vector<std::int64_t> parameter_sizes(const Function& function);

}  // namespace fusestep::vgpu
