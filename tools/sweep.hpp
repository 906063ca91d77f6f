#pragma once

#include <string>
#include <vector>

namespace ixjit::tools {

/// Every way to choose among the `a|b` of some types, the last choice changing fastest:
/// `f32[8,3|16]` and `i64[4]` give two lists of two. Too many ways is a usage error.
std::vector<std::vector<std::string>> expand_sweep(const std::vector<std::string>& types);

}  // namespace ixjit::tools
