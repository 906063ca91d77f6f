#include "templates/core/remap.hpp"

#include <utility>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/put_back.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

struct RemapRule {
  CoordinateMap source;

  Term operator()(Reader& in, const Coordinates& at) const {
    return in.read(0, source(in.graph(), at));
  }
};

void require_summable(const Expr& g) {
  if (!is_float8(g.dtype())) return;
  fail(ErrorKind::type, "vjp: this gradient is a sum, but {} can only be moved; use astype",
       name_of(g.dtype()));
}

/// The transpose of `remap`: zeros of `shape`, with each `g[at]` added at `source(at)`.
Expr add_back(const Expr& g, const Shape& shape, const CoordinateMap& source) {
  if (is_surely_empty(shape_of(g))) return uniform(g.dtype(), shape);
  require_summable(g);
  Selection everything("sum", StridedView::whole(shape_of(g)));
  everything.through.push_back({shape, source});
  return added_at(g, everything);
}

CoordinateMap broadcast_map(const Shape& from, const Shape& to) {
  return [shape = as_broadcast(from, to)](Graph& graph, const Coordinates& at) {
    return broadcast_coordinates(graph, shape, at, at.size() - shape.size());
  };
}

/// Where the shortest runs of axes end that start at these and are sure to have as many elements.
/// That of `from` has at least one axis.
std::pair<std::size_t, std::size_t> group_ends(const Shape& from, std::size_t from_begin,
                                               const Shape& to, std::size_t to_begin) {
  Size from_size = 1;
  for (std::size_t from_end = from_begin; from_end < from.size();) {
    from_size *= from[from_end++];
    Size to_size = 1;
    for (std::size_t to_end = to_begin;; to_size *= to[to_end++]) {
      if (surely_equal(from_size, to_size)) return {from_end, to_end};
      if (to_end == to.size()) break;
    }
  }
  return {from.size(), to.size()};
}

/// Flattens only within the groups of axes that are split or merged, so that every other
/// coordinate passes through untouched.
Coordinates regrouped(Graph& graph, const Shape& from, const Shape& to, const Coordinates& at) {
  Coordinates source;
  for (std::size_t next_to = 0; source.size() < from.size();) {
    const std::size_t begin = source.size();
    const auto [end, to_end] = group_ends(from, begin, to, next_to);
    Term flat = graph.literal(0);
    for (; next_to < to_end; ++next_to) {
      if (!to[next_to].is(1)) flat = flat * to[next_to] + at[next_to];
    }
    for (std::size_t axis = begin; axis < end; ++axis) {
      const Term count = flat / element_count(extents_between(from, axis + 1, end));
      source.push_back(axis == begin ? count : count % from[axis]);
    }
  }
  return source;
}

}  // namespace

Expr remap(std::string_view operation, const Expr& x, const Shape& shape, CoordinateMap source,
           Gradient gradient) {
  if (!gradient) {
    gradient =
        linear([source, from = shape_of(x)](const Expr& g) { return add_back(g, from, source); });
  }
  return put_back(make({operation,
                        x.dtype(),
                        shape,
                        {x},
                        Mapped{RemapRule{std::move(source)}},
                        std::move(gradient)}));
}

std::optional<Remap> remap_of(const Expr& expr) {
  if (const auto* rule = element_rule<RemapRule>(expr)) {
    return Remap{shape_of(operand_of(expr, 0)), rule->source};
  }
  const StridedView* view = view_read_by(expr);
  if (view == nullptr) return std::nullopt;
  return Remap{view->source, std::bind_front(&StridedView::to_source, *view)};
}

Coordinates all_of_shape(Graph& graph, const Shape& shape) {
  Coordinates loops;
  for (const Size extent : shape) loops.push_back(graph.loop(extent));
  return loops;
}

Term position_in(Graph& graph, const Shape& shape, const Coordinates& at) {
  Term position = graph.literal(0);
  for (std::size_t axis = 0; axis < at.size(); ++axis) position = position * shape[axis] + at[axis];
  return position;
}

Coordinates broadcast_coordinates(Graph& graph, const Shape& shape, const Coordinates& at,
                                  std::size_t first) {
  Coordinates source(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    source[axis] = shape[axis].is(1) ? graph.literal(0) : at[first + axis];
  }
  return source;
}

Expr expand(const Expr& x, const Shape& shape) {
  if (surely_equal(shape_of(x), shape)) return alias(x);
  return remap("broadcast_to", x, shape, broadcast_map(shape_of(x), shape),
               linear([from = shape_of(x)](const Expr& g) { return sum_to(g, from); }));
}

Expr sum_to(const Expr& g, const Shape& shape) {
  if (surely_equal(element_count(shape_of(g)), element_count(shape))) return reshaped(g, shape);
  require_summable(g);
  const Shape kept =
      spliced(as_broadcast(shape, shape_of(g)), 0, 0, Shape::filled(g.ndim() - shape.size(), 1));
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis].is(1)) axes.push_back(axis);
  }
  return reshaped(reduced("sum", g, axes, Reduce::add, /*keeps_axes=*/true), shape);
}

Expr reshaped(const Expr& x, const Shape& shape) { return reshaped(x, shape, shape_of(x)); }

Expr reshaped(const Expr& x, const Shape& shape, const Shape& from) {
  if (surely_equal(shape_of(x), shape)) return alias(x);
  auto source = [from, shape](Graph& graph, const Coordinates& at) {
    return regrouped(graph, from, shape, at);
  };
  return remap("reshape", x, shape, source,
               linear([from](const Expr& g) { return reshaped(g, from); }));
}

Expr flattened(const Expr& x) { return reshaped(x, {extent_product("reshape", shape_of(x))}); }

}  // namespace ixjit
