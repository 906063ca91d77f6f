#include "templates/core/reduction.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/layout.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// A vector of f32 on the widest CPUs. It is the same everywhere, so that the bits are.
constexpr int ways_along_memory = 16;

/// A chunk is worth a task, and its total is a small part of what it reads.
constexpr std::int64_t least_chunk_elements = 32768;
constexpr std::int64_t least_chunk_steps = 256;

/// A running sum reads its chunks twice, so it is cut only if it has fewer lines than this. A line
/// of rows takes so many columns. Each chunk adds up the totals of all before it.
constexpr std::int64_t enough_lines = 16;
constexpr std::int64_t columns_in_line = 256;
constexpr std::int64_t most_running_chunks = 256;

constexpr std::int64_t no_chunks = std::int64_t{1} << 62;

std::int64_t power_of_two_from(std::int64_t least) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}

std::int64_t chunk_for(std::int64_t width, std::int64_t ways) {
  return power_of_two_from(
      std::max(least_chunk_steps * ways, least_chunk_elements / std::max<std::int64_t>(width, 1)));
}

template <std::int64_t width_of_line>
std::int64_t running_chunk_for(std::int64_t width, std::int64_t steps) {
  if (width / width_of_line >= enough_lines) return no_chunks;
  return std::max(chunk_for(width, 1),
                  power_of_two_from(std::max<std::int64_t>(steps, 0) / most_running_chunks));
}

/// Neighbouring axes that one Fold reduces as one.
struct Group {
  std::size_t first;
  std::size_t last;
  Size steps;
};

/// The one to reduce first, which reads the most: along memory if that is long, else the longest.
Group first_group(const Expr& x, const Layout& layout, const std::vector<bool>& is_reduced) {
  // Its totals are then a small part of what it reads.
  constexpr std::int64_t long_group = 64;
  std::vector<Group> groups;
  std::optional<std::size_t> before;
  for (const std::size_t axis : layout.long_axes()) {
    if (is_reduced[axis] && before && is_reduced[*before] && layout.continues(*before, axis)) {
      groups.back() = {groups.back().first, axis, groups.back().steps * shape_of(x)[axis]};
    } else if (is_reduced[axis]) {
      groups.push_back({axis, axis, shape_of(x)[axis]});
    }
    before = axis;
  }
  if (groups.size() == 1 || Trace::current().wants_only_types()) return groups.front();
  const auto along = std::ranges::find(groups, layout.fastest_axis(), &Group::last);
  if (along != groups.end() && along->steps >= long_group) return *along;
  return *std::ranges::max_element(
      groups, [](const Group& a, const Group& b) { return a.steps < b.steps; });
}

/// One axis of operand 0 is folded. `result_axes` gives the loop of each axis of the result.
struct AxisRule {
  std::size_t axis;
  std::vector<std::optional<std::size_t>> result_axes;

  Folded::Step operator()(Reader& in, const Coordinates& loops) const {
    Coordinates source(loops.begin(), loops.end() - 1);
    source.insert(source.begin() + static_cast<std::ptrdiff_t>(axis), loops.back());
    Coordinates at;
    for (const std::optional<std::size_t> loop : result_axes) {
      at.push_back(loop ? loops[*loop] : in.graph().literal(0));
    }
    return {in.read(0, source), at};
  }
};

