#include "templates/core/view.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/put_back.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

struct ViewRule {
  StridedView view;

  Term operator()(Reader& in, const Coordinates& at) const {
    return in.read(0, view.to_source(in.graph(), at));
  }
};

struct SpreadRule {
  StridedView view;
  DType dtype;
  bool has_fill;
  bool is_vacant;  ///< nothing is spread

  Term operator()(Reader& in, const Coordinates& at) const {
    Graph& graph = in.graph();
    const Term outside = has_fill ? in.read(1, {}) : graph.constant(dtype, {});
    if (is_vacant) return outside;

    Coordinates inner(view.shape.size(), graph.literal(0));
    std::vector<Term> conditions;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const auto& [range, along] = view.axes[axis];
      const Size step = range.pitch();
      if (range.span() < 0) return outside;
      Term offset = at[axis] - range.lowest();
      if (!surely_equal(range.span(), view.source[axis])) {
        conditions.push_back(graph.within(offset, range.span()));
      }
      if (!step.is(1)) conditions.push_back(graph.below(offset % step, 1));
      if (!along) continue;
      const Term count = graph.clamp(offset / step, range.length);
      inner[*along] = range.step > 0 ? count : (range.length - 1) - count;
    }
    Term value = in.read(0, inner);
    for (; !conditions.empty(); conditions.pop_back()) {
      value = graph.select(conditions.back(), value, outside);
    }
    return value;
  }
};

/// The place between elements, `0..extent`, that a bound of a slice names: before its element, or
/// after it. It is clamped at each call, so a plan holds on both sides of an end.
Size edge_at(Size bound, bool is_after, Size extent) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  const Size edge = checked_add(bound, is_after ? 1 : 0).value_or(far);
  if (bound >= 0) return least(edge, extent);
  return extent - least(checked_multiply(edge, -1).value_or(far), extent);
}

/// The edges of a slice such as `t:t + 24`, if it lies inside the axis. Its fixed length is worth
/// the guards.
std::optional<std::pair<Size, Size>> moving_window(Size low, Size high, bool is_after,
                                                   Size extent) {
  const std::optional<Size> back = low.varies() ? checked_multiply(low, -1) : std::nullopt;
  const std::optional<Size> length = back ? checked_add(high, *back) : back;
  if (!length || length->varies() || *length <= 0 || (low < 0 && high >= 0)) return std::nullopt;
  const Size offset = (low < 0 ? extent : Size(0)) + (is_after ? 1 : 0);
  if (low < -offset || high > extent - offset) return std::nullopt;
  return std::pair(low + offset, high + offset);
}

/// A backward slice takes what lies after its `low` bound, up to and with its `high` one.
std::pair<Size, Size> edges_of(Size low, Size high, bool backward, Size extent) {
  if (const auto window = moving_window(low, high, backward, extent)) return *window;
  const Size end = edge_at(high, backward, extent);
  return {least(edge_at(low, backward, extent), end), end};
}

}  // namespace

Progression read_progression(std::string_view operation, const Slice& slice, Size extent) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  const auto read = [&](std::string_view name, const Setting& setting, std::int64_t otherwise) {
    return is_none(setting) ? MaybeInteger(otherwise)
                            : SettingReader(operation, name, setting).clamped().integer();
  };
  const MaybeInteger step = read("a slice's step", slice.step, 1);
  if (step && *step == 0) fail(ErrorKind::value, "{}: a slice's step cannot be 0", operation);
  const bool backward = step && *step < 0;
  const MaybeInteger start = read("a slice's start", slice.start, backward ? -1 : 0);
  const MaybeInteger stop = read("a slice's end", slice.stop, backward ? -far - 1 : far);
  if (extent.is(0)) return {0, 1, 0};
  if (!step || !start || !stop || extent.is(unknown)) return {0, 1, unknown};

  const auto [begin, end] =
      backward ? edges_of(*stop, *start, true, extent) : edges_of(*start, *stop, false, extent);
  const Size pitch = backward ? checked_multiply(*step, -1).value_or(far) : *step;
  const Size length = floor_div(end - begin - 1, pitch) + 1;
  if (length.is(0)) return {0, 1, 0};
  return {backward ? end - 1 : begin, length.is(1) ? Size(1) : backward ? -pitch : pitch, length};
}

