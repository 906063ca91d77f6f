#include "base/allowance.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

template <class Limit>
void tighten(std::optional<Limit>& tightest, Limit limit) {
  tightest = std::min(tightest.value_or(limit), limit);
}

/// The folders of the groups that limit one resource, and of their parents.
std::vector<std::string> folders_of(const Cgroups& cgroups, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(cgroups.membership);
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(file, hierarchy, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    const std::string mount = unified ? cgroups.root : cgroups.root + "/" + controller;
    // In a container the mount is often the group itself, which this walk reaches last.
    for (std::size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      folders.push_back(mount + group);
    }
  }
  return folders;
}

}  // namespace

std::optional<std::int64_t> Cgroups::cores() const {
  std::optional<std::int64_t> tightest;
  for (const std::string& folder : folders_of(*this, "cpu")) {
    // Version 2 keeps both numbers in one file, and version 1 in two.
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
      std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
      std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) tighten(tightest, ceil_div(quota, period));
  }
  return tightest;
}

std::optional<std::int64_t> Cgroups::bytes() const {
  std::optional<std::int64_t> tightest;
  for (const std::string& folder : folders_of(*this, "memory")) {
    for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      std::int64_t limit = 0;
      if (std::ifstream(folder + file) >> limit && limit > 0) tighten(tightest, limit);
    }
  }
  return tightest;
}

int available_threads() {
  std::array<cpu_set_t, 8> allowed{};  // room for the 8,192 CPUs that Linux supports
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return 1;
  const std::int64_t cores = std::max(CPU_COUNT_S(sizeof allowed, allowed.data()), 1);
  return static_cast<int>(std::min(cores, Cgroups().cores().value_or(cores)));
}

std::size_t available_memory() {
  const std::int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return static_cast<std::size_t>(std::min(machine, Cgroups().bytes().value_or(machine)));
}

std::optional<std::size_t> memory_left_to_map() {
  std::optional<std::size_t> least;
  // Each limit, with the column of statm that counts against it.
  for (const auto& [resource, column] : {std::pair(RLIMIT_AS, 0), std::pair(RLIMIT_DATA, 5)}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    std::ifstream statm("/proc/self/statm");
    std::size_t pages = 0;
    for (int passed = 0; passed <= column; ++passed) statm >> pages;
    const std::size_t mapped = pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    tighten<std::size_t>(least, limit.rlim_cur - std::min<std::size_t>(mapped, limit.rlim_cur));
  }
  return least;
}

}  // namespace ixjit
