#include "base/fail.hpp"
#include "templates/core/compaction.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// A tensor of `shape` whose elements are their own coordinate on `axis`.
Expr own_coordinates(const Shape& shape, std::size_t axis) {
  auto element = [axis](Reader&, const Coordinates& at) { return at[axis]; };
  return make({"nonzero", DType::i64, shape, {}, Mapped{element}});
}

}  // namespace

std::vector<Expr> nonzero(const Expr& m) {
  if (m.ndim() == 0) {
    fail(ErrorKind::value, "nonzero: m is {}, which has no axis; reshape it to [1]", type_name(m));
  }
  const Expr mask = astype(m, DType::boolean);
  if (const auto flags = literal_integers(mask)) return constant_coordinates(m.shape(), *flags);
  std::vector<Expr> coordinates;
  for (const std::size_t axis : first_axes(m.ndim())) {
    coordinates.push_back(own_coordinates(shape_of(m), axis));
  }
  return all_true_of(mask, coordinates);
}

std::pair<Expr, Expr> compact(const Expr& x, const Expr& m, const Setting& size,
                              const CompactOptions& options) {
  require_mask("compact", m);
  require_mask_fits("compact", m, shape_of(x), 0);
  if (m.ndim() == 0) return compact(getitem(x, none), getitem(m, none), size, options);
  const Size wanted = SettingReader("compact", "size", size).extent();
  const Expr padding = fill_like("compact", "fill", options.fill, x.dtype());
  const Shape shape = spliced(shape_of(x), 0, m.ndim(), {wanted});
  if (!is_known(shape) || !is_known(shape_of(x)) || !is_known(shape_of(m))) {
    return {placeholder("compact", x.dtype(), shape), placeholder("compact", DType::i64, {})};
  }
  if (is_empty(shape_of(m)))
    return {ignoring(expand(padding, shape), {x}), uniform(DType::i64, {})};

  const Size length = least(wanted, element_count(shape_of(m)));
  const Compaction first{m, Trace::current().counted(m), length, true};
  const Expr rows = m.ndim() == x.ndim() ? where(first.is_present(), first.elements(x), padding)
                                         : gathered(x, first.rows("compact", shape_of(x)), padding);
  StridedView front = StridedView::whole(shape);
  front.narrow(0, {0, 1, length});
  return {spread("compact", rows, front, padding), first.count()};
}

Expr where(const Expr& m, const Operand& a, const Operand& b) {
  require_mask("where", m);
  const DType dtype = common_dtype("where", a, b, /*may_widen=*/false);
  return elementwise(
      "where", dtype, {m, tensor_like("where", "a", a, dtype), tensor_like("where", "b", b, dtype)},
      [](Graph& graph, const Terms& terms) { return graph.select(terms[0], terms[1], terms[2]); },
      [](const Expr& result, const Expr& g, std::size_t operand) -> std::optional<Expr> {
        if (operand == 0) return std::nullopt;
        return operand == 1 ? where(operand_of(result, 0), g, 0)
                            : where(operand_of(result, 0), 0, g);
      });
}

}  // namespace ixjit
