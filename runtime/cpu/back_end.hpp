#pragma once

#include <functional>

#include "base/cpu_target.hpp"
#include "runtime/back_end.hpp"
#include "runtime/cpu/toolchain.hpp"

namespace ixjit::cpu {

/// A CPU back end whose schedules see a target that `adjust` has changed. Tests shrink its caches,
/// so that small tensors take the paths of large ones. With a `loader` of their own, such as an
/// emulator's, it runs code that this machine could not.
std::shared_ptr<BackEnd> make_back_end(const RuntimeOptions& options,
                                       std::shared_ptr<KernelCache> cache,
                                       const std::function<void(CpuTarget&)>& adjust,
                                       Loader loader = nullptr);

}  // namespace ixjit::cpu
