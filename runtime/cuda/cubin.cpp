#include "runtime/cuda/cubin.hpp"

#include <mutex>

#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {

FunctionHandle Cubin::function_on(Gpu& gpu, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  if (!module_) module_ = gpu.load_module(image_);
  const Driver& driver = gpu.driver();
  FunctionHandle found = nullptr;
  driver.check(driver.module_get_function(&found, module_.get(), name.c_str()), "find a kernel");
  return found;
}

}  // namespace ixjit::cuda
