#pragma once

// Machine code as text for people.

#include <string>
#include <string_view>

namespace ixjit::cpu {

/// The labels and instructions of LLVM's assembly, with the comments that spell out shuffles.
std::string without_directives(std::string_view assembly);

/// The instructions of each function in an object file. A runtime error if it is not one.
std::string disassemble(std::string_view object);

}  // namespace ixjit::cpu
