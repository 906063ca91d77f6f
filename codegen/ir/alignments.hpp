#pragma once

#include <cstdint>
#include <vector>

#include "codegen/ir/op.hpp"

namespace ixjit {

/// A power of two that divides each operand's address. They are kept apart so that one odd operand,
/// such as a slice of a mask, does not narrow the accesses to all the others.
struct Alignments {
  std::int64_t unlisted = 1;
  std::vector<std::int64_t> inputs = {};
  std::vector<std::int64_t> results = {};

  /// Of the tensor or block that `pointer` is into, whatever its offset.
  std::int64_t of_base(const Pointer& pointer) const {
    constexpr std::int64_t of_blocks = 256;
    if (pointer.space != Space::input && pointer.space != Space::result) return of_blocks;
    const std::vector<std::int64_t>& listed = pointer.space == Space::input ? inputs : results;
    return pointer.index < listed.size() ? listed[pointer.index] : unlisted;
  }
};

}  // namespace ixjit
