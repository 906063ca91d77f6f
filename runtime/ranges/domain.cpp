#include "runtime/ranges/domain.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "sizes/prover.hpp"

namespace ixjit {
namespace {

using Kind = Tape::Origin::Kind;
using Wide = Interval::Wide;

Interval bounds_of(const Polynomial& formula, std::span<const Interval> atoms) {
  if (formula.is_lost()) return {};
  Interval sum = Interval::of(formula.constant());
  for (const Monomial& monomial : formula.monomials()) {
    Interval product = Interval::of(monomial.factor);
    for (const Atom atom : monomial.atoms) product = product * atoms[atom];
    sum = sum + product;
  }
  return sum;
}

/// As a Replay has it: 0 where the divisor is not positive.
Interval quotients(Interval a, Interval b) {
  if (b.high <= 0) return Interval::of(0);
  const auto over = [](Wide x, Wide y) { return x / y - (x % y < 0 ? 1 : 0); };
  const Wide least = std::max<Wide>(b.low, 1);
  const Interval all{std::min(over(a.low, least), over(a.low, b.high)),
                     std::max(over(a.high, least), over(a.high, b.high))};
  return b.low > 0 ? all : Interval{std::min<Wide>(all.low, 0), std::max<Wide>(all.high, 0)};
}

/// Of an atom that is not a variable, given those of its operands.
Interval bounds_of(const Tape::Origin& origin, Interval a, Interval b) {
  if (origin.kind == Kind::least) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  a = a & Interval::of_i64();
  b = b & Interval::of_i64();
  if (origin.kind == Kind::quotient) return quotients(a, b);
  if (a.low != a.high || b.low != b.high) return Interval::of_i64();
  return Interval::of(
      origin.function(static_cast<std::int64_t>(a.low), static_cast<std::int64_t>(b.low)));
}

Interval bounds_of(const Tape::Origin& origin, std::span<const Interval> earlier, const Box& box) {
  if (origin.kind == Kind::input) return box[origin.input];
  return bounds_of(origin, bounds_of(origin.a, earlier), bounds_of(origin.b, earlier));
}

/// Formulas that are not negative if it holds, one for each end that i64 has.
std::vector<Polynomial> margins_of(const Condition& condition) {
  std::vector<Polynomial> margins;
  for (const auto& [end, sign] :
       {std::pair(condition.allowed.low, 1), {condition.allowed.high, -1}}) {
    if (!Interval::of(end).is_inside(Interval::of_i64())) continue;
    margins.push_back(Polynomial().plus(sign, condition.formula - static_cast<std::int64_t>(end)));
  }
  return margins;
}

void learn(Facts& facts, const Polynomial& formula, Interval interval) {
  if (!formula.is_constant() && !formula.is_lost()) facts.narrow(formula, interval);
}

}  // namespace

void Domain::add_variable(Interval range) {
  variables_.push_back(static_cast<Atom>(origins_.size()));
  box_.push_back(range);
  note(atoms_.formula_of(atoms_.input(static_cast<std::int64_t>(range.low), "")));
}

Polynomial Domain::note(const Polynomial& atom) {
  if (atom.latest_atom() < origins_.size()) return atom;
  origins_.push_back(atoms_.origin_of(atom.latest_atom()));
  bounds_.push_back(bounds_of(origins_.back(), bounds_, box_));
  return atom;
}

bool Domain::always_holds(const Condition& condition) const {
  return bounds_of(condition.formula, bounds_).is_inside(condition.allowed);
}

/// Its Tape knew neither the ranges, nor that inputs with one name are equal.
Polynomial Domain::simplified(Tape::Origin origin) {
  const Interval divisors = bounds_of(origin.b, bounds_);
  const Interval values = bounds_of(origin, bounds_, box_);
  if (values.low == values.high && values.is_inside(Interval::of_i64())) {
    return static_cast<std::int64_t>(values.low);
  }
  if (origin.kind == Kind::least) {
    const Interval lead = bounds_of(origin.a - origin.b, bounds_);
    if (lead.high <= 0 || lead.low >= 0) return lead.high <= 0 ? origin.a : origin.b;
    if (origin.b < origin.a) std::swap(origin.a, origin.b);
  } else if (origin.kind == Kind::quotient && divisors.low > 0) {
    if (const auto [whole, rest] = origin.a.divided(origin.b); rest == 0) return whole;
  }
  return note(atoms_.atom_of(std::move(origin)));
}

Polynomial Domain::Import::operator()(const Polynomial& formula) {
  Polynomial sum = formula.constant();
  for (const Monomial& monomial : formula.monomials()) {
    Polynomial product = monomial.factor;
    for (const Atom atom : monomial.atoms) {
      if (!atoms_.contains(atom)) {
        const Tape::Origin& origin = tape_.origin_of(atom);
        atoms_.emplace(atom, origin.kind == Kind::input
                                 ? domain_.variable(variables_[origin.input])
                                 : domain_.simplified({origin.kind, origin.function,
                                                       (*this)(origin.a), (*this)(origin.b)}));
      }
      product = product * atoms_.at(atom);
    }
    sum = sum + product;
  }
  return sum;
}

std::vector<Interval> Domain::atoms_at(const Point& point) const {
  Box box;
  for (const Interval& range : box_) {
    box.push_back(Interval::of(box.size() < point.size() ? point[box.size()] : range.low));
  }
  std::vector<Interval> atoms;
  for (const Tape::Origin& origin : origins_) atoms.push_back(bounds_of(origin, atoms, box));
  return atoms;
}

const Condition* Domain::first_broken(std::span<const Condition> conditions,
                                      const Point& point) const {
  const std::vector<Interval> atoms = atoms_at(point);
  const auto broken = std::ranges::find_if(conditions, [&](const Condition& condition) {
    return !bounds_of(condition.formula, atoms).is_inside(condition.allowed);
  });
  return broken == conditions.end() ? nullptr : &*broken;
}

Facts Domain::facts_of(std::span<const Condition> conditions, const Box& box) const {
  Facts facts;
  for (std::size_t index = 0; index < box.size(); ++index)
    facts.narrow(variable(index), box[index]);
  for (const auto& [formula, allowed] : conditions) learn(facts, formula, allowed);

  // What a condition says of an atom, it says of its operands. They in turn bound other atoms.
  for (auto atom = static_cast<Atom>(origins_.size()); atom-- > 0;) {
    const Tape::Origin& origin = origins_[atom];
    const auto listed = facts.by_core().find(polynomial_of(atom));
    if (listed == facts.by_core().end()) continue;
    const Interval values = listed->second;
    if (origin.kind == Kind::least) {
      for (const Polynomial* side : {&origin.a, &origin.b}) learn(facts, *side, {values.low});
    } else if (origin.kind == Kind::quotient && origin.b.is_constant() && origin.b.constant() > 0) {
      const Wide divisor = origin.b.constant();
      learn(facts, origin.a, values * Interval::of(divisor) + Interval{0, divisor - 1});
    }
  }
  for (Atom atom = 0; atom < origins_.size(); ++atom) {
    const Tape::Origin& origin = origins_[atom];
    if (origin.kind == Kind::input) continue;
    facts.narrow(polynomial_of(atom),
                 bounds_of(origin, facts.bounds(origin.a), facts.bounds(origin.b)));
  }
  return facts;
}

bool Domain::proves(const Condition& claim, std::span<const Condition> conditions,
                    const Point& point) const {
  Facts facts = facts_of(conditions, box_);
  const Interval known = facts.bounds(claim.formula);
  if (known.is_inside(claim.allowed)) return true;

  std::vector<std::int64_t> example;
  for (const Interval& one : atoms_at(point)) example.push_back(static_cast<std::int64_t>(one.low));
  // It lists only what its facts do not yet bound, so it starts from fewer.
  Facts listed = facts_of({}, box_);
  Prover prover(atoms_, listed, example);
  for (const Condition& condition : conditions) {
    for (const Polynomial& margin : margins_of(condition)) prover.assume(margin);
  }
  const std::vector<Polynomial> margins = margins_of(claim);
  return !margins.empty() &&
         std::ranges::all_of(margins, [&](const Polynomial& one) { return prover.proves(one); });
}

Domain::Dependence Domain::dependence_of(const Polynomial& formula) const {
  std::set<Atom> left;
  const auto note = [&](const Polynomial& used) {
    for (const Monomial& monomial : used.monomials()) {
      left.insert(monomial.atoms.begin(), monomial.atoms.end());
    }
  };
  Dependence found;
  for (note(formula); !left.empty();) {
    const Tape::Origin& origin = origins_[left.extract(*left.rbegin()).value()];
    if (origin.kind == Kind::input) found.variables.push_back(origin.input);
    found.is_opaque |= origin.kind == Kind::applied;
    note(origin.a);
    note(origin.b);
  }
  std::ranges::reverse(found.variables);
  return found;
}

}  // namespace ixjit