class AxisReduction {
 public:
  AxisReduction(std::string_view operation, const Expr& x, const std::vector<std::size_t>& axes,
                Reduce reduce, bool keeps_axes)
      : operation_(operation),
        x_(x),
        axes_(axes),
        is_reduced_(x.ndim()),
        reduce_(reduce),
        kept_(shape_of(x)) {
    for (const std::size_t axis : axes) {
      is_reduced_[axis] = true;
      kept_[axis] = 1;
    }
    for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
      if (keeps_axes || !is_reduced_[axis]) result_axes_.push_back(axis);
    }
  }

  Expr result() const {
    const Shape shape = extents_at(result_axes_);
    if (!is_known(shape_of(x_))) return placeholder(operation_, x_.dtype(), shape);
    if (is_empty(shape_of(x_))) {
      const Scalar identity = reduce_ == Reduce::mul || reduce_ == Reduce::amin ? 1 : 0;
      return ignoring(uniform(x_.dtype(), shape, to_bits(operation_, identity, x_.dtype())), {x_});
    }
    if (!has_work(shape_of(x_))) {
      // A sum starts from +0, so it is never -0.
      const bool has_signed_zero = reduce_ == Reduce::add && is_inexact(x_.dtype());
      return reshaped(has_signed_zero ? x_ + 0 : x_, shape);
    }
    Expr totals = x_;
    for (bool goes_on = true; goes_on;) totals = fold_a_group(totals, goes_on);
    return reduce_ == Reduce::mul ? stand_in(totals, reshaped(as_scatter(), shape)) : totals;
  }

 private:
  Shape extents_at(const std::vector<std::size_t>& axes) const {
    Shape shape;
    for (const std::size_t axis : axes) shape.push_back(kept_[axis]);
    return shape;
  }

  bool has_work(const Shape& shape) const {
    return std::ranges::any_of(axes_, [&](std::size_t axis) { return shape[axis] > 1; });
  }

  /// All but the last Fold keep their axes. The last has the gradient of them all.
  Expr fold_a_group(const Expr& x, bool& goes_on) const {
    const Layout layout(x);
    const auto [first, last, steps] = first_group(x, layout, is_reduced_);
    const std::size_t merged = last - first + 1;
    const Shape left = spliced(shape_of(x), first, last + 1, Shape::filled(merged, 1));
    goes_on = has_work(left);

    AxisRule rule{first, {}};
    Shape shape;
    for (const std::size_t axis : goes_on ? first_axes(x.ndim()) : result_axes_) {
      shape.push_back(left[axis]);
      const bool is_folded = axis >= first && axis <= last;
      rule.result_axes.push_back(is_folded ? std::nullopt
                                           : std::optional(axis < first ? axis : axis - merged));
    }
    const Shape free = spliced(left, first, last + 1, {});
    const Grouping grouping =
        grouping_for(reduce_, x.dtype(), steps, element_count(free), layout.fastest_axis() == last);
    std::vector<Expr> operands{reshaped(x, spliced(free, first, first, {steps}))};
    if (!goes_on) operands.push_back(x_);
    return make(
        {operation_, x.dtype(), shape, std::move(operands),
         Folded{spliced(free, free.size(), free.size(), {steps}), std::move(rule), grouping},
         goes_on ? Gradient() : gradient()});
  }

  Gradient gradient() const {
    return [axes = axes_, reduce = reduce_, kept = kept_](
               const Expr& result, const Expr& g, const std::vector<bool>& wanted) -> Gradients {
      if (!wanted[1]) return {};
      const Expr& x = operand_of(result, 1);
      const auto spread = [&](const Expr& totals) {
        return expand(reshaped(totals, kept), shape_of(x));
      };
      if (reduce == Reduce::add) return {std::nullopt, spread(g)};
      const auto total = [&](const Expr& all) {
        return reshaped(reduced("sum", all, axes, Reduce::add, true), shape_of(g));
      };
      return {std::nullopt, gradient_of_extremes(x, result, g, spread, total)};
    };
  }

  /// The same product, whose gradient is right at zeros and past the range of its dtype.
  Expr as_scatter() const {
    Selection everything(operation_, StridedView::whole(shape_of(x_)));
    everything.through.push_back({kept_, [kept = kept_](Graph& graph, const Coordinates& at) {
                                    return broadcast_coordinates(graph, kept, at, 0);
                                  }});
    return scattered(uniform(x_.dtype(), kept_), everything, x_,
                     {.reduce = Reduce::mul, .include_self = false});
  }

  std::string_view operation_;
  Expr x_;
  std::vector<std::size_t> axes_;
  std::vector<bool> is_reduced_;
  Reduce reduce_;
  Shape kept_;
  std::vector<std::size_t> result_axes_;
};

}  // namespace

