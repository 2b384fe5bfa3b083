#include "engine/device/virtual/access.h"
#include "engine/device/virtual/instructions/expansion.h"
#include "engine/support/containers.h"

// Accesses that are run as several ordinary ones, and hints that change no result.
namespace fusestep::vgpu {
namespace {

std::string mnemonic_with(const Decoder& decoder, std::string_view word, std::string_view replacement) {
  std::string mnemonic(decoder.mnemonic());
  return mnemonic.replace(mnemonic.find(word), word.size(), replacement);
}

std::vector<Operand> take_whole_statement(Decoder& decoder) {
  decoder.take_all_starting_with("");
  std::vector<Operand> operands(decoder.operand_count());
  for (int position = 0; position < length(operands); ++position)
    operands[position] = decoder.operand(position);
  return operands;
}

template <AccessKind Kind>
void check_alignment_of(const Instruction& instruction, Warp& warp, LaneMask mask) {
  check_alignment(instruction, warp, mask, Kind);
}

void emit_alignment_check(Decoder& decoder, int count) {
  const bool has_result = decoder.is("ld") || decoder.is("atom");
  const Row address = address_value(decoder, decoder.operand(has_result ? 1 : 0), decoder.take_space());
  Instruction& check = decoder.emit(decoder.is("ld")   ? check_alignment_of<AccessKind::Load>
                                    : decoder.is("st") ? check_alignment_of<AccessKind::Store>
                                                       : check_alignment_of<AccessKind::Atomic>,
                                    {});
  check.rows[kAddressRow] = address;
  check.access.element_bytes = static_cast<std::uint8_t>(decoder.type().bytes);
  check.access.elements = static_cast<std::uint8_t>(count);
}

/// So that a piece's result cannot overwrite the source of a later one.
Operand copies_of(Decoder& decoder, const Operand& values) {
  std::vector<Row> copies;
  for (const Operand& value : elements_of(values)) {
    copies.push_back(decoder.scratch(decoder.type()));
    decoder.move(copies.back(), decoder.source(value, decoder.type()));
  }
  return list_of(copies);
}

/// Runs an access of `count` values in pieces of `step` values each.
void split_access(Decoder& decoder, const std::string& mnemonic, int count, int step) {
  emit_alignment_check(decoder, count);
  std::vector<Operand> whole = take_whole_statement(decoder);
  if (decoder.is("atom")) whole.back() = copies_of(decoder, whole.back());
  for (int first = 0; first < count; first += step) {
    std::vector<Operand> piece = whole;
    for (Operand& operand : piece) {
      if (operand.kind == Operand::Kind::Address) {
        operand.bits += static_cast<Bits>(first) * decoder.type().bytes;
        continue;
      }
      const std::vector<Operand> values = elements_of(operand);
      if (length(values) != count) decoder.fail("the number of values does not match the vector size");
      operand.elements.assign(values.begin() + first, values.begin() + first + step);
      if (step == 1) operand = values[first];
    }
    decoder.expand(mnemonic, std::move(piece));
  }
}

bool decode_split_access(Decoder& decoder) {
  const bool is_atomic = decoder.is("atom") || decoder.is("red");
  if (!is_atomic && !decoder.is("ld") && !decoder.is("st")) return false;
  if (decoder.take("L2::cache_hint")) {
    std::vector<Operand> operands = take_whole_statement(decoder);
    if (operands.empty()) decoder.fail("an operand is missing");
    operands.pop_back();
    decoder.expand(mnemonic_with(decoder, ".L2::cache_hint", ""), std::move(operands));
    return true;
  }
  const std::string vector(is_atomic ? decoder.take_any({"v2", "v4", "v8"}) : decoder.take_any({"v8"}));
  if (vector.empty()) return false;
  // A vector atomic is atomic only element by element.
  split_access(decoder, mnemonic_with(decoder, "." + vector, is_atomic ? "" : ".v4"), vector[1] - '0',
               is_atomic ? 1 : 4);
  return true;
}

/// `elect.sync leader|is_leader, members` picks the lowest of the members.
void decode_election(Decoder& decoder) {
  const std::vector<Operand> results = elements_of(decoder.operand(0));
  if (!decoder.take("sync") || results.size() != 2) decoder.refuse();
  const Row members =
      computed(decoder, "vote.sync.ballot.b32", kU32, {operand_for(kTrueRow), decoder.operand(1)});
  const Row leader = decoder.result(results[0], kU32);
  decoder.emit_per_lane([](Bits lanes, Bits, Bits, Bits) { return std::countr_zero(lanes); },
                        {leader, members});
  decoder.expand("setp.eq.u32", {results[1], operand_for(leader), operand_for(lane_number(decoder))});
}

}  // namespace

bool decode_compound_access(Decoder& decoder) {
  if (decoder.is("elect")) {
    decode_election(decoder);
  } else if (decoder.is("createpolicy")) {
    take_whole_statement(decoder);
    decoder.move(decoder.result(0, kU64), decoder.constant(0, kU64));
  } else if (decoder.is("pmevent") || decoder.is("griddepcontrol")) {
    take_whole_statement(decoder);  // No profiler listens, and each launch ends before the next begins.
  } else {
    return decode_split_access(decoder);
  }
  return true;
}

}  // namespace fusestep::vgpu
