#pragma once

#include <ixjit/runtime.hpp>
#include <string>

namespace ixjit::tools {

/// A row-major result where the host can read it.
Tensor on_host(const Tensor& result, const Runtime& runtime);

/// Its type on a line, and then its elements as NumPy prints them: of more than a thousand, only
/// the first and last three on each axis.
std::string tensor_text(const Tensor& result, const Runtime& runtime);

}  // namespace ixjit::tools
