#include "templates/core/elementwise.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {

Expr astype(const Expr& x, DType dtype) {
  if (x.dtype() == dtype) return alias(x);
  ElementGradient gradient;
  const auto carries_gradient = [](DType one) { return is_inexact(one) || is_float8(one); };
  if (carries_gradient(x.dtype()) && carries_gradient(dtype)) {
    gradient = [from = x.dtype()](const Expr&, const Expr& g, std::size_t) {
      return astype(g, from);
    };
  }
  return elementwise(
      "astype", dtype, {x},
      [dtype](Graph& graph, const Terms& terms) { return graph.cast(terms[0], dtype); }, gradient);
}

}  // namespace ixjit
