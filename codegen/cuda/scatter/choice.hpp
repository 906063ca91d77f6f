#pragma once

#include <cstdint>

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

/// updates.hpp describes each.
enum class ScatterSchedule : std::uint8_t { direct, last_writer, atomic, grouped };

ScatterSchedule choose_schedule(const Scatter& scatter, const Alignments& alignments);

void schedule_scatter(const Scatter& scatter, Launches& launches);

}  // namespace ixjit::cuda
