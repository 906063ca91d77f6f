#include "sizes/polynomial.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <numeric>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

/// Room for the volume of a tensor that is padded on every axis.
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

Monomial Monomial::shared_with(const Monomial& other) const {
  // The least integer has no magnitude, but half of it shares as much with any other.
  const auto size = [](std::int64_t of) { return of == least_integer ? of / -2 : std::abs(of); };
  if (factor == 0 || other.factor == 0) {
    return {factor == 0 ? other.atoms : atoms, size(factor + other.factor)};
  }
  Monomial shared{.factor = std::gcd(size(factor), size(other.factor))};
  std::ranges::set_intersection(atoms, other.atoms, std::back_inserter(shared.atoms));
  return shared;
}

Polynomial::Polynomial(Monomial monomial) { add(std::move(monomial)); }

Polynomial Polynomial::of_ascending(std::span<const Monomial> monomials) {
  Polynomial sum;
  sum.monomials_.assign(monomials.begin(), monomials.end());
  return sum;
}

Atom Polynomial::latest_atom() const {
  Atom latest = 0;
  for (const Monomial& monomial : monomials_) latest = std::max(latest, monomial.atoms.back());
  return latest;
}

Monomial Polynomial::common_factor() const {
  Monomial common{.factor = 0};
  for (const Monomial& monomial : monomials_) {
    common = common.shared_with(monomial);
    if (common.factor == 1 && common.atoms.empty()) break;
  }
  return common;
}

void Polynomial::add(Monomial monomial) {
  if (monomial.factor == 0) return;
  if (monomial.atoms.empty()) {
    is_lost_ |= __builtin_add_overflow(constant_, monomial.factor, &constant_);
    return;
  }
  auto place = std::ranges::lower_bound(monomials_, monomial, is_lower);
  if (place == monomials_.end() || place->atoms != monomial.atoms) {
    is_lost_ |= monomials_.size() >= most_monomials || monomial.atoms.size() > highest_degree;
    if (is_lost_) return;
    place = monomials_.insert(place, std::move(monomial));
  } else {
    is_lost_ |= __builtin_add_overflow(place->factor, monomial.factor, &place->factor);
  }
  is_lost_ |= place->factor == least_integer;
  if (place->factor == 0) monomials_.erase(place);
}

/// Adds `multiple * other`, in one pass over both.
void Polynomial::add(const Monomial& multiple, const Polynomial& other) {
  is_lost_ |= other.is_lost_;
  if (multiple.factor == 0 || is_lost_) return;
  const auto times = [&](const Monomial& monomial) {
    Monomial both;
    if (multiple.atoms.empty()) {
      both.atoms = monomial.atoms;
    } else {
      std::ranges::merge(multiple.atoms, monomial.atoms, std::back_inserter(both.atoms));
    }
    is_lost_ |= __builtin_mul_overflow(multiple.factor, monomial.factor, &both.factor);
    return both;
  };
  add(times({.factor = other.constant_}));
  if (other.is_constant()) return;

  std::vector<Monomial> merged;
  merged.reserve(monomials_.size() + other.monomials_.size());
  auto ours = monomials_.begin();
  for (const Monomial& monomial : other.monomials_) {
    Monomial next = times(monomial);
    for (; ours != monomials_.end() && is_lower(*ours, next); ++ours) {
      merged.push_back(std::move(*ours));
    }
    if (ours != monomials_.end() && ours->atoms == next.atoms) {
      is_lost_ |= __builtin_add_overflow(next.factor, ours++->factor, &next.factor);
    }
    is_lost_ |= next.factor == least_integer || next.atoms.size() > highest_degree;
    if (next.factor != 0) merged.push_back(std::move(next));
  }
  std::move(ours, monomials_.end(), std::back_inserter(merged));
  monomials_ = std::move(merged);
  is_lost_ |= monomials_.size() > most_monomials;
}

Polynomial Polynomial::plus(std::int64_t factor, const Polynomial& other) const {
  Polynomial sum = *this;
  sum.add({.factor = factor}, other);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  if (monomials_.size() > other.monomials_.size()) return other * *this;
  Polynomial product;
  product.is_lost_ = is_lost_;
  product.add({.factor = constant_}, other);
  for (const Monomial& monomial : monomials_) product.add(monomial, other);
  return product;
}

std::pair<Polynomial, Polynomial> Polynomial::divided(const Polynomial& divisor) const {
  if (is_lost_ || divisor.is_lost_ || divisor == 0) return {0, *this};
  const Monomial leading =
      divisor.is_constant() ? Monomial{.factor = divisor.constant_} : divisor.monomials_.back();
  Polynomial whole;
  Polynomial rest = constant_;
  if (divisor == leading) {
    for (const Monomial& monomial : monomials_) {
      std::optional<Monomial> quotient = monomial.over(leading);
      quotient ? whole.add(std::move(*quotient)) : rest.monomials_.push_back(monomial);
    }
  } else {
    rest = *this;
    for (std::size_t at = rest.monomials_.size(); at-- > 0;) {
      const std::optional<Monomial> quotient = rest.monomials_[at].over(leading);
      if (!quotient) continue;
      whole.add(*quotient);
      rest.add({quotient->atoms, -quotient->factor}, divisor);
      if (whole.is_lost_ || rest.is_lost_) return {0, *this};
      at = rest.monomials_.size();
    }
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
