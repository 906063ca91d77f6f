#include "sizes/envelope.hpp"

#include <algorithm>

#include "sizes/tape.hpp"

namespace ixjit {

void Envelope::cover(Size size) {
  const Polynomial formula = size.varies() ? Tape::current().formula_of(size) : size.hint();
  constant_ = std::max(constant_, formula.constant());
  for (const auto& [atoms, factor] : formula.monomials()) {
    Factors& factors = products_[atoms];
    factors = {std::min(factors.least, factor), std::max(factors.most, factor)};
  }
}

std::optional<Size> Envelope::bound() const {
  if (products_.empty()) return constant_;
  Tape& tape = Tape::current();
  Polynomial sum = constant_;
  for (const auto& [atoms, factors] : products_) {
    const std::optional<Size> if_negative = tape.size_of(Monomial{atoms, factors.least});
    const std::optional<Size> if_positive = tape.size_of(Monomial{atoms, factors.most});
    if (!if_negative || !if_positive) return std::nullopt;
    sum = sum + tape.formula_of(greatest(*if_negative, *if_positive));
  }
  return tape.size_of(sum);
}

}  // namespace ixjit
