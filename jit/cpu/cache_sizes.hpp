#pragma once

#include <string>

#include "base/cpu_target.hpp"

namespace ixjit::cpu {

/// Reads the sizes that Linux lists in a folder such as /sys/devices/system/cpu/cpu0. Those that it
/// does not list, as in many sandboxes and AArch64 guests, stay as they are.
void read_cache_sizes(const std::string& cpu_folder, CpuTarget& target);

/// What so many threads can count on, of a last cache that other programs or guests may share.
std::int64_t share_of_last_cache(std::int64_t bytes, std::int64_t threads);

}  // namespace ixjit::cpu
