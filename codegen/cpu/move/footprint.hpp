#pragma once

#include "codegen/ir/transfer.hpp"

namespace ixjit::cpu {

/// An estimate of the cache that a Move fills: what it reads again counts once, and what it reads
/// with gaps counts in whole lines. What varies is taken at its typical size.
struct CacheFootprint {
  double bytes;
  double written;  ///< of those
  double moved;    ///< the bytes of all its loads and stores
};

CacheFootprint cache_footprint(const Move& move);

}  // namespace ixjit::cpu
