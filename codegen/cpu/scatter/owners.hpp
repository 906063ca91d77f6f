#pragma once

// A few threads share a scatter with no scratch: each reads every index, and applies the updates
// that hit its own runs of one coordinate.

#include <functional>
#include <optional>

#include "codegen/cpu/scatter/sweep.hpp"

namespace ixjit::cpu {

/// Some steps of the last loop before a sweep's row, at least one: `step_at(begin..end-1)`.
struct UpdateRange {
  Value begin;
  Value end;
  std::function<Value(Value)> step_at;
};

/// Loop 0 of the sweep chooses an owner. Every index has passed its check.
struct Owners {
  Ref coordinate = no_ref;
  Number run_bits;
  Ref guard = no_ref;  ///< updates that fail it belong to nobody

  /// Visits the updates of `owner`, a block at a time. `cursor` is just outside their loop.
  void for_each_block(const Sweep& sweep, const Cursor& cursor, Value owner,
                      const std::function<void(const UpdateRange&)>& visit) const;
};

/// None if no coordinate is long enough to share out, or the updates come in short loops.
std::optional<Owners> choose_owners(const Bands& bands);

}  // namespace ixjit::cpu
