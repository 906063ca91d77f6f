#include "templates/core/view.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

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

  Term operator()(Reader& in, const Coordinates& at) const {
    Graph& graph = in.graph();
    const Term outside = has_fill ? in.read(1, {}) : graph.constant(dtype, {});
    if (is_empty(view.shape)) return outside;

    Coordinates inner(view.shape.size(), graph.literal(0));
    std::vector<Term> conditions;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const auto& [range, along] = view.axes[axis];
      const std::int64_t step = std::abs(range.step);
      Term offset = at[axis] - range.lowest();
      if (range.span() != view.source[axis]) {
        conditions.push_back(graph.within(offset, range.span()));
      }
      if (step != 1) conditions.push_back(graph.below(offset % step, 1));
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

}  // namespace

Progression read_progression(std::string_view operation, const Slice& slice, std::int64_t extent) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  const auto read = [&](std::string_view name, const Setting& setting, std::int64_t otherwise) {
    return is_none(setting) ? MaybeInteger(otherwise)
                            : SettingReader(operation, name, setting).clamped().integer();
  };
  const MaybeInteger step = read("a slice's step", slice.step, 1);
  if (step == MaybeInteger(0)) fail(ErrorKind::value, "{}: a slice's step cannot be 0", operation);
  const bool backward = step.value_or(1) < 0;
  const MaybeInteger start = read("a slice's start", slice.start, backward ? far : 0);
  const MaybeInteger stop = read("a slice's end", slice.stop, backward ? -far - 1 : far);
  if (extent == 0) return {0, 1, 0};
  if (!step || !start || !stop || extent == unknown) return {0, 1, unknown};

  const auto place = [&](std::int64_t bound) {
    const std::int64_t before = backward ? -1 : 0;
    return std::clamp(bound < 0 ? bound + extent : bound, before, extent + before);
  };
  const std::int64_t distance =
      backward ? place(*start) - place(*stop) : place(*stop) - place(*start);
  if (distance <= 0) return {0, 1, 0};
  const std::int64_t length = (distance - 1) / std::abs(std::max(*step, -far)) + 1;
  return {place(*start), length == 1 ? 1 : *step, length};
}

StridedView StridedView::whole(const Dims& of) {
  StridedView view(of);
  for (std::size_t axis = 0; axis < of.size(); ++axis) view.walk(axis);
  return view;
}

void StridedView::walk(std::size_t axis, const Progression& range) {
  axes[axis] = {range, shape.size()};
  shape.push_back(range.length);
}

void StridedView::insert_axes(std::size_t at, const Dims& extents) {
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
    if (axes[axis].along != axis || axes[axis].range.step != 1) return false;
  }
  return shape == source;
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
  if (view.is_identity() && x.shape() == view.source) return alias(x);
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
  return make({operation, x.dtype(), view.source, std::move(operands),
               Mapped{SpreadRule{view, x.dtype(), fill.has_value()}}, gradient});
}

const StridedView* spread_view_of(const Expr& expr) {
  const auto* rule = element_rule<SpreadRule>(expr);
  return rule == nullptr || rule->has_fill ? nullptr : &rule->view;
}

}  // namespace ixjit
