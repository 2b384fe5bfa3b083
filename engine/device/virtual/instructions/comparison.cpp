#include <utility>

#include "engine/device/virtual/instructions/floats.h"

namespace fusestep::vgpu {
namespace {

template <typename Value>
Handler test_for(std::string_view relation) {
  if (relation == "eq") return lanewise<bool, Value, Value>(std::equal_to<>());
  if (relation == "lt") return lanewise<bool, Value, Value>(std::less<>());
  if (relation == "le") return lanewise<bool, Value, Value>(std::less_equal<>());
  if constexpr (std::is_integral_v<Value>) {
    if (relation == "ne") return lanewise<bool, Value, Value>(std::not_equal_to<>());
  } else {
    // A relation that ends in "u" also holds if either side is NaN.
    if (relation == "ne")
      return lanewise<bool, Value, Value>([](Value a, Value b) { return (a < b) | (a > b); });
    if (relation == "equ")
      return lanewise<bool, Value, Value>([](Value a, Value b) { return !((a < b) | (a > b)); });
    if (relation == "neu") return lanewise<bool, Value, Value>(std::not_equal_to<>());
    if (relation == "ltu") return lanewise<bool, Value, Value>([](Value a, Value b) { return !(a >= b); });
    if (relation == "leu") return lanewise<bool, Value, Value>([](Value a, Value b) { return !(a > b); });
    if (relation == "num")
      return lanewise<bool, Value, Value>([](Value a, Value b) { return !std::isunordered(a, b); });
    if (relation == "nan")
      return lanewise<bool, Value, Value>([](Value a, Value b) { return std::isunordered(a, b); });
  }
  return nullptr;
}

Handler test_for(std::string_view relation, Type type) {
  if (type.is_float()) return type == kF64 ? test_for<double>(relation) : test_for<float>(relation);
  if (type.is_signed()) return type.bytes == 8 ? test_for<S64>(relation) : test_for<S32>(relation);
  return type.bytes == 8 ? test_for<U64>(relation) : test_for<U32>(relation);
}

Handler take_combination(Decoder& decoder) {
  if (decoder.take("and")) return on_predicates(std::bit_and<>());
  if (decoder.take("or")) return on_predicates(std::bit_or<>());
  return decoder.take("xor") ? on_predicates(std::bit_xor<>()) : nullptr;
}

/// What `setp` and `set` share: operands 1 and 2 are compared, and the outcome may be combined with
/// operand 3.
class Comparison {
 public:
  Comparison(Decoder& decoder, Type type)
      : decoder_(decoder),
        type_(type),
        flushes_(decoder.take("ftz")),
        combination_(take_combination(decoder)) {
    struct Synonym {
      std::string_view name;
      std::string_view relation;
      bool swaps;
    };
    static constexpr Synonym kSynonyms[] = {{"gt", "lt", true},   {"ge", "le", true},  {"gtu", "ltu", true},
                                            {"geu", "leu", true}, {"lo", "lt", false}, {"ls", "le", false},
                                            {"hi", "lt", true},   {"hs", "le", true}};
    std::string_view relation =
        decoder.take_any({"eq", "ne", "lt", "le", "equ", "neu", "ltu", "leu", "num", "nan"});
    for (const Synonym& synonym : kSynonyms) {
      if (!relation.empty() || !decoder.take(synonym.name)) continue;
      relation = synonym.relation;
      swaps_ = synonym.swaps;
    }
    test_ = test_for(relation, type);
    if (!test_ || type == kPredicate) decoder.refuse();
  }

  /// `upper` chooses the element of a packed type.
  void emit(Row result, bool upper = false, bool negated = false) {
    const Row a = side(swaps_ ? 2 : 1, upper);
    const Row b = side(swaps_ ? 1 : 2, upper);
    const Row outcome = combination_ ? decoder_.scratch(kPredicate) : result;
    decoder_.emit(test_, {outcome, a, b});
    if (negated) decoder_.emit(on_predicates(std::bit_xor<>()), {outcome, outcome, kTrueRow});
    if (combination_) decoder_.emit(combination_, {result, outcome, decoder_.source(3, kPredicate)});
  }

