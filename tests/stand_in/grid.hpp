#pragma once

#include <cstdint>

#include "tests/stand_in/hooks.hpp"
#include "tests/stand_in/state.hpp"

namespace stand_in {

inline constexpr unsigned most_threads = 1024;

StandInHooks& hooks();

struct Grid {
  StandInIndex blocks;
  unsigned threads;
  /// If not zero, only this many blocks at each end of the grid run.
  std::uint64_t ends_only = 0;
};

/// Runs every block. A few are under way at once, and take turns at their barriers. Blocks, warps
/// and lanes come in an order that differs from launch to launch, and a warp runs as far ahead of
/// the others as its barriers let it.
Status run_grid(const StandInKernel& kernel, const Grid& grid, void* first_parameter,
                void* second_parameter);

}  // namespace stand_in
