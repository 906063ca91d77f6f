#include "jit/cpu/machine.hpp"

#include <algorithm>
#include <array>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>
#include <vector>

#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

using Family = CpuTarget::Family;
using Features = llvm::StringMap<bool>;

bool is_x86_64(llvm::StringRef name) {
  return llvm::X86::parseArchX86(name, /*Only64Bit=*/true) != llvm::X86::CK_None;
}

/// Virtual machines hide many system features, whose absence no kernel would notice.
bool kernels_may_use(llvm::StringRef feature) {
  constexpr std::array families = {
      "sse", "ssse", "avx", "evex", "fma", "f16c", "bmi", "popcnt", "lzcnt", "movbe", "gfni",
      "xop", "tbm",  "adx", "egpr", "ndd", "nf",   "cf",  "zu",     "ccmp",  "ppx",   "push2pop2"};
  return std::ranges::any_of(families, [&](const char* name) { return feature.starts_with(name); });
}

Machine machine_with(Family family, const std::string& name, const Features& features) {
  std::vector<std::string> needs;
  for (const auto& feature : features) {
    const bool is_used = family == Family::x86_64 && kernels_may_use(feature.getKey());
    if (feature.getValue() && is_used) needs.push_back(feature.getKey().str());
  }
  return describe_machine(family, name, std::move(needs));
}

Machine host_machine() {
  Features features = llvm::sys::getHostCPUFeatures();
  // A core's name may imply SVE where the system has it off, and LLVM lists only what is on.
  if (host_family == Family::aarch64) features.try_emplace("sve", false);
  std::string name = llvm::sys::getHostCPUName().str();
  if (host_family == Family::x86_64 && !is_x86_64(name)) name = "x86-64";
  Machine machine = machine_with(host_family, name, features);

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
  Machine machine = machine_with(Family::x86_64, name, features);
  machine.runs_here = host_family == Family::x86_64;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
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
