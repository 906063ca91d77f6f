// The operators, `minimum`, `maximum` and `clip`.

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/number.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// Why `op` makes no sense on `dtype`, or nothing.
std::string_view objection_to(Op op, DType dtype) {
  if (is_float8(dtype)) return "8-bit floats can only be moved";
  if (traits_of(op).is_bitwise && is_inexact(dtype)) return "it is for bool and integers";
  if (op == Op::divide && !is_inexact(dtype)) return "it is for floats, and integers have //";
  if (traits_of(op).needs_order && is_complex(dtype)) return "complex numbers have no order";
  if (dtype == DType::boolean &&
      (traits_of(op).divides || op == Op::subtract || op == Op::negate)) {
    return "bool has no -, // or %";
  }
  if (dtype == DType::boolean && (op == Op::shift_left || op == Op::shift_right))
    return "bool has no shifts";
  return {};
}

void require_operator(std::string_view name, Op op, DType dtype) {
  const std::string_view objection = objection_to(op, dtype);
  if (objection.empty()) return;
  fail(ErrorKind::type, "{}: cannot be applied to {}, since {}; convert with astype", name,
       name_of(dtype), objection);
}

/// `op` on elements of `dtype`, with the rounding that follows it.
Term compute(Graph& graph, Op op, DType dtype, const Terms& terms) {
  if (dtype == DType::boolean) {
    if (op == Op::add || op == Op::maximum) op = Op::bit_or;
    if (op == Op::multiply || op == Op::minimum) op = Op::bit_and;
    if (is_comparison(op)) dtype = DType::u8;
  }
  const auto as = [&](Term term, DType wanted) {
    return graph[term].dtype == wanted ? term : graph.cast(term, wanted);
  };
  const DType inner = computing_dtype(dtype);
  const Term a = as(terms[0], inner);
  const Term value = graph.apply(op, a, terms.size() > 1 ? as(terms[1], inner) : Term{});
  return is_comparison(op) ? value : as(value, dtype);
}

/// The part of `g` that goes to one operand of a minimum or maximum. A tie shares it evenly.
Expr extremum_gradient(const Expr& result, const Expr& g, const Expr& ours, const Expr& theirs) {
  if (!is_float(g.dtype())) {
    fail(ErrorKind::type,
         "vjp: the gradient of a minimum or maximum needs floats, not {}; use astype",
         type_name(g));
  }
  return where(is_result(ours, result), where(is_result(theirs, result), g * 0.5, g), 0);
}

/// The gradient of one operand, where `g`, `a` and `b` have one dtype.
std::optional<Expr> binary_gradient(Op op, const Expr& g, const Expr& a, const Expr& b,
                                    bool for_a) {
  switch (op) {
    case Op::add:
      return g;
    case Op::subtract:
      return for_a ? g : -g;
    case Op::multiply:
      return g * conjugated(for_a ? b : a);
    case Op::divide:
      return for_a ? g / conjugated(b) : -g * conjugated(a / b / b);
    case Op::modulo:
      return for_a ? g : -g * floor_divide(a, b);
    case Op::minimum:
    case Op::maximum:
      return extremum_gradient(op == Op::minimum ? minimum(a, b) : maximum(a, b), g, for_a ? a : b,
                               for_a ? b : a);
    default:
      return std::nullopt;
  }
}

/// Baked into the kernel, a divisor becomes a multiplication, and a shift's count needs no test.
Expr baked_number(DType dtype, Size value) {
  auto element = [=](Reader& in, const Coordinates&) { return in.graph().baked(dtype, value); };
  return make({"full", dtype, {}, {}, Mapped{element}});
}

Expr binary_operand(std::string_view name, Op op, const Operand& operand, DType dtype,
                    bool is_right) {
  if (const auto* tensor = std::get_if<Expr>(&operand.value)) return astype(*tensor, dtype);
  // A number is compared as a fill would store it, so that a sentinel is found again.
  if (is_comparison(op)) return tensor_like(name, "a number", operand, dtype);
  const auto& number = std::get<Scalar>(operand.value);
  require_kind(name, number, dtype);
  const bool shifts = op == Op::shift_left || op == Op::shift_right;
  if (is_right && shifts) {
    // A count need not fit the dtype: all that are outside the width do the same.
    const Size count = saturated_i64(number);
    const Size width = 8 * size_of(dtype);
    return baked_number(dtype, count < 0 ? width : least(count, width));
  }
  const SizedBits bits = to_bits(name, number, computing_dtype(dtype));
  const std::optional<Size> value = integer_in(number);
  const bool divides = op == Op::floor_divide || op == Op::modulo;
  if (is_right && divides && is_integer(dtype) && value) return baked_number(dtype, *value);
  return uniform(computing_dtype(dtype), {}, bits);
}

