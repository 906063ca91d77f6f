#include "sizes/prover.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/arithmetic.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
namespace {

/// A proof looks at this many monomials, and at a long formula a few times more.
constexpr std::int64_t most_work = 1500;
constexpr std::int64_t most_passes = 8;

/// One assumption adds at most this many facts, and meets other facts only if it is this short.
constexpr int most_derived = 24;
constexpr std::size_t longest_combined = 4;

/// An end beyond this only says that a number fits, and helps no proof.
constexpr Interval telling_ends{-(std::int64_t{1} << 36), std::int64_t{1} << 36};

std::optional<std::int64_t> if_telling(Interval::Wide end) {
  if (!Interval::of(end).is_inside(telling_ends)) return std::nullopt;
  return static_cast<std::int64_t>(end);
}

/// On integers, `2 * n - 1 >= 0` is `n - 1 >= 0`.
Polynomial tightened(const Polynomial& formula) {
  const std::int64_t scale = formula.common_factor().factor;
  return scale > 1 ? formula.divided(scale).first : formula;
}

Polynomial coefficient_of(Atom atom, const Polynomial& formula) {
  return formula.divided(polynomial_of(atom)).first;
}

std::int64_t leading_sign(const Polynomial& formula) {
  return (formula.is_constant() ? formula.constant() : formula.monomials().back().factor) < 0 ? -1
                                                                                              : 1;
}

}  // namespace

bool Prover::proves(const Polynomial& formula) {
  work_ = most_work + most_passes * std::ssize(formula.monomials());
  tried_.clear();
  return holds(formula);
}

bool Prover::holds(const Polynomial& given) {
  if (given.is_lost()) return false;
  if (given.is_constant()) return given.constant() >= 0;
  if (!example_.empty() && given.at(example_).value_or(-1) < 0) return false;
  const Interval bounds = facts_.bounds(given);
  if (bounds.low >= 0 || bounds.high < 0) return bounds.low >= 0;

  const auto [tried, is_new] = tried_.try_emplace(tightened(given), false);
  if (!is_new) return tried->second;
  work_ -= std::ssize(given.monomials());
  return tried->second = work_ >= 0 && search(tried->first);
}

bool Prover::search(const Polynomial& formula) {
  if (const Polynomial shorter = without_plain_tail(formula); shorter != formula) {
    return holds(shorter);
  }
  const Atom atom = formula.latest_atom();
  const auto follows_from_any = [&](const std::vector<Polynomial>& facts) {
    return std::ranges::any_of(
        facts, [&](const Polynomial& fact) { return follows_from(fact, formula, atom); });
  };
  // Spelling out every part of a long sum would take as long as it is.
  if (tape_.origin_of(atom).abbreviates() && !has_part_of(atom, formula) &&
      follows_from_any(ends_of(atom))) {
    return true;
  }
  return follows_from_any(facts_.listed_under(atom)) || holds_either_way(formula) ||
         follows_from_any(definition_of(atom)) || follows_from_any(ends_of(atom));
}

/// Whether `formula` has an atom from among those that an abbreviation spans.
bool Prover::has_part_of(Atom abbreviation, const Polynomial& formula) const {
  const auto outermost_part = [&](bool is_last) {
    Atom atom = abbreviation;
    while (tape_.origin_of(atom).abbreviates()) {
      const std::vector<Monomial>& parts = tape_.origin_of(atom).a.monomials();
      atom = (is_last ? parts.back() : parts.front()).atoms.back();
    }
    return atom;
  };
  const Atom first = outermost_part(false);
  const Atom last = outermost_part(true);
  return std::ranges::any_of(formula.monomials(), [&](const Monomial& monomial) {
    const Atom own = monomial.atoms.back();
    return (own >= first && own <= last) ||
           (own < abbreviation && tape_.origin_of(own).abbreviates() &&
            has_part_of(abbreviation, tape_.origin_of(own).a));
  });
}

/// Takes away the multiple of `fact` that cancels `atom`, and tries what is left.
bool Prover::follows_from(const Polynomial& fact, const Polynomial& formula, Atom atom) {
  const Polynomial theirs = coefficient_of(atom, fact);
  if (theirs == 0 || theirs.is_lost()) return false;
  const Polynomial sign = leading_sign(theirs);
  const Polynomial unit = theirs * sign;
  const Polynomial ours = coefficient_of(atom, formula) * sign;
  if (const auto [multiple, rest] = ours.divided(unit); rest == 0) {
    if (!holds(multiple)) return false;
    if (holds(formula - multiple * fact)) return true;
    // Whole units are rounded, as the factor of a constant one was.
    const auto [units, left] = formula.divided(unit);
    return !unit.is_constant() && holds(left) && holds(unit) && holds(units);
  }
  // For a positive `unit`, `formula >= 0` is `unit * (formula + 1) >= 1`.
  return holds(ours) && holds(unit - 1) && holds(unit * (formula + 1) - 1 - ours * fact);
}

/// The lesser of two is one of them. Trying both loses nothing where the formula grows with it.
bool Prover::holds_either_way(const Polynomial& formula) {
  std::optional<Atom> least;
  for (const auto& [atoms, factor] : formula.monomials()) {
    for (const Atom atom : atoms) {
      const bool is_least = tape_.origin_of(atom).kind == AtomOrigin::Kind::least;
      if (is_least && factor > 0 && (!least || atom > *least)) least = atom;
    }
  }
  if (!least) return false;
  const auto [coefficient, rest] = formula.divided(polynomial_of(*least));
  return std::ranges::all_of(candidates_for(*least), [&, &multiple = coefficient,
                                                      &others = rest](const Polynomial& candidate) {
    return holds(others + multiple * candidate);
  });
}

