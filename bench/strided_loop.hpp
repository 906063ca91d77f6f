#pragma once

// The loop under every general kernel, made as frameworks make theirs: it learns shapes and strides
// at run time, merges the loops that it can, and hands out runs along the innermost one.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "bench/view.hpp"
#include "tools/workload/thread_team.hpp"

namespace ixjit::bench {

/// The shape that views broadcast to. One of lower rank lacks its last axes, not its first.
template <std::size_t N>
Dims common_shape(const std::array<View, N>& views) {
  Dims shape;
  for (const View& view : views) {
    shape.resize(std::max(shape.size(), view.shape.size()), 1);
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      if (view.shape[axis] != 1) shape[axis] = view.shape[axis];
    }
  }
  return shape;
}

/// Walks `N` views together, in row-major order. The first is the destination.
template <std::size_t N>
class StridedLoop {
 public:
  using Pointers = std::array<std::byte*, N>;
  using Strides = std::array<std::int64_t, N>;

  explicit StridedLoop(const std::array<View, N>& views) {
    const Dims shape = common_shape(views);
    for (std::size_t at = 0; at < N; ++at) origin_[at] = views[at].data;
    count_ = element_count(shape);
    bytes_ = 2 * count_ * views[0].width;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      Strides strides{};
      for (std::size_t at = 0; at < N; ++at) {
        const View& view = views[at];
        if (axis < view.shape.size() && view.shape[axis] != 1) strides[at] = view.strides[axis];
      }
      if (shape[axis] != 1) add_outer_loop({shape[axis], strides});
    }
    depth_ = std::max<std::size_t>(depth_, 1);
  }

  /// Calls `inner(pointers, strides, length)` for each run, with the elements shared out evenly.
  template <class Inner>
  void run(tools::ThreadTeam& team, const Inner& inner) const {
    team.split(count_, bytes_,
               [&](std::int64_t begin, std::int64_t end) { walk(begin, end, inner); });
  }

  /// The same for a scatter. Threads can share it only along an outermost loop that steps through
  /// the destination itself, since any other may hit an element twice.
  template <class Inner>
  void run_in_order(tools::ThreadTeam& team, const Inner& inner) const {
    const Loop& outermost = loops_[depth_ - 1];
    const std::int64_t parts = outermost.strides[0] != 0 ? outermost.extent : 1;
    team.split(parts, bytes_, [&](std::int64_t begin, std::int64_t end) {
      walk(begin * (count_ / parts), end * (count_ / parts), inner);
    });
  }

 private:
  static constexpr std::size_t most_loops = 8;

  struct Loop {
    std::int64_t extent = 1;
    Strides strides{};
  };

  void add_outer_loop(const Loop& outer) {
    bool continues = depth_ > 0;
    for (std::size_t at = 0; at < N && continues; ++at) {
      continues = outer.strides[at] == loops_[depth_ - 1].strides[at] * loops_[depth_ - 1].extent;
    }
    if (continues) {
      loops_[depth_ - 1].extent *= outer.extent;
    } else {
      loops_.at(depth_++) = outer;
    }
  }

  static void advance(Pointers& pointers, const Loop& loop, std::int64_t steps) {
    for (std::size_t at = 0; at < N; ++at) pointers[at] += steps * loop.strides[at];
  }

  template <class Inner>
  void walk(std::int64_t begin, std::int64_t end, const Inner& inner) const {
    if (begin == end) return;
    // Local copies, which a store through a byte pointer cannot be feared to change.
    const std::array<Loop, most_loops> loops = loops_;
    const std::size_t depth = depth_;
    std::array<std::int64_t, most_loops> place{};
    Pointers pointers = origin_;
    std::int64_t rest = begin;
    for (std::size_t level = 0; level < depth; ++level) {
      place[level] = rest % loops[level].extent;
      rest /= loops[level].extent;
      advance(pointers, loops[level], place[level]);
    }
    for (std::int64_t left = end - begin, skipped = place[0]; left > 0; skipped = 0) {
      const std::int64_t length = std::min(left, loops[0].extent - skipped);
      inner(pointers, loops[0].strides, length);
      left -= length;
      advance(pointers, loops[0], -skipped);
      for (std::size_t level = 1; level < depth; ++level) {
        if (++place[level] < loops[level].extent) {
          advance(pointers, loops[level], 1);
          break;
        }
        advance(pointers, loops[level], 1 - place[level]);
        place[level] = 0;
      }
    }
  }

  Pointers origin_{};
  std::array<Loop, most_loops> loops_{};  ///< innermost first
  std::size_t depth_ = 0;
  std::int64_t count_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace ixjit::bench
