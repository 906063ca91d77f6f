#pragma once

#include <memory>
#include <string>
#include <utility>

#include "jit/cuda/driver.hpp"
#include "jit/fork.hpp"
#include "jit/kernel_cache.hpp"

namespace ixjit::cuda {

class Gpu;

/// A compiled Module. It reaches the device only when it is needed there, so that planning needs
/// none.
class Cubin : public LoadedCode {
 public:
  explicit Cubin(std::string image) : image_(std::move(image)) {}

  /// Every call names the same device, from inside its Scope.
  FunctionHandle function_on(Gpu& gpu, const std::string& name) const;

 private:
  std::string image_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<void> module_;
};

}  // namespace ixjit::cuda
