#include "sizes/tape.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <ranges>

#include "base/fail.hpp"
#include "sizes/floats.hpp"

namespace ixjit {
namespace {

thread_local Tape* recording = nullptr;

/// No real count of elements comes near this, so one such guard on a product serves all its uses.
constexpr Interval usual_products{-(std::int64_t{1} << 40), std::int64_t{1} << 40};

std::uint32_t next_serial() {
  static std::atomic<std::uint32_t> last = 0;
  const std::uint32_t serial = ++last;
  return serial != 0 ? serial : ++last;
}

[[noreturn]] void refuse_stray_size() {
  fail(ErrorKind::value,
       "a number that changes from call to call was kept from a trace, and means nothing outside "
       "it; convert it to a plain integer there");
}

/// Without the constants, which may be so far apart that their difference overflows.
std::pair<Polynomial, Interval::Wide> difference_of(const Polynomial& a, const Polynomial& b) {
  return {Polynomial::of_ascending(a.monomials()) - Polynomial::of_ascending(b.monomials()),
          Interval::Wide{a.constant()} - b.constant()};
}

}  // namespace

Tape::Recording::Recording(Tape& tape) : outer_(std::exchange(recording, &tape)) {}
Tape::Recording::~Recording() { recording = outer_; }

Tape::Tape() : serial_(next_serial()) {}

Tape& Tape::current() {
  if (recording == nullptr) refuse_stray_size();
  return *recording;
}

Size Tape::input(std::int64_t value, std::string name) {
  names_.push_back(std::move(name));
  input_values_.push_back(value);
  atoms_.push_back(value);
  return size_or_value(atom_of({.input = names_.size() - 1}), value);
}

Size Tape::resolved(Size size) {
  if (size.place()->tape == serial_ && is_current(entries_[size.place()->entry])) return size;
  return size_of(formula_of(size)).value_or(size);
}

Polynomial Tape::formula_of(Size size) {
  const std::optional<Size::Place> place = size.place();
  if (!place) return size.hint();
  if (place->tape == serial_) {
    Entry& entry = entries_[place->entry];
    return is_current(entry) ? *entry.formula : rewritten(*entry.formula);
  }
  const auto found = adopted_.find(place->tape);
  if (found == adopted_.end()) refuse_stray_size();
  return formula_of(translated(found->second, *found->second.tape->entries_[place->entry].formula));
}

std::int64_t Tape::value_of(Size size) {
  const std::optional<Size::Place> place = size.place();
  if (!place) return size.hint();
  if (place->tape == serial_) return entries_[place->entry].value;
  const std::optional<std::int64_t> value = formula_of(size).at(atoms_);
  ensure(value.has_value(), "an adopted number overflows");
  return *value;
}

std::optional<Size> Tape::size_of(const Polynomial& formula) {
  const std::optional<std::int64_t> value = formula.at(atoms_);
  if (!value) return std::nullopt;
  if (formula.is_constant()) return *value;
  const auto [found, is_new] =
      entry_numbers_.try_emplace(formula, static_cast<std::uint32_t>(entries_.size()));
  if (is_new) {
    entries_.push_back({&found->first, *value});
    guard_overflow(formula);
  }
  return Size(Size::Place{serial_, found->second});
}

/// For a formula that is known to have that value in this call.
Size Tape::size_or_value(const Polynomial& formula, std::int64_t value) {
  if (const std::optional<Size> size = size_of(formula)) return *size;
  has_pins_ = true;
  for (Atom atom = 0; atom < atoms_.size(); ++atom) {
    guard(polynomial_of(atom), Interval::of(atoms_[atom]));
  }
  return value;
}

void Tape::guard_overflow(const Polynomial& formula) {
  const auto fits = [&] { return facts_.bounds(formula).is_inside(Interval::of_i64()); };
  if (fits()) return;
  for (const Monomial& monomial : formula.monomials()) {
    const Polynomial product = Monomial{monomial.atoms};
    const std::optional<std::int64_t> value = product.at(atoms_);
    if (value && Interval::of(*value).is_inside(usual_products)) guard(product, usual_products);
  }
  if (!fits()) guard(formula, Interval::of_i64());
}

Interval Tape::bounds(const Polynomial& formula) const {
  return (supposed_.empty() ? facts_ : supposed_.back().facts).bounds(formula);
}

Prover Tape::prover() {
  if (supposed_.empty()) return unconditional_prover();
  return {*this, supposed_.back().facts, std::span(atoms_).first(is_example() ? atoms_.size() : 0)};
}

bool Tape::is_supposing() { return recording != nullptr && !recording->supposed_.empty(); }

void Tape::suppose(std::span<const Size> positive, bool keeps_earlier) {
  std::vector<Polynomial> formulas;
  Supposed next =
      keeps_earlier && is_supposing() ? supposed_.back() : Supposed{Facts(&facts_), true};
  for (const Size size : positive) {
    formulas.push_back(formula_of(size));
    next.holds_now = next.holds_now && value_of(size) > 0;
  }
  supposed_.push_back(std::move(next));
  for (const Polynomial& formula : formulas) {
    prover().assume(formula - 1);
    if (!formula.is_constant()) supposed_.back().facts.narrow(formula, {.low = 1});
  }
}

/// For `bounds` alone: a Prover finds it by itself.
void Tape::note(const Polynomial& formula, Interval interval) {
  if (!formula.is_constant() && !formula.is_lost()) facts_.narrow(formula, interval);
}

void Tape::learn(const Polynomial& formula, Interval interval) {
  for (const std::int64_t sign : {1, -1}) {
    const Interval::Wide end = sign > 0 ? interval.low : interval.high;
    if (!Interval::of(end).is_inside(Interval::of_i64())) continue;
    unconditional_prover().assume((formula - static_cast<std::int64_t>(end)) * sign);
  }
  note(formula, interval);
}

void Tape::guard(const Polynomial& formula, Interval interval) {
  if (facts_.bounds(formula).is_inside(interval)) return;
  ensure(!formula.is_constant() && !formula.is_lost(), "a guard that cannot hold");
  learn(formula, interval);
  guards_.add(formula, interval);
  all_guards_.add(formula, interval);
}

bool Tape::proves_order(Size a, std::int64_t gap, Size b) {
  if (is_example() && Interval::Wide{value_of(a)} + gap > value_of(b)) return false;
  const auto [varying, constant] = difference_of(formula_of(b), formula_of(a));
  const Interval spare = Interval::of(constant - gap);
  if ((bounds(varying) + spare).low >= 0) return true;
  return spare.is_inside(Interval::of_i64()) &&
         proves(varying + static_cast<std::int64_t>(spare.low));
}

void Tape::guard_order(Size a, std::int64_t gap, Size b) {
  if (proves_order(a, gap, b)) return;
  const auto [varying, constant] = difference_of(formula_of(b), formula_of(a));
  if (varying.at(atoms_)) return guard(varying, {.low = gap - constant});
  pin(a);
  pin(b);
}

void Tape::guard_equal(Size a, Size b) {
  guard_order(a, 0, b);
  guard_order(b, 0, a);
  const Polynomial zero = formula_of(a) - formula_of(b);
  if (supposed_.empty() && !zero.is_lost() && zero.monomials().size() > 1) eliminate(zero);
}

std::int64_t Tape::pin(Size size) {
  const Polynomial formula = formula_of(size);
  const std::int64_t value = value_of(size);
  has_pins_ |= !facts_.bounds(formula).is_inside(Interval::of(value));
  guard(formula, Interval::of(value));
  return value;
}

/// Spells one atom by the others from now on, so that what is equal also looks it.
void Tape::eliminate(const Polynomial& zero) {
  const std::vector<Monomial>& all = zero.monomials();
  for (auto candidate = all.rbegin(); candidate != all.rend(); ++candidate) {
    const Atom atom = candidate->atoms.front();
    const auto has_it = [&](const Monomial& m) { return std::ranges::count(m.atoms, atom) > 0; };
    if (candidate->atoms.size() > 1 || std::abs(candidate->factor) != 1 ||
        std::ranges::count_if(all, has_it) > 1) {
      continue;
    }
    const Polynomial others = polynomial_of(atom).plus(-candidate->factor, zero);
    if (!others.at(atoms_)) return;
    eliminated_.emplace(atom, others);
    std::vector<std::pair<Polynomial, Interval>> about_it;
    for (const auto& [core, interval] : facts_.by_core()) {
      if (std::ranges::any_of(core.monomials(), has_it)) about_it.emplace_back(core, interval);
    }
    for (const auto& [core, interval] : about_it) learn(rewritten(core), interval);
    return;
  }
}

bool Tape::is_stale(const Polynomial& formula) const {
  return !eliminated_.empty() && std::ranges::any_of(formula.monomials(), [&](const Monomial& m) {
    return std::ranges::any_of(m.atoms, [&](Atom atom) { return eliminated_.contains(atom); });
  });
}

bool Tape::is_current(Entry& entry) const {
  if (entry.eliminations != eliminated_.size() && is_stale(*entry.formula)) return false;
  entry.eliminations = eliminated_.size();
  return true;
}

Polynomial Tape::rewritten(Polynomial formula) const {
  while (is_stale(formula)) {
    Polynomial sum = formula.constant();
    for (const Monomial& monomial : formula.monomials()) {
      Polynomial product = monomial.factor;
      for (const Atom atom : monomial.atoms) {
        const auto found = eliminated_.find(atom);
        product = product * (found == eliminated_.end() ? polynomial_of(atom) : found->second);
      }
      sum = sum + product;
    }
    if (!sum.at(atoms_)) break;
    formula = std::move(sum);
  }
  return formula;
}

std::string Tape::spell(const Polynomial& formula) const {
  const auto spell_float = [&](const Polynomial& bits) {
    return bits.is_constant() ? fmt::format("{}", std::bit_cast<double>(bits.constant()))
                              : spell(bits);
  };
  const auto spell_atom = [&](Atom atom) {
    const Origin& origin = origin_of(atom);
    if (origin.kind == Origin::Kind::input) return names_[origin.input];
    if (origin.abbreviates()) return "(" + spell(origin.a) + ")";
    if (origin.function == bits_of_nearest_float) return "float(" + spell(origin.a) + ")";
    if (const FloatOperator* known = float_operator_of(origin.function)) {
      return fmt::format("({} {} {})", spell_float(origin.a), known->symbol, spell_float(origin.b));
    }
    const bool is_quotient = origin.kind == Origin::Kind::quotient;
    const char* name = is_quotient ? "div" : origin.kind == Origin::Kind::least ? "min" : "f";
    return fmt::format("{}({}, {})", name, spell(origin.a), spell(origin.b));
  };
  std::string text;
  const auto append = [&](std::int64_t factor, const std::string& atoms) {
    if (!text.empty()) text += factor < 0 ? " - " : " + ";
    std::string number = std::to_string(factor);
    if (!text.empty() && factor < 0) number.erase(0, 1);
    text += number == "1" && !atoms.empty() ? atoms.substr(3) : number + atoms;
  };
  for (const Monomial& monomial : std::views::reverse(formula.monomials())) {
    std::string atoms;
    for (const Atom atom : monomial.atoms) atoms += " * " + spell_atom(atom);
    append(monomial.factor, atoms);
  }
  if (formula.constant() != 0 || text.empty()) append(formula.constant(), "");
  return text;
}

}  // namespace ixjit
