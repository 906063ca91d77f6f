#pragma once

#include <functional>

#include "base/cpu_target.hpp"
#include "runtime/back_end.hpp"

namespace ixjit::cpu {

/// A CPU back end whose schedules see a target that `adjust` has changed. Tests shrink its caches,
/// so that small tensors take the paths of large ones.
std::shared_ptr<BackEnd> make_back_end(const RuntimeOptions& options,
                                       std::shared_ptr<KernelCache> cache,
                                       const std::function<void(CpuTarget&)>& adjust);

}  // namespace ixjit::cpu
