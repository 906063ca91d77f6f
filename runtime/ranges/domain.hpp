#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sizes/facts.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

/// That a formula's value is in an interval.
struct Condition {
  Polynomial formula;
  Interval allowed;
};

/// For each variable of a Domain, one value, and a range of them.
using Point = std::vector<std::int64_t>;
using Box = std::vector<Interval>;

/// Some variables with their ranges, and formulas over them. The guards of many Tapes meet here.
class Domain {
 public:
  /// The next variable, whose values are not negative.
  void add_variable(Interval range);
  Polynomial variable(std::size_t index) const { return polynomial_of(variables_[index]); }
  const Box& box() const { return box_; }

  /// Brings the formulas of one Tape here, given the variable that each of its inputs is.
  class Import {
   public:
    Import(Domain& domain, const Tape& tape, std::span<const std::size_t> variables)
        : domain_(domain), tape_(tape), variables_(variables) {}

    Polynomial operator()(const Polynomial& formula);

   private:
    Domain& domain_;
    const Tape& tape_;
    std::span<const std::size_t> variables_;
    std::map<Atom, Polynomial> atoms_;
  };

  /// The first that does not hold there, or null. Variables that `point` lacks are at their least.
  const Condition* first_broken(std::span<const Condition> conditions, const Point& point) const;

  /// Whether that is plain from the variables' ranges.
  bool always_holds(const Condition& condition) const;

  /// What is known wherever in `box` the conditions hold.
  Facts facts_of(std::span<const Condition> conditions, const Box& box) const;

  /// Whether the conditions contradict each other, once they are spelled as simply as their `facts`
  /// allow. Two plans may spell one threshold in two ways, and no halving of boxes gets between.
  bool clash(std::span<const Condition> conditions, const Facts& facts) const;

  /// Whether `claim` follows from the conditions, which hold at `point`.
  bool proves(const Condition& claim, std::span<const Condition> conditions,
              const Point& point) const;

  struct Dependence {
    std::vector<std::size_t> variables;  ///< ascending
    bool is_opaque = false;              ///< by way of a function of which nothing is known
  };
  Dependence dependence_of(const Polynomial& formula) const;

 private:
  Polynomial note(const Polynomial& atom);
  Polynomial simplified(Tape::Origin origin);
  std::vector<Interval> atoms_at(const Point& point) const;

  Box box_;
  std::vector<Atom> variables_;
  std::vector<Tape::Origin> origins_;  ///< by atom, each after those that it uses
  std::vector<Interval> bounds_;       ///< likewise, in the whole box
  Tape atoms_;                         ///< numbers them, and is what a Prover reads
};

}  // namespace ixjit
