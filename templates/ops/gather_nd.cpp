// ONNX's GatherND and ScatterND: the last axis of the index holds coordinates.

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

Selection tuple_selection(std::string_view operation, const Expr& x, const Index& index,
                          std::int64_t batch_dims, IndexMode mode) {
  const Expr i = to_index(operation, index);
  require_index(operation, i);
  if (batch_dims < 0 || batch_dims >= std::ssize(shape_of(i)) ||
      batch_dims > std::ssize(shape_of(x))) {
    fail(ErrorKind::value,
         "{}: i is {} and x is {}, but i needs {} batch axes of x, then a last axis of coordinates",
         operation, type_name(i), type_name(x), batch_dims);
  }
  const auto batch = static_cast<std::size_t>(batch_dims);
  const std::int64_t depth = shape_of(i).back();
  if (depth == unknown) {
    fail(ErrorKind::value, "{}: i is {}, but infer needs to know its last extent", operation,
         type_name(i));
  }
  if (depth > std::ssize(shape_of(x)) - batch_dims) {
    fail(ErrorKind::value,
         "{}: i is {}, so it holds {} coordinates, but {} has only {} axes to index", operation,
         type_name(i), depth, type_name(x), x.ndim() - batch);
  }
  if (!agree(extents_between(shape_of(x), 0, batch), extents_between(shape_of(i), 0, batch))) {
    fail(ErrorKind::value, "{}: i is {} and x is {}, but their first {} extents must match",
         operation, type_name(i), type_name(x), batch);
  }

  StridedView view(shape_of(x));
  for (std::size_t axis = 0; axis < batch; ++axis) {
    view.walk(axis, {0, 1, plainer(shape_of(x)[axis], shape_of(i)[axis])});
  }
  for (std::size_t axis = batch; axis + 1 < i.ndim(); ++axis)
    view.shape.push_back(shape_of(i)[axis]);
  const std::size_t rest = batch + static_cast<std::size_t>(depth);
  for (std::size_t axis = rest; axis < x.ndim(); ++axis) view.walk(axis);

  Selection selection(operation, view);
  selection.look_up_tuples(batch, i, mode);
  // Tuples of no coordinates all select the whole; a mask keeps that from passing for a slice.
  if (depth == 0) selection.keep_where(uniform(DType::boolean, {}, {1}), 0);
  return selection;
}

}  // namespace

Expr gather_nd(const Expr& x, const Index& i, const Setting& batch_dims,
               const GatherOptions& options) {
  const MaybeInteger batch = SettingReader("gather_nd", "batch_dims", batch_dims).integer();
  if (!batch) {
    fail(ErrorKind::value, "gather_nd: infer cannot tell the rank when batch_dims is in a tensor");
  }
  return gathered(x, tuple_selection("gather_nd", x, i, *batch, options.mode), options.fill);
}

Expr scatter_nd(const Expr& x, const Index& i, const Operand& values,
                const ScatterOptions& options) {
  return scattered(x, tuple_selection("scatter_nd", x, i, 0, options.mode), values, options);
}

}  // namespace ixjit
