#include <algorithm>
#include <ixjit/internal/expressions.hpp>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/view.hpp"

namespace ixjit {
namespace {

/// The bounds of SliceOptions, as a Slice for each of its axes.
std::vector<Slice> read_slices(std::string_view operation, const SliceOptions& options) {
  const auto read = [&](std::string_view name, const Setting& setting) {
    std::vector<Argument> bounds;
    for (const MaybeInteger bound : SettingReader(operation, name, setting).clamped().integers()) {
      bounds.push_back(bound ? Argument(integer_scalar(*bound))
                             : Argument(placeholder(operation, DType::i64, {})));
    }
    return bounds;
  };
  const std::vector<Argument> starts = read("starts", options.starts);
  const std::vector<Argument> ends = read("ends", options.ends);
  const std::vector<Argument> steps = is_none(options.steps)
                                          ? std::vector<Argument>(starts.size(), none)
                                          : read("steps", options.steps);
  if (ends.size() != starts.size() || steps.size() != starts.size()) {
    const bool ends_differ = ends.size() != starts.size();
    fail(ErrorKind::value, "{}: there are {} starts but {} {}; give one of each an axis", operation,
         starts.size(), ends_differ ? ends.size() : steps.size(), ends_differ ? "ends" : "steps");
  }
  std::vector<Slice> slices;
  for (std::size_t k = 0; k < starts.size(); ++k) slices.push_back({starts[k], ends[k], steps[k]});
  return slices;
}

/// A view of which only the rank can be told.
StridedView untold_view(std::string_view operation, const Shape& source, const Setting& dropped) {
  const std::size_t count = SettingReader(operation, "decrease_axes", dropped).integers().size();
  if (count > source.size()) {
    fail(ErrorKind::value, "{}: rank {} has no {} axes to decrease", operation, source.size(),
         count);
  }
  StridedView view(source);
  view.shape = unknown_shape(source.size() - count);
  return view;
}

StridedView slice_view(std::string_view operation, const Shape& source,
                       const SliceOptions& options) {
  const std::size_t rank = source.size();
  const std::vector<Slice> slices = read_slices(operation, options);
  const Setting decreased =
      is_none(options.decrease_axes) ? Argument::list({}) : options.decrease_axes;
  const auto axes = is_none(options.axes)
                        ? first_axes(std::min(slices.size(), rank))
                        : SettingReader(operation, "axes", options.axes).distinct_axes(rank);
  const auto dropped = SettingReader(operation, "decrease_axes", decreased).distinct_axes(rank);
  if (!axes || !dropped) return untold_view(operation, source, decreased);
  if (axes->size() != slices.size()) {
    fail(ErrorKind::value, "{}: there are {} starts for {} axes of the shape {}", operation,
         slices.size(), axes->size(), to_string(source));
  }

  StridedView view(source);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto k = static_cast<std::size_t>(std::ranges::find(*axes, axis) - axes->begin());
    const Progression range =
        read_progression(operation, k < slices.size() ? slices[k] : Slice{}, source[axis]);
    if (std::ranges::count(*dropped, axis) == 0) {
      view.walk(axis, range);
    } else if (k == slices.size()) {
      fail(ErrorKind::value, "{}: axis {} is in decrease_axes, but not in axes", operation, axis);
    } else if (!agree(range.length, 1)) {
      fail(ErrorKind::value, "{}: axis {} is in decrease_axes, but comes out with length {}, not 1",
           operation, axis, range.length);
    } else {
      view.axes[axis].range.start = range.start;
    }
  }
  return view;
}

/// The places in a list of `count` tensors that the options pick.
std::vector<std::size_t> list_places(std::string_view operation, std::size_t count,
                                     const SliceOptions& options) {
  const StridedView view = slice_view(operation, {static_cast<std::int64_t>(count)}, options);
  const auto is_told = [&](const Setting& bounds) {
    return is_none(bounds) ||
           are_told(SettingReader(operation, "a bound", bounds).clamped().integers());
  };
  if (!is_told(options.starts) || !is_told(options.ends) || !is_told(options.steps)) {
    fail(ErrorKind::value,
         "{}: infer cannot tell which of a list's tensors a bound in a tensor picks", operation);
  }
  const Progression& range = view.axes.front().range;
  std::vector<std::size_t> places;
  for (std::int64_t k = 0; k < range.length; ++k) {
    places.push_back(static_cast<std::size_t>(range.start + k * range.step));
  }
  return places;
}

}  // namespace

Expr slice(const Expr& x, const SliceOptions& options) {
  return viewed("slice", x, slice_view("slice", shape_of(x), options));
}

Expr slice_grad(const Expr& g, const Setting& shape, const SliceOptions& options) {
  const Shape source = SettingReader("slice_grad", "shape", shape).shape();
  const StridedView view = slice_view("slice_grad", source, options);
  require_gradient_shape("slice_grad", g, view.shape);
  return spread("slice_grad", g, view);
}

std::vector<Expr> slice(const std::vector<Expr>& xs, const SliceOptions& options) {
  std::vector<Expr> picked;
  for (const std::size_t place : list_places("slice", xs.size(), options)) {
    picked.push_back(alias(xs[place]));
  }
  return picked;
}

std::vector<Expr> slice_grad(const std::vector<Expr>& gs, const Setting& shapes,
                             const SliceOptions& options) {
  if (!shapes.is_sequence()) {
    fail(ErrorKind::type, "slice_grad: for a list of tensors, shape is a list of shapes, not {}",
         describe(shapes));
  }
  const std::vector<std::size_t> places = list_places("slice_grad", shapes.items().size(), options);
  if (places.size() != gs.size()) {
    fail(ErrorKind::value, "slice_grad: g holds {} tensors, but the slice picks {}", gs.size(),
         places.size());
  }
  if (gs.empty() && !shapes.items().empty()) {
    fail(ErrorKind::value, "slice_grad: g holds no tensor to take a dtype from; use full instead");
  }

  std::vector<Expr> gradients;
  for (const Setting& shape : shapes.items()) {
    gradients.push_back(
        uniform(gs[0].dtype(), SettingReader("slice_grad", "shape", shape).shape()));
  }
  for (std::size_t k = 0; k < gs.size(); ++k) {
    require_dtype("slice_grad", "each of g", gs[k], gs[0].dtype());
    require_gradient_shape("slice_grad", gs[k], shape_of(gradients[places[k]]));
    gradients[places[k]] = alias(gs[k]);
  }
  return gradients;
}

Expr flip(const Expr& x, const Setting& axis) {
  const auto axes = is_none(axis) ? first_axes(x.ndim())
                                  : SettingReader("flip", "axis", axis).distinct_axes(x.ndim());
  if (!axes) return placeholder("flip", x.dtype(), shape_of(x));
  StridedView view = StridedView::whole(shape_of(x));
  for (const std::size_t along : *axes) {
    view.narrow(along, read_progression("flip", {.step = -1}, shape_of(x)[along]));
  }
  return viewed("flip", x, view);
}

}  // namespace ixjit
