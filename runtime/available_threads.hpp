#pragma once

#include <optional>
#include <string>

namespace ixjit {

/// What CPU affinity and the cgroup quota allow.
int available_threads();

/// The tightest CPU quota, in whole cores, on the groups that `membership` names and on their
/// parents. `membership` is in the format of /proc/self/cgroup, and `root` like /sys/fs/cgroup.
std::optional<int> cgroup_quota(const std::string& membership, const std::string& root);

}  // namespace ixjit