StridedView StridedView::whole(const Shape& of) {
  StridedView view(of);
  for (std::size_t axis = 0; axis < of.size(); ++axis) view.walk(axis);
  return view;
}

void StridedView::walk(std::size_t axis, const Progression& range) {
  axes[axis] = {range, shape.size()};
  shape.push_back(range.length);
}

void StridedView::insert_axes(std::size_t at, const Shape& extents) {
  shape = spliced(shape, at, at, extents);
  for (Axis& axis : axes) {
    if (axis.along && *axis.along >= at) *axis.along += extents.size();
  }
}

void StridedView::narrow(std::size_t axis, const Progression& range) {
  axes[axis].range = range;
  if (const std::optional<std::size_t> along = axes[axis].along) shape[*along] = range.length;
}

bool StridedView::is_identity() const {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].along != axis || !axes[axis].range.step.is(1)) return false;
  }
  return surely_equal(shape, source);
}

bool StridedView::is_same_as(const StridedView& other) const {
  const auto is_same = [](const Axis& a, const Axis& b) {
    return a.along == b.along && surely_equal(a.range.start, b.range.start) &&
           surely_equal(a.range.step, b.range.step) && surely_equal(a.range.length, b.range.length);
  };
  return surely_equal(source, other.source) && surely_equal(shape, other.shape) &&
         std::ranges::equal(axes, other.axes, is_same);
}

Coordinates StridedView::to_source(Graph& graph, const Coordinates& at) const {
  Coordinates from;
  for (const auto& [range, along] : axes) {
    from.push_back(along ? at[*along] * range.step + range.start : graph.literal(range.start));
  }
  return from;
}

Expr viewed(std::string_view operation, const Expr& x, const StridedView& view) {
  if (view.is_identity()) return alias(x);
  Gradient gradient = linear([view](const Expr& g) { return spread("slice_grad", g, view); });
  return put_back(
      make({operation, x.dtype(), view.shape, {x}, Mapped{ViewRule{view}}, std::move(gradient)}));
}

const StridedView* view_read_by(const Expr& expr) {
  const auto* rule = element_rule<ViewRule>(expr);
  return rule == nullptr ? nullptr : &rule->view;
}

Expr spread(std::string_view operation, const Expr& x, const StridedView& view,
            const std::optional<Expr>& fill) {
  if (view.is_identity() && surely_equal(shape_of(x), view.source)) return alias(x);
  std::vector<Expr> operands{x};
  if (fill) operands.push_back(*fill);

  auto gradient = [view](const Expr&, const Expr& g, const std::vector<bool>& wanted) {
    Gradients gradients(wanted.size());
    if (wanted[0]) gradients[0] = viewed("slice", g, view);
    if (wanted.size() > 1 && wanted[1]) {
      const Expr inside = spread("vjp", uniform(DType::boolean, view.shape, {1}), view);
      gradients[1] = sum_to(where(inside, 0, g), {});
    }
    return gradients;
  };
  const bool is_vacant = is_surely_empty(shape_of(x)) || is_surely_empty(view.shape);
  return make({operation, x.dtype(), view.source, std::move(operands),
               Mapped{SpreadRule{view, x.dtype(), fill.has_value(), is_vacant}}, gradient});
}

const StridedView* spread_view_of(const Expr& expr) {
  const auto* rule = element_rule<SpreadRule>(expr);
  return rule == nullptr || rule->has_fill ? nullptr : &rule->view;
}

}  // namespace ixjit
