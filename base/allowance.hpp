#pragma once

// How much of the machine this process is allowed.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ixjit {

/// What CPU affinity and the cgroup's quota allow.
int available_threads();

/// The machine's memory, or the cgroup's limit if that is less.
std::size_t available_memory();

/// What the limits on address space and on data still let the process map. None if it has neither.
std::optional<std::size_t> memory_left_to_map();

/// Where Linux lists a process's control groups, and where it mounts them.
struct Cgroups {
  std::string membership = "/proc/self/cgroup";
  std::string root = "/sys/fs/cgroup";

  // The tightest limits on those groups and their parents.
  std::optional<std::int64_t> cores() const;
  std::optional<std::int64_t> bytes() const;
};

}  // namespace ixjit
