#include "tests/reference/values.hpp"

#include <cmath>

#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::Binary;
using reference::Kind;
using reference::kind_of;

Binary draw_operator(Draft& draft, DType dtype) {
  using enum Binary;
  Random& random = draft.random;
  if (draft.brief.differentiable) return random.pick({add, subtract, multiply});
  require(kind_of(dtype) != Kind::opaque);
  if (kind_of(dtype) == Kind::complex) {
    return random.pick({add, subtract, multiply, divide, equal, not_equal});
  }
  if (random.one_in(4)) return Binary(random.between(Int(equal), Int(greater_equal)));
  if (random.one_in(3)) return random.pick({add, multiply, minimum, maximum});
  if (kind_of(dtype) == Kind::boolean) return random.pick({bit_and, bit_or, bit_xor});
  if (kind_of(dtype) == Kind::real) return random.pick({subtract, divide, floor_divide, remainder});
  return random.pick({subtract, floor_divide, floor_divide, remainder, remainder, bit_and, bit_or,
                      bit_xor, shift_left, shift_right});
}

std::string spell_operation(Binary op, const Term& a, const Term& b) {
  constexpr std::array symbols{"+",  "-",       "*",       "/",  "//", "%", "&",  "|", "^", "<<",
                               ">>", "minimum", "maximum", "==", "!=", "<", "<=", ">", ">="};
  const char* symbol = symbols.at(std::size_t(op));
  if (op == Binary::minimum || op == Binary::maximum) {
    return fmt::format("{}({}, {})", symbol, a.text, b.text);
  }
  return fmt::format("({} {} {})", a.text, symbol, b.text);
}

Term draw_other_operand(Draft& draft, const Term& x, Binary op) {
  Random& random = draft.random;
  if (reference::is_half(x.dtype()) && random.one_in(4)) {
    const Array number = draw_array(random, DType::f32, {}, Flavour::fractions);
    return {spell(number, 0), op >= Binary::equal ? astype(number, x.dtype()) : number};
  }
  if (random.one_in(3)) {
    return draft.scalar(x.dtype(), random.pick({draft.brief.flavour, Flavour::whole}));
  }
  if (reference::is_integer(x.dtype()) && random.one_in(3)) {
    const DType other = draw_integer_dtype(random);
    require(kind_of(other) == kind_of(x.dtype()) ||
            (other != DType::u64 && x.dtype() != DType::u64));
    return draft.fresh(other, draft.shrunk(x.shape()));
  }
  return draft.like(x, draft.shrunk(x.shape()), draft.brief.flavour);
}

/// Sends back the gradient of `a op b` that falls to one side.
void pass_share(Binary op, const Term& side, const Term& other, bool is_second, Array g,
                std::vector<Array>& totals) {
  if (op == Binary::multiply) g = binary(op, g, astype(other.value, DType::f64));
  if (op == Binary::subtract && is_second) g = negative(g);
  side.pass_back(gather_gradient(g, side.shape(), reference::broadcast_to(side.shape(), g.shape)),
                 totals);
}

Term draw_binary(Draft& draft, const Term& x) {
  const Binary op = draw_operator(draft, x.dtype());
  Term a = x;
  Term b = draw_other_operand(draft, x, op);
  if (draft.random.one_in(3)) std::swap(a, b);
  // Dividing by a zero of unspecified sign would give an infinity of unspecified sign.
  const bool divides = op == Binary::divide || op == Binary::floor_divide;
  require(!divides || !reference::is_inexact(x.dtype()) || draft.ledger.match < Match::any_zero);
  draft.loosen(op == Binary::minimum || op == Binary::maximum ? Match::any_zero : Match::any_nan);
  Term term{spell_operation(op, a, b), binary(op, a.value, b.value)};
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      pass_share(op, a, b, false, g, totals);
      pass_share(op, b, a, true, g, totals);
    };
  }
  return term;
}

Term draw_unary(Draft& draft, const Term& x) {
  require(kind_of(x.dtype()) != Kind::opaque);
  draft.loosen(Match::any_nan);
  if (x.dtype() == DType::boolean || (reference::is_integer(x.dtype()) && draft.random.one_in(2))) {
    return {"(~" + x.text + ")", invert(x.value)};
  }
  Term term{"(-" + x.text + ")", negative(x.value)};
  if (draft.brief.differentiable) {
    term.backward = [=](const Array& g, std::vector<Array>& totals) {
      x.pass_back(negative(g), totals);
    };
  }
  return term;
}

