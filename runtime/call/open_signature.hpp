#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/call/function_state.hpp"
#include "runtime/call/signature.hpp"
#include "runtime/shapes/changes.hpp"
#include "sizes/shape.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

/// Follows a call's signatures while it is traced. It settles which of their numbers vary, and
/// makes those the inputs of the tape.
class OpenSignature {
 public:
  /// With `bakes`, nothing varies.
  OpenSignature(Function::State& function, const Signature& signature, Tape& tape, bool bakes)
      : function_(function), signature_(signature), tape_(tape), bakes_(bakes) {}

  /// What the first signature of a call is made of.
  struct Parts {
    std::vector<TensorType> inputs;  ///< `as_signed`, as are the outs
    std::vector<TensorType> outs;
    std::size_t numbers = 0;
    std::size_t first_value = 0;            ///< where the bits of its rank-0 host inputs start
    std::vector<std::size_t> value_inputs;  ///< whose each such word is
  };

  struct Operands {
    std::vector<SizedType> inputs;
    std::vector<SizedType> outs;
    std::vector<Size> numbers;
    std::vector<Size> values;
  };

  // If the signature already leads to a Probe, give its Pattern as `settled`.

  Operands open_call(const Parts& parts, const Pattern* settled);

  /// The signature has moved on to an answer, which is its last `count` words.
  std::vector<Size> open_answer(std::size_t count, bool is_tally, const Pattern* settled);

  /// Whether kernels for the signature should bake nothing. Ask after lowering.
  bool passes_all();

  /// Whether a plan for it bakes less than it could, and nobody has asked for that.
  bool may_be_baked() const;

  /// The guard that a number has broken by changing for the first time, if one has.
  const std::string& broken_guard() const { return broken_guard_; }

  /// An entry has been planned for the signature. Gives its Pattern.
  Pattern close(bool took_new_kernels);

 private:
  /// One number of the signature.
  struct Slot {
    std::size_t place;
    std::uint64_t kin;
    std::optional<bool> varies = {};  ///< if that is not for the Function's Changes to say
  };

  template <class Name>
  std::vector<bool> choose(const Digest& kind, std::span<const Slot> slots, const Pattern* settled,
                           const Name& name_of);
  Digest heed_declarations(const Parts& parts, std::span<Slot> slots);
  void admit(std::span<const Slot> slots, const std::vector<bool>& varies);
  bool is_budgeted() const;

  Function::State& function_;
  const Signature& signature_;
  Tape& tape_;
  bool bakes_;

  Digest kind_;     ///< of the call's first signature, for Changes
  Digest outline_;  ///< of all its signatures so far, for Families
  std::size_t answers_ = 0;
  bool is_declared_ = false;
  bool is_bundled_ = false;
  bool is_in_range_ = false;  ///< so it was promised that nothing compiles

  std::vector<std::uint32_t> places_;  ///< of the tape's inputs
  std::optional<Sighting> sighting_;
  Openness openness_;
  std::string broken_guard_;
};

}  // namespace ixjit
