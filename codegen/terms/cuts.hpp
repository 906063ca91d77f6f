#pragma once

// Where to split one loop, so that selects, clamps and divisions fold away.

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/terms/graph.hpp"

namespace ixjit {

/// More boxes than this from one division cost more than the division does.
inline constexpr std::int64_t most_crossings = 8;

/// The steps of `loop`, in order, at which a comparison or clamp among `terms` is newly decided
/// or undecided.
std::vector<std::int64_t> comparison_cuts(std::span<const Term> terms, Term loop);

/// The least number of steps after which a division among `terms` repeats, if `loop` holds two
/// such periods; else 0.
std::int64_t division_period(std::span<const Term> terms, Term loop);

/// The steps at which a division that changes only a few times does so, as in a roll.
std::vector<std::int64_t> division_cuts(std::span<const Term> terms, Term loop);

}  // namespace ixjit