Term draw_astype(Draft& draft, const Term& x) {
  const DType dtype = draft.brief.differentiable ? x.dtype() : draw_dtype(draft.random);
  require(kind_of(x.dtype()) != Kind::opaque && kind_of(dtype) != Kind::opaque);
  draft.loosen(Match::any_nan);
  return {fmt::format("astype({}, '{}')", x.text, name_of(dtype)), astype(x.value, dtype),
          x.backward};
}

Term draw_function(Draft& draft, const Term& x) {
  require(!draft.brief.differentiable &&
          (reference::is_integer(x.dtype()) || kind_of(x.dtype()) == Kind::real));
  using Function = std::pair<const char*, long double (*)(long double)>;
  const auto [name, function] = draft.random.pick<Function>(
      {{"abs", fabsl}, {"floor", floorl}, {"ceil", ceill}, {"round", nearbyintl}, {"sqrt", sqrtl}});
  // Through a long double, the root of an f64 would be rounded twice.
  require(name != std::string_view("sqrt") || reference::is_half(x.dtype()) ||
          x.dtype() == DType::f32);
  draft.loosen(Match::any_nan);
  return {fmt::format("{}({})", name, x.text), mapped(x.value, function)};
}

Term draw_clip(Draft& draft, const Term& x) {
  require(!draft.brief.differentiable && kind_of(x.dtype()) != Kind::opaque &&
          kind_of(x.dtype()) != Kind::complex);
  const Term low = draft.fresh(x.dtype(), draft.shrunk(x.shape()));
  const Term high = draft.fresh(x.dtype(), {});
  draft.loosen(Match::any_zero);
  return {fmt::format("clip({}, {}, {})", x.text, low.text, high.text),
          binary(Binary::minimum, binary(Binary::maximum, x.value, low.value), high.value)};
}

Term draw_power(Draft& draft, const Term& x) {
  require(!draft.brief.differentiable && kind_of(x.dtype()) != Kind::opaque &&
          x.dtype() != DType::boolean);
  const Int exponent = reference::is_integer(x.dtype()) ? draft.random.between(1, 7) : 2;
  Array product = x.value;
  for (Int factors = 1; factors < exponent; ++factors)
    product = binary(Binary::multiply, product, x.value);
  draft.loosen(Match::any_nan);
  return {fmt::format("(({}) ** {})", x.text, exponent), product};
}

Term draw_bitcast(Draft& draft, const Term& x) {
  const DType dtype = draw_dtype(draft.random);
  require(!draft.brief.differentiable && draft.ledger.match == Match::bits && x.rank() > 0);
  require(dtype != DType::boolean && x.dtype() != DType::boolean);
  Array value = x.value;
  value.dtype = dtype;
  value.shape.back() *= reference::bytes_of(x.dtype());
  require(value.shape.back() % reference::bytes_of(dtype) == 0);
  value.shape.back() /= reference::bytes_of(dtype);
  require(value.size() <= draft.brief.most_elements);
  return {fmt::format("bitcast({}, '{}')", x.text, name_of(dtype)), value};
}

Term draw_stop_gradient(Draft& draft, const Term& x) {
  Term term{"stop_gradient(" + x.text + ")", x.value};
  if (draft.brief.differentiable) term.backward = [](const Array&, std::vector<Array>&) {};
  return term;
}

}  // namespace

Ending finish_with_exponentials(Draft& draft, const Term& x) {
  require(kind_of(x.dtype()) == Kind::real);
  draft.loosen(Match::close);
  return {fmt::format("exp(named := {}), log(named)", x.text),
          {mapped(x.value, expl), mapped(x.value, logl)}};
}

Ending finish_with_vjp(Draft& draft, const Term& y) {
  std::vector<Array> totals;
  for (const Operand& operand : draft.ledger.operands) {
    totals.emplace_back(DType::f64, operand.value.shape);
  }
  const std::size_t used = totals.size();
  const Term g = draft.operand(draw_array(draft.random, y.dtype(), y.shape(), Flavour::positive));
  y.pass_back(astype(g.value, DType::f64), totals);

  Ending ending;
  std::vector<std::string> wrt;
  for (std::size_t k = 0; k < used && wrt.size() < 3; ++k) {
    const Operand& operand = draft.ledger.operands[k];
    if (operand.value.dtype != y.dtype() || (k > 0 && draft.random.one_in(2))) continue;
    wrt.push_back(operand.name);
    ending.results.push_back(astype(totals[k], y.dtype()));
  }
  ending.text = fmt::format("vjp({}, [{}], {})", y.text, join(wrt), g.text);
  draft.loosen(Match::close);
  return ending;
}

Steps value_steps() {
  return {draw_binary,        draw_binary,   draw_binary, draw_unary, draw_astype, draw_astype,
          draw_stop_gradient, draw_function, draw_clip,   draw_power, draw_bitcast};
}

}  // namespace support
