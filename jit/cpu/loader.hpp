#pragma once

#include <memory>
#include <string>

#include "jit/native/object.hpp"

namespace ixjit::cpu {

/// Links by ORC.
std::shared_ptr<const LoadedObject> load_object(const std::string& object);

}  // namespace ixjit::cpu
