// One index for one axis: `take` and its inverse.

#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

Selection take_selection(std::string_view operation, const Expr& x, const Index& index,
                         const Setting& axis, IndexMode mode) {
  const Expr i = to_index(operation, index);
  const std::optional<std::size_t> told = SettingReader(operation, "axis", axis).axis(x.ndim());
  const std::size_t along = told.value_or(0);
  StridedView view(told ? shape_of(x) : unknown_shape(x.ndim()));
  for (std::size_t other = 0; other < along; ++other) view.walk(other);
  for (const Size extent : shape_of(i)) view.shape.push_back(told ? extent : Size(unknown));
  for (std::size_t other = along + 1; other < x.ndim(); ++other) view.walk(other);

  Selection selection(operation, view);
  selection.look_up(along, i, along, mode);
  selection.unique = i.ndim() == 0;
  return selection;
}

}  // namespace

Expr take(const Expr& x, const Index& i, const Setting& axis, const GatherOptions& options) {
  if (is_none(axis)) return take(flattened(x), i, 0, options);
  return gathered(x, take_selection("take", x, i, axis, options.mode), options.fill);
}

Expr index_reduce(const Expr& x, const Index& i, const Operand& values, const Setting& axis,
                  const ScatterOptions& options) {
  if (is_none(axis))
    return reshaped(index_reduce(flattened(x), i, values, 0, options), shape_of(x));
  return scattered(x, take_selection("index_reduce", x, i, axis, options.mode), values, options);
}

}  // namespace ixjit
