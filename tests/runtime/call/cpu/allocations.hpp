#pragma once

// The test binary's `operator new`, as this thread sees it.

#include <cstddef>
#include <limits>

namespace allocations {

inline constexpr std::size_t never = std::numeric_limits<std::size_t>::max();

/// Those asked for so far.
inline thread_local std::size_t count = 0;

/// All fail once `count` has passed this.
inline thread_local std::size_t last_granted = never;

}  // namespace allocations
