#pragma once

// A model of how a GPU's memory would serve a kernel. It counts accesses, and knows no caches.

#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "tests/stand_in/state.hpp"

namespace stand_in {

struct Traffic {
  /// The 32-byte sectors that each warp loads from, and those that it stores to, added up.
  double sectors_touched = 0;
  /// The same, with each counted by the warp's share of the bytes that the launch uses of it. The
  /// two are equal if no warp leaves part of a sector to another.
  double sectors_needed = 0;
  /// Those that warps touch, counted anew at each load and store, as if there were no L1 cache.
  double sectors_requested = 0;

  /// The turns that shared memory takes to serve the warps, and those that it would take if no two
  /// lanes asked one bank for different words.
  std::int64_t bank_turns = 0;
  std::int64_t least_bank_turns = 0;
};

struct Access {
  const char* address;
  unsigned bytes;
  bool is_store;
  const void* site;  ///< in the kernel's code
};

/// A sector's number, and whether it is stored to; the bytes of it that are used, as bits.
using SectorUses = std::map<std::pair<std::uintptr_t, bool>, std::uint32_t>;

/// By warp and site, each lane's accesses. The nth of each lane make one request.
using Requests =
    std::map<std::pair<unsigned, const void*>, std::array<std::vector<Access>, warp_lanes>>;

/// The accesses of one block, by warp.
class BlockTraffic {
 public:
  void note_global(unsigned thread, const Access& access);
  void note_shared(unsigned thread, const Access& access);

  /// Adds them to the launch's, and forgets them.
  void finish();

 private:
  std::map<unsigned, SectorUses> sectors_;
  Requests global_;
  Requests shared_;
};

void finish_launch_traffic();
Traffic take_traffic();

}  // namespace stand_in
