#include "base/fail.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {

Expr astype(const Expr& x, DType dtype) {
  if (x.dtype() == dtype) return alias(x);
  if (is_float8(x.dtype()) || is_float8(dtype)) {
    fail(ErrorKind::type, "astype: cannot convert {} to {}, since 8-bit floats can only be moved",
         type_name(x), name_of(dtype));
  }
  ElementGradient gradient;
  if (is_inexact(x.dtype()) && is_inexact(dtype)) {
    gradient = [from = x.dtype()](const Expr&, const Expr& g, std::size_t) {
      return astype(g, from);
    };
  }
  return elementwise(
      "astype", dtype, {x},
      [dtype](Graph& graph, const Terms& terms) { return graph.cast(terms[0], dtype); }, gradient);
}

}  // namespace ixjit
