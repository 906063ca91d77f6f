#include <algorithm>

#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::count_of;

Shape all_axes(Int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Term draw_copy(Draft& draft, const Term& x) {
  return draft.selected("copy(" + x.text + ")", x, reference::reshape(x.shape(), x.shape()));
}

Term draw_transpose(Draft& draft, const Term& x) {
  Shape axes = draft.random.permutation(x.rank());
  std::string text = draft.random.one_in(2) ? x.text + ".T" : "transpose(" + x.text + ")";
  if (draft.random.one_in(3)) {
    std::ranges::sort(axes, std::greater{});
  } else {
    text = fmt::format("transpose({}, {})", x.text, draft.axes(axes, x.rank()));
  }
  return draft.selected(text, x, reference::transpose(x.shape(), axes));
}

Term draw_swapaxes(Draft& draft, const Term& x) {
  const Int a = draft.some_axes(x.rank())[0];
  const Int b = x.rank() - 1;
  Shape axes = all_axes(x.rank());
  std::swap(axes[a], axes[b]);
  const std::string both = join({draft.axis(a, x.rank()), draft.axis(b, x.rank())});
  return draft.selected(fmt::format("swapaxes({}, {})", x.text, both), x,
                        reference::transpose(x.shape(), axes));
}

/// Splits and merges axes, and now and then moves a factor from one axis to another.
Term draw_reshape(Draft& draft, const Term& x) {
  Random& random = draft.random;
  Shape factors;
  for (Int extent : x.shape()) {
    for (const Int factor : {random.between(1, 16), random.between(2, 4)}) {
      if (extent % factor != 0) continue;
      factors.push_back(factor);
      extent /= factor;
    }
    factors.insert(factors.end() - (!factors.empty() && random.one_in(2) ? 1 : 0), extent);
  }
  if (random.one_in(4)) std::ranges::reverse(factors);
  Shape shape;
  for (const Int factor : factors) {
    if (shape.empty() || (shape.size() < 6 && !random.one_in(3))) shape.push_back(1);
    shape.back() *= factor;
  }
  Shape spelled = shape;
  if (x.size() > 0 && !shape.empty() && random.one_in(3)) {
    spelled[random.below(std::ssize(shape))] = -1;
  }
  return draft.selected(fmt::format("reshape({}, {})", x.text, draft.settings(spelled)), x,
                        reference::reshape(x.shape(), shape));
}

Term draw_flip(Draft& draft, const Term& x) {
  if (draft.random.one_in(4)) {
    return draft.selected("flip(" + x.text + ")", x,
                          reference::flip(x.shape(), all_axes(x.rank())));
  }
  const Shape axes = draft.some_axes(x.rank());
  const std::string which =
      axes.size() == 1 ? draft.axis(axes[0], x.rank()) : draft.axes(axes, x.rank());
  return draft.selected(fmt::format("flip({}, {})", x.text, which), x,
                        reference::flip(x.shape(), axes));
}

Term draw_roll(Draft& draft, const Term& x) {
  const auto draw_shift = [&](Int extent) {
    if (draft.random.one_in(12)) return draft.random.pick({INT64_MIN, INT64_MAX});
    return draft.random.one_in(2) ? draft.random.between(-3, 3)
                                  : draft.random.between(-extent, 2 * extent);
  };
  if (draft.random.one_in(4)) {
    const Int shift = draw_shift(x.size());
    const Selection flat = reference::roll({x.size()}, {shift}, {0});
    return draft.selected(fmt::format("roll({}, {})", x.text, draft.setting(shift)), x,
                          {x.shape(), flat.positions});
  }
  Shape axes = draft.some_axes(x.rank());
  if (draft.random.one_in(8)) axes.push_back(axes[0]);
  Shape shifts;
  for (const Int axis : axes) shifts.push_back(draw_shift(x.shape()[axis]));
  const std::string both = join({draft.settings(shifts), draft.axes(axes, x.rank())});
  return draft.selected(fmt::format("roll({}, {})", x.text, both), x,
                        reference::roll(x.shape(), shifts, axes));
}

/// A count of copies that leaves a term of `elements` within the draft's limit.
Int draw_copies(Draft& draft, Int elements) {
  if (draft.random.one_in(30)) return 0;
  const Int most = draft.random.pick({2, 4, 4, 40});
  return draft.random.between(1, std::min(most, draft.room(elements)));
}

Term draw_broadcast_to(Draft& draft, const Term& x) {
  Shape shape = x.shape();
  if (draft.random.one_in(2)) shape.insert(shape.begin(), 1);
  for (Int& extent : shape) {
    if (extent == 1) extent = draw_copies(draft, count_of(shape));
  }
  return draft.selected(fmt::format("broadcast_to({}, {})", x.text, draft.settings(shape)), x,
                        reference::broadcast_to(x.shape(), shape));
}

Term draw_tile(Draft& draft, const Term& x) {
  Shape reps(draft.random.between(1, x.rank() + 1), 1);
  for (const Int axis : draft.some_axes(std::ssize(reps))) {
    reps[axis] = draw_copies(draft, x.size() * count_of(reps));
  }
  return draft.selected(fmt::format("tile({}, {})", x.text, draft.settings(reps)), x,
                        reference::tile(x.shape(), reps));
}

Term draw_repeat(Draft& draft, const Term& x) {
  const Int repeats = draw_copies(draft, x.size());
  const std::string call = fmt::format("repeat({}, {}", x.text, draft.setting(repeats));
  if (draft.random.one_in(5)) {
    return draft.selected(call + ")", x, reference::repeat({x.size()}, repeats, 0));
  }
  const Int axis = draft.some_axes(x.rank())[0];
  return draft.selected(fmt::format("{}, axis={})", call, draft.axis(axis, x.rank())), x,
                        reference::repeat(x.shape(), repeats, axis));
}

Term draw_slice_call(Draft& draft, const Term& x) {
  return gathered(draft, "slice", x, pick_slices(draft, x.shape()));
}

Term draw_basic_subscript(Draft& draft, const Term& x) {
  return subscripted(draft, x, pick_key(draft, x.shape(), Arrays::none));
}

Term draw_windows(Draft& draft, const Term& x) {
  require(x.size() > 0);
  const bool all = draft.random.one_in(4);
  const Shape axes = all ? all_axes(x.rank()) : draft.some_axes(x.rank());
  Shape window;
  Int elements = x.size();
  for (const Int axis : axes) {
    const Int extent = x.shape()[axis];
    const Int width = std::clamp<Int>(draw_copies(draft, elements), 1, extent);
    window.push_back(draft.random.one_in(3) ? extent + 1 - width : width);
    elements *= width;
  }
  std::string arguments = draft.settings(window);
  if (!all) arguments += ", axis=" + draft.axes(axes, x.rank());
  return draft.selected(fmt::format("sliding_window_view({}, {})", x.text, arguments), x,
                        reference::sliding_window_view(x.shape(), window, axes));
}

}  // namespace

Steps transpose_steps() { return {draw_transpose, draw_swapaxes}; }

Steps move_steps() {
  return {draw_copy,
          draw_transpose,
          draw_transpose,
          draw_swapaxes,
          draw_reshape,
          draw_reshape,
          draw_flip,
          draw_roll,
          draw_tile,
          draw_repeat,
          draw_slice_call,
          draw_basic_subscript,
          draw_basic_subscript,
          draw_windows,
          draw_broadcast_to};
}

}  // namespace support
