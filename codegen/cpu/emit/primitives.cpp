#include "codegen/cpu/emit/primitives.hpp"

#include <array>

#include "codegen/terms/expansions.hpp"

namespace ixjit::cpu {
namespace {

Value divide_wide(Value high, Value low, Value divisor) {
  Builder& b = *divisor.builder;
  const Variable quotient(low / divisor);
  b.rarely(high != 0, [&] {
    // Long division: the dividend's bits leave at the top as the quotient's enter at the bottom.
    const Variable remainder(high);
    quotient.set(low);
    b.loop_at_least_once(b.number(0), b.number(64), 1, [&](Value) {
      const Value part = (remainder.get() << 1) | (quotient.get() >> 63);
      const Value fits = part >= divisor;
      remainder.set(select(fits, part - divisor, part));
      quotient.set((quotient.get() << 1) | convert(fits, DType::u64));
    });
  });
  return quotient.get();
}

Value emit_primitive(Builder& builder, const TermData& step, DType from, Value a, Value b,
                     Value c) {
  if (step.op == Op::select) return emit_select(a, b, c);
  if (from == DType::boolean) {
    a = truth(a);
    if (b) b = truth(b);
  }
  switch (step.op) {
    case Op::constant:
      return reinterpret(
          builder.number(static_cast<std::int64_t>(step.bits.low), opaque_dtype(size_of(from))),
          from);
    case Op::convert:
      if ((from == DType::f16 || step.dtype == DType::f16) && !builder.target().converts_f16) {
        return evaluate(builder, f16_conversion_from(from), a);
      }
      return convert(a, step.dtype);
    case Op::reinterpret:
      return reinterpret(a, step.dtype);
    case Op::pair:
      return reinterpret(join(std::array{a, b}), step.dtype);
    case Op::low_half:
    case Op::high_half:
      return extract(reinterpret(a, step.dtype), step.op == Op::low_half ? 0 : 1);
    case Op::negate:
      return -a;
    case Op::invert:
      return ~a;
    case Op::absolute:
      return abs(a);
    case Op::floor:
      return floor(a);
    case Op::sqrt:
      return sqrt(a);
    case Op::copy_sign:
      return copy_sign(a, b);
    case Op::divide_wide:
      return divide_wide(a, b, c);
    default:
      return apply(step.op, a, b);
  }
}

}  // namespace

Value truth(Value flag) { return flag.dtype == DType::boolean ? flag : flag != 0; }

Value as_stored(Value value) {
  return value.dtype == DType::boolean ? convert(value, DType::u8) : value;
}

Value emit_select(Value condition, Value if_true, Value if_false) {
  // A computed bool and one that is still a byte meet as bytes.
  if (if_true.dtype != if_false.dtype) {
    if_true = as_stored(if_true);
    if_false = as_stored(if_false);
  }
  return select(truth(condition), if_true, if_false);
}

Value evaluate(Builder& builder, const Formula& formula, Value a, Value b) {
  return formula.evaluate(a, b, [&](const TermData& step, DType from, const auto& operands) {
    return emit_primitive(builder, step, from, operands[0], operands[1], operands[2]);
  });
}

}  // namespace ixjit::cpu
