#include "sizes/facts.hpp"

#include <algorithm>
#include <utility>

namespace ixjit {
namespace {

/// A fact about a sum this short also narrows each of its parts.
constexpr std::size_t longest_narrowing_sum = 4;

/// Of the inequalities under one atom, a proof tries only this many.
constexpr std::size_t most_listed = 12;

}  // namespace

void Limits::add(const Polynomial& formula, Interval interval) {
  auto [scale, core] = formula.scaled_core();
  Interval& known = by_core_[std::move(core)];
  known = known & (interval + Interval::of(-Interval::Wide{formula.constant()})).over(scale);
}

void Facts::limit(const Polynomial& formula, Interval interval) {
  limits_.add(formula, interval);
  if (formula.monomials().size() > 1 || formula.monomials().front().atoms.size() > 1) return;
  const Atom atom = formula.latest_atom();
  if (atoms_.size() <= atom) atoms_.resize(atom + 1);
  atoms_[atom] = by_core().at(polynomial_of(atom));
}

void Facts::narrow(const Polynomial& formula, Interval interval) {
  limit(formula, interval);
  const std::size_t count = formula.monomials().size();
  if (count < 2 || count > longest_narrowing_sum) return;
  for (const Monomial& monomial : formula.monomials()) {
    limit(monomial, interval + Interval::of(-1) * bounds(formula - monomial));
  }
}

Interval Facts::limits_of(const Polynomial& core) const {
  const Interval inherited = base_ == nullptr ? Interval{} : base_->limits_of(core);
  const auto found = by_core().find(core);
  return found == by_core().end() ? inherited : inherited & found->second;
}

Interval Facts::bounds(Atom atom) const {
  const Interval inherited = base_ == nullptr ? Interval::of_i64() : base_->bounds(atom);
  return atom < atoms_.size() ? inherited & atoms_[atom] : inherited;
}

Interval Facts::bounds(const Polynomial& formula) const {
  if (formula.is_lost()) return {};
  const Interval constant = Interval::of(formula.constant());
  Interval sum = constant;
  for (const auto& [atoms, factor] : formula.monomials()) {
    Interval product = bounds(atoms.front());
    for (std::size_t at = 1; at < atoms.size(); ++at) product = product * bounds(atoms[at]);
    if (atoms.size() > 1) product = product & limits_of(Monomial{atoms});
    sum = sum + (factor == 1 ? product : Interval::of(factor) * product);
  }
  if (formula.monomials().size() < 2) return sum;
  const auto [scale, core] = formula.scaled_core();
  return sum & (constant + Interval::of(scale) * limits_of(core));
}

void Facts::list(Polynomial formula) {
  const Atom latest = formula.latest_atom();
  listed_[latest].push_back(std::move(formula));
}

std::vector<Polynomial> Facts::listed_under(Atom atom) const {
  std::vector<Polynomial> newest;
  for (const Facts* facts = this; facts != nullptr; facts = facts->base_) {
    const auto found = facts->listed_.find(atom);
    if (found == facts->listed_.end()) continue;
    const std::vector<Polynomial>& all = found->second;
    newest.insert(newest.end(), all.rbegin(),
                  all.rbegin() + static_cast<std::ptrdiff_t>(std::min(all.size(), most_listed)));
  }
  return newest;
}

}  // namespace ixjit
