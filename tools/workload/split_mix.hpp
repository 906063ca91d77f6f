#pragma once

#include <cstdint>

namespace ixjit::tools {

/// SplitMix64. The standard's distributions differ between libraries, and what a seed gives must
/// not. It is all in this header, which the tests use also when the tools are not built.
class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// From 0 to `count - 1`.
  std::uint64_t below(std::uint64_t count) { return bits() % count; }

  /// From 0 up to, but not including, 1.
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace ixjit::tools
