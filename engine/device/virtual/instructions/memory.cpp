#include <algorithm>

#include "engine/device/virtual/access.h"
#include "engine/device/virtual/instructions/floats.h"
#include "engine/support/containers.h"

namespace fusestep::vgpu {
namespace {

constexpr std::array kPoisonBytes = {kPoison, kPoison, kPoison, kPoison, kPoison, kPoison, kPoison, kPoison};

template <typename Element>
using Stored = std::conditional_t<sizeof(Element) == 8, U64, U32>;

/// A narrow element fills its word by sign or zero extension.
template <typename Element>
Stored<Element> read_element(const std::byte* place) {
  Element element;
  std::memcpy(&element, place, sizeof(element));
  return static_cast<Stored<Element>>(element);
}

/// With the number of elements known to the compiler, this vectorises.
template <typename Element, int kElements>
void load_row(const Instruction& instruction, Warp& warp, const std::byte* start) {
  alignas(32) Stored<Element> values[kElements][kWarpSize];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int element = 0; element < kElements; ++element)
      values[element][lane] = read_element<Element>(start + (lane * kElements + element) * sizeof(Element));
  }
  for (int element = 0; element < kElements; ++element)
    write_lanes(warp.values<Stored<Element>>(instruction.rows[element]), kAllLanes, values[element]);
}

template <typename Element, int kElements>
void store_row(const Instruction& instruction, Warp& warp, std::byte* start) {
  const Stored<Element>* rows[kElements];
  for (int element = 0; element < kElements; ++element)
    rows[element] = warp.values<Stored<Element>>(instruction.rows[element]);
  alignas(32) Element values[kWarpSize * kElements];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int element = 0; element < kElements; ++element)
      values[lane * kElements + element] = static_cast<Element>(rows[element][lane]);
  }
  std::memcpy(start, values, sizeof(values));
}

template <typename Element>
void load(const Instruction& instruction, Warp& warp, LaneMask mask) {
  alignas(32) Places places;
  const auto [valid, stride] = locate(instruction, warp, mask, AccessKind::Load, places);
  warp.polls += instruction.access.is_polling;
  const bool is_contiguous = stride == instruction.access.bytes();
  if (is_contiguous && instruction.access.elements == 1)
    return load_row<Element, 1>(instruction, warp, places[0]);
  if (is_contiguous && instruction.access.elements == 4)
    return load_row<Element, 4>(instruction, warp, places[0]);
  for (int element = 0; element < instruction.access.elements; ++element) {
    auto* values = warp.values<Stored<Element>>(instruction.rows[element]);
    const size_t offset = element * sizeof(Element);
    if (stride == 0) {
      std::fill_n(values, kWarpSize, read_element<Element>(places[0] + offset));
      continue;
    }
    if (valid == kAllLanes) {
      for (int lane = 0; lane < kWarpSize; ++lane)
        values[lane] = read_element<Element>(places[lane] + offset);
      continue;
    }
    for (const int lane : LanesOf{valid}) values[lane] = read_element<Element>(places[lane] + offset);
    for (const int lane : LanesOf{mask & ~valid}) values[lane] = read_element<Element>(kPoisonBytes.data());
  }
}

template <typename Element>
void store(const Instruction& instruction, Warp& warp, LaneMask mask) {
  alignas(32) Places places;
  const auto [valid, stride] = locate(instruction, warp, mask, AccessKind::Store, places);
  ++warp.machine->memory_changes;
  const bool is_contiguous = stride == instruction.access.bytes();
  if (is_contiguous && instruction.access.elements == 1)
    return store_row<Element, 1>(instruction, warp, places[0]);
  if (is_contiguous && instruction.access.elements == 4)
    return store_row<Element, 4>(instruction, warp, places[0]);
  for (int element = 0; element < instruction.access.elements; ++element) {
    const auto* values = warp.values<Stored<Element>>(instruction.rows[element]);
    const size_t offset = element * sizeof(Element);
    if (valid == kAllLanes) {
      for (int lane = 0; lane < kWarpSize; ++lane)
        std::memcpy(places[lane] + offset, values + lane, sizeof(Element));
    } else {
      for (const int lane : LanesOf{valid})
        std::memcpy(places[lane] + offset, values + lane, sizeof(Element));
    }
  }
}