/// Puts their worst ends for the latest atoms, as far as nothing else is known of those. A sum of
/// many inputs then takes one step.
Polynomial Prover::without_plain_tail(const Polynomial& formula) const {
  const std::vector<Monomial>& all = formula.monomials();
  const auto products =
      std::ranges::find_if(all, [](const Monomial& m) { return m.atoms.size() > 1; });
  std::optional<Atom> latest_in_product;
  for (auto product = products; product != all.end(); ++product) {
    latest_in_product = std::max(latest_in_product.value_or(0), product->atoms.back());
  }

  Polynomial tail;
  auto first = products;
  for (; first != all.begin(); --first) {
    const auto& [atoms, factor] = *std::prev(first);
    const Atom atom = atoms.front();
    const Interval bounds = facts_.bounds(atom);
    const std::optional<std::int64_t> end = if_telling(factor > 0 ? bounds.low : bounds.high);
    if (!end || atom <= latest_in_product || !facts_.listed_under(atom).empty() ||
        tape_.origin_of(atom).kind != AtomOrigin::Kind::input) {
      break;
    }
    tail = tail.plus(-factor, *end);
  }
  return formula - tail - Polynomial::of_ascending({first, products});
}

std::vector<Polynomial> Prover::definition_of(Atom atom) {
  const AtomOrigin& origin = tape_.origin_of(atom);
  if (origin.kind != AtomOrigin::Kind::least && origin.kind != AtomOrigin::Kind::quotient)
    return {};
  const Polynomial self = polynomial_of(atom);
  const Polynomial a = tape_.rewritten(origin.a);
  const Polynomial b = tape_.rewritten(origin.b);
  if (origin.kind == AtomOrigin::Kind::least) return {a - self, b - self};
  if (!holds(b - 1)) return {};
  const Polynomial remainder = a - self * b;
  return {remainder, b - 1 - remainder};
}

std::vector<Polynomial> Prover::ends_of(Atom atom) const {
  const Interval bounds = facts_.bounds(atom);
  std::vector<Polynomial> ends;
  if (const auto low = if_telling(bounds.low)) ends.push_back(polynomial_of(atom) - *low);
  if (const auto high = if_telling(bounds.high))
    ends.push_back(Polynomial(*high) - polynomial_of(atom));
  return ends;
}

/// Those of its two operands that it may be.
std::vector<Polynomial> Prover::candidates_for(Atom least) const {
  const AtomOrigin& origin = tape_.origin_of(least);
  std::vector<Polynomial> candidates{tape_.rewritten(origin.a), tape_.rewritten(origin.b)};
  std::erase_if(candidates, [&](const Polynomial& candidate) {
    return facts_.bounds(candidate).low > facts_.bounds(least).high;
  });
  return candidates;
}

void Prover::assume(const Polynomial& formula) {
  work_ = most_work;
  int spare = most_derived;
  derive(formula, spare);
}

/// A proof never goes back to a later atom, so what a fact says without its latest is listed too.
void Prover::derive(const Polynomial& given, int& spare) {
  if (given.is_lost() || given.is_constant() || !if_telling(given.constant())) return;
  const Polynomial fact = tightened(given);
  const Atom atom = fact.latest_atom();
  const bool is_alone = fact.monomials().size() == 1 && fact.monomials().front().atoms.size() == 1;
  // A monomial's bounds may have been narrowed with nothing derived from that.
  if ((fact.monomials().size() > 1 && facts_.bounds(fact).low >= 0) || spare-- <= 0) return;

  std::vector<Polynomial> others = definition_of(atom);
  if (fact.monomials().size() <= longest_combined) {
    std::ranges::move(facts_.listed_under(atom), std::back_inserter(others));
    if (!is_alone) std::ranges::move(ends_of(atom), std::back_inserter(others));
  }
  facts_.narrow(fact, {.low = 0});
  if (!is_alone) facts_.list(fact);
  tried_.clear();

  // Each factor of a positive product is positive, if one is not negative.
  const Monomial common = fact.common_factor();
  if (!is_alone && fact.constant() < 0 && !common.atoms.empty() &&
      facts_.bounds(common.atoms.front()).low >= 0) {
    derive(polynomial_of(common.atoms.front()) - 1, spare);
    derive(coefficient_of(common.atoms.front(), fact) - 1, spare);
  }

  const auto [ours, rest] = fact.divided(polynomial_of(atom));
  if (tape_.origin_of(atom).kind == AtomOrigin::Kind::least) {
    const std::vector<Polynomial> candidates = candidates_for(atom);
    if (candidates.size() == 1) derive(rest + ours * candidates.front(), spare);
  }
  if (!ours.is_constant()) return;
  for (const Polynomial& other : others) {
    const Polynomial opposite = coefficient_of(atom, other) * -leading_sign(ours);
    if (facts_.bounds(opposite).low < 1) continue;
    derive((opposite * fact).plus(std::abs(ours.constant()), other), spare);
  }
}

}  // namespace ixjit
