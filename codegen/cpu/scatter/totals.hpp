#pragma once

// A dense stand-in for a small destination: a running total for each element, and perhaps a count
// for each row.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codegen/cpu/scatter/sweep.hpp"

namespace ixjit::cpu {

/// One task's scratch: totals, and then counts, both in whole cache lines.
struct Slab {
  Address first;  ///< where the first task's starts
  Number total_bytes;
  Number bytes;

  void describe(Spec& spec);
};

/// The size of a slab for what the loops from `first_loop` inward can reach.
Size slab_bytes(const Bands& bands, std::size_t first_loop);

/// Slabs in scratch memory, and how they map to the destination.
class Totals {
 public:
  /// The loops before `first_loop` are not in a slab: it serves one step of them at a time.
  Totals(const Bands& bands, std::size_t first_loop, Size slabs, Kernel& kernel);

  const Slab& slab() const { return slab_; }

  /// The scatter, into the slab that a new loop 0 chooses among every `ways`th.
  Sweep filling_sweep(const Bands& bands, int ways) const;

  /// From `merged` slabs to the destination. Its loops are the slabs, those before `first_loop`,
  /// and a whole slab as one row.
  Sweep merging_sweep(const Bands& bands, Size merged, const CpuTarget& target,
                      std::optional<Pointer> displacement = {}) const;

  /// Adds a phase that merges all the slabs.
  void schedule_merge(const Bands& bands, std::optional<Pointer> displacement,
                      Kernel& kernel) const;

 private:
  /// Strides are in bytes.
  struct Axis {
    Size extent;
    Size in_destination;
    std::size_t loop = 0;
    Ref coordinate = no_ref;  ///< if there is none, `loop` moves along the axis
    Size in_totals = 0;
    Size in_counts = 0;
  };

  std::vector<Axis> merged_axes() const;
  Pointer counts() const;

  std::size_t first_loop_;
  Size slabs_;
  std::vector<Axis> axes_;
  Slab slab_;
};

/// Sets the totals of slab `index` to the identity, and its counts to zero.
void clear_slab(RoutineBuilder& b, const Slab& slab, const Reducer& reducer, Value index);

/// Emits a merging sweep at these steps of the loops before its row. The first is a slab's number.
void emit_merge(RoutineBuilder& b, const Sweep& merge, std::span<const Value> steps);

}  // namespace ixjit::cpu
