// Functions of one value, and powers.

#include <bit>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "codegen/terms/formula.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/number.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// Each bit of an exponent takes one or two products.
constexpr double largest_exponent = 0x1p62;

/// `slope` takes `g`, the operand and the result, none of them a 16-bit float.
using Slope = Expr (*)(const Expr& g, const Expr& x, const Expr& result);

Expr function_of(std::string_view name, Op op, const Expr& x, Slope slope = nullptr) {
  if (is_half(x.dtype()))
    return astype(function_of(name, op, astype(x, DType::f32), slope), x.dtype());
  ElementGradient gradient;
  if (slope != nullptr) {
    gradient = [slope](const Expr& result, const Expr& g, std::size_t) {
      return slope(g, operand_of(result, 0), result);
    };
  }
  return elementwise(
      name, x.dtype(), {x},
      [op](Graph& graph, const Terms& terms) { return graph.apply(op, terms[0]); }, gradient);
}

Expr of_floats(std::string_view name, const Expr& x) {
  if (is_float(x.dtype())) return x;
  fail(ErrorKind::type,
       "{}: cannot be applied to {}, since it is for floats; convert it with astype", name,
       type_name(x));
}

Expr flat_slope(const Expr& g, const Expr& /*x*/, const Expr& /*result*/) {
  return uniform(g.dtype(), shape_of(g));
}

Expr rounded(std::string_view name, Op op, const Expr& x) {
  if (is_integer(x.dtype()) || x.dtype() == DType::boolean) return alias(x);
  return function_of(name, op, of_floats(name, x), flat_slope);
}

/// Scaled by its larger part, so that no square leaves the range.
Term modulus(Graph& graph, Term z) {
  const DType part = part_of(graph[z].dtype);
  const auto size = [&](Op half) {
    return graph.cast(graph.apply(Op::absolute, graph.unfolded(half, part, {z})), DType::f64);
  };
  const auto number = [&](double value) {
    return graph.baked(DType::f64, std::bit_cast<std::int64_t>(value));
  };
  const Term a = size(Op::low_half);
  const Term b = size(Op::high_half);
  const Term large = graph.apply(Op::maximum, a, b);
  const Term ratio = graph.apply(Op::divide, graph.apply(Op::minimum, a, b), large);
  const Term square = graph.apply(Op::add, number(1), graph.apply(Op::multiply, ratio, ratio));
  Term result = graph.apply(Op::multiply, large, graph.apply(Op::sqrt, square));
  const Term infinity = number(std::numeric_limits<double>::infinity());
  for (const auto& [seen, edge] : {std::pair(large, number(0)), {a, infinity}, {b, infinity}}) {
    result = graph.select(graph.apply(Op::equal, seen, edge), edge, result);
  }
  return graph.cast(result, part);
}

/// By squaring. `exponent` is positive.
template <class Factor>
Factor power_of(Factor base, std::int64_t exponent, Factor (*times)(Factor, Factor)) {
  if (exponent == 1) return base;
  const Factor root = power_of(base, exponent / 2, times);
  const Factor square = times(root, root);
  return exponent % 2 == 0 ? square : times(square, base);
}

Term plain_product(Term a, Term b) { return a.graph->apply(Op::multiply, a, b); }

/// An f64, and what its roundings have lost.
struct Compensated {
  Symbol value;
  Symbol error;
};

