#pragma once

#include <cstdint>
#include <string>

namespace ixjit {

/// What a CPU schedule may know of the machine that it is for.
struct CpuTarget {
  enum class Family : std::uint8_t { x86_64, aarch64 };

  Family family = Family::x86_64;
  std::string name = "x86-64";
  std::int64_t vector_bytes = 16;
  bool converts_f16 = false;    ///< has instructions between f16 and f32
  bool permutes_bytes = false;  ///< shuffles bytes across a whole vector, not only within 16
  std::int64_t l1_bytes = std::int64_t{32} << 10;
  std::int64_t l2_bytes = std::int64_t{512} << 10;
  std::int64_t last_cache_bytes = std::int64_t{16} << 20;
  std::int64_t threads = 1;  ///< a hint, which must never change a result
};

inline constexpr std::int64_t cache_line_bytes = 64;

}  // namespace ixjit
