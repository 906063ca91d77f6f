#include "jit/cpu/cache_sizes.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>
#include <fstream>
#include <llvm/ADT/StringExtras.h>

namespace ixjit::cpu {
namespace {

/// A container or a guest with two threads sees a server's whole last cache, of hundreds of
/// megabytes, while its neighbours fill most of it. Few cores have more than this to a thread.
constexpr std::int64_t most_last_cache_per_thread = std::int64_t{4} << 20;

/// A last cache up to this size belongs to a desktop or to one chiplet, and counts in full.
constexpr std::int64_t small_last_cache = std::int64_t{32} << 20;

template <class T>
T read_value(const std::string& path) {
  T value{};
  std::ifstream(path) >> value;
  return value;
}

/// Of a mask such as "00ff,000000ff". One, if there is no such file.
std::int64_t count_cpus(const std::string& path) {
  int cpus = 0;
  for (const char digit : read_value<std::string>(path)) {
    if (llvm::isHexDigit(digit)) cpus += std::popcount(llvm::hexDigitValue(digit));
  }
  return std::max(cpus, 1);
}

}  // namespace

void read_cache_sizes(const std::string& cpu_folder, CpuTarget& target) {
  const std::int64_t cpus_per_core = count_cpus(cpu_folder + "/topology/thread_siblings");
  for (int index = 0;; ++index) {
    const std::string cache = fmt::format("{}/cache/index{}/", cpu_folder, index);
    const int level = read_value<int>(cache + "level");
    if (level == 0) return;
    const std::int64_t bytes = std::int64_t{read_value<int>(cache + "size")} * 1024;
    if (bytes <= 0 || read_value<std::string>(cache + "type") == "Instruction") continue;

    const std::int64_t cores =
        std::max<std::int64_t>(count_cpus(cache + "shared_cpu_map") / cpus_per_core, 1);
    if (level == 1) target.l1_bytes = bytes;
    if (level == 2) target.l2_bytes = bytes / cores;
    // An L2 that cores share is the last, unless a level follows. Behind a private one there is a
    // system cache, which many AArch64 servers do not list.
    if (level == 3 || (level == 2 && cores > 1)) target.last_cache_bytes = bytes;
  }
}

std::int64_t share_of_last_cache(std::int64_t bytes, std::int64_t threads) {
  return std::min(bytes, std::max(small_last_cache, threads * most_last_cache_per_thread));
}

}  // namespace ixjit::cpu