/// Dekker's product. It cuts the factors by a mask, which cannot overflow.
Compensated exact_product(Symbol a, Symbol b) {
  const auto halves = [](Symbol whole) {
    constexpr std::int64_t upper_26_bits = -(std::int64_t{1} << 27);
    const Symbol mask{whole.term.graph->baked(DType::u64, upper_26_bits)};
    const Symbol high = (whole.bits() & mask).as(DType::f64);
    return std::pair(high, whole - high);
  };
  const auto [a_high, a_low] = halves(a);
  const auto [b_high, b_low] = halves(b);
  const Symbol product = a * b;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

Compensated compensated_product(Compensated a, Compensated b) {
  const auto [product, error] = exact_product(a.value, b.value);
  return {product, error + (a.value * b.error + a.error * (b.value + b.error))};
}

/// Of an f64, for which there is no wider float to hide the roundings in. A reciprocal comes first,
/// so that no product leaves the range unless the result does.
Term compensated_power(Symbol x, Symbol one, std::int64_t exponent) {
  Compensated base{x, {x.term.graph->baked(DType::f64, 0)}};
  if (exponent < 0) {
    const Symbol reciprocal = one / x;
    const auto [nearly_one, error] = exact_product(reciprocal, x);
    base = {reciprocal, reciprocal * (one - nearly_one - error)};
  }
  const auto [value, error] = power_of(base, std::abs(exponent), compensated_product);
  // A zero keeps its sign, and an infinity has NaN for its error.
  return choose(error.absolute() < value.absolute(), value + error, value).term;
}

/// `exponent` is not 0, and is positive for integers.
Expr raised(const Expr& x, std::int64_t exponent) {
  const DType dtype = x.dtype();
  // More than one operation would round more than once.
  const bool is_one_step = exponent >= -1 && exponent <= 2;
  const DType wide = is_one_step || is_integer(dtype) ? computing_dtype(dtype)
                     : is_complex(dtype)              ? DType::c128
                                                      : DType::f64;
  const auto element = [=, bits = to_bits("a ** b", 1, wide)](Reader& in, const Coordinates& at) {
    Graph& graph = in.graph();
    const Term base = graph.cast(in.read(0, at), wide);
    const Term one = graph.constant(wide, bits);
    if (dtype == DType::f64 && !is_one_step) return compensated_power({base}, {one}, exponent);
    const Term product = power_of(base, std::abs(exponent), plain_product);
    return graph.cast(exponent < 0 ? graph.apply(Op::divide, one, product) : product, dtype);
  };
  const auto gradient = [exponent](const Expr& result, const Expr& g,
                                   const std::vector<bool>&) -> Gradients {
    if (!is_inexact(g.dtype())) return {};
    const DType inner = computing_dtype(g.dtype());
    const Expr slope = power(astype(operand_of(result, 0), inner), exponent - 1) * exponent;
    return {astype(astype(g, inner) * conjugated(slope), g.dtype())};
  };
  return make({"a ** b", dtype, shape_of(x), {x}, Mapped{element}, gradient, SizedBits(exponent)});
}

double exponent_of(const Operand& exponent) {
  const auto* number = std::get_if<Scalar>(&exponent.value);
  if (number == nullptr || default_dtype(*number) == DType::c128) {
    fail(
        ErrorKind::type,
        "a ** b: the exponent must be a whole number or 0.5, and no tensor; write exp(b * log(a))");
  }
  const auto value =
      std::bit_cast<double>(static_cast<std::int64_t>(to_bits("a ** b", *number, DType::f64).low));
  if (value != 0.5 && (value != std::floor(value) || std::abs(value) > largest_exponent)) {
    fail(ErrorKind::value,
         "a ** b: the exponent is {}, but must be a whole number or 0.5; write exp(b * log(a))",
         value);
  }
  return value;
}

}  // namespace

Expr exp(const Expr& x) {
  return function_of("exp", Op::exp, of_floats("exp", x),
                     [](const Expr& g, const Expr&, const Expr& result) { return g * result; });
}

Expr log(const Expr& x) {
  return function_of("log", Op::log, of_floats("log", x),
                     [](const Expr& g, const Expr& operand, const Expr&) { return g / operand; });
}

Expr sqrt(const Expr& x) {
  return function_of(
      "sqrt", Op::sqrt, of_floats("sqrt", x),
      [](const Expr& g, const Expr&, const Expr& result) { return g / (result * 2); });
}

Expr abs(const Expr& x) {
  if (is_unsigned(x.dtype()) || x.dtype() == DType::boolean) return alias(x);
  if (is_signed(x.dtype())) return function_of("abs", Op::absolute, x);
  if (!is_complex(x.dtype())) {
    return function_of("abs", Op::absolute, of_floats("abs", x),
                       [](const Expr& g, const Expr& operand, const Expr&) {
                         return g *
                                (astype(operand > 0, g.dtype()) - astype(operand < 0, g.dtype()));
                       });
  }
  return elementwise(
      "abs", part_of(x.dtype()), {x},
      [](Graph& graph, const Terms& terms) { return modulus(graph, terms[0]); },
      [](const Expr& result, const Expr& g, std::size_t) {
        const Expr& z = operand_of(result, 0);
        return z * astype(g / where(result == 0, 1, result), z.dtype());
      });
}

Expr floor(const Expr& x) { return rounded("floor", Op::floor, x); }

Expr ceil(const Expr& x) {
  return is_float(x.dtype()) ? -floor(-x) : rounded("ceil", Op::floor, x);
}

Expr round(const Expr& x) {
  if (!is_complex(x.dtype())) return rounded("round", Op::round, x);
  const Expr parts = bitcast(getitem(x, {ellipsis, none}), part_of(x.dtype()));
  return getitem(bitcast(round(parts), x.dtype()), {ellipsis, 0});
}

Expr power(const Operand& a, const Operand& b) {
  const double exponent = exponent_of(b);
  const auto* base = std::get_if<Expr>(&a.value);
  if (base == nullptr) fail(ErrorKind::type, "a ** b: the base must be a tensor");
  const Expr& x = *base;
  const DType dtype = x.dtype();
  if (exponent == 0.5) return sqrt(of_floats("a ** 0.5", x));
  if (is_float8(dtype) || dtype == DType::boolean) {
    fail(ErrorKind::type, "a ** b: cannot be applied to {}; convert it with astype", type_name(x));
  }
  require_kind("a ** b", std::get<Scalar>(b.value), dtype);
  if (exponent == 0) return ignoring(uniform(dtype, shape_of(x), to_bits("a ** b", 1, dtype)), {x});
  if (is_integer(dtype)) {
    if (exponent > 0) return raised(x, saturated_i64(std::get<Scalar>(b.value)));
    fail(ErrorKind::value, "a ** b: {} has no negative powers; convert it with astype",
         type_name(x));
  }
  return raised(x, static_cast<std::int64_t>(exponent));
}

}  // namespace ixjit
