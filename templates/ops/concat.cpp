// Joining tensors along an axis, and cutting one apart again.

#include "templates/ops/concat.hpp"

#include <algorithm>
#include <memory>
#include <span>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/view.hpp"

namespace ixjit {
namespace {

/// Proving where each piece of varying length lies takes time with the square of their number.
constexpr std::size_t most_fused_varying_pieces = 32;

Expr piece_of(std::string_view operation, const Expr& x, std::size_t axis, Size start,
              Size length) {
  StridedView view = StridedView::whole(shape_of(x));
  view.narrow(axis, {start, 1, length});
  return viewed(operation, x, view);
}

/// Chooses among pieces, none of them sure to be empty, by a balanced tree of selects.
struct ConcatRule {
  std::size_t axis;
  std::vector<Size> starts;  ///< one a piece, and the end of the last

  Term operator()(Reader& in, const Coordinates& at) const {
    // Pieces that the coordinate cannot reach are not even read.
    const Range range = in.graph()[at[axis]].range;
    const std::size_t first =
        count_seams([&](Size seam) { return surely_at_most(seam, range.low); });
    const std::size_t last = count_seams([&](Size seam) { return !surely_less(range.high, seam); });
    return choose(in, at, first, std::max(first, last) + 1);
  }

  std::size_t count_seams(const auto& is_passed) const {
    const auto second = starts.begin() + 1;
    return static_cast<std::size_t>(std::partition_point(second, starts.end() - 1, is_passed) -
                                    second);
  }

  Term choose(Reader& in, const Coordinates& at, std::size_t begin, std::size_t end) const {
    Graph& graph = in.graph();
    if (end - begin == 1) {
      Coordinates inside = at;
      inside[axis] = graph.clamp(at[axis] - starts[begin], starts[end] - starts[begin]);
      return in.read(begin, inside);
    }
    const std::size_t middle = begin + (end - begin) / 2;
    const Term front = choose(in, at, begin, middle);
    const Term back = choose(in, at, middle, end);
    return graph.select(graph.below(at[axis], starts[middle]), front, back);
  }
};

/// The extents that all of `xs` share on each axis but `free_axis`.
Shape common_shape(std::string_view operation, const std::vector<Expr>& xs,
                   std::optional<std::size_t> free_axis) {
  Shape shape = shape_of(xs.front());
  for (std::size_t k = 1; k < xs.size(); ++k) {
    Shape theirs = shape_of(xs[k]);
    if (free_axis && theirs.size() == shape.size()) theirs[*free_axis] = unknown;
    if (!agree(shape, theirs)) {
      fail(ErrorKind::value,
           "{}: operand {} is {}, but operand 0 is {}; extents must match on "
           "every axis{}",
           operation, k, type_name(xs[k]), type_name(xs.front()),
           free_axis ? fmt::format(" except {}", *free_axis) : "");
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = plainer(shape[axis], theirs[axis]);
    }
  }
  return shape;
}

void require_pieces(std::string_view operation, const std::vector<Expr>& xs) {
  if (xs.empty()) fail(ErrorKind::value, "{}: needs at least one tensor", operation);
  if (xs.size() > max_operands) {
    fail(ErrorKind::value, "{}: {} operands are past the limit of {}", operation, xs.size(),
         max_operands);
  }
  for (std::size_t k = 1; k < xs.size(); ++k) {
    if (xs[k].dtype() == xs.front().dtype()) continue;
    fail(ErrorKind::type, "{}: operand {} is {}, but operand 0 is {}; convert one with astype",
         operation, k, type_name(xs[k]), type_name(xs.front()));
  }
}

Expr concatenated(std::string_view operation, const std::vector<Expr>& xs, std::size_t axis) {
  Shape shape = common_shape(operation, xs, axis);
  std::vector<Expr> pieces;
  std::vector<Expr> empties;
  std::vector<Size> starts{0};
  for (const Expr& x : xs) {
    const Size length = shape_of(x)[axis];
    (length.is(0) ? empties : pieces).push_back(x);
    if (!length.is(0)) starts.push_back(extent_sum(operation, starts.back(), length));
  }
  shape[axis] = starts.back();
  if (pieces.size() == 1 && surely_equal(shape_of(pieces.front()), shape)) {
    return ignoring(pieces.front(), empties);
  }

  auto gradient = [axis, starts](const Expr& result, const Expr& g,
                                 const std::vector<bool>& wanted) {
    Gradients gradients(wanted.size());
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (!wanted[k]) continue;
      gradients[k] =
          piece_of("concat_grad", g, axis, starts[k], shape_of(operand_of(result, k))[axis]);
    }
    return gradients;
  };
  const bool is_joined = pieces.size() > most_fused_varying_pieces && shape[axis].varies();
  Rule rule = is_joined ? Rule(Joined{axis, std::move(starts)})
                        : Rule(Mapped{ConcatRule{axis, std::move(starts)}});
  const Expr whole = make({operation, xs.front().dtype(), shape, std::move(pieces), std::move(rule),
                           std::move(gradient)});
  return empties.empty() ? whole : ignoring(whole, empties);
}

void require_rows(std::string_view operation, const Expr& xs) {
  if (xs.ndim() > 0 && shape_of(xs)[0] != 0) return;
  fail(xs.ndim() == 0 ? ErrorKind::type : ErrorKind::value,
       "{}: xs is {}, but must be a list of tensors, or a tensor with at least one row", operation,
       type_name(xs));
}

Expr with_first_axis_at(const Expr& x, std::size_t axis) {
  std::vector<std::size_t> order = first_axes(x.ndim());
  std::ranges::rotate(std::span(order).first(axis + 1), std::span(order).begin() + 1);
  return transpose(x, order);
}

Shape equal_lengths(std::string_view operation, MaybeInteger told, Size extent) {
  if (!told) {
    fail(ErrorKind::value, "{}: infer cannot tell how many pieces a count in a tensor makes",
         operation);
  }
  const std::int64_t count = *told;
  if (count <= 0 || (!extent.is(unknown) && extent % count != 0)) {
    fail(ErrorKind::value, "{}: an extent of {} cannot be cut into {} equal pieces", operation,
         extent.is(unknown) ? "?" : std::to_string(extent.hint()), count);
  }
  if (count > static_cast<std::int64_t>(max_operands)) {
    fail(ErrorKind::value, "{}: {} pieces are past the limit of {}", operation, count,
         max_operands);
  }
  return Shape::filled(static_cast<std::size_t>(count),
                       extent.is(unknown) ? extent : extent / count);
}

Shape read_lengths(std::string_view operation, const Setting& sizes, Size extent) {
  const SettingReader reader(operation, "sizes", sizes);
  if (!sizes.is_sequence() &&
      (sizes.kind() != Argument::Kind::tensor || sizes.tensor().ndim() == 0)) {
    return equal_lengths(operation, reader.integer(), extent);
  }
  Shape lengths;
  Size total = 0;
  std::optional<std::size_t> open;
  for (const MaybeInteger length : reader.integers()) {
    if (length && *length < 0 && (*length != -1 || open)) {
      fail(ErrorKind::value, "{}: sizes holds {}; lengths are not negative, but for one -1",
           operation, *length);
    }
    if (length && *length < 0) {
      open = lengths.size();
    } else {
      total = extent_sum(operation, total, length.value_or(unknown));
    }
    lengths.push_back(length && *length >= 0 ? *length : Size(unknown));
  }
  if (total.is(unknown) || extent.is(unknown)) return lengths;
  if (open ? total > extent : total != extent) {
    fail(ErrorKind::value, "{}: sizes sum to {}, but the axis has extent {}", operation, total,
         extent);
  }
  if (open) lengths[*open] = extent - total;
  return lengths;
}

std::vector<Expr> cut_apart(std::string_view operation, const Expr& x, const Setting& sizes,
                            const Setting& axis, const std::vector<bool>& wanted) {
  const auto along = SettingReader(operation, "axis", axis).axis(x.ndim());
  const Shape lengths = read_lengths(operation, sizes, along ? shape_of(x)[*along] : Size(unknown));
  if (!wanted.empty() && wanted.size() != lengths.size()) {
    fail(ErrorKind::value, "{}: wanted has {} flags for {} pieces", operation, wanted.size(),
         lengths.size());
  }
  std::vector<Expr> pieces;
  Size start = 0;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    if (wanted.empty() || wanted[k]) {
      pieces.push_back(along ? piece_of(operation, x, *along, start, lengths[k])
                             : placeholder(operation, x.dtype(), unknown_shape(x.ndim())));
    }
    start = extent_sum(operation, start, lengths[k]);
  }
  return pieces;
}

}  // namespace