bool lies_in_shared_memory(const std::byte* place, const Warp& warp) {
  const auto& shared = warp.block->shared_memory;
  return !std::less<>()(place, shared.data()) && std::less<>()(place, shared.data() + shared.size());
}

/// Row 0 gets the old value, and memory gets the instruction's function of that, rows 1 and 2, and whether
/// the memory is shared.
void update_atomically(const Instruction& instruction, Warp& warp, LaneMask mask) {
  Places places;
  const LaneMask valid = locate(instruction, warp, mask, AccessKind::Atomic, places).valid;
  const int bytes = instruction.access.bytes();
  bool changed = false;
  for (const int lane : LanesOf{mask}) {
    Bits old = low_bits(bytes * 8);
    if (has_lane(valid, lane)) {
      std::memcpy(&old, places[lane], bytes);
      const Bits updated =
          instruction.function(old, warp.get(instruction.rows[1], lane), warp.get(instruction.rows[2], lane),
                               lies_in_shared_memory(places[lane], warp));
      changed |= std::memcmp(places[lane], &updated, bytes) != 0;
      std::memcpy(places[lane], &updated, bytes);
    }
    warp.set(instruction.rows[0], lane, old);
  }
  warp.machine->memory_changes += changed;
  warp.polls += !changed;  // As when a lock is found taken.
  warp.work += 8 * std::popcount(mask);
}

void test_space(const Instruction& instruction, Warp& warp, LaneMask mask) {
  Machine& machine = *warp.machine;
  for (const int lane : LanesOf{mask}) {
    const Region* region =
        find_region(machine.program.variables, machine.buffers, warp.get(instruction.rows[1], lane));
    // A kernel's parameters lie within the global window.
    const Space asked = instruction.access.space;
    warp.set(instruction.rows[0], lane,
             region && (region->space == asked || (region->space == Space::Param && asked == Space::Global)));
  }
}

Handler load_of(Type type) {
  if (type.bytes == 8) return fastest<load<U64>>();
  if (type.bytes == 4) return fastest<load<U32>>();
  if (type.bytes == 2)
    return type.is_signed() ? fastest<load<std::int16_t>>() : fastest<load<std::uint16_t>>();
  return type.is_signed() ? fastest<load<std::int8_t>>() : fastest<load<std::uint8_t>>();
}

Handler store_of(Type type) {
  if (type.bytes >= 4) return type.bytes == 8 ? fastest<store<U64>>() : fastest<store<U32>>();
  return type.bytes == 2 ? fastest<store<std::uint16_t>>() : fastest<store<std::uint8_t>>();
}

/// Memory is sequentially consistent here, so scopes and orders matter only to the race check.
MemoryAccess take_access(Decoder& decoder) {
  if (decoder.type() == kPredicate) decoder.refuse();
  MemoryAccess access = {.space = decoder.take_space(),
                         .element_bytes = static_cast<std::uint8_t>(decoder.type().bytes)};
  access.elements = decoder.take("v4") ? 4 : decoder.take("v2") ? 2 : 1;
  access.is_polling = !decoder.take_any({"volatile", "relaxed", "acquire", "cv"}).empty();
  const bool releases = !decoder.take_any({"release", "acq_rel"}).empty();
  const bool within_block = decoder.take_any({"cta", "cluster", "gpu", "sys"}) == "cta";
  access.is_strong = access.is_polling || releases;
  access.is_store = decoder.is("st");
  access.is_block_scoped = within_block;
  if (releases) access.fence = within_block ? FenceScope::Block : FenceScope::Device;
  decoder.take("weak");
  decoder.take_any({"ca", "cg", "cs", "lu", "wb", "wt"});
  decoder.take("nc");
  decoder.take_all_starting_with("L1::");
  decoder.take_all_starting_with("L2::");
  return access;
}

