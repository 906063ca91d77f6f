#include "templates/lowering/nominal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "sizes/tape.hpp"

namespace ixjit {
namespace {

/// Large, since a step too many costs small work little, and a bad fusion costs large work much.
/// Primes, so that one nominal value divides another about when its formula does.
constexpr std::array typical_inputs{1009, 1013, 1019, 1021, 1031, 1033, 1039, 1049};

class Estimator {
 public:
  double of(const Polynomial& formula) {
    const auto constant = static_cast<double>(formula.constant());
    double gains = std::max(constant, 0.0);
    double losses = std::max(-constant, 0.0);
    for (const Monomial& monomial : formula.monomials()) {
      auto product = static_cast<double>(monomial.factor);
      for (const Atom atom : monomial.atoms) product *= of(atom);
      (product > 0 ? gains : losses) += std::abs(product);
    }
    // Two numbers that vary are rarely close, as in the length of `x[t:]`.
    const bool nearly_cancels = losses * 2 > gains && gains * 2 > losses;
    return bounded(nearly_cancels ? gains / 2 : gains - losses, formula);
  }

 private:
  double of(Atom atom) {
    if (const auto known = atoms_.find(atom); known != atoms_.end()) return known->second;
    const double value = bounded(of(tape_.origin_of(atom)), polynomial_of(atom));
    return atoms_[atom] = value;
  }

  double of(const Tape::Origin& origin) {
    using Kind = Tape::Origin::Kind;
    if (origin.kind == Kind::least) return std::min(of(origin.a), of(origin.b));
    if (origin.kind == Kind::quotient)
      return std::floor(of(origin.a) / std::max(of(origin.b), 1.0));
    return typical_inputs[origin.input % typical_inputs.size()];
  }

  double bounded(double value, const Polynomial& formula) const {
    const Interval bounds = tape_.bounds(formula);
    return std::clamp(value, static_cast<double>(bounds.low), static_cast<double>(bounds.high));
  }

  const Tape& tape_ = Tape::current();
  std::map<Atom, double> atoms_;
};

}  // namespace

double nominal(Size size, Size origin) {
  if (!size.place() && !origin.place()) {
    return static_cast<double>(size.hint()) - static_cast<double>(origin.hint());
  }
  const Polynomial end = Tape::current().formula_of(size);
  const Polynomial start = Tape::current().formula_of(origin);
  const Polynomial difference = end - start;
  Estimator estimator;
  return difference.is_lost() ? estimator.of(end) - estimator.of(start) : estimator.of(difference);
}

double nominal_count(const Shape& shape) {
  double count = 1;
  for (const Size extent : shape) count *= std::max(nominal(extent), extent.varies() ? 1.0 : 0.0);
  return count;
}

}  // namespace ixjit
