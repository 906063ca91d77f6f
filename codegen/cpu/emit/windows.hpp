#pragma once

// Loading elements at constant offsets as a few whole vectors and shuffles.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codegen/cpu/emit/builder.hpp"

namespace ixjit::cpu {

/// Wanted elements, and the run of elements around them that is safe to read.
struct WantedElements {
  std::vector<std::optional<std::int64_t>> offsets;  ///< by lane; none where any value will do
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// `pointer[offsets[lane]]`, counted in elements of `dtype`.
Value load_by_windows(Builder& b, Value pointer, DType dtype, const WantedElements& wanted);

}  // namespace ixjit::cpu
