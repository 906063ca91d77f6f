#include "runtime/overlap/footprint.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <span>

#include "base/limits.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {
namespace {

using Axis = Footprint::Axis;

/// Slices, steps and transposes of one array take a handful of steps; this is some microseconds.
constexpr int most_search_steps = 2000;

/// The axes with more than one element, in bytes, widest stride first.
Footprint::Axes axes_of(const TensorType& type) {
  const Dims strides = strides_of(type);
  Footprint::Axes axes;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (type.shape[axis] == 1) continue;
    axes.push_back({static_cast<std::uint64_t>(std::abs(strides[axis]) * size_of(type.dtype)),
                    static_cast<std::uint64_t>(type.shape[axis] - 1)});
  }
  std::ranges::sort(axes, std::greater(), &Axis::stride);
  return axes;
}

/// Decides whether `Σ stride * (0..last) + (0..slack)` can equal a target, widest stride first.
class Search {
 public:
  /// Both lists have the widest stride first, and no stride is zero.
  Search(std::span<const Axis> a, std::span<const Axis> b, std::uint64_t slack) : slack_(slack) {
    std::array<Axis, 2 * max_rank> merged;
    const auto end =
        std::ranges::merge(a, b, merged.begin(), std::greater(), &Axis::stride, &Axis::stride).out;
    for (auto axis = merged.begin(); axis != end; ++axis) {
      if (count_ > 0 && levels_[count_ - 1].axis.stride == axis->stride) {
        levels_[count_ - 1].axis.last += axis->last;
      } else {
        levels_[count_++].axis = *axis;
      }
    }
    std::uint64_t reach = slack;
    std::uint64_t divisor = 0;
    for (std::size_t depth = count_; depth-- > 0;) {
      Level& level = levels_[depth];
      level.reach_below = reach;
      reach += level.axis.stride * level.axis.last;
      level.divisor = divisor = std::gcd(divisor, level.axis.stride);
    }
  }

  bool may_reach(std::uint64_t target, std::size_t depth = 0) {
    if (depth == count_) return target <= slack_;
    const Level& level = levels_[depth];
    if (target % level.divisor > slack_) return false;
    const std::uint64_t stride = level.axis.stride;
    const std::uint64_t least =
        target <= level.reach_below ? 0 : (target - level.reach_below - 1) / stride + 1;
    const std::uint64_t most = std::min(level.axis.last, target / stride);
    for (std::uint64_t steps = least; steps <= most; ++steps) {
      if (--budget_ < 0 || may_reach(target - steps * stride, depth + 1)) return true;
    }
    return false;
  }

 private:
  struct Level {
    Axis axis;
    std::uint64_t reach_below;  ///< the most that deeper levels and the slack can add
    std::uint64_t divisor;      ///< of this stride and all deeper ones
  };

  std::array<Level, 2 * max_rank> levels_;
  std::size_t count_ = 0;
  std::uint64_t slack_;
  int budget_ = most_search_steps;
};

}  // namespace

Footprint footprint_of(const TensorType& type) {
  if (is_empty(type.shape)) return {};
  const ByteSpan span = byte_span(type);
  Footprint footprint{span.begin, static_cast<std::uint64_t>(span.end - span.begin),
                      static_cast<std::uint64_t>(size_of(type.dtype)), axes_of(type)};
  while (!footprint.axes.empty() && footprint.axes.back().stride <= footprint.run) {
    footprint.run += footprint.axes.back().stride * footprint.axes.back().last;
    footprint.axes.pop_back();
  }
  return footprint;
}

bool may_overlap(const Footprint& a, const void* a_data, const Footprint& b, const void* b_data) {
  if (a.span == 0 || b.span == 0) return false;
  const std::uintptr_t a_lowest = a.lowest(a_data);
  const std::uintptr_t b_lowest = b.lowest(b_data);
  if (a_lowest == b_lowest) return true;
  if (a_lowest < b_lowest ? b_lowest - a_lowest >= a.span : a_lowest - b_lowest >= b.span) {
    return false;
  }
  // A shared byte is some way up from the lowest of `a`, and the rest of the way down from the
  // highest of `b`.
  return Search(a.axes, b.axes, a.run + b.run - 2).may_reach(b_lowest + b.span - 1 - a_lowest);
}

bool may_overlap_itself(const TensorType& type) {
  if (type.strides.empty() || is_empty(type.shape)) return false;
  const Footprint::Axes axes = axes_of(type);
  if (!axes.empty() && axes.back().stride == 0) return true;
  // Two elements first differ on some axis. So, shifted along it, slice 0 meets one of the others.
  const auto size = static_cast<std::uint64_t>(size_of(type.dtype));
  std::uint64_t slice_span = size;
  for (std::size_t depth = axes.size(); depth-- > 0;) {
    const Axis axis = axes[depth];
    if (axis.stride < slice_span) {
      Footprint::Axes others(axes.begin() + static_cast<std::ptrdiff_t>(depth), axes.end());
      --others.front().last;
      Search search(others, std::span<const Axis>(axes).subspan(depth + 1), 2 * size - 2);
      if (search.may_reach(slice_span - 1 - axis.stride)) return true;
    }
    slice_span += axis.stride * axis.last;
  }
  return false;
}

}  // namespace ixjit
