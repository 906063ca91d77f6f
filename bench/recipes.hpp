#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "bench/general_kernel.hpp"

namespace ixjit::bench {

/// The general kernel, and the tensors of one workload.
struct Rival : GeneralKernel {
  using GeneralKernel::GeneralKernel;

  std::vector<View> in;   ///< in the expression's order
  std::vector<View> out;  ///< one that is written in place starts as its operand

  /// A temporary tensor, whose memory is kept from call to call.
  View scratch(std::size_t slot, std::int64_t width, const Dims& shape) {
    temporaries.at(slot).resize(width * element_count(shape));
    return View::of(temporaries[slot].data(), width, shape);
  }

  std::array<std::vector<std::byte>, 2> temporaries;
};

/// A workload as a framework runs it: views where they will do, then one kernel a step.
using Recipe = std::function<void(Rival&)>;

/// The recipe for a workload, or for the ladder of which it is a rung. It throws if there is none.
Recipe find_recipe(std::string_view name);

}  // namespace ixjit::bench
