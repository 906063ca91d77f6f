#pragma once

#include <absl/container/inlined_vector.h>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace ixjit {

/// What a formula cannot take apart: an input of the Tape, a quotient, the lesser of two.
using Atom = std::uint32_t;

/// A factor times a product of atoms.
struct Monomial {
  absl::InlinedVector<Atom, 4> atoms;  ///< ascending, with repeats
  std::int64_t factor = 1;

  /// Empty unless `divisor` divides both the atoms and the factor.
  std::optional<Monomial> over(const Monomial& divisor) const;

  /// The greatest that divides both. Its factor is not negative, and all divide one whose is 0.
  Monomial shared_with(const Monomial& other) const;

  friend bool operator==(const Monomial&, const Monomial&) = default;
};

/// A sum of monomials, in one spelling, so that equal formulas are equal values.
class Polynomial {
 public:
  Polynomial(std::int64_t constant = 0) : constant_(constant) {}
  Polynomial(Monomial monomial);
  /// Of some of another's `monomials`.
  static Polynomial of_ascending(std::span<const Monomial> monomials);

  std::int64_t constant() const { return constant_; }
  /// The others, by ascending degree. No factor is zero.
  const std::vector<Monomial>& monomials() const { return monomials_; }
  bool is_constant() const { return monomials_.empty(); }

  /// It is not constant.
  Atom latest_atom() const;
  /// What its monomials share, whatever the constant.
  Monomial common_factor() const;

  /// Whether a factor overflowed, or it grew too long, on the way. It then means nothing.
  bool is_lost() const { return is_lost_; }

  /// `this + factor * other`.
  Polynomial plus(std::int64_t factor, const Polynomial& other) const;
  Polynomial operator+(const Polynomial& other) const { return plus(1, other); }
  Polynomial operator-(const Polynomial& other) const { return plus(-1, other); }
  Polynomial operator*(const Polynomial& other) const;

  /// The `whole` and `rest` of `whole * divisor + rest`, where `divisor` divides no more of `rest`.
  std::pair<Polynomial, Polynomial> divided(const Polynomial& divisor) const;

  /// The `scale` and `core` of `constant + scale * core`. The core's factors have no common
  /// divisor, and its last is positive, so all multiples of a formula share it.
  std::pair<std::int64_t, Polynomial> scaled_core() const;

  /// Empty if it, or a step on the way, overflows.
  std::optional<std::int64_t> at(std::span<const std::int64_t> atoms) const;

  friend bool operator==(const Polynomial&, const Polynomial&) = default;
  friend bool operator<(const Polynomial& a, const Polynomial& b);

 private:
  void add(Monomial monomial);
  void add(const Monomial& multiple, const Polynomial& other);

  std::int64_t constant_ = 0;
  std::vector<Monomial> monomials_;
  bool is_lost_ = false;
};

inline Polynomial polynomial_of(Atom atom) { return Monomial{{atom}}; }

}  // namespace ixjit
