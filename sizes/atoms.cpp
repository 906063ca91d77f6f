// The atoms that a Tape makes of formulas, and what it knows of each from the start.

#include <algorithm>
#include <map>

#include "base/arithmetic.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
namespace {

/// So many monomials of a sum get one name. The starts of a concat's pieces then stay short.
constexpr std::size_t abbreviated_monomials = 48;

/// Defined everywhere, since a replay may get here before the guard on `b`.
std::int64_t quotient_or_zero(std::int64_t a, std::int64_t b) {
  if (b <= 0) return 0;
  const bool is_short = (static_cast<std::uint64_t>(a) | static_cast<std::uint64_t>(b)) >> 32 == 0;
  return is_short ? static_cast<std::uint32_t>(a) / static_cast<std::uint32_t>(b) : floor_div(a, b);
}

std::int64_t lesser(std::int64_t a, std::int64_t b) { return std::min(a, b); }

}  // namespace

/// An input's value is in `atoms_` already.
Polynomial Tape::atom_of(Origin origin) {
  const auto [found, is_new] =
      atom_numbers_.try_emplace(std::move(origin), static_cast<Atom>(origins_.size()));
  const auto& [kept, atom] = *found;
  if (is_new) origins_.push_back(&kept);
  if (is_new && kept.function != nullptr) {
    atoms_.push_back(kept.function(*kept.a.at(atoms_), *kept.b.at(atoms_)));
    note_bounds(atom);
  }
  return rewritten(polynomial_of(atom));
}

Size Tape::quotient(Size a, Size b) {
  const std::int64_t value = quotient_or_zero(value_of(a), value_of(b));
  const Polynomial divisor = formula_of(b);
  const Polynomial dividend = formula_of(a);
  if (proves(dividend) && proves(divisor - dividend - 1)) return 0;
  auto [whole, rest] = dividend.divided(divisor);
  for (const std::int64_t borrowed : {0, 1}) {
    const Polynomial left = rest.plus(borrowed, divisor);
    if (left == 0 || (proves(left) && proves(divisor - left - 1))) {
      return size_or_value(whole - borrowed, value);
    }
  }

  // What is left of a division by a sum says less than the dividend did, unless it is shorter.
  const bool is_by_sum = divisor.monomials().size() + (divisor.constant() != 0 ? 1 : 0) > 1;
  if ((is_by_sum && rest.monomials().size() >= dividend.monomials().size()) || !size_of(rest)) {
    whole = 0;
    rest = dividend;
  }
  return size_or_value(whole + atom_of({Origin::Kind::quotient, quotient_or_zero, rest, divisor}),
                       value);
}

Size Tape::least(Size a, Size b) {
  if (proves_order(a, 0, b)) return a;
  if (proves_order(b, 0, a)) return b;
  const auto [first, second] = std::minmax({formula_of(a), formula_of(b)});
  return size_or_value(atom_of({Origin::Kind::least, lesser, first, second}),
                       std::min(value_of(a), value_of(b)));
}

Size Tape::applied(Size::Pure function, Size a, Size b) {
  const std::int64_t value = function(value_of(a), value_of(b));
  const Origin origin{Origin::Kind::applied, function, formula_of(a), formula_of(b)};
  if (origin.a.is_constant() && origin.b.is_constant()) return value;
  return size_or_value(atom_of(origin), value);
}

void Tape::note_bounds(Atom atom) {
  const auto& [kind, function, a, b, input] = origin_of(atom);
  const auto always = [&](const Polynomial& formula) {
    return unconditional_prover().proves(formula);
  };
  const Polynomial self = polynomial_of(atom);
  const Interval first = facts_.bounds(a) & Interval::of_i64();
  const Interval second = facts_.bounds(b) & Interval::of_i64();
  if (kind == Origin::Kind::least) {
    note(self, {std::min(first.low, second.low), std::min(first.high, second.high)});
    for (const std::int64_t floor : {0, 1}) {
      if (always(a - floor) && always(b - floor)) note(self, {.low = floor});
    }
    note(a - self, {.low = 0});
    note(b - self, {.low = 0});
  } else if (kind == Origin::Kind::quotient) {
    const bool divides = always(b - 1);
    const auto over = [](Interval::Wide x, Interval::Wide y) {
      return quotient_or_zero(static_cast<std::int64_t>(x), static_cast<std::int64_t>(y));
    };
    const Interval::Wide finest = std::max<Interval::Wide>(second.low, 1);
    const Interval::Wide coarsest = divides ? second.high : 0;
    note(self, {std::min(over(first.low, finest), over(first.low, coarsest)),
                std::max(over(first.high, finest), over(first.high, coarsest))});
    if (always(a)) note(self, {.low = 0});
    if (!divides) return;
    if (always(a - b)) note(self, {.low = 1});
    const Polynomial remainder = a - self * b;
    note(remainder, {0, second.high - 1});
    note(b - remainder, {.low = 1});
  }
}

Polynomial Tape::sum_of(Size a, std::int64_t sign, Size b) {
  Polynomial sum = formula_of(a).plus(sign, formula_of(b));
  while (spell_out(sum)) {
  }
  while (sum.monomials().size() >= abbreviated_monomials && abbreviate(sum)) {
  }
  return sum;
}

/// Replaces one abbreviation with what it stands for, if that cancels enough to be shorter.
bool Tape::spell_out(Polynomial& sum) const {
  const std::vector<Monomial>& all = sum.monomials();
  if (all.size() < abbreviated_monomials / 2) return false;
  for (auto named = all.rbegin(); named != all.rend(); ++named) {
    const Origin& origin = origin_of(named->atoms.back());
    if (!origin.abbreviates()) continue;
    const Monomial multiple{{named->atoms.begin(), named->atoms.end() - 1}, named->factor};
    const auto cancels = [&](const Monomial& other) {
      return (other.factor < 0) != (named->factor < 0) &&
             std::ranges::includes(other.atoms, origin.a.monomials().front().atoms);
    };
    if (std::ranges::none_of(all, cancels)) continue;
    Polynomial spelled = sum - *named + rewritten(origin.a) * multiple;
    if (spelled.monomials().size() >= all.size() || !spelled.at(atoms_)) continue;
    sum = std::move(spelled);
    return true;
  }
  return false;
}

/// Names monomials of one sign and one depth of abbreviation, so that the names make a balanced
/// tree.
bool Tape::abbreviate(Polynomial& sum) {
  std::map<std::pair<int, bool>, std::vector<Monomial>> by_depth;
  for (const Monomial& monomial : sum.monomials()) {
    int depth = 0;
    for (const Origin* origin = &origin_of(monomial.atoms.back()); origin->abbreviates(); ++depth) {
      origin = &origin_of(origin->a.latest_atom());
    }
    std::vector<Monomial>& alike = by_depth[{depth, monomial.factor < 0}];
    alike.push_back(monomial);
    if (alike.size() < abbreviated_monomials) continue;

    const Polynomial part = Polynomial::of_ascending(alike);
    const Monomial common = part.common_factor();
    const Polynomial core = part.divided(common).first;
    if (!size_of(core)) return false;
    const Polynomial name = atom_of({Origin::Kind::quotient, quotient_or_zero, core, 1});
    Polynomial shorter = sum - part + name * common;
    if (shorter.monomials().size() >= sum.monomials().size()) return false;
    sum = std::move(shorter);
    return true;
  }
  return false;
}

}  // namespace ixjit
