#pragma once

#include <cstdint>

#include "codegen/ir/transfer.hpp"

namespace ixjit::cpu {

/// An estimate of the cache that a Move fills: what it reads again counts once, and what it reads
/// with gaps counts in whole lines.
struct CacheFootprint {
  std::int64_t bytes;
  std::int64_t written;  ///< of those
};

CacheFootprint cache_footprint(const Move& move);

}  // namespace ixjit::cpu
