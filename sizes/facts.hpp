#pragma once

#include <map>
#include <vector>

#include "sizes/interval.hpp"
#include "sizes/polynomial.hpp"

namespace ixjit {

/// Formulas with the interval that each is in. All multiples of a formula share one entry.
class Limits {
 public:
  /// `formula` is not constant.
  void add(const Polynomial& formula, Interval interval);

  const std::map<Polynomial, Interval>& by_core() const { return by_core_; }

 private:
  std::map<Polynomial, Interval> by_core_;
};

/// What is known of some formulas: the interval of each, and inequalities for a Prover to combine.
class Facts {
 public:
  /// What `base` knows, now or later, is known here too.
  explicit Facts(const Facts* base = nullptr) : base_(base) {}

  /// `formula` is not constant.
  void narrow(const Polynomial& formula, Interval interval);
  const std::map<Polynomial, Interval>& by_core() const { return limits_.by_core(); }

  Interval bounds(Atom atom) const;
  Interval bounds(const Polynomial& formula) const;

  /// Lists a formula that is never negative, under its latest atom.
  void list(Polynomial formula);
  /// The newest first, which are the likeliest to matter.
  std::vector<Polynomial> listed_under(Atom atom) const;

 private:
  void limit(const Polynomial& formula, Interval interval);
  Interval limits_of(const Polynomial& core) const;

  const Facts* base_;
  Limits limits_;
  std::vector<Interval> atoms_;  ///< their limits again, to be found at once
  std::map<Atom, std::vector<Polynomial>> listed_;
};

}  // namespace ixjit
