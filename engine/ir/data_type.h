#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace fusestep {

enum class DataType : std::uint8_t {
  Bool,
  Int32,
  Int,
  Half,
  BFloat16,
  Float,
  Double,
  Float8_e4m3fn,
  Float8_e5m2
};

/// Promotion rises through the kinds in this order.
enum class TypeKind : std::uint8_t { Boolean, Integer, Floating };

std::string_view name_of(DataType type);
std::optional<DataType> data_type_named(std::string_view name);
int size_in_bytes(DataType type);
TypeKind kind_of(DataType type);
inline bool is_floating(DataType type) { return kind_of(type) == TypeKind::Floating; }

/// The floats of 8 and 16 bits, which are stored but never computed in.
bool is_narrow_float(DataType type);

/// Float for the narrow floats, otherwise the type itself.
DataType computed_type(DataType type);

/// The smallest type that both convert to: the higher kind, then the wider; Half with BFloat16 is Float.
DataType wider_type(DataType left, DataType right);

/// A value of any type: floats as the double of the same value, integers and bools as an int64.
using Number = std::variant<std::int64_t, double>;

double as_double(Number number);

/// Floats truncate and saturate; NaN gives 0.
std::int64_t as_integer(Number number);

/// What a cast gives: floats round to nearest even (narrow ones by way of Float, as in PyTorch), floats
/// become integers as in `as_integer`, integers wrap, and Bool tests for non-zero.
Number convert(Number number, DataType type);

/// `value` rounded to a floating type.
double round_to(double value, DataType type);

std::uint16_t to_half_bits(float value);
float from_half_bits(std::uint16_t bits);
std::uint16_t to_bfloat16_bits(float value);
float from_bfloat16_bits(std::uint16_t bits);
std::uint8_t to_float8_bits(float value, DataType type);
float from_float8_bits(std::uint8_t bits, DataType type);

}  // namespace fusestep
