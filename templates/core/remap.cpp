#include "templates/core/remap.hpp"

#include <utility>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// The transpose of `remap`: zeros of `shape`, with each `g[at]` added at `source(at)`.
Expr add_back(const Expr& g, const Dims& shape, const CoordinateMap& source) {
  if (is_empty(g.shape())) return uniform(g.dtype(), shape);
  if (is_float8(g.dtype())) {
    fail(ErrorKind::type, "vjp: this gradient is a sum, but {} can only be moved; use astype",
         name_of(g.dtype()));
  }
  auto update = [source](Reader& in, const Coordinates& loops) {
    return Scattered::Update{source(in.graph(), loops), in.read(1, loops)};
  };
  auto gradient = [source](const Expr& result, const Expr& outer,
                           const std::vector<bool>&) -> Gradients {
    return {std::nullopt, remap("vjp", outer, operand_of(result, 1).shape(), source)};
  };
  const Reduce add = g.dtype() == DType::boolean ? Reduce::amax : Reduce::add;
  return make({"sum",
               g.dtype(),
               shape,
               {uniform(g.dtype(), shape), g},
               Scattered{g.shape(), update, add},
               gradient});
}

CoordinateMap broadcast_map(const Dims& shape) {
  return [shape](Graph& graph, const Coordinates& at) {
    return broadcast_coordinates(graph, shape, at, at.size() - shape.size());
  };
}

}  // namespace

Expr remap(std::string_view operation, const Expr& x, const Dims& shape, CoordinateMap source,
           Gradient gradient) {
  if (!gradient) {
    gradient =
        linear([source, from = x.shape()](const Expr& g) { return add_back(g, from, source); });
  }
  auto element = [source = std::move(source)](Reader& in, const Coordinates& at) {
    return in.read(0, source(in.graph(), at));
  };
  return make({operation, x.dtype(), shape, {x}, Mapped{std::move(element)}, std::move(gradient)});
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

Expr broadcast_to(const Expr& x, const Setting& shape) {
  Dims target = SettingReader("broadcast_to", "shape", shape).shape();
  if (!broadcasts_to(x.shape(), target)) {
    fail(ErrorKind::value,
         "broadcast_to: x is {}, which does not broadcast to {}; counted from the last axis, each "
         "extent must be 1 or the same",
         type_name(x), to_string(target));
  }
  return expand(x, target);
}

}  // namespace ixjit
