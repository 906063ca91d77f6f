#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/ir/transfer.hpp"

namespace ixjit::cuda {

/// By instruction, whether it is a coordinate that 32 bits can compute over loops of `extents`.
/// A GPU takes two or three instructions for each on 64 bits.
std::vector<bool> narrow_coordinates(const Code& code, std::span<const std::int64_t> extents);

}  // namespace ixjit::cuda
