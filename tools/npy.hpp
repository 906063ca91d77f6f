#pragma once

// NumPy's .npy files, versions 1 to 3. Every error names the file and the cause.

#include <ixjit/runtime.hpp>
#include <string>

namespace ixjit::tools {

/// The type of a file's array, with Fortran order in its strides. It reads only the header.
TensorType read_npy_type(const std::string& path);

/// A file's array, on the runtime's device, in this machine's byte order.
Tensor read_npy(const std::string& path, const Runtime& runtime);

/// What comes before the row-major data of `type` in a file. `path` is for the error when the
/// format cannot name the dtype.
std::string npy_preamble(const TensorType& type, const std::string& path);

}  // namespace ixjit::tools
