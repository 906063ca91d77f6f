#pragma once

#include <string>
#include <string_view>

namespace ixjit::cuda {

/// The definitions that `body` uses, and no others. They stand in for CUDA's headers, which would
/// cost more to compile than the kernel does.
std::string prelude_for(std::string_view body);

}  // namespace ixjit::cuda
