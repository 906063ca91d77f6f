#pragma once

#include <cstdint>

#include "codegen/alignments.hpp"
#include "codegen/transfer.hpp"

namespace ixjit::cuda {

/// updates.hpp describes each.
enum class ScatterSchedule : std::uint8_t { direct, last_writer, atomic, grouped };

ScatterSchedule choose_schedule(const Scatter& scatter, const Alignments& alignments);

}  // namespace ixjit::cuda
