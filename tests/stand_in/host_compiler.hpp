#pragma once

#include <optional>
#include <string>

namespace stand_in {

/// Compiles a generated kernel with the system's `c++`, and gives the path of a shared library with
/// `StandInKernel stand_in_kernel(StandInHooks*)` in it. The compiler's complaints go to stderr.
std::optional<std::string> compile_for_host(std::string source, const std::string& kernel_name,
                                            bool is_watched);

}  // namespace stand_in
