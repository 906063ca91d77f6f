#include "codegen/cuda/emit/expression.hpp"

#include "base/fail.hpp"

namespace ixjit::cuda {
namespace {

std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::add:
      return "+";
    case Op::subtract:
      return "-";
    case Op::multiply:
      return "*";
    case Op::divide:
      return "/";
    case Op::bit_and:
      return "&";
    case Op::bit_or:
      return "|";
    case Op::equal:
      return "==";
    case Op::not_equal:
      return "!=";
    case Op::less:
      return "<";
    case Op::less_equal:
      return "<=";
    default:
      fail(ErrorKind::runtime, "internal error: {} on the wrong dtype", name_of(op));
  }
}

Text apply_to_bools(Op op, const Text& a, const Text& b) {
  if (op == Op::invert) return fmt::format("u8({} == 0)", a);
  if (op == Op::minimum) op = Op::bit_and;
  if (op == Op::maximum) op = Op::bit_or;
  return fmt::format("u8(({} != 0) {} ({} != 0))", a, symbol_of(op), b);
}

/// Unsigned arithmetic wraps, where signed would be undefined.
Text apply_to_integers(Op op, std::string_view type, const Text& a, const Text& b) {
  switch (op) {
    case Op::negate:
      return fmt::format("{}(0 - u64({}))", type, a);
    case Op::invert:
      return fmt::format("{0}(~{0}({1}))", type, a);
    case Op::add:
    case Op::subtract:
    case Op::multiply:
      return fmt::format("{}(u64({}) {} u64({}))", type, a, symbol_of(op), b);
    case Op::floor_divide:
      return fmt::format("divmod<{}>({}, {}).at[0]", type, a, b);
    case Op::modulo:
      return fmt::format("divmod<{}>({}, {}).at[1]", type, a, b);
    case Op::minimum:
      return fmt::format("({0} < {1} ? {0} : {1})", a, b);
    case Op::maximum:
      return fmt::format("({0} > {1} ? {0} : {1})", a, b);
    default:
      return fmt::format("({} {} {})", a, symbol_of(op), b);
  }
}

Text apply_to_floats(Op op, const Text& a, const Text& b) {
  switch (op) {
    case Op::negate:
      return fmt::format("(-{})", a);
    case Op::floor_divide:
      return fmt::format("float_divmod({}, {}).at[0]", a, b);
    case Op::modulo:
      return fmt::format("float_divmod({}, {}).at[1]", a, b);
    case Op::minimum:
      return fmt::format("({0} < {1} || {0} != {0} ? {0} : {1})", a, b);
    case Op::maximum:
      return fmt::format("({0} > {1} || {0} != {0} ? {0} : {1})", a, b);
    default:
      return fmt::format("({} {} {})", a, symbol_of(op), b);
  }
}

Text apply_to_complex(Op op, std::string_view type, const Text& a, const Text& b) {
  switch (op) {
    case Op::negate:
      return fmt::format("{0}{{-{1}.re, -{1}.im}}", type, a);
    case Op::conjugate:
      return fmt::format("{0}{{{1}.re, -{1}.im}}", type, a);
    case Op::multiply:
      return fmt::format(
          "{0}{{{1}.re * {2}.re - {1}.im * {2}.im, {1}.re * {2}.im + {1}.im * {2}.re}}", type, a,
          b);
    case Op::divide:
      return fmt::format("complex_divide({}, {})", a, b);
    case Op::equal:
      return fmt::format("({0}.re == {1}.re && {0}.im == {1}.im)", a, b);
    case Op::not_equal:
      return fmt::format("({0}.re != {1}.re || {0}.im != {1}.im)", a, b);
    default:
      return fmt::format("{0}{{{1}.re {3} {2}.re, {1}.im {3} {2}.im}}", type, a, b, symbol_of(op));
  }
}

/// An f32 that rounds to a 16-bit float as `value` itself would.
Text before_halving(const Text& value, DType from) {
  if (from == DType::f32 || size_of(from) <= 2) return fmt::format("f32({})", value);
  if (is_integer(from) && size_of(from) == 8) {
    return fmt::format("round_to_odd(widen_to_odd({}({})))", type_of(from), value);
  }
  return fmt::format("round_to_odd(f64({}))", value);
}

}  // namespace

Text apply(Op op, DType dtype, const Text& a, const Text& b) {
  if (dtype == DType::boolean) return apply_to_bools(op, a, b);
  if (is_integer(dtype)) return apply_to_integers(op, type_of(dtype), a, b);
  if (is_complex(dtype)) return apply_to_complex(op, type_of(dtype), a, b);
  return apply_to_floats(op, a, b);
}

Text cast(const Text& value, DType from, DType to) {
  if (from == to) return value;
  if (from == DType::boolean) return cast(fmt::format("u8({} != 0)", value), DType::u8, to);
  if (from == DType::f16) return cast(fmt::format("from_f16({})", value), DType::f32, to);
  if (from == DType::bf16) {
    return cast(fmt::format("bit_cast<f32>(u32({}) << 16)", value), DType::f32, to);
  }
  if (is_complex(from)) {
    if (to == DType::boolean) return fmt::format("u8({0}.re != 0 || {0}.im != 0)", value);
    if (!is_complex(to)) return cast(value + ".re", part_of(from), to);
    return fmt::format("{0}{{{1}({2}.re), {1}({2}.im)}}", type_of(to), type_of(part_of(to)), value);
  }
  if (to == DType::boolean) return fmt::format("u8({} != 0)", value);
  if (is_complex(to)) {
    return fmt::format("{}{{{}, 0}}", type_of(to), cast(value, from, part_of(to)));
  }
  if (is_half(to)) return fmt::format("to_{}({})", type_of(to), before_halving(value, from));
  if (is_float(from) && is_integer(to)) return fmt::format("saturate<{}>({})", type_of(to), value);
  return fmt::format("{}({})", type_of(to), value);
}

Text constant(const Instruction& instruction) {
  const Text low = text_of(instruction.bits[0]);
  switch (instruction.dtype) {
    case DType::f32:
      return fmt::format("bit_cast<f32>(u32({}))", low);
    case DType::f64:
      return fmt::format("bit_cast<f64>(u64({}))", low);
    case DType::c64:
      return fmt::format("bit_cast<c64>(u64({}))", low);
    case DType::c128:
      return fmt::format("c128{{bit_cast<f64>(u64({})), bit_cast<f64>(u64({}))}}", low,
                         text_of(instruction.bits[1]));
    default:
      return fmt::format("{}({})", type_of(instruction.dtype), low);
  }
}

}  // namespace ixjit::cuda
