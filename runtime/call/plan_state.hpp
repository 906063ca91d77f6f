#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/plan.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/call/stage.hpp"
#include "runtime/overlap/layouts.hpp"
#include "runtime/ranges/named_extents.hpp"
#include "sizes/tape.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// One planning, which serves the extents that pass its guards. A Plan with no names has one.
struct PlanCase {
  Program program;
  Stage stage;
  std::vector<Overlap> overlaps;  ///< in the order of `precedes`

  std::vector<std::size_t> names;  ///< for each input of its tape, the one that it is

  // For `explain`.
  std::shared_ptr<const Tape> tape;
  std::vector<std::int64_t> extents;              ///< that it was planned at
  std::vector<std::pair<Size, Interval>> guards;  ///< those that some extents in range may fail
};

struct Plan::State {
  std::shared_ptr<Runtime::State> runtime;
  std::vector<PlanCase> cases;
  std::size_t workspace_bytes = 0;  ///< for any run

  // Its terms.
  NamedExtents extents;
  std::vector<TensorType> inputs;
  std::vector<TensorType> results;
  Layouts layouts;  ///< the same, if they have no names
  std::size_t alignment = 1;
};

}  // namespace ixjit