/// The row that holds the base of an address. The rest goes into `access.offset`.
Row address_row(Decoder& decoder, const Operand& address, MemoryAccess& access) {
  if (address.kind != Operand::Kind::Address) decoder.fail("expected an address in brackets");
  const Type type = access.space == Space::Shared ? kU32 : kU64;
  access.offset = address.bits;
  if (address.name.empty()) return decoder.constant(0, type);
  const Declaration* variable = decoder.variable(address);
  if (variable && variable->space == Space::Shared && access.space == Space::Generic)
    access.offset += kSharedWindow;
  return decoder.source(Operand{.name = address.name}, type);
}

Instruction& emit_access(Decoder& decoder, Handler handler, MemoryAccess access, const Operand& address,
                         const std::array<Row, 4>& values) {
  const Row base = address_row(decoder, address, access);
  Instruction& instruction = decoder.emit(handler, {values[0], values[1], values[2], values[3]});
  instruction.rows[kAddressRow] = base;
  instruction.access = access;
  return instruction;
}

std::vector<Operand> value_operands(const Decoder& decoder, const Operand& operand,
                                    const MemoryAccess& access) {
  std::vector<Operand> values = operand.kind == Operand::Kind::List ? operand.elements : std::vector{operand};
  if (length(values) != access.elements) decoder.fail("the number of values does not match the vector size");
  return values;
}

/// Every thread loads the kernel's arguments, and they are known by now, so such a load is a move of a
/// literal.
bool load_argument(Decoder& decoder, const MemoryAccess& access, const std::vector<Operand>& results) {
  const Operand& address = decoder.operand(1);
  const Declaration* variable = decoder.variable(address);
  const Contents* argument = variable ? decoder.layout().argument(*variable) : nullptr;
  const Bits size = argument ? argument->size() : 0;
  if (!argument || address.bits > size || address.bits + access.bytes() > size) return false;
  for (int index = 0; index < access.elements; ++index) {
    Bits bits = 0;
    std::memcpy(&bits, argument->data() + address.bits + index * access.element_bytes, access.element_bytes);
    const Row result = decoder.any_register(results[index], decoder.type());
    decoder.move(result, decoder.layout().constant(static_cast<Bits>(integer_value(bits, decoder.type())),
                                                   result.width));
  }
  return true;
}

void decode_load(Decoder& decoder) {
  const Type type = decoder.type();
  const MemoryAccess access = take_access(decoder);
  const std::vector<Operand> results = value_operands(decoder, decoder.operand(0), access);
  if (load_argument(decoder, access, results)) return;

  std::array<Row, 4> registers;
  std::array<Row, 4> loaded;
  for (int index = 0; index < access.elements; ++index) {
    registers[index] = decoder.any_register(results[index], type);
    loaded[index] = registers[index].width == width_of(type) ? registers[index] : decoder.scratch(type);
  }
  emit_access(decoder, load_of(type), access, decoder.operand(1), loaded);
  for (int index = 0; index < access.elements; ++index)
    decoder.move(registers[index], loaded[index], type.is_signed());
}

void decode_store(Decoder& decoder) {
  const MemoryAccess access = take_access(decoder);
  const std::vector<Operand> values = value_operands(decoder, decoder.operand(1), access);
  std::array<Row, 4> rows;
  for (int index = 0; index < access.elements; ++index)
    rows[index] = decoder.source(values[index], decoder.type());
  emit_access(decoder, store_of(decoder.type()), access, decoder.operand(0), rows);
}

