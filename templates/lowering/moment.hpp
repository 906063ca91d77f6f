#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace ixjit {

/// When a step runs. Each node has a turn, in the order of the Fates.
struct Moment {
  enum class Phase : std::uint8_t {
    ahead,   ///< a value is stored: the node's own, or one that must precede its scatter
    start,   ///< a scatter's destination gets its first values
    update,  ///< it gets its updates
    after,
  };

  std::size_t turn = 0;
  Phase phase = Phase::ahead;
  std::size_t order = 0;  ///< among those that are ahead: the turn that each came from

  friend auto operator<=>(const Moment&, const Moment&) = default;
};

/// When the results that are left are written.
inline constexpr Moment finale{std::numeric_limits<std::size_t>::max(), Moment::Phase::update};
inline constexpr Moment never{finale.turn, Moment::Phase::after};

}  // namespace ixjit
