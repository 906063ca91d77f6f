#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sizes/facts.hpp"

namespace ixjit {

class Tape;

/// Decides one inequality by taking its atoms away, the latest first: each gives way to a bound in
/// earlier ones, from a fact or from its own definition. It may fail to prove what is true, which
/// costs a guard or a fold; it never proves what is false.
class Prover {
 public:
  /// `example`, unless it is empty, has the atoms' values in a call in which the facts hold. What
  /// is false there needs no search.
  Prover(const Tape& tape, Facts& facts, std::span<const std::int64_t> example)
      : tape_(tape), facts_(facts), example_(example) {}

  /// Whether `formula >= 0`.
  bool proves(const Polynomial& formula);

  /// Adds `formula >= 0` to the facts, with what it implies of earlier atoms.
  void assume(const Polynomial& formula);

 private:
  bool holds(const Polynomial& given);
  bool search(const Polynomial& formula);
  bool has_part_of(Atom abbreviation, const Polynomial& formula) const;
  bool follows_from(const Polynomial& fact, const Polynomial& formula, Atom atom);
  bool holds_either_way(const Polynomial& formula);
  Polynomial without_plain_tail(const Polynomial& formula) const;

  std::vector<Polynomial> definition_of(Atom atom);
  std::vector<Polynomial> ends_of(Atom atom) const;
  std::vector<Polynomial> candidates_for(Atom least) const;

  void derive(const Polynomial& given, int& spare);

  const Tape& tape_;
  Facts& facts_;
  std::span<const std::int64_t> example_;
  std::int64_t work_ = 0;
  std::map<Polynomial, bool> tried_;
};

}  // namespace ixjit
