#pragma once

// Lists a scatter's updates by the row that each hits. This is the one part of a scatter that is
// compiled ahead of time: it sees only keys, which generated code has computed and checked.

#include <cstdint>

#include "codegen/cpu/emit/kernel.hpp"

namespace ixjit::cpu {

/// A listing is of words: an update's key, then its number in row-major order, and so on.
/// Updates with one key are always in their own order.
struct Listing {
  Size updates = 0;
  Size keys = 0;  ///< all are below this, which itself marks an update that is skipped

  /// Runs of `1 << run_bits` neighbouring keys are dealt out to `1 << bucket_bits` buckets.
  Size run_bits = 0;
  Size bucket_bits = 0;
  Size chunk = 1;  ///< the updates that one task deals out

  DType word() const;
  Size buckets() const;
  Size chunks() const { return ceil_div(updates, chunk); }
};

/// With about that many buckets, and with runs of at least `run` keys if there are enough.
Listing choose_listing(Size updates, Size keys, Size buckets, Size run);

/// Each chunk's entries, in its own place in the listing, bucket by bucket.
struct Dealt {
  Pointer entries;
  Pointer
      starts;  ///< for each chunk, a u32 for where each bucket starts in it, and one for the end
};

/// Adds a phase that deals out `keys`, a word for each update.
Dealt schedule_dealing(const Listing& listing, Pointer keys, Kernel& kernel);

/// Adds a phase that brings equal keys together. The listing that it gives is filled up with
/// skipped entries to `padding` more than the updates.
Pointer schedule_grouping(const Listing& listing, const Dealt& dealt, Size padding, Kernel& kernel);

}  // namespace ixjit::cpu
