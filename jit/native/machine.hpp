#pragma once

// What can be known of CPUs without LLVM.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_target.hpp"

namespace ixjit::cpu {

#if defined(__aarch64__)
inline constexpr CpuTarget::Family host_family = CpuTarget::Family::aarch64;
#else
inline constexpr CpuTarget::Family host_family = CpuTarget::Family::x86_64;
#endif

/// A CPU to compile for, as schedules see it and as LLVM names it.
struct Machine {
  CpuTarget target;
  std::string triple;
  std::string features;            ///< beyond those that its name implies, such as "+avx2,-avx512f"
  std::vector<std::string> needs;  ///< its features that a kernel may use
  bool runs_here = true;
};

/// With the caches of no CPU in particular.
Machine describe_machine(CpuTarget::Family family, std::string name,
                         std::vector<std::string> needs);

/// Gives it the host's caches.
void measure_caches(CpuTarget& target);

/// The host, as far as schedules need to know it.
Machine plain_host();

/// The same, with only those features that `decode_machine` can look for on another host.
Machine portable(Machine machine);

std::string encode_machine(const Machine& machine);

/// None if the bytes are malformed.
std::optional<Machine> decode_machine(std::string_view bytes);

}  // namespace ixjit::cpu
