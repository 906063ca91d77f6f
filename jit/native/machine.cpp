#include "jit/native/machine.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <thread>
#include <unistd.h>
#include <utility>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "jit/wire.hpp"

namespace ixjit::cpu {
namespace {

using Family = CpuTarget::Family;

#if defined(__x86_64__)
enum CpuidRegister : std::uint8_t { ecx = 2, edx = 3 };

bool cpuid_has(unsigned leaf, CpuidRegister place, unsigned bit) {
  std::array<unsigned, 4> words{};
  auto& [a, b, c, d] = words;
  __get_cpuid_count(leaf, 0, &a, &b, &c, &d);
  return (words[place] >> bit & 1U) != 0;
}

#define IXJIT_FEATURE(name) {name, __builtin_cpu_supports(name) != 0}
#define IXJIT_CPUID(...) cpuid_has(__VA_ARGS__)
#else
#define IXJIT_FEATURE(name) {name, false}
#define IXJIT_CPUID(...) false
#endif

/// The x86 features that a bundle's kernels may use, and whether the host has each.
std::map<std::string_view, bool> known_features() {
  return {IXJIT_FEATURE("sse"),
          IXJIT_FEATURE("sse2"),
          IXJIT_FEATURE("sse3"),
          IXJIT_FEATURE("ssse3"),
          IXJIT_FEATURE("sse4.1"),
          IXJIT_FEATURE("sse4.2"),
          IXJIT_FEATURE("popcnt"),
          IXJIT_FEATURE("avx"),
          IXJIT_FEATURE("avx2"),
          IXJIT_FEATURE("fma"),
          IXJIT_FEATURE("bmi"),
          IXJIT_FEATURE("bmi2"),
          IXJIT_FEATURE("avx512f"),
          IXJIT_FEATURE("avx512vl"),
          IXJIT_FEATURE("avx512bw"),
          IXJIT_FEATURE("avx512dq"),
          IXJIT_FEATURE("avx512cd"),
          IXJIT_FEATURE("avx512vbmi"),
          {"f16c", IXJIT_CPUID(1, ecx, 29)},
          {"movbe", IXJIT_CPUID(1, ecx, 22)},
          {"lzcnt", IXJIT_CPUID(0x80000001, ecx, 5)}};
}

bool has_cores_of_two_kinds() { return IXJIT_CPUID(7, edx, 15); }

#undef IXJIT_FEATURE
#undef IXJIT_CPUID

/// What this machine can count on. A guest with two CPUs sees a server's whole last cache, while
/// its neighbours fill most of it. That of a desktop or of one chiplet counts in full.
std::int64_t share_of_last_cache(std::int64_t bytes) {
  static const std::int64_t cpus = std::thread::hardware_concurrency();
  constexpr std::int64_t most_per_cpu = std::int64_t{4} << 20;
  constexpr std::int64_t small_cache = std::int64_t{32} << 20;
  if (bytes <= small_cache) return bytes;
  return std::min(bytes, std::max(small_cache / 2, cpus * most_per_cpu));
}

}  // namespace

Machine describe_machine(Family family, std::string name, std::vector<std::string> needs) {
  std::ranges::sort(needs);
  Machine machine{.target = {.family = family, .name = std::move(name)}, .needs = std::move(needs)};
  CpuTarget& target = machine.target;
  if (family == Family::aarch64) {
    machine.triple = "aarch64-unknown-linux-gnu";
    target.converts_f16 = true;
    target.permutes_bytes = true;
    return machine;
  }
  const auto has = [&](std::string_view need) {
    return std::ranges::count(machine.needs, need) > 0;
  };
  machine.triple = "x86_64-unknown-linux-gnu";
  if (has("avx2")) target.vector_bytes = 32;
  if (has("avx512bw") && has("avx512vl")) target.vector_bytes = 64;
  target.converts_f16 = has("f16c");
  target.permutes_bytes = has(target.vector_bytes == 16 ? "ssse3" : "avx512vbmi");
  return machine;
}

void measure_caches(CpuTarget& target) {
  const auto ask_libc = [](int name, std::int64_t& bytes) {
    if (const std::int64_t answer = sysconf(name); answer > 0) bytes = answer;
  };
  ask_libc(_SC_LEVEL3_CACHE_SIZE, target.last_cache_bytes);
  target.last_cache_bytes = share_of_last_cache(target.last_cache_bytes);
  // libc tells of the core that the process began on, but every run must group its floats alike.
  if (has_cores_of_two_kinds()) {
    target.l2_bytes = std::int64_t{1} << 20;  // either kind has that
    return;
  }
  ask_libc(_SC_LEVEL1_DCACHE_SIZE, target.l1_bytes);
  ask_libc(_SC_LEVEL2_CACHE_SIZE, target.l2_bytes);
}

Machine plain_host() {
  std::vector<std::string> needs;
  for (const auto& [feature, is_here] : known_features()) {
    if (is_here) needs.emplace_back(feature);
  }
  Machine machine = describe_machine(host_family, "native", std::move(needs));
  measure_caches(machine.target);
  return machine;
}

Machine portable(Machine machine) {
  if (machine.target.family == Family::aarch64) {
    machine.target.name = "generic";
    machine.features.clear();
  }
  const std::map<std::string_view, bool> known = known_features();
  std::erase_if(machine.needs, [&](const std::string& need) {
    if (known.contains(need)) return false;
    // LLVM's word for the full width, which avx512f always has.
    if (need != "evex512") machine.features += (machine.features.empty() ? "-" : ",-") + need;
    return true;
  });
  return machine;
}

std::string encode_machine(const Machine& machine) {
  const CpuTarget& target = machine.target;
  std::string bytes;
  append_words(bytes, std::array{static_cast<std::int64_t>(target.family), target.l1_bytes,
                                 target.l2_bytes, target.last_cache_bytes});
  append_string(bytes, target.name);
  append_string(bytes, machine.features);
  for (const std::string& need : machine.needs) append_string(bytes, need);
  return bytes;
}

std::optional<Machine> decode_machine(std::string_view bytes) {
  constexpr std::int64_t most_cache_bytes = std::int64_t{1} << 40;
  std::int64_t family = 0;
  std::array<std::int64_t, 3> caches{};
  std::string name;
  std::string features;
  std::vector<std::string> needs;
  bool is_whole = take_words(bytes, family) && take_words(bytes, caches) &&
                  take_string(bytes, name) && take_string(bytes, features);
  while (is_whole && !bytes.empty()) is_whole = take_string(bytes, needs.emplace_back());
  if (!is_whole || std::ranges::min(caches) < 1 || std::ranges::max(caches) > most_cache_bytes) {
    return std::nullopt;
  }

  Machine machine = describe_machine(family == 0 ? Family::x86_64 : Family::aarch64, name, needs);
  machine.features = std::move(features);
  machine.target.l1_bytes = caches[0];
  machine.target.l2_bytes = caches[1];
  machine.target.last_cache_bytes = caches[2];
  std::map<std::string_view, bool> here = known_features();
  machine.runs_here =
      machine.target.family == host_family &&
      std::ranges::all_of(needs, [&](const std::string& need) { return here[need]; });
  return machine;
}

}  // namespace ixjit::cpu
