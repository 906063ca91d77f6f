#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <ixjit/internal/size.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sizes/facts.hpp"
#include "sizes/origin.hpp"
#include "sizes/prover.hpp"

namespace ixjit {

/// The Sizes of one planning: each one's formula over the inputs, and the guards under which all
/// that was decided from them would be decided again. Once its Recording has ended, any thread may
/// adopt it.
class Tape {
 public:
  /// Makes a Tape the current one of this thread, while it lives.
  class Recording {
   public:
    explicit Recording(Tape& tape);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    Tape* outer_;
  };

  using Origin = AtomOrigin;

  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// A value error if there is none, as when a number is kept after its trace.
  static Tape& current();

  /// The next input, which has that value in this call and may have any in another.
  Size input(std::int64_t value, std::string name);
  std::size_t inputs() const { return names_.size(); }
  const std::vector<std::int64_t>& input_values() const { return input_values_; }

  /// From now on, Sizes of `earlier` mean what they would if its inputs were these, which pass its
  /// guards. That is how a backward pass, or a message about a later call, reads them.
  void adopt(std::shared_ptr<const Tape> earlier, std::span<const Size> inputs);

  /// Whether a Size was pinned, so that numbers which look fixed may have come of it.
  bool has_pins() const { return has_pins_; }

  /// Those added since it was last asked.
  Limits take_guards() { return std::exchange(guards_, {}); }
  const Limits& all_guards() const { return all_guards_; }

  // The rest is what Size and Replay are made of.

  Polynomial formula_of(Size size);
  std::int64_t value_of(Size size);
  Polynomial atom_of(Origin origin);
  const Origin& origin_of(Atom atom) const { return *origins_[atom]; }
  std::span<const std::int64_t> atom_values() const { return atoms_; }
  std::string spell(const Polynomial& formula) const;
  Interval bounds(const Polynomial& formula) const;
  bool proves(const Polynomial& formula) { return prover().proves(formula); }

  /// Without eliminated atoms, unless it would then overflow.
  Polynomial rewritten(Polynomial formula) const;
  /// The one Size of this Tape that has its formula.
  Size resolved(Size size);

  /// What a Supposition does. Nothing that it leads to is kept as a fact.
  void suppose(std::span<const Size> positive, bool keeps_earlier);
  void end_supposition() { supposed_.pop_back(); }
  static bool is_supposing();
  /// Whether this call is one of those that answers are about.
  bool is_example() const { return supposed_.empty() || supposed_.back().holds_now; }

  /// Empty if it overflows in this call. Else a guard sees that it does in no other.
  std::optional<Size> size_of(const Polynomial& formula);

  /// Whether `a + gap <= b`, for certain, or in this call and then under a guard.
  bool proves_order(Size a, std::int64_t gap, Size b);
  void guard_order(Size a, std::int64_t gap, Size b);
  void guard_equal(Size a, Size b);
  std::int64_t pin(Size size);

  /// `a + sign * b`, kept short.
  Polynomial sum_of(Size a, std::int64_t sign, Size b);
  /// `b` is positive, or supposed to be.
  Size quotient(Size a, Size b);
  Size least(Size a, Size b);
  Size applied(Size::Pure function, Size a, Size b);

 private:
  struct Adopted {
    std::shared_ptr<const Tape> tape;
    std::vector<Size> inputs;
    std::vector<std::optional<Size>> atoms;
  };

  struct Entry {
    const Polynomial* formula;
    std::int64_t value;
    std::size_t eliminations = 0;  ///< how many there were when it was last seen to need none
  };

  struct Supposed {
    Facts facts;
    bool holds_now;
  };

  Prover prover();
  Prover unconditional_prover() { return {*this, facts_, atoms_}; }
  void note_bounds(Atom atom);
  bool spell_out(Polynomial& sum) const;
  bool abbreviate(Polynomial& sum);
  void note(const Polynomial& formula, Interval interval);
  Size size_or_value(const Polynomial& formula, std::int64_t value);
  void learn(const Polynomial& formula, Interval interval);
  void guard(const Polynomial& formula, Interval interval);
  void guard_overflow(const Polynomial& formula);
  void eliminate(const Polynomial& zero);
  bool is_stale(const Polynomial& formula) const;
  bool is_current(Entry& entry) const;
  void inherit_facts(const Adopted& adopted);
  Size translated(Adopted& adopted, const Polynomial& formula);
  Size translated(Adopted& adopted, Atom atom);

  std::uint32_t serial_;
  std::vector<std::string> names_;
  std::vector<std::int64_t> input_values_;

  std::map<Origin, Atom> atom_numbers_;
  std::vector<const Origin*> origins_;
  std::vector<std::int64_t> atoms_;        ///< their values in this call
  std::map<Atom, Polynomial> eliminated_;  ///< each is equal to that, by a guard

  std::map<Polynomial, std::uint32_t> entry_numbers_;
  std::vector<Entry> entries_;

  Facts facts_;
  std::deque<Supposed> supposed_;  ///< each with all that is in force while it is the last
  Limits guards_;
  Limits all_guards_;
  bool has_pins_ = false;
  std::map<std::uint32_t, Adopted> adopted_;  ///< by serial
};

}  // namespace ixjit
