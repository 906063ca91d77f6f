#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sizes/replay.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// Describes a bad index with the numbers of the call that met it. It needs no Tape, so any thread
/// may ask, at any time.
class IndexMessages {
 public:
  /// Keeps them as they are in this call. Gives their Sizes, or none if they are all fixed.
  std::vector<Size> take(std::vector<IndexCheck> checks);

  /// Learns to compute those Sizes, once another Replay has taken the guards of `tape`.
  void replay_as(std::span<const Size> sizes, Tape& tape);

  Error describe(std::span<const std::int64_t> tape_inputs, std::int64_t position,
                 std::uint64_t value) const;

 private:
  std::vector<IndexCheck> checks_;  ///< as in the call that was planned for
  std::size_t inputs_ = 0;
  Replay replay_;
};

}  // namespace ixjit
