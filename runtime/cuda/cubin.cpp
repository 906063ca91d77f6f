#include "runtime/cuda/cubin.hpp"

#include <mutex>

#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {

FunctionHandle Cubin::function_on(Gpu& gpu, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  if (!module_) module_ = gpu.load_module(image_);
  return gpu.function_in(module_.get(), name);
}

}  // namespace ixjit::cuda
