#include "sizes/polynomial.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

/// Room for the volume of a tensor that is padded on every axis, or a sum of all of a Tape's
/// inputs.
constexpr std::size_t most_monomials = 512;
constexpr std::size_t highest_degree = 16;

/// Multiplying both by one monomial keeps this order, so long division ends.
bool is_lower(const Monomial& a, const Monomial& b) {
  return a.atoms.size() != b.atoms.size() ? a.atoms.size() < b.atoms.size() : a.atoms < b.atoms;
}

/// It has no negative.
constexpr std::int64_t least_integer = std::numeric_limits<std::int64_t>::min();

}  // namespace

std::optional<Monomial> Monomial::over(const Monomial& divisor) const {
  if (factor == least_integer || factor % divisor.factor != 0 ||
      !std::ranges::includes(atoms, divisor.atoms)) {
    return std::nullopt;
  }
  Monomial quotient{.factor = factor / divisor.factor};
  std::ranges::set_difference(atoms, divisor.atoms, std::back_inserter(quotient.atoms));
  return quotient;
}

Polynomial::Polynomial(Monomial monomial) { add(std::move(monomial)); }

void Polynomial::add(Monomial monomial) {
  if (monomial.factor == 0) return;
  if (monomial.atoms.empty()) {
    is_lost_ |= __builtin_add_overflow(constant_, monomial.factor, &constant_);
    return;
  }
  auto place = std::ranges::lower_bound(monomials_, monomial, is_lower);
  if (place == monomials_.end() || place->atoms != monomial.atoms) {
    is_lost_ |= monomials_.size() == most_monomials || monomial.atoms.size() > highest_degree;
    if (is_lost_) return;
    place = monomials_.insert(place, std::move(monomial));
  } else {
    is_lost_ |= __builtin_add_overflow(place->factor, monomial.factor, &place->factor);
  }
  is_lost_ |= place->factor == least_integer;
  if (place->factor == 0) monomials_.erase(place);
}

Polynomial Polynomial::plus(std::int64_t factor, const Polynomial& other) const {
  Polynomial sum = *this;
  sum.is_lost_ |= other.is_lost_;
  const auto add_scaled = [&](Monomial monomial) {
    sum.is_lost_ |= __builtin_mul_overflow(monomial.factor, factor, &monomial.factor);
    sum.add(std::move(monomial));
  };
  add_scaled({.factor = other.constant_});
  std::ranges::for_each(other.monomials_, add_scaled);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product = Polynomial().plus(constant_, other);
  product.is_lost_ |= is_lost_;
  for (const Monomial& left : monomials_) {
    const auto add_product = [&](const Monomial& right) {
      Monomial both;
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(both.atoms));
      product.is_lost_ |= __builtin_mul_overflow(left.factor, right.factor, &both.factor);
      product.add(std::move(both));
    };
    add_product({.factor = other.constant_});
    std::ranges::for_each(other.monomials_, add_product);
    if (product.is_lost_) break;
  }
  return product;
}

std::pair<Polynomial, Polynomial> Polynomial::divided(const Polynomial& divisor) const {
  const Monomial leading =
      divisor.is_constant() ? Monomial{.factor = divisor.constant_} : divisor.monomials_.back();
  Polynomial whole;
  Polynomial rest = *this;
  for (std::size_t at = rest.monomials_.size(); at-- > 0;) {
    const std::optional<Monomial> quotient = rest.monomials_[at].over(leading);
    if (!quotient) continue;
    whole.add(*quotient);
    rest = rest - divisor * *quotient;
    if (whole.is_lost_ || rest.is_lost_) return {0, *this};
    at = rest.monomials_.size();
  }
  if (divisor.is_constant() && divisor.constant_ > 0) {
    whole.constant_ = floor_div(constant_, divisor.constant_);
    rest.constant_ = floor_mod(constant_, divisor.constant_);
  }
  return {whole, rest};
}

std::pair<std::int64_t, Polynomial> Polynomial::scaled_core() const {
  std::int64_t scale = 0;
  for (const Monomial& monomial : monomials_) scale = std::gcd(scale, monomial.factor);
  if (scale != 0 && monomials_.back().factor < 0) scale = -scale;
  Polynomial core;
  core.monomials_ = monomials_;
  for (Monomial& monomial : core.monomials_) monomial.factor /= scale;
  return {scale, std::move(core)};
}

std::optional<std::int64_t> Polynomial::at(std::span<const std::int64_t> atoms) const {
  if (is_lost_) return std::nullopt;
  std::int64_t sum = 0;
  for (const Monomial& monomial : monomials_) {
    std::int64_t product = monomial.factor;
    for (const Atom atom : monomial.atoms) {
      if (__builtin_mul_overflow(product, atoms[atom], &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return checked_add(sum, constant_);
}

bool operator<(const Polynomial& a, const Polynomial& b) {
  if (a.constant_ != b.constant_) return a.constant_ < b.constant_;
  if (a.monomials_.size() != b.monomials_.size()) return a.monomials_.size() < b.monomials_.size();
  const auto [ours, theirs] = std::ranges::mismatch(a.monomials_, b.monomials_);
  if (ours == a.monomials_.end()) return false;
  return ours->factor != theirs->factor ? ours->factor < theirs->factor : is_lower(*ours, *theirs);
}

}  // namespace ixjit