 private:
  Row side(int position, bool upper) {
    if (type_.is_integer()) return decoder_.extended_source(position, type_);
    Row row = decoder_.source(position, type_);
    if (!type_.is_narrow_float()) return flushes_ ? flushed(decoder_, type_, row) : row;
    if (upper) row = decoder_.compute(kU32, uniform<U32, 1>([](U32 a) { return a >> 16; }), row);
    if (flushes_) {
      const Row kept = std::exchange(row, decoder_.scratch(kU32));
      decoder_.emit_per_lane(
          [format = NarrowFormat(type_)](Bits a, Bits, Bits, Bits) { return format.flush(a); }, {row, kept});
    }
    return widen_to_float(decoder_, type_, row);
  }

  Decoder& decoder_;
  Type type_;
  bool flushes_;
  Handler combination_;
  Handler test_ = nullptr;
  bool swaps_ = false;
};

Handler select(Type type) {
  const auto choose = [](auto a, auto b, bool first) { return first ? a : b; };
  return type.bytes == 8 ? lanewise<U64, U64, U64, bool>(choose) : lanewise<U32, U32, U32, bool>(choose);
}

/// In `setp p|q`, q is the opposite of p, or for a packed type the outcome of the upper elements.
void decode_set_predicate(Decoder& decoder) {
  const Type type = decoder.type();
  Comparison comparison(decoder, type);
  const Operand& results = decoder.operand(0);
  if (results.elements.size() != 2) return comparison.emit(decoder.result(results, kPredicate));
  const Row first = decoder.scratch(kPredicate);
  comparison.emit(first);
  comparison.emit(decoder.result(results.elements[1], kPredicate), type.packed, !type.packed);
  decoder.move(decoder.result(results.elements[0], kPredicate), first);
}

/// True is 1.0 in a floating type and all ones in an integer type.
void decode_set(Decoder& decoder) {
  const Type to = decoder.type(0);
  const Type from = decoder.type(1);
  if (to == kPredicate || to.bytes == 8) decoder.refuse();
  Bits truth = from.packed ? 0xffff : 0xffffffff;
  if (to.is_float()) truth = to == kF32 ? std::bit_cast<U32>(1.0F) : NarrowFormat(to).round(1);

  Comparison comparison(decoder, from);
  const Row holds = decoder.scratch(kPredicate);
  comparison.emit(holds);
  Row value = decoder.compute(kU32, select(kU32), decoder.constant(truth), decoder.constant(0), holds);
  if (from.packed) {
    comparison.emit(holds, true);
    const Row upper =
        decoder.compute(kU32, select(kU32), decoder.constant(truth << 16), decoder.constant(0), holds);
    value = decoder.compute(kU32, uniform<U32, 2>(std::bit_or<>()), value, upper);
  }
  decoder.move(decoder.result(0, to), value);
}

void decode_select(Decoder& decoder) {
  const Type type = decoder.type();
  if (type == kPredicate) decoder.refuse();
  Row condition = {};
  if (decoder.is("selp")) {
    condition = decoder.source(3, kPredicate);
  } else {
    const Type tested = decoder.type(1);
    if (tested != kS32 && tested != kF32) decoder.refuse();
    condition =
        decoder.compute(kPredicate, test_for("le", tested), decoder.constant(0), decoder.source(3, tested));
  }
  decoder.emit(select(type),
               {decoder.result(0, type), decoder.source(1, type), decoder.source(2, type), condition});
}

void decode_class_test(Decoder& decoder) {
  const Type type = decoder.type();
  const std::string_view wanted =
      decoder.take_any({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (wanted.empty() || (type != kF32 && type != kF64)) decoder.refuse();
  const auto test = [type, wanted](Bits a, Bits, Bits, Bits) {
    const int found = type == kF64 ? std::fpclassify(std::bit_cast<double>(a))
                                   : std::fpclassify(std::bit_cast<float>(static_cast<U32>(a)));
    if (found == FP_NAN) return wanted == "notanumber";
    if (found == FP_INFINITE) return wanted == "infinite" || wanted == "number";
    return wanted == "finite" || wanted == "number" ||
           wanted == (found == FP_SUBNORMAL ? "subnormal" : "normal");
  };
  decoder.emit_per_lane(test, {decoder.result(0, kPredicate), decoder.source(1, type)});
}

}  // namespace

bool decode_comparison(Decoder& decoder) {
  if (decoder.is("setp")) {
    decode_set_predicate(decoder);
  } else if (decoder.is("set")) {
    decode_set(decoder);
  } else if (decoder.is("selp") || decoder.is("slct")) {
    decode_select(decoder);
  } else if (decoder.is("testp")) {
    decode_class_test(decoder);
  } else {
    return false;
  }
  return true;
}

}  // namespace fusestep::vgpu
