#include "runtime/available_threads.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sched.h>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

int threads_by_affinity() {
  std::array<cpu_set_t, 8> allowed{};  // room for the 8,192 CPUs that Linux supports
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return 1;
  return std::max(CPU_COUNT_S(sizeof allowed, allowed.data()), 1);
}

/// Version 2 keeps both numbers in one file, and version 1 in two.
std::optional<int> quota_of_group(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<std::int64_t>(ceil_div(quota, period), std::numeric_limits<int>::max());
}

}  // namespace

std::optional<int> cgroup_quota(const std::string& membership, const std::string& root) {
  std::optional<int> tightest;
  std::ifstream file(membership);
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(file, hierarchy, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = unified ? root : root + "/cpu";
    // In a container the mount is often the group itself, which this walk reaches last.
    while (true) {
      const std::optional<int> quota = quota_of_group(mount + group);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      const std::size_t slash = group.rfind('/');
      if (slash == std::string::npos) break;
      group.resize(slash);
    }
  }
  return tightest;
}

int available_threads() {
  const int allowed = threads_by_affinity();
  return std::min(allowed, cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(allowed));
}

}  // namespace ixjit
