#include "templates/core/compaction.hpp"

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <limits>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// A tensor of `shape` whose elements are their own row-major position, as narrow as will do.
Expr own_positions(const Shape& shape) {
  const bool is_narrow =
      is_known(shape) && element_count(shape) <= std::numeric_limits<std::int32_t>::max();
  const DType dtype = is_narrow ? DType::i32 : DType::i64;
  auto element = [shape, dtype](Reader& in, const Coordinates& at) {
    return in.graph().cast(position_in(in.graph(), shape, at), dtype);
  };
  return make({"nonzero", dtype, shape, {}, Mapped{element}});
}

}  // namespace

Expr Compaction::count() const { return getitem(table, -1); }

Expr Compaction::is_present() const { return arange(integer_scalar(length)) < count(); }

Expr Compaction::elements(const Expr& x) const {
  auto gradient = [short_of = may_fall_short](const Expr& result, const Expr& g,
                                              const std::vector<bool>&) -> Gradients {
    const Compaction again{operand_of(result, 0), operand_of(result, 1), shape_of(g)[0], short_of};
    return {std::nullopt, std::nullopt, added_at(g, again.rows("vjp", shape_of(again.mask)))};
  };
  return make({"compact", x.dtype(), {length}, {mask, table, x}, Compacted{}, gradient});
}

Selection Compaction::rows(std::string_view operation, const Shape& shape) const {
  StridedView view(shape);
  view.shape.push_back(length);
  for (std::size_t axis = mask.ndim(); axis < shape.size(); ++axis) view.walk(axis);
  Selection selection(operation, view);
  selection.unique = true;
  selection.look_up_positions(0, mask.ndim(), elements(own_positions(shape_of(mask))), 0);
  if (may_fall_short) selection.keep_where(is_present(), 0);
  return selection;
}

std::vector<Expr> all_true_of(const Expr& mask, const std::vector<Expr>& xs) {
  const bool has_no_flags = is_empty(shape_of(mask));
  const std::optional<Trace::Tally> tally =
      has_no_flags ? std::nullopt : Trace::current().tally_of(mask);
  std::vector<Expr> picked;
  for (const Expr& x : xs) {
    if (tally && !tally->count.is(0)) {
      picked.push_back(Compaction{mask, tally->table, tally->count, false}.elements(x));
    } else {
      const Shape shape{tally || has_no_flags ? 0 : unknown};
      picked.push_back(ignoring(uniform(x.dtype(), shape), {x}));
    }
  }
  return picked;
}

std::vector<Expr> constant_coordinates(const Dims& shape, const std::vector<std::int64_t>& flags) {
  const Dims strides = row_major_strides(shape);
  std::vector<Expr> positions;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> along;
    for (std::size_t k = 0; k < flags.size(); ++k) {
      if (flags[k] != 0) {
        along.push_back(static_cast<std::int64_t>(k) / strides[axis] % shape[axis]);
      }
    }
    positions.push_back(integer_literal({std::ssize(along)}, along));
  }
  return positions;
}

void require_mask(std::string_view operation, const Expr& mask) {
  if (mask.dtype() == DType::boolean) return;
  fail(ErrorKind::type, "{}: the mask is {}, but must be bool; write m != 0, or use astype",
       operation, type_name(mask));
}

void require_mask_fits(std::string_view operation, const Expr& mask, const Shape& shape,
                       std::size_t first_axis) {
  const std::size_t end = std::min(first_axis + mask.ndim(), shape.size());
  if (agree(shape_of(mask), extents_between(shape, first_axis, end))) return;
  fail(ErrorKind::index,
       "{}: the mask is {}, but must have the extents of the shape {} from axis {} on", operation,
       type_name(mask), to_string(shape), first_axis);
}

Expr true_positions(const Expr& mask) {
  if (const auto flags = literal_integers(mask)) {
    return constant_coordinates(Dims{std::ssize(*flags)}, *flags).front();
  }
  const Shape shape = mask.ndim() == 0 ? Shape{1} : shape_of(mask);
  return all_true_of(reshaped(mask, shape), {own_positions(shape)}).front();
}

}  // namespace ixjit
