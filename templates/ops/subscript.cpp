// `x[key]`: reading, writing, and the gradient.

#include "templates/core/compaction.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/key.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// In place, skipping the rows that a mask leaves beats rewriting them once they fill a cache line.
constexpr std::int64_t least_skipped_row_bytes = 64;

/// Whether assigning through `mask`, which is lined up with `x`, should be a `where`, which fuses.
bool is_better_selected(const Expr& x, const Expr& mask) {
  if (!Trace::current().is_in_place() || is_surely_empty(shape_of(x))) return true;
  Size row_bytes = size_of(x.dtype());
  for (std::size_t back = 1; back <= mask.ndim() && shape_of(mask)[mask.ndim() - back].is(1);
       ++back) {
    row_bytes *= shape_of(x)[x.ndim() - back];
  }
  return row_bytes < least_skipped_row_bytes;
}

}  // namespace

Expr Expr::operator[](const Argument& key) const { return getitem(*this, key); }

Expr getitem(const Expr& x, const Key& key, const GatherOptions& options) {
  const Subscript subscript("getitem", shape_of(x), key, options.mode, options.integers_first);
  if (const std::optional<Expr> mask = subscript.whole_mask())
    return all_true_of(*mask, {x}).front();
  return gathered(x, subscript.selection(), options.fill);
}

Expr update(const Expr& x, const Key& key, const Operand& values, const ScatterOptions& options) {
  const Subscript subscript("update", shape_of(x), key, options.mode, options.integers_first);
  const Expr updates = tensor_like("update", "values", values, x.dtype());
  const std::optional<Subscript::Masked> masked = subscript.without_count(updates);
  if (!masked) return scattered(x, subscript.selection(), updates, options);

  if (options.reduce == Reduce::assign && masked->selection.view.is_identity() &&
      is_known(shape_of(x)) && is_better_selected(x, masked->mask)) {
    return where(masked->mask, masked->values, x);
  }
  return scattered(x, masked->selection, masked->values, options);
}

Expr getitem_grad(const Expr& g, const Setting& shape, const Key& key,
                  const GatherOptions& options) {
  const Shape source = SettingReader("getitem_grad", "shape", shape).shape();
  const Selection selection =
      Subscript("getitem_grad", source, key, options.mode, options.integers_first).selection();
  require_gradient_shape("getitem_grad", g, selection.view.shape);
  return added_at(g, selection);
}

}  // namespace ixjit
