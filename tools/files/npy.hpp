#pragma once

// NumPy's .npy files, versions 1 to 3. Every error names the file and the cause.

#include <string>
#include <string_view>

#include "tools/files/source.hpp"

namespace ixjit::tools {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads up to the array's data.
Stored open_npy(Source& source);

/// What comes before the row-major data of `type` in a file. `path` is for the error when the
/// format cannot name the dtype.
std::string npy_preamble(const TensorType& type, const std::string& path);

}  // namespace ixjit::tools
