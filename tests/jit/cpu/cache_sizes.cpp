#include "jit/cpu/cache_sizes.hpp"

#include <array>
#include <doctest/doctest.h>
#include <filesystem>
#include <fstream>
#include <vector>

#include "tests/jit/sandbox.hpp"

namespace ixjit {

TEST_CASE("cache sizes are read from each kind of machine's listing") {
  /// Each has a level, a type, a size and the CPUs that share it.
  using Cache = std::array<const char*, 4>;
  struct Case {
    const char* machine;
    const char* thread_siblings;
    std::vector<Cache> caches;
    std::array<std::int64_t, 3> kibibytes;
  };
  const std::vector<Case> cases{
      {"a server with two threads a core",
       "00000001,00000001",
       {{"1", "Data", "48K", "00000001,00000001"},
        {"1", "Instruction", "32K", "00000001,00000001"},
        {"2", "Unified", "2048K", "00000001,00000001"},
        {"3", "Unified", "107520K", "ffffffff,ffffffff"}},
       {48, 2048, 107520}},
      {"a cluster that shares its L2, and has no L3",
       "01",
       {{"1", "Data", "128K", "01"},
        {"1", "Instruction", "192K", "01"},
        {"2", "Unified", "12288K", "0f"}},
       {128, 3072, 12288}},
      {"a server that does not list its system cache",
       "01",
       {{"1", "Instruction", "16K", "01"},
        {"1", "Data", "64K", "01"},
        {"2", "Unified", "1024K", "01"}},
       {64, 1024, 16384}},
      {"a guest that lists levels without sizes",
       "",
       {{"1", "Data", "", "1"}, {"2", "Unified", "0K", "3"}},
       {32, 512, 16384}},
      {"a sandbox that lists nothing", "", {}, {32, 512, 16384}},
  };
  for (const Case& given : cases) {
    const sandbox::Folder folder;
    const auto write = [&](const std::filesystem::path& name, const char* text) {
      std::filesystem::create_directories(folder / name.parent_path().string());
      std::ofstream(folder / name.string()) << text << "\n";
    };
    write("topology/thread_siblings", given.thread_siblings);
    for (int index = 0; const auto& [level, type, size, cpus] : given.caches) {
      const std::filesystem::path cache = "cache/index" + std::to_string(index++);
      write(cache / "level", level);
      write(cache / "type", type);
      write(cache / "size", size);
      write(cache / "shared_cpu_map", cpus);
    }
    CpuTarget target;
    cpu::read_cache_sizes(folder.path(), target);
    INFO(std::string(given.machine));
    CHECK(std::array{target.l1_bytes >> 10, target.l2_bytes >> 10, target.last_cache_bytes >> 10} ==
          given.kibibytes);
  }
}

TEST_CASE("a few threads do not count on all of a server's last cache") {
  constexpr std::int64_t mebibyte = 1 << 20;
  CHECK(cpu::share_of_last_cache(320 * mebibyte, 2) == 32 * mebibyte);
  CHECK(cpu::share_of_last_cache(320 * mebibyte, 128) == 320 * mebibyte);
  CHECK(cpu::share_of_last_cache(8 * mebibyte, 1) == 8 * mebibyte);
}

}  // namespace ixjit
