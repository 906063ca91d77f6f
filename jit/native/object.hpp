#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jit/kernel_cache.hpp"

namespace ixjit::cpu {

/// An object file, linked into this process.
class LoadedObject : public LoadedCode {
 public:
  /// The address of one of its functions. Objects may use the same names.
  virtual void* find(std::string_view function) const = 0;
};

struct Import {
  const char* name;
  void* address;
};

/// The C functions that an object may call.
std::vector<Import> imports();

/// Links without LLVM, which is how a bundle is served. It knows only what kernels are made of:
/// code, constants and calls of the imports. Anything else is a runtime error.
std::shared_ptr<const LoadedObject> map_object(const std::string& object);

}  // namespace ixjit::cpu