Expr concat(const std::vector<Expr>& xs, const Setting& axis) {
  require_pieces("concat", xs);
  if (is_none(axis)) {
    std::vector<Expr> flat;
    for (const Expr& x : xs) flat.push_back(flattened(x));
    return concatenated("concat", flat, 0);
  }
  const auto along = SettingReader("concat", "axis", axis).axis(xs.front().ndim());
  if (!along) return placeholder("concat", xs.front().dtype(), unknown_shape(xs.front().ndim()));
  return concatenated("concat", xs, *along);
}

Expr stack(const std::vector<Expr>& xs, const Setting& axis) {
  require_pieces("stack", xs);
  const Shape shape = common_shape("stack", xs, std::nullopt);
  const auto along = SettingReader("stack", "axis", axis).axis(shape.size() + 1);
  if (!along) return placeholder("stack", xs.front().dtype(), unknown_shape(shape.size() + 1));
  std::vector<Expr> layers;
  for (const Expr& x : xs) layers.push_back(reshaped(x, spliced(shape, *along, *along, {1})));
  return concatenated("stack", layers, *along);
}

Expr concat_rows(const Expr& xs, const Setting& axis) {
  require_rows("concat", xs);
  if (is_none(axis)) return flattened(xs);
  const auto along = SettingReader("concat", "axis", axis).axis(xs.ndim() - 1);
  if (!along) return placeholder("concat", xs.dtype(), unknown_shape(xs.ndim() - 1));
  const Expr stacked = with_first_axis_at(xs, *along);
  const Size joined = extent_product("concat", shape_of(xs)[0], shape_of(xs)[*along + 1]);
  return reshaped(stacked, spliced(shape_of(stacked), *along, *along + 2, {joined}));
}

Expr stack_rows(const Expr& xs, const Setting& axis) {
  require_rows("stack", xs);
  const auto along = SettingReader("stack", "axis", axis).axis(xs.ndim());
  if (!along) return placeholder("stack", xs.dtype(), unknown_shape(xs.ndim()));
  return with_first_axis_at(xs, *along);
}

std::vector<Expr> split(const Expr& x, const Setting& sizes, const Setting& axis) {
  return cut_apart("split", x, sizes, axis, {});
}

std::vector<Expr> concat_grad(const Expr& g, const Setting& sizes, const Setting& axis,
                              const std::vector<bool>& wanted) {
  return cut_apart("concat_grad", g, sizes, axis, wanted);
}

}  // namespace ixjit
