#include <array>
#include <ixjit/internal/listing.hpp>

#include "sizes/tape.hpp"

namespace ixjit {
namespace {

ListedFormula listed(const Polynomial& formula) {
  ListedFormula products;
  for (const auto& [atoms, factor] : formula.monomials()) {
    products.emplace_back(factor, std::vector(atoms.begin(), atoms.end()));
  }
  if (formula.constant() != 0) products.emplace_back(formula.constant(), std::vector<Atom>());
  return products;
}

std::optional<std::int64_t> listed(Interval::Wide end) {
  if (!Interval::of(end).is_inside(Interval::of_i64())) return std::nullopt;
  return static_cast<std::int64_t>(end);
}

}  // namespace

ListedFormula internal::list_formula(Size size) { return listed(Tape::current().formula_of(size)); }

TapeListing internal::list_tape() {
  static constexpr std::array kinds{"input", "quotient", "least", "applied"};
  const Tape& tape = Tape::current();
  TapeListing listing;
  for (Atom atom = 0; const std::int64_t value : tape.atom_values()) {
    const AtomOrigin& origin = tape.origin_of(atom++);
    listing.atoms.push_back({kinds.at(static_cast<std::size_t>(origin.kind)), origin.input,
                             listed(origin.a), listed(origin.b), value});
  }
  for (const auto& [formula, interval] : tape.all_guards().by_core()) {
    listing.guards.push_back({listed(formula), listed(interval.low), listed(interval.high)});
  }
  return listing;
}

}  // namespace ixjit
