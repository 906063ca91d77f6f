#pragma once

// Finds points at which to plan, until every point of a Domain passes the guards of some plan.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/ranges/domain.hpp"

namespace ixjit {

/// A range that takes more is cut too finely to be worth compiling ahead.
inline constexpr std::size_t most_plans_in_range = 128;

/// What one plan relies on, in order.
struct Reliance {
  Condition condition;
  bool is_given = false;  ///< it holds wherever those before it do, as a count is at most its flags
};
using Reliances = std::vector<Reliance>;

enum class Covered : std::uint8_t { wholly, too_many_plans, undecided };

struct CoverOutcome {
  Covered covered = Covered::wholly;
  std::size_t plan = 0;      ///< otherwise, where it stopped: a plan by its turn,
  std::size_t reliance = 0;  ///< and what of that plan's may fail
};

/// Calls `plan_at` for the least corner, and then for points that no plan so far serves. It may add
/// variables. Only points that meet `given` count, and none that fails a guard merely by making a
/// number far larger than any tensor.
CoverOutcome cover(const Domain& domain, std::vector<Condition> given,
                   const std::function<Reliances(const Point&)>& plan_at);

/// Without the ends that only say that a number fits.
Interval telling_part(Interval allowed);

}  // namespace ixjit
