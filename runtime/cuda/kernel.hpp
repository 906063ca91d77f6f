#pragma once

#include <memory>
#include <string>
#include <utility>

#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"
#include "jit/kernel_cache.hpp"

namespace ixjit::cuda {

class Gpu;

/// A cubin. It reaches the device only when it is needed there, so that planning needs none.
class Kernel : public LoadedCode {
 public:
  Kernel(std::string cubin, std::string name) : cubin_(std::move(cubin)), name_(std::move(name)) {}

  /// Every call names the same device, from inside its Scope.
  FunctionHandle function_on(Gpu& gpu) const;

 private:
  std::string cubin_;
  std::string name_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<void> module_;
  mutable FunctionHandle function_ = nullptr;
};

}  // namespace ixjit::cuda
