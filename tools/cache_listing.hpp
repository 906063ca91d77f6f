#pragma once

#include <ixjit/internal/cache.hpp>
#include <vector>

namespace ixjit::tools {

/// Prints them under their expressions, in lines that fit the terminal. Expressions come in the
/// order of their first kernels, or if `largest_first` by how many they have.
void print_listing(const std::vector<CacheEntry>& entries, bool largest_first);

}  // namespace ixjit::tools