/// In global memory, an atomic sum of floats flushes subnormal terms and results to zero.
Bits add_floats(Bits a, Bits b, Type type, bool is_shared) {
  if (type == kF64) return std::bit_cast<Bits>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
  if (type == kF32) {
    const auto flush = [is_shared](Bits bits) {
      return static_cast<U32>(is_shared || (bits & 0x7f800000) != 0 ? bits : bits & 0x80000000);
    };
    return flush(std::bit_cast<U32>(std::bit_cast<float>(flush(a)) + std::bit_cast<float>(flush(b))));
  }
  const NarrowFormat format(type);
  const auto add = [&](int shift) {
    return format.round(format.value(a >> shift) + format.value(b >> shift)) << shift;
  };
  return add(0) | (type.packed ? add(16) : 0);
}

LaneFunction take_atomic_operation(Decoder& decoder) {
  const Type type = decoder.type();
  if (type.is_float()) {
    if (!decoder.take("add")) decoder.refuse();
    decoder.take("noftz");
    return
        [type](Bits old, Bits b, Bits, Bits is_shared) { return add_floats(old, b, type, is_shared != 0); };
  }
  if (decoder.take("inc")) return [](Bits old, Bits b, Bits, Bits) { return old >= b ? 0 : old + 1; };
  if (decoder.take("dec"))
    return [](Bits old, Bits b, Bits, Bits) { return old == 0 || old > b ? b : old - 1; };
  return take_integer_reduction(decoder);
}

/// `atom d, [a], b` and `red [a], b`, which drops the old value.
void decode_atomic(Decoder& decoder) {
  const Type type = decoder.type();
  MemoryAccess access = take_access(decoder);
  if (access.elements != 1) decoder.refuse();
  const int address_at = decoder.is("atom") ? 1 : 0;
  std::array<Row, 4> rows = {
      address_at == 1 ? decoder.result(0, type) : decoder.scratch(type),
      decoder.extend(decoder.source(address_at + 1, type), {Category::Bits, type.bytes}), kTrueRow};
  LaneFunction function;
  if (decoder.take("cas")) {
    rows[2] = decoder.source(address_at + 2, type);
    function = [](Bits old, Bits expected, Bits desired, Bits) { return old == expected ? desired : old; };
  } else if (decoder.take("exch")) {
    access.ignores_old_value = true;
    function = [](Bits, Bits b, Bits, Bits) { return b; };
  } else {
    function = take_atomic_operation(decoder);
  }
  emit_access(decoder, update_atomically, access, decoder.operand(address_at), rows).function =
      std::move(function);
}

}  // namespace

LaneFunction take_integer_reduction(Decoder& decoder) {
  if (decoder.take("add")) return [](Bits a, Bits b, Bits, Bits) { return a + b; };
  if (decoder.take("and")) return [](Bits a, Bits b, Bits, Bits) { return a & b; };
  if (decoder.take("or")) return [](Bits a, Bits b, Bits, Bits) { return a | b; };
  if (decoder.take("xor")) return [](Bits a, Bits b, Bits, Bits) { return a ^ b; };
  const std::string_view extremum = decoder.take_any({"min", "max"});
  if (extremum.empty()) decoder.refuse();
  return [type = decoder.type(), least = extremum == "min"](Bits a, Bits b, Bits, Bits) {
    return (integer_value(a, type) < integer_value(b, type)) == least ? a : b;
  };
}

bool decode_memory_access(Decoder& decoder) {
  if (decoder.is("ld") || decoder.is("ldu")) {
    decode_load(decoder);
  } else if (decoder.is("st")) {
    decode_store(decoder);
  } else if (decoder.is("atom") || decoder.is("red")) {
    decode_atomic(decoder);
  } else if (decoder.is("isspacep")) {
    const Space space = decoder.take_space();
    decoder.emit(test_space, {decoder.result(0, kPredicate), decoder.source(1, kU64)}).access.space = space;
  } else if (decoder.is("prefetch") || decoder.is("prefetchu")) {
    decoder.take_space();
    decoder.take_all_starting_with("L");
    decoder.operand(0);
  } else {
    return false;
  }
  return true;
}

}  // namespace fusestep::vgpu
