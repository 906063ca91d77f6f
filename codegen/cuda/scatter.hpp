#pragma once

#include <cstdint>

#include "codegen/transfer.hpp"

namespace ixjit::cuda {

/// updates.hpp describes each.
enum class ScatterSchedule : std::uint8_t { direct, last_writer, atomic, grouped };

/// `alignment` is that of the operands.
ScatterSchedule choose_schedule(const Scatter& scatter, std::int64_t alignment);

}  // namespace ixjit::cuda
