// Finds conditions that say opposite things of one formula in different words.

#include <algorithm>
#include <map>
#include <span>

#include "runtime/ranges/domain.hpp"

namespace ixjit {
namespace {

using Kind = Tape::Origin::Kind;

/// Of the bounds that one condition gives by way of its minima.
constexpr int most_consequences = 16;

class Respeller {
 public:
  Respeller(std::span<const Tape::Origin> origins, const Facts& facts)
      : origins_(origins), facts_(facts) {}

  /// Notes the condition, and tells whether all so far can still hold.
  bool admits(const Condition& condition) {
    int spare = most_consequences;
    return admits(plain(condition.formula), condition.allowed, spare);
  }

 private:
  bool admits(const Polynomial& formula, Interval allowed, int& spare) {
    if (formula.is_lost()) return true;
    if (formula.is_constant()) return Interval::of(formula.constant()).is_inside(allowed);
    limits_.add(formula, allowed);
    const Polynomial core = formula.scaled_core().second;
    const Interval values = limits_.by_core().at(core) & factored_bounds(core);
    if (values.low > values.high) return false;

    // A minimum is at most either side, so a lower bound holds with each in its place.
    for (const Monomial& monomial : formula.monomials()) {
      const Tape::Origin& origin = origins_[monomial.atoms.front()];
      if (monomial.atoms.size() > 1 || origin.kind != Kind::least) continue;
      const Interval kept =
          monomial.factor > 0 ? Interval{.low = allowed.low} : Interval{.high = allowed.high};
      if (Interval::of_i64().is_inside(kept)) continue;
      for (const Polynomial* side : {&origin.a, &origin.b}) {
        if (spare-- <= 0) return true;
        const Polynomial weaker = (formula - monomial).plus(monomial.factor, plain(*side));
        if (!admits(weaker, kept, spare)) return false;
      }
    }
    return true;
  }

  /// Those of `k * (n - 8 * div(n, 8))` are those of `k` times 0 to 7.
  Interval factored_bounds(const Polynomial& core) const {
    const Polynomial common = core.common_factor();
    const Polynomial rest = core.divided(common).first;
    Interval bounds = facts_.bounds(rest);
    for (const Monomial& monomial : rest.monomials()) {
      const Tape::Origin& origin = origins_[monomial.atoms.front()];
      const std::int64_t divisor = origin.b.is_constant() ? origin.b.constant() : 0;
      if (monomial.atoms.size() > 1 || origin.kind != Kind::quotient || divisor <= 0 ||
          monomial.factor % divisor != 0) {
        continue;
      }
      const std::int64_t times = monomial.factor / divisor;
      bounds = bounds & (facts_.bounds((rest - monomial).plus(times, origin.a)) +
                         Interval::of(times) * Interval{1 - divisor, 0});
    }
    return facts_.bounds(common) * bounds;
  }

  /// Without the atoms that have one value, and the minima whose lesser side is known.
  Polynomial plain(const Polynomial& formula) {
    if (formula.is_lost()) return formula;
    Polynomial sum = formula.constant();
    for (const Monomial& monomial : formula.monomials()) {
      Polynomial product = monomial.factor;
      for (const Atom atom : monomial.atoms) product = product * plain_atom(atom);
      sum = sum + product;
    }
    return sum;
  }

  const Polynomial& plain_atom(Atom atom) {
    if (const auto known = atoms_.find(atom); known != atoms_.end()) return known->second;
    Polynomial spelled = polynomial_of(atom);
    const Tape::Origin& origin = origins_[atom];
    if (const Interval values = facts_.bounds(spelled); values.low == values.high) {
      spelled = static_cast<std::int64_t>(values.low);
    } else if (origin.kind == Kind::least) {
      const Interval lead = facts_.bounds(origin.a - origin.b);
      if (lead.high <= 0 || lead.low >= 0) spelled = plain(lead.high <= 0 ? origin.a : origin.b);
    }
    return atoms_[atom] = std::move(spelled);
  }

  std::span<const Tape::Origin> origins_;
  const Facts& facts_;
  std::map<Atom, Polynomial> atoms_;
  Limits limits_;
};

}  // namespace

bool Domain::clash(std::span<const Condition> conditions, const Facts& facts) const {
  Respeller respeller(origins_, facts);
  return !std::ranges::all_of(conditions,
                              [&](const Condition& one) { return respeller.admits(one); });
}

}  // namespace ixjit
