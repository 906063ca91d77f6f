#include "sizes/proofs.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

Supposition::Supposition(std::span<const Size> positive, Earlier earlier) {
  const bool is_news =
      std::ranges::any_of(positive, [](Size size) { return lowest(size) < 1 && size.varies(); });
  if (!is_news && (earlier == Earlier::kept || !Tape::is_supposing())) return;
  tape_ = &Tape::current();
  tape_->suppose(positive, earlier == Earlier::kept);
}

Supposition::~Supposition() {
  if (tape_ != nullptr) tape_->end_supposition();
}

std::optional<Size> multiply_add(Size a, Size b, Size c) {
  if (!a.place() && !b.place() && !c.place()) {
    const std::optional<std::int64_t> product = checked_multiply(b.hint(), c.hint());
    return product ? checked_add(a.hint(), *product) : product;
  }
  Tape& tape = Tape::current();
  return tape.size_of(tape.formula_of(a) + tape.formula_of(b) * tape.formula_of(c));
}

Size floor_over(Size a, Size b) {
  if (!b.varies()) return floor_div(a, b);
  const Supposition positive(b);
  return Tape::current().quotient(a, b);
}

Size common_factor(Size a, Size b) {
  if (!a.place() && !b.place()) {
    return Monomial{.factor = a.hint()}.shared_with({.factor = b.hint()}).factor;
  }
  Tape& tape = Tape::current();
  const Polynomial ours = tape.formula_of(a);
  const Polynomial theirs = tape.formula_of(b);
  if (ours == 0 || theirs == 0) return a + b;
  const auto content_of = [](const Polynomial& formula) {
    const Monomial common = formula.common_factor();
    return formula.constant() == 0 ? common : common.shared_with({.factor = formula.constant()});
  };
  Polynomial common = content_of(ours).shared_with(content_of(theirs));
  if (ours.is_constant() || theirs.is_constant()) return tape.size_of(common).value_or(1);

  // What is left of one, such as `m + n`, may divide the other.
  for (const auto& [one, other] : {std::pair(&ours, &theirs), std::pair(&theirs, &ours)}) {
    Polynomial left = one->divided(content_of(*one)).first;
    if (left.is_constant()) continue;
    if (left.monomials().back().factor < 0) left = left * -1;
    if (other->divided(left).second == 0) return tape.size_of(common * left).value_or(1);
  }
  return tape.size_of(common).value_or(1);
}

}  // namespace ixjit
