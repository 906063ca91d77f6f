#pragma once

#include <cstddef>
#include <ixjit/plan.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <vector>

#include "runtime/call/stage.hpp"
#include "runtime/overlap/layouts.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

struct Plan::State {
  std::shared_ptr<Runtime::State> runtime;
  Program program;
  Stage stage;

  // Its terms.
  Layouts layouts;
  std::vector<Overlap> overlaps;  ///< in the order of `precedes`
  std::size_t alignment = 1;
};

}  // namespace ixjit
