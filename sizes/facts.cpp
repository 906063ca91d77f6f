#include "sizes/facts.hpp"

#include <algorithm>
#include <optional>

namespace ixjit {
namespace {

/// A proof takes at most this many facts about sums, out of this many tries.
constexpr int most_facts_used = 3;
constexpr int most_tries = 48;

/// A fact about a sum this short also narrows each of its parts.
constexpr std::size_t longest_narrowing_sum = 4;

/// An end beyond this only says that a number fits, and helps no proof.
constexpr Interval telling_ends{-(std::int64_t{1} << 36), std::int64_t{1} << 36};

std::optional<std::int64_t> if_telling(Interval::Wide end) {
  if (!Interval::of(end).is_inside(telling_ends)) return std::nullopt;
  return static_cast<std::int64_t>(end);
}

}  // namespace

void Limits::add(const Polynomial& formula, Interval interval) {
  auto [scale, core] = formula.scaled_core();
  Interval& known = by_core_[std::move(core)];
  known = known & (interval + Interval::of(-Interval::Wide{formula.constant()})).over(scale);
}

void Facts::add(const Polynomial& formula, Interval interval) {
  limits_.add(formula, interval);
  const std::size_t count = formula.monomials().size();
  if (count < 2 || count > longest_narrowing_sum) return;
  for (const Monomial& monomial : formula.monomials()) {
    limits_.add(monomial, interval + Interval::of(-1) * bounds(formula - monomial));
  }
}

Interval Facts::listed(const Polynomial& core) const {
  const auto found = by_core().find(core);
  return found == by_core().end() ? Interval{} : found->second;
}

Interval Facts::bounds_of_atoms(const Monomial& monomial) const {
  Interval product = Interval::of(1);
  for (const Atom atom : monomial.atoms) {
    product = product * (listed(polynomial_of(atom)) & Interval::of_i64());
  }
  return monomial.atoms.size() < 2 ? product : product & listed(Monomial{monomial.atoms});
}

Interval Facts::bounds(const Polynomial& formula) const {
  if (formula.is_lost()) return {};
  const Interval constant = Interval::of(formula.constant());
  Interval sum = constant;
  for (const Monomial& monomial : formula.monomials()) {
    sum = sum + Interval::of(monomial.factor) * bounds_of_atoms(monomial);
  }
  if (formula.monomials().size() < 2) return sum;
  const auto [scale, core] = formula.scaled_core();
  return sum & (constant + Interval::of(scale) * listed(core));
}

/// With each atom counted from its least value, whether nothing is negative. That shows what
/// intervals cannot, such as `m * n - n >= 0`.
bool Facts::grows_from_corner(const Polynomial& formula) const {
  if (formula.is_constant() || formula.monomials().back().atoms.size() < 2) return false;
  Polynomial moved = formula.constant();
  for (const Monomial& monomial : formula.monomials()) {
    Polynomial product = monomial.factor;
    for (const Atom atom : monomial.atoms) {
      const std::optional<std::int64_t> low = if_telling(listed(polynomial_of(atom)).low);
      if (!low) return false;
      product = product * (polynomial_of(atom) + *low);
    }
    moved = moved + product;
  }
  return !moved.is_lost() && moved.constant() >= 0 &&
         std::ranges::all_of(moved.monomials(), [](const Monomial& m) { return m.factor > 0; });
}

/// Takes away a multiple of a fact that cancels one of the formula's monomials, and tries the rest.
bool Facts::search(const Polynomial& formula, std::span<const std::int64_t> atoms, int depth,
                   int& budget) const {
  if (formula.at(atoms).value_or(-1) < 0 || budget-- <= 0) return false;
  if (bounds(formula).low >= 0 || grows_from_corner(formula)) return true;
  if (depth == 0) return false;
  for (const auto& [core, interval] : by_core()) {
    if (core.monomials().size() < 2) continue;
    const Monomial& leading = core.monomials().back();
    for (const Monomial& monomial : formula.monomials()) {
      const std::optional<Monomial> multiple = monomial.over(leading);
      if (!multiple) continue;
      const std::optional<std::int64_t> end =
          if_telling(multiple->factor > 0 ? interval.low : interval.high);
      if (!end || bounds_of_atoms(*multiple).low < 0) continue;
      if (search(formula - (core - *end) * *multiple, atoms, depth - 1, budget)) return true;
      if (budget <= 0) return false;
    }
  }
  return false;
}

bool Facts::proves(const Polynomial& formula, std::span<const std::int64_t> atoms) const {
  if (bounds(formula).low >= 0) return true;
  int budget = most_tries;
  for (int depth = 1; depth <= most_facts_used; ++depth) {
    if (search(formula, atoms, depth, budget)) return true;
  }
  return false;
}

}  // namespace ixjit
