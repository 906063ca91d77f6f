// How a Tape reads the Sizes of an earlier one.

#include "base/fail.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

void Tape::adopt(std::shared_ptr<const Tape> earlier, std::span<const Size> inputs) {
  ensure(inputs.size() >= earlier->inputs(), "a tape that is adopted without its inputs");
  const Tape& source = *earlier;
  Adopted& adopted = adopted_[source.serial_];
  adopted = {std::move(earlier), {inputs.begin(), inputs.end()}, {}};
  adopted.atoms.resize(source.atoms_.size());
  inherit_facts(adopted);
  for (const auto& [serial, inherited] : source.adopted_) {
    if (adopted_.contains(serial)) continue;
    std::vector<Size> its_inputs;
    for (const Size input : inherited.inputs) {
      its_inputs.push_back(input.place() ? *size_of(formula_of(input)) : input);
    }
    adopt(inherited.tape, its_inputs);
  }
}

/// Those about its inputs. Most others follow again as its atoms are translated.
void Tape::inherit_facts(const Adopted& adopted) {
  const auto over_inputs = [&](const Polynomial& core) -> std::optional<Polynomial> {
    Polynomial sum;
    for (const Monomial& monomial : core.monomials()) {
      Polynomial product = monomial.factor;
      for (const Atom atom : monomial.atoms) {
        const Origin& origin = adopted.tape->origin_of(atom);
        if (origin.kind != Origin::Kind::input) return std::nullopt;
        product = product * formula_of(adopted.inputs[origin.input]);
      }
      sum = sum + product;
    }
    return sum;
  };
  for (const auto& [core, interval] : adopted.tape->facts_.by_core()) {
    const std::optional<Polynomial> formula = over_inputs(core);
    const std::optional<std::int64_t> value = formula ? formula->at(atoms_) : std::nullopt;
    if (!value) continue;
    ensure(Interval::of(*value).is_inside(interval), "adopted inputs that fail a guard");
    learn(*formula, interval);
    const Polynomial zero = *formula - *value;
    if (interval.low == interval.high && zero.monomials().size() > 1) eliminate(zero);
  }
}

Size Tape::translated(Adopted& adopted, const Polynomial& formula) {
  Size sum = formula.constant();
  for (const Monomial& monomial : formula.monomials()) {
    Size product = monomial.factor;
    for (const Atom atom : monomial.atoms) product *= translated(adopted, atom);
    sum += product;
  }
  return sum;
}

Size Tape::translated(Adopted& adopted, Atom atom) {
  std::optional<Size>& known = adopted.atoms[atom];
  if (known) return *known;
  const Origin& origin = adopted.tape->origin_of(atom);
  if (origin.kind == Origin::Kind::input) return known.emplace(adopted.inputs[origin.input]);
  const Size a = translated(adopted, origin.a);
  const Size b = translated(adopted, origin.b);
  if (origin.kind == Origin::Kind::quotient) return known.emplace(floor_div(a, b));
  return known.emplace(origin.kind == Origin::Kind::least ? least(a, b)
                                                          : applied(origin.function, a, b));
}

}  // namespace ixjit
