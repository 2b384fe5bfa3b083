#include "engine/ir/data_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace fusestep {
namespace {

struct TypeRow {
  std::string_view name;
  int bytes;
  TypeKind kind;
};

constexpr std::array<TypeRow, 9> kTypes = {{
    {"Bool", 1, TypeKind::Boolean},
    {"Int32", 4, TypeKind::Integer},
    {"Int", 8, TypeKind::Integer},
    {"Half", 2, TypeKind::Floating},
    {"BFloat16", 2, TypeKind::Floating},
    {"Float", 4, TypeKind::Floating},
    {"Double", 8, TypeKind::Floating},
    {"Float8_e4m3fn", 1, TypeKind::Floating},
    {"Float8_e5m2", 1, TypeKind::Floating},
}};

const TypeRow& row(DataType type) { return kTypes.at(static_cast<size_t>(type)); }

/// The magnitude's seven bits count up through the subnormals and then one binade after another.
struct Float8Format {
  explicit Float8Format(DataType type)
      : has_infinity(type == DataType::Float8_e5m2),
        fraction_bits(has_infinity ? 2 : 3),
        lowest_exponent(has_infinity ? -14 : -6),
        overflow(has_infinity ? 0x7c : kNan) {}

  static constexpr int kNan = 0x7f;
  static constexpr int kSign = 0x80;
  bool has_infinity;
  int fraction_bits;
  int lowest_exponent;  ///< Of a normal number.
  int overflow;         ///< The first magnitude that is not finite.
};

}  // namespace

std::string_view name_of(DataType type) { return row(type).name; }
int size_in_bytes(DataType type) { return row(type).bytes; }
TypeKind kind_of(DataType type) { return row(type).kind; }
bool is_narrow_float(DataType type) { return is_floating(type) && size_in_bytes(type) < 4; }
DataType computed_type(DataType type) { return is_narrow_float(type) ? DataType::Float : type; }

std::optional<DataType> data_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TypeRow::name);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<DataType>(found - kTypes.begin());
}

DataType wider_type(DataType left, DataType right) {
  if (left != right && is_narrow_float(left) && is_narrow_float(right)) return DataType::Float;
  const auto order = [](DataType type) { return std::pair(kind_of(type), size_in_bytes(type)); };
  return order(left) < order(right) ? right : left;
}

double as_double(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::int64_t as_integer(Number number) {
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return *integer;
  const double value = std::get<double>(number);
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::max(value, -0x1p63));
}

double round_to(double value, DataType type) {
  if (type == DataType::Double) return value;
  const auto single = static_cast<float>(value);
  if (type == DataType::Half) return from_half_bits(to_half_bits(single));
  if (type == DataType::BFloat16) return from_bfloat16_bits(to_bfloat16_bits(single));
  return size_in_bytes(type) == 1 ? from_float8_bits(to_float8_bits(single, type), type) : single;
}

Number convert(Number number, DataType type) {
  const auto* integer = std::get_if<std::int64_t>(&number);
  if (type == DataType::Bool) return std::int64_t{as_double(number) != 0 ? 1 : 0};
  if (type == DataType::Int) return as_integer(number);
  if (type == DataType::Int32) {
    using Limits = std::numeric_limits<std::int32_t>;
    if (integer != nullptr) return std::int64_t{static_cast<std::int32_t>(*integer)};
    return std::clamp<std::int64_t>(as_integer(number), Limits::min(), Limits::max());
  }
  // An integer rounds to Float once, not first to double.
  if (integer != nullptr && type != DataType::Double) return round_to(static_cast<float>(*integer), type);
  return round_to(as_double(number), type);
}

std::uint16_t to_half_bits(float value) { return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value)); }
float from_half_bits(std::uint16_t bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); }

std::uint16_t to_bfloat16_bits(float value) {
  if (std::isnan(value)) return 0x7fff;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

float from_bfloat16_bits(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint8_t to_float8_bits(float value, DataType type) {
  const Float8Format format(type);
  int magnitude = std::isnan(value) ? Float8Format::kNan : format.overflow;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), format.lowest_exponent);
    const auto steps = std::lrint(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
    magnitude =
        std::min(((exponent - format.lowest_exponent) << format.fraction_bits) + static_cast<int>(steps),
                 format.overflow);
  }
  return static_cast<std::uint8_t>(magnitude | (std::signbit(value) ? Float8Format::kSign : 0));
}

float from_float8_bits(std::uint8_t bits, DataType type) {
  const Float8Format format(type);
  const int magnitude = bits & ~Float8Format::kSign;
  const int binade = std::max((magnitude >> format.fraction_bits) - 1, 0);
  float value = std::ldexp(static_cast<float>(magnitude - (binade << format.fraction_bits)),
                           binade + format.lowest_exponent - format.fraction_bits);
  if (magnitude >= format.overflow) {
    using Limits = std::numeric_limits<float>;
    value = format.has_infinity && magnitude == format.overflow ? Limits::infinity() : Limits::quiet_NaN();
  }
  return (bits & Float8Format::kSign) != 0 ? -value : value;
}

}  // namespace fusestep
