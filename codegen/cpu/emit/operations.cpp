#include "codegen/cpu/emit/operations.hpp"

#include <array>

#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/terms/expansions.hpp"

namespace ixjit::cpu {
namespace {

Value emit_constant(RoutineBuilder& b, const Instruction& constant) {
  return b.at_entry([&] {
    const Value low = b.value_of(constant.bits[0]);
    if (constant.dtype == DType::c128) {
      return reinterpret(join(std::array{low, b.value_of(constant.bits[1])}), DType::c128);
    }
    const Value bits = convert(low, opaque_dtype(size_of(constant.dtype)));
    return constant.dtype == DType::boolean ? bits : reinterpret(bits, constant.dtype);
  });
}

Value as_unsigned(Value a) { return reinterpret(a, opaque_dtype(size_of(a.dtype))); }

/// An index and its bound in one dtype: 32 bits if both fit, since twice as many fill a vector.
struct Bounded {
  Value index;
  Value bound;

  Bounded(RoutineBuilder& b, const Instruction& instruction, Value given) {
    const bool is_narrow = given.lanes > 1 && size_of(given.dtype) <= 4 && instruction.small_bound;
    const DType signed_dtype = is_narrow ? DType::i32 : DType::i64;
    const DType unsigned_dtype = is_narrow ? DType::u32 : DType::u64;
    index = convert(given, is_signed(given.dtype) ? signed_dtype : unsigned_dtype);
    bound = convert(b.value_of(instruction.bound), index.dtype);
  }

  Value contains(Value candidate) const { return as_unsigned(candidate) < bound; }
};

/// Lanes need not be in the order of their positions, so each is reported in turn.
void report_lanes(RoutineBuilder& b, Value is_bad, Value position, Value index) {
  index = convert(index, is_signed(index.dtype) ? DType::i64 : DType::u64);
  if (is_bad.lanes == 1 && position.lanes == 1) return b.report(is_bad, position, index);
  const int lanes = std::max(is_bad.lanes, position.lanes);
  const Value flags = bit_mask(splat(is_bad, lanes));
  b.loop_at_least_once(b.number(0), b.number(lanes), 1, [&](Value lane) {
    b.report(((flags >> lane) & 1) != 0, extract(position, lane), extract(index, lane));
  });
}

Value emit_check(RoutineBuilder& b, const Instruction& check, Checks checks,
                 const std::function<Value(Ref)>& operand) {
  const Bounded given(b, check, operand(check.operands[0]));
  const Value index = given.index;
  if (checks == Checks::skipped) return index;
  const auto from_start = [&] {
    return is_signed(index.dtype) ? index + select(index < 0, given.bound, 0) : index;
  };
  const Value usual = checks == Checks::reported_aside ? index : from_start();
  const Value is_usual = given.contains(usual);
  if (checks == Checks::silent) return as_unsigned(select(is_usual, usual, 0));

  const Variable safe(usual);
  b.rarely(any(~is_usual), [&] {
    const Value wrapped = checks == Checks::reported_aside ? from_start() : usual;
    const Value is_good = given.contains(wrapped);
    report_lanes(b, ~is_good, operand(check.operands[1]), index);
    safe.set(select(is_good, wrapped, 0));
  });
  return as_unsigned(safe.get());
}

}  // namespace

Value emit_operation(RoutineBuilder& b, const Code& code, Ref ref, Checks checks,
                     const std::function<Value(Ref)>& operand) {
  const Instruction& instruction = code[ref];
  if (instruction.op == Op::constant) return emit_constant(b, instruction);
  if (instruction.op == Op::check) return emit_check(b, instruction, checks, operand);

  const auto [first, second, third] = instruction.operands;
  const Value a = operand(first);
  switch (instruction.op) {
    case Op::quotient:
    case Op::remainder:
      return evaluate(b, formula_of(instruction, DType::i64), a, b.value_of(instruction.bound));
    case Op::wrap:  // the Graph has made a remainder of all but a u64
      return a % b.value_of(instruction.bound);
    case Op::clamp: {
      const Bounded given(b, instruction, a);
      return as_unsigned(min(max(given.index, 0), given.bound - 1));
    }
    case Op::within: {
      const Bounded given(b, instruction, a);
      return given.contains(given.index);
    }
    case Op::select: {
      const Value if_true = operand(second);
      return emit_select(a, if_true, operand(third));
    }
    default:
      return evaluate(b, formula_of(instruction, code[first].dtype), a,
                      second == no_ref ? Value{} : operand(second));
  }
}

}  // namespace ixjit::cpu
