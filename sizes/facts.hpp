#pragma once

#include <cstdint>
#include <map>
#include <span>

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

/// What holds in every call that passes a Tape's guards, and what follows from that. It may fail to
/// prove what is true, which costs a guard; it never proves what is false.
class Facts {
 public:
  /// `formula` is not constant.
  void add(const Polynomial& formula, Interval interval);
  const std::map<Polynomial, Interval>& by_core() const { return limits_.by_core(); }

  Interval bounds(const Polynomial& formula) const;

  /// Whether `formula >= 0`. The values of the atoms in one such call cut the search short.
  bool proves(const Polynomial& formula, std::span<const std::int64_t> atoms) const;

 private:
  Interval listed(const Polynomial& core) const;
  Interval bounds_of_atoms(const Monomial& monomial) const;
  bool grows_from_corner(const Polynomial& formula) const;
  bool search(const Polynomial& formula, std::span<const std::int64_t> atoms, int depth,
              int& budget) const;

  Limits limits_;
};

}  // namespace ixjit
