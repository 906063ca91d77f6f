#pragma once

// Where to split one loop, so that selects, clamps and divisions fold away.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codegen/terms/graph.hpp"

namespace ixjit {

/// More boxes than this from one division cost more than the division does.
inline constexpr std::int64_t most_crossings = 8;

// Cuts come in order. One that varies may lie outside its loop in some calls. Those whose place
// among the others cannot be proved are left out, to be found again in the parts.

/// The steps of `loop` at which a comparison or clamp among `terms` is newly decided or undecided.
std::vector<Size> comparison_cuts(std::span<const Term> terms, Term loop);

/// The steps at which a division that changes only a few times does so, as in a roll.
std::vector<Size> division_cuts(std::span<const Term> terms, Term loop);

/// Steps in a row. A `length` that varies may be zero or negative, and there are none then.
struct Stretch {
  Size begin;
  Size length;
};

/// What `cuts` make of `0..extent-1`.
std::vector<Stretch> stretches_between(std::span<const Size> cuts, Size extent);

struct Period {
  Size length;  ///< positive
  Size lead;    ///< the steps before the first whole one, if those vary; else 0
};

/// The shortest after which a division among `terms` repeats, if `loop` may hold two.
std::optional<Period> division_period(std::span<const Term> terms, Term loop);

}  // namespace ixjit
