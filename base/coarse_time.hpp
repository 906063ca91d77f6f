#pragma once

#include <chrono>
#include <ctime>

namespace ixjit {

/// A steady clock that ticks every few milliseconds, and takes only nanoseconds to read.
inline std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace ixjit
