#pragma once

#include <ixjit/internal/cache.hpp>
#include <string>
#include <vector>

namespace ixjit::tools {

struct KernelDifference {
  std::string why;                 ///< in a sentence
  std::vector<std::string> lines;  ///< of the specs, each after "- ", "+ " or two spaces
};

KernelDifference difference_of(const CacheEntry& a, const CacheEntry& b);

}  // namespace ixjit::tools
