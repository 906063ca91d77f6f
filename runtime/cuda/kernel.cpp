#include "runtime/cuda/kernel.hpp"

#include <mutex>

#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {

FunctionHandle Kernel::function_on(Gpu& gpu) const {
  const std::scoped_lock lock(mutex_);
  if (function_ == nullptr) {
    module_ = gpu.load_module(cubin_);
    const Driver& driver = gpu.driver();
    FunctionHandle found = nullptr;
    driver.check(driver.module_get_function(&found, module_.get(), name_.c_str()), "find a kernel");
    function_ = found;
  }
  return function_;
}

}  // namespace ixjit::cuda
