#include "templates/core/remap.hpp"

#include <utility>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/put_back.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

struct RemapRule {
  CoordinateMap source;

  Term operator()(Reader& in, const Coordinates& at) const {
    return in.read(0, source(in.graph(), at));
  }
};

/// The transpose of `remap`: zeros of `shape`, with each `g[at]` added at `source(at)`.
Expr add_back(const Expr& g, const Dims& shape, const CoordinateMap& source) {
  if (is_empty(g.shape())) return uniform(g.dtype(), shape);
  if (is_float8(g.dtype())) {
    fail(ErrorKind::type, "vjp: this gradient is a sum, but {} can only be moved; use astype",
         name_of(g.dtype()));
  }
  Selection everything("sum", StridedView::whole(g.shape()));
  everything.through.push_back({shape, source});
  return added_at(g, everything);
}

CoordinateMap broadcast_map(const Dims& shape) {
  return [shape](Graph& graph, const Coordinates& at) {
    return broadcast_coordinates(graph, shape, at, at.size() - shape.size());
  };
}

/// Flattens only within the groups of axes that are split or merged, so that every other
/// coordinate passes through untouched.
Coordinates regrouped(Graph& graph, const Dims& from, const Dims& to, const Coordinates& at) {
  Coordinates source(from.size(), graph.literal(0));
  std::size_t next_to = 0;
  for (std::size_t begin = 0, end = 0; begin < from.size(); begin = end) {
    Term flat = graph.literal(0);
    std::int64_t from_size = from[end++];
    for (std::int64_t to_size = 1; to_size != from_size;) {
      if (to_size > from_size) {
        from_size *= from[end++];
      } else {
        if (to[next_to] != 1) flat = flat * to[next_to] + at[next_to];
        to_size *= to[next_to++];
      }
    }
    for (std::size_t axis = begin; axis < end; ++axis) {
      from_size /= from[axis];
      source[axis] = axis == begin ? flat / from_size : flat / from_size % from[axis];
    }
  }
  return source;
}

}  // namespace

Expr remap(std::string_view operation, const Expr& x, const Dims& shape, CoordinateMap source,
           Gradient gradient) {
  if (!gradient) {
    gradient =
        linear([source, from = x.shape()](const Expr& g) { return add_back(g, from, source); });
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
    return Remap{operand_of(expr, 0).shape(), rule->source};
  }
  const StridedView* view = view_read_by(expr);
  if (view == nullptr) return std::nullopt;
  return Remap{view->source, std::bind_front(&StridedView::to_source, *view)};
}

Coordinates all_of_shape(Graph& graph, const Dims& shape) {
  Coordinates loops;
  for (const std::int64_t extent : shape) loops.push_back(graph.loop(extent));
  return loops;
}

Term position_in(Graph& graph, const Dims& shape, const Coordinates& at) {
  Term position = graph.literal(0);
  for (std::size_t axis = 0; axis < at.size(); ++axis) position = position * shape[axis] + at[axis];
  return position;
}

Coordinates broadcast_coordinates(Graph& graph, const Dims& shape, const Coordinates& at,
                                  std::size_t first) {
  Coordinates source(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    source[axis] = shape[axis] == 1 ? graph.literal(0) : at[first + axis];
  }
  return source;
}

Expr expand(const Expr& x, const Dims& shape) {
  if (x.shape() == shape) return alias(x);
  return remap("broadcast_to", x, shape, broadcast_map(x.shape()),
               linear([from = x.shape()](const Expr& g) { return sum_to(g, from); }));
}

Expr sum_to(const Expr& g, const Dims& shape) {
  if (element_count(g.shape()) == element_count(shape)) return reshaped(g, shape);
  return add_back(g, shape, broadcast_map(shape));
}

Expr reshaped(const Expr& x, const Dims& shape) {
  if (x.shape() == shape) return alias(x);
  auto source = [from = x.shape(), shape](Graph& graph, const Coordinates& at) {
    return regrouped(graph, from, shape, at);
  };
  return remap("reshape", x, shape, source,
               linear([from = x.shape()](const Expr& g) { return reshaped(g, from); }));
}

Expr flattened(const Expr& x) { return reshaped(x, {extent_product("reshape", x.shape())}); }

}  // namespace ixjit
