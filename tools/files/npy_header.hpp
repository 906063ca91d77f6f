#pragma once

// The header of a .npy file: a Python dictionary of 'descr', 'fortran_order' and 'shape'.

#include <ixjit/tensor.hpp>
#include <string>
#include <string_view>

#include "tools/files/source.hpp"

namespace ixjit::tools {

/// Reads the dictionary. A value error says what is wrong with it, or why ixjit has no such type.
Stored parse_npy_header(std::string_view text);

/// The dictionary for row-major data. A type error if the format has no name for the dtype.
std::string spell_npy_header(const TensorType& type);

}  // namespace ixjit::tools