Grouping grouping_for(Reduce reduce, DType dtype, Size steps, Size width, bool is_contiguous) {
  // The exact total of a mean of integers is as wide as a complex number.
  const bool fills_lanes = !is_complex(dtype) && !(reduce == Reduce::mean && is_integer(dtype));
  const bool may_have_ways = is_contiguous && fills_lanes && !Trace::current().wants_only_types();
  const int ways = may_have_ways && steps >= ways_along_memory ? ways_along_memory : 1;
  return {reduce, ways, false, false, greatest(applied(chunk_for, width, ways), least_chunk_steps)};
}

Expr reduced(std::string_view operation, const Expr& x, const std::vector<std::size_t>& axes,
             Reduce reduce, bool keeps_axes) {
  if (x.dtype() == DType::boolean && reduce == Reduce::add) reduce = Reduce::amax;
  if (!is_half(x.dtype())) return AxisReduction(operation, x, axes, reduce, keeps_axes).result();
  return astype(reduced(operation, astype(x, DType::f32), axes, reduce, keeps_axes), x.dtype());
}

Expr running_sums(const Expr& x, std::size_t axis, bool include_initial) {
  if (is_half(x.dtype())) {
    return astype(running_sums(astype(x, DType::f32), axis, include_initial), x.dtype());
  }
  const Size length = shape_of(x)[axis];
  const Size steps = extent_sum("cumsum", length, include_initial ? 1 : 0);
  const Shape shape = spliced(shape_of(x), axis, axis + 1, {steps});
  if (!is_known(shape)) return placeholder("cumsum", x.dtype(), shape);
  if (is_empty(shape_of(x))) return ignoring(uniform(x.dtype(), shape), {x});

  if (length < 2)
    return include_initial ? concat({uniform(x.dtype(), shape_of(x)), x}, axis) : alias(x);

  const Shape free = spliced(shape, axis, axis + 1, {});
  const Size width = element_count(free);
  const bool is_contiguous = Layout(x).fastest_axis() == axis;
  Grouping grouping = grouping_for(Reduce::add, x.dtype(), length, width, is_contiguous);
  grouping.is_running = true;
  grouping.has_initial = include_initial;
  const auto chunk = is_contiguous ? running_chunk_for<1> : running_chunk_for<columns_in_line>;
  grouping.chunk = greatest(applied(chunk, width, length), least_chunk_steps);

  auto step = [=](Reader& in, const Coordinates& loops) -> Folded::Step {
    Coordinates at(loops.begin(), loops.end() - 1);
    at.insert(at.begin() + static_cast<std::ptrdiff_t>(axis), loops.back());
    const Term value = in.read(0, at);
    if (include_initial) at[axis] = at[axis] + 1;
    return {value, at};
  };
  const auto transposed = [=](const Expr& g) {
    StridedView backward = StridedView::whole(shape_of(g));
    backward.narrow(axis, {steps - 1, -1, length});
    return flip(running_sums(viewed("flip", g, backward), axis, false), axis);
  };
  return make({"cumsum",
               x.dtype(),
               shape,
               {x},
               Folded{spliced(free, free.size(), free.size(), {length}), step, grouping},
               linear(transposed)});
}

Expr gradient_of_extremes(const Expr& x, const Expr& result, const Expr& g,
                          const std::function<Expr(const Expr&)>& spread,
                          const std::function<Expr(const Expr&)>& total) {
  if (!is_float(g.dtype())) {
    fail(ErrorKind::type,
         "vjp: the gradient of a minimum or maximum needs floats, not {}; use astype",
         type_name(g));
  }
  const Expr wins = is_result(x, spread(result));
  return where(wins, spread(g / maximum(total(astype(wins, g.dtype())), 1)), 0);
}

}  // namespace ixjit
