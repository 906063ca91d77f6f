#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jit/kernel_cache.hpp"

namespace ixjit::cpu {

/// An object file, linked into this process by ORC.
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

std::shared_ptr<const LoadedObject> load_object(const std::string& object);

}  // namespace ixjit::cpu
