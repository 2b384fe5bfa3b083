#include "engine/device/virtual/ptx.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <utility>

namespace fusestep::vgpu {

std::optional<Type> type_named(std::string_view name) {
  using enum Category;
  static constexpr std::pair<std::string_view, Type> kTypes[] = {{"b8", {Bits, 1}},
                                                                 {"b16", {Bits, 2}},
                                                                 {"b32", {Bits, 4}},
                                                                 {"b64", {Bits, 8}},
                                                                 {"u8", {Unsigned, 1}},
                                                                 {"u16", {Unsigned, 2}},
                                                                 {"u32", kU32},
                                                                 {"u64", kU64},
                                                                 {"s8", {Signed, 1}},
                                                                 {"s16", {Signed, 2}},
                                                                 {"s32", kS32},
                                                                 {"s64", {Signed, 8}},
                                                                 {"f16", {Float, 2}},
                                                                 {"f32", kF32},
                                                                 {"f64", kF64},
                                                                 {"bf16", {BFloat, 2}},
                                                                 {"f16x2", {Float, 4, true}},
                                                                 {"bf16x2", {BFloat, 4, true}},
                                                                 {"pred", kPredicate}};
  for (const auto& [each, type] : kTypes) {
    if (each == name) return type;
  }
  return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"global", Space::Global},      {"shared", Space::Shared},     {"shared::cta", Space::Shared},
      {"local", Space::Local},        {"const", Space::Const},       {"param", Space::Param},
      {"param::entry", Space::Param}, {"param::func", Space::Param}, {"reg", Space::Register}};
  for (const auto& [each, space] : kSpaces) {
    if (each == name) return space;
  }
  return std::nullopt;
}

std::uint64_t Operand::literal_as(Type type) const {
  if (type == kPredicate) return bits != 0;
  if (type != kF32 && type != kF64) return bits;
  if (kind == (type == kF32 ? Kind::Float32 : Kind::Float64)) return bits;
  double value = static_cast<double>(static_cast<std::int64_t>(bits));
  if (kind == Kind::Float32) value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (kind == Kind::Float64) value = std::bit_cast<double>(bits);
  return type == kF32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                      : std::bit_cast<std::uint64_t>(value);
}

const Function& find_kernel(const Module& module, std::string_view name) {
  std::vector<std::string_view> kernels;
  for (const auto& [each, function] : module.functions) {
    if (!function.is_kernel) continue;
    if (each == name) return function;
    kernels.push_back(each);
  }
  throw bad_input(fmt::format("there is no kernel named {}", name), {},
                  kernels.empty() ? "declare it as extern \"C\" __global__"
                                  : fmt::format("the kernels are: {}", fmt::join(kernels, ", ")));
}

std::vector<std::int64_t> parameter_sizes(const Function& function) {
  std::vector<std::int64_t> sizes;
  for (const std::string& name : function.parameters) {
    sizes.push_back(function.scopes.front().declarations.at(name).bytes);
  }
  return sizes;
}

}  // namespace fusestep::vgpu
