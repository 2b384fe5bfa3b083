#include "engine/device/virtual/decoder.h"
#include "engine/device/virtual/lanes.h"
#include "engine/support/containers.h"

namespace fusestep::vgpu {
namespace {

Type part_type(const Decoder& decoder, const Operand& parts) {
  const int count = length(parts.elements);
  if ((count != 2 && count != 4) || decoder.type().bytes < count || decoder.type() == kPredicate)
    decoder.refuse();
  return {Category::Bits, decoder.type().bytes / count};
}

/// `mov.b64 d, {low, high}`
void decode_pack(Decoder& decoder, const Operand& parts) {
  const Type type = decoder.type();
  const Type part = part_type(decoder, parts);
  const auto append = [](U64 below, U64 above, U64 shift) {
    return (below & low_bits(shift)) | (above << shift);
  };
  const auto append_word = [](U32 below, U32 above, U32 shift) {
    return (below & ~(~U32{0} << shift)) | (above << shift);
  };
  Row packed = decoder.source(parts.elements[0], part);
  for (int index = 1; index < length(parts.elements); ++index) {
    Handler handler = uniform<U32, 3>(append_word);
    if (type.bytes == 8)
      handler = index == 1 ? lanewise<U64, U32, U32, U32>(append) : lanewise<U64, U64, U32, U32>(append);
    const Row next = index + 1 == length(parts.elements) ? decoder.result(0, type) : decoder.scratch(type);
    decoder.emit(handler, {next, packed, decoder.source(parts.elements[index], part),
                           decoder.constant(index * part.bits())});
    packed = next;
  }
}

/// `mov.b64 {low, high}, a`
void decode_unpack(Decoder& decoder, const Operand& parts) {
  const Type type = decoder.type();
  const Type part = part_type(decoder, parts);
  const Row packed = decoder.source(1, type);
  const auto shifted = [](auto a, U32 shift) { return a >> shift; };
  for (int index = 0; index < length(parts.elements); ++index) {
    if (parts.elements[index].name == "_") continue;
    decoder.emit(
        type.bytes == 8 ? lanewise<U32, U64, U32>(shifted) : uniform<U32, 2>(shifted),
        {decoder.result(parts.elements[index], part), packed, decoder.constant(index * part.bits())});
  }
}

/// Only shared addresses differ from generic ones.
void decode_address_conversion(Decoder& decoder) {
  const bool to_space = decoder.take("to");
  const Bits window = decoder.take_space() == Space::Shared ? kSharedWindow : 0;
  if (decoder.type() != kU64) decoder.refuse();
  decoder.emit(uniform<U64, 2>(std::plus<>()), {decoder.result(0, kU64), decoder.source(1, kU64),
                                                decoder.constant(to_space ? -window : window, kU64)});
}

}  // namespace

bool decode_move(Decoder& decoder) {
  if (decoder.is("cvta")) {
    decode_address_conversion(decoder);
  } else if (!decoder.is("mov")) {
    return false;
  } else if (decoder.operand(1).kind == Operand::Kind::List) {
    decode_pack(decoder, decoder.operand(1));
  } else if (decoder.operand(0).kind == Operand::Kind::List) {
    decode_unpack(decoder, decoder.operand(0));
  } else {
    decoder.move(decoder.result(0, decoder.type()), decoder.source(1, decoder.type()));
  }
  return true;
}

}  // namespace fusestep::vgpu
