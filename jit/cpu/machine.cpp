#include "jit/cpu/machine.hpp"

#include <algorithm>
#include <array>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>
#include <unistd.h>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

using Family = CpuTarget::Family;
using Features = llvm::StringMap<bool>;

#if defined(__aarch64__)
constexpr Family host_family = Family::aarch64;
#else
constexpr Family host_family = Family::x86_64;
#endif

Features host_features() {
#if LLVM_VERSION_MAJOR >= 19
  return llvm::sys::getHostCPUFeatures();
#else
  Features features;
  llvm::sys::getHostCPUFeatures(features);
  return features;
#endif
}

bool is_x86_64(llvm::StringRef name) {
  return llvm::X86::parseArchX86(name, /*Only64Bit=*/true) != llvm::X86::CK_None;
}

/// Virtual machines hide many system features, whose absence no kernel would notice.
bool kernels_may_use(llvm::StringRef feature) {
  constexpr std::array families = {"sse",    "ssse",  "avx",   "evex", "fma", "f16c", "bmi",
                                   "popcnt", "lzcnt", "movbe", "gfni", "xop", "tbm",  "adx"};
  return std::ranges::any_of(families, [&](const char* name) { return feature.starts_with(name); });
}

Machine describe_machine(Family family, const std::string& name, const Features& features) {
  Machine machine;
  CpuTarget& target = machine.target;
  target.family = family;
  target.name = name;
  if (family == Family::aarch64) {
    machine.triple = "aarch64-unknown-linux-gnu";
    target.converts_f16 = true;
    target.permutes_bytes = true;
    return machine;
  }
  machine.triple = "x86_64-unknown-linux-gnu";
  if (features.lookup("avx2")) target.vector_bytes = 32;
  if (features.lookup("avx512bw") && features.lookup("avx512vl")) target.vector_bytes = 64;
  target.converts_f16 = features.lookup("f16c");
  target.permutes_bytes = features.lookup(target.vector_bytes == 16 ? "ssse3" : "avx512vbmi");
  return machine;
}

bool has_cores_of_two_kinds() {
#if defined(__x86_64__)
  constexpr unsigned hybrid_bit = 1U << 15;
  unsigned ignored = 0;
  unsigned flags = 0;
  __get_cpuid_count(7, 0, &ignored, &ignored, &ignored, &flags);
  return (flags & hybrid_bit) != 0;
#else
  return false;
#endif
}

void measure_caches(CpuTarget& target) {
  const auto ask_libc = [](int name, std::int64_t& bytes) {
    if (const std::int64_t answer = sysconf(name); answer > 0) bytes = answer;
  };
  ask_libc(_SC_LEVEL3_CACHE_SIZE, target.last_cache_bytes);
  // libc tells of the core that the process began on, but every run must group its floats alike.
  if (has_cores_of_two_kinds()) {
    target.l2_bytes = std::int64_t{1} << 20;  // either kind has that
    return;
  }
  ask_libc(_SC_LEVEL1_DCACHE_SIZE, target.l1_bytes);
  ask_libc(_SC_LEVEL2_CACHE_SIZE, target.l2_bytes);
}

Machine host_machine() {
  Features features = host_features();
  // A core's name may imply SVE where the system has it off, and LLVM lists only what is on.
  if (host_family == Family::aarch64) features.try_emplace("sve", false);
  std::string name = llvm::sys::getHostCPUName().str();
  if (host_family == Family::x86_64 && !is_x86_64(name)) name = "x86-64";
  Machine machine = describe_machine(host_family, name, features);

  std::vector<std::string> flags;
  for (const auto& feature : features) {
    flags.push_back((feature.getValue() ? "+" : "-") + feature.getKey().str());
  }
  std::ranges::sort(flags);
  machine.features = llvm::join(flags, ",");
  measure_caches(machine.target);
  return machine;
}

Machine named_x86_machine(const std::string& name) {
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  Features features;
  for (const llvm::StringRef feature : listed) {
    features[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, true, features);
  }
  Machine machine = describe_machine(Family::x86_64, name, features);
  machine.runs_here = host_family == Family::x86_64;
  for (const auto& feature : host_features()) {
    const llvm::StringRef key = feature.getKey();
    if (!feature.getValue() && features.lookup(key) && kernels_may_use(key)) {
      machine.runs_here = false;
    }
  }
  return machine;
}

}  // namespace

Machine find_machine(const std::optional<std::string>& cpu) {
  if (!cpu || *cpu == "native" || *cpu == "host") return host_machine();
  if (is_x86_64(*cpu)) return named_x86_machine(*cpu);
  const bool generic = *cpu == "generic";
  if (generic && host_family == Family::x86_64) return named_x86_machine("x86-64");
  if (!generic && !llvm::AArch64::parseCpu(*cpu)) {
    fail(ErrorKind::value,
         "cpu (IXJIT_CPU): '{}' is not a 64-bit CPU that LLVM knows; try x86-64-v2, x86-64-v3, "
         "x86-64-v4, a model such as znver4 or neoverse-n1, or native",
         *cpu);
  }
  Machine machine = describe_machine(Family::aarch64, *cpu, {});
  machine.runs_here =
      host_family == Family::aarch64 && (generic || *cpu == llvm::sys::getHostCPUName());
  return machine;
}

}  // namespace ixjit::cpu
