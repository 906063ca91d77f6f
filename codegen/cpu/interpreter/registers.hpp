#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codegen/cpu/interpreter/tidy.hpp"

namespace ixjit::cpu {

/// Where each value of a Procedure lies in its frame. The parameters come first, then the
/// constants, and then the others, which share places so that the frame stays in the first cache.
struct Registers {
  explicit Registers(const TidyProcedure& procedure);

  std::vector<std::uint32_t> places;  ///< some are that of a variable, which saves a copy
  std::vector<bool> is_constant;      ///< it follows from constants and tables alone
  std::size_t constant_bytes = 0;
  std::size_t bytes = 0;
};

}  // namespace ixjit::cpu
