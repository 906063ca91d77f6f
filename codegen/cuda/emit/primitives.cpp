#include "codegen/cuda/emit/primitives.hpp"

#include <map>

namespace ixjit::cuda {
namespace {

/// `{0}` to `{2}` are the operands, and `{3}` is the first one's type.
std::string_view pattern_of(Op op, DType from) {
  // Unsigned arithmetic wraps, where signed would be undefined.
  static const std::map<Op, std::string_view> on_integers{
      {Op::negate, "0 - u64({0})"},
      {Op::add, "u64({0}) + u64({1})"},
      {Op::subtract, "u64({0}) - u64({1})"},
      {Op::multiply, "u64({0}) * u64({1})"},
  };
  static const std::map<Op, std::string_view> on_any{
      {Op::select, "{0} ? {1} : {2}"},
      {Op::negate, "-{0}"},
      {Op::invert, "~{0}"},
      {Op::add, "{0} + {1}"},
      {Op::subtract, "{0} - {1}"},
      {Op::multiply, "{0} * {1}"},
      {Op::divide, "{3}({0}) / {1}"},
      {Op::bit_and, "{0} & {1}"},
      {Op::bit_or, "{0} | {1}"},
      {Op::bit_xor, "{0} ^ {1}"},
      {Op::shift_left, "u64({0}) << {1}"},
      {Op::shift_right, "{3}({0}) >> {1}"},
      {Op::equal, "{0} == {1}"},
      {Op::not_equal, "{0} != {1}"},
      {Op::less, "{0} < {1}"},
      {Op::less_equal, "{0} <= {1}"},
      {Op::absolute, "fabs({0})"},
      {Op::floor, "floor({0})"},
      {Op::sqrt, "sqrt({0})"},
      {Op::copy_sign, "copysign({0}, {1})"},
      {Op::fmod, "fmod({0}, {1})"},
      {Op::divide_wide, "(u128({0}) << 64 | {1}) / {2}"},
  };
  if (op == Op::invert && from == DType::boolean) return "!{0}";
  return is_integer(from) && on_integers.contains(op) ? on_integers.at(op) : on_any.at(op);
}

Text reinterpreted(const Text& value, DType from, DType to) {
  const auto holds_floats = [](DType dtype) {
    return is_complex(dtype) || (is_float(dtype) && !is_half(dtype));
  };
  if (holds_floats(from) == holds_floats(to)) return fmt::format("{}({})", type_of(to), value);
  return fmt::format("bit_cast<{}>({}({}))", type_of(to), type_of(from), value);
}

Text primitive(const TermData& step, DType from, std::array<Text, 3> operands) {
  auto& [a, b, c] = operands;
  if (from == DType::boolean && step.op != Op::select) {
    a = fmt::format("({} != 0)", a);
    b = fmt::format("({} != 0)", b);
  }
  switch (step.op) {
    case Op::convert:
      if (from == DType::f16) return fmt::format("from_f16({})", a);
      return fmt::format("{}({})", step.dtype == DType::f16 ? "to_f16" : type_of(step.dtype), a);
    case Op::reinterpret:
      return reinterpreted(a, from, step.dtype);
    case Op::pair:
      return fmt::format("{{{}, {}}}", reinterpreted(a, from, part_of(step.dtype)),
                         reinterpreted(b, from, part_of(step.dtype)));
    case Op::low_half:
    case Op::high_half:
      return reinterpreted(a + (step.op == Op::low_half ? ".re" : ".im"), part_of(from),
                           step.dtype);
    default:
      return fmt::format(fmt::runtime(pattern_of(step.op, from)), a, b, c, type_of(from));
  }
}

}  // namespace

Text constant(DType dtype, const Number& low, const Number& high) {
  if (dtype == DType::c128) {
    return fmt::format("c128{{{}, {}}}", constant(DType::f64, low), constant(DType::f64, high));
  }
  return reinterpreted(text_of(low), opaque_dtype(size_of(dtype)), dtype);
}

Text evaluate(Source& source, const Formula& formula, const Text& a, const Text& b) {
  return formula.evaluate(a, b, [&](const TermData& step, DType from, const auto& operands) {
    if (step.op == Op::constant) return constant(from, static_cast<std::int64_t>(step.bits.low));
    return source.let(type_of(step.dtype), primitive(step, from, operands));
  });
}

}  // namespace ixjit::cuda