Expr binary(std::string_view name, Op op, const Operand& a, const Operand& b, bool swaps = false) {
  const DType dtype = common_dtype(name, a, b, /*may_widen=*/true);
  require_operator(name, op, dtype);
  Expr left = binary_operand(name, op, a, dtype, /*is_right=*/false);
  Expr right = binary_operand(name, op, b, dtype, /*is_right=*/true);
  const bool commutes = op == Op::add || op == Op::multiply;
  if (commutes && Trace::current().shares_nodes() && right.node()->serial < left.node()->serial) {
    std::swap(left, right);
  }

  ElementGradient gradient;
  if (!is_comparison(op) && dtype != DType::boolean) {
    gradient = [op](const Expr& result, const Expr& g, std::size_t operand) -> std::optional<Expr> {
      if (op == Op::add) return g;
      const auto widen = [](const Expr& x) { return astype(x, computing_dtype(x.dtype())); };
      const std::optional<Expr> wide = binary_gradient(op, widen(g), widen(operand_of(result, 0)),
                                                       widen(operand_of(result, 1)), operand == 0);
      return wide ? std::optional(astype(*wide, g.dtype())) : wide;
    };
  }
  return elementwise(
      name, is_comparison(op) ? DType::boolean : dtype, {left, right},
      [=](Graph& graph, const Terms& terms) {
        return compute(graph, op, dtype, swaps ? Terms{terms[1], terms[0]} : terms);
      },
      gradient);
}

/// Whether `bound` is a number that no integer of `dtype` passes, which NumPy allows.
bool is_beyond_every(const Operand& bound, DType dtype, Op op) {
  const auto* number = std::get_if<Scalar>(&bound.value);
  if (number == nullptr || !is_integer(dtype) || !is_integral(*number)) return false;
  const Size value = saturated_i64(*number);
  if (op == Op::maximum && is_unsigned(dtype)) return value < 0;
  if (size_of(dtype) == 8) return false;
  const std::int64_t end = std::int64_t{1} << (8 * size_of(dtype) - (is_signed(dtype) ? 1 : 0));
  return op == Op::maximum ? value < -end : value >= end;
}

Expr unary(std::string_view name, Op op, const Expr& x, ElementGradient gradient = {}) {
  require_operator(name, op, x.dtype());
  return elementwise(
      name, x.dtype(), {x},
      [op, dtype = x.dtype()](Graph& graph, const Terms& terms) {
        return compute(graph, op, dtype, terms);
      },
      std::move(gradient));
}

}  // namespace

Expr minimum(const Operand& a, const Operand& b) { return binary("minimum", Op::minimum, a, b); }
Expr maximum(const Operand& a, const Operand& b) { return binary("maximum", Op::maximum, a, b); }

Expr clip(const Expr& x, const std::optional<Operand>& low, const std::optional<Operand>& high) {
  Expr clipped = alias(x);
  for (const auto& [bound, op] : {std::pair(&low, Op::maximum), {&high, Op::minimum}}) {
    if (!*bound || is_beyond_every(**bound, clipped.dtype(), op)) continue;
    clipped = binary("clip", op, clipped, **bound);
  }
  return clipped;
}

Expr operator+(const Operand& a, const Operand& b) { return binary("a + b", Op::add, a, b); }
Expr operator-(const Operand& a, const Operand& b) { return binary("a - b", Op::subtract, a, b); }
Expr operator*(const Operand& a, const Operand& b) { return binary("a * b", Op::multiply, a, b); }
Expr operator/(const Operand& a, const Operand& b) { return binary("a / b", Op::divide, a, b); }
Expr operator%(const Operand& a, const Operand& b) { return binary("a % b", Op::modulo, a, b); }
Expr floor_divide(const Operand& a, const Operand& b) {
  return binary("a // b", Op::floor_divide, a, b);
}

Expr operator==(const Operand& a, const Operand& b) { return binary("a == b", Op::equal, a, b); }
Expr operator!=(const Operand& a, const Operand& b) {
  return binary("a != b", Op::not_equal, a, b);
}
Expr operator<(const Operand& a, const Operand& b) { return binary("a < b", Op::less, a, b); }
Expr operator<=(const Operand& a, const Operand& b) {
  return binary("a <= b", Op::less_equal, a, b);
}
Expr operator>(const Operand& a, const Operand& b) {
  return binary("a > b", Op::less, a, b, /*swaps=*/true);
}
Expr operator>=(const Operand& a, const Operand& b) {
  return binary("a >= b", Op::less_equal, a, b, /*swaps=*/true);
}

Expr operator&(const Operand& a, const Operand& b) { return binary("a & b", Op::bit_and, a, b); }
Expr operator|(const Operand& a, const Operand& b) { return binary("a | b", Op::bit_or, a, b); }
Expr operator^(const Operand& a, const Operand& b) { return binary("a ^ b", Op::bit_xor, a, b); }
Expr operator<<(const Operand& a, const Operand& b) {
  return binary("a << b", Op::shift_left, a, b);
}
Expr operator>>(const Operand& a, const Operand& b) {
  return binary("a >> b", Op::shift_right, a, b);
}
Expr operator~(const Expr& x) { return unary("~x", Op::invert, x); }

Expr operator-(const Expr& x) {
  return unary("-x", Op::negate, x, [](const Expr&, const Expr& g, std::size_t) { return -g; });
}

}  // namespace ixjit
