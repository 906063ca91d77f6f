#pragma once

// Basic slicing, and its transpose.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

/// The coordinates `start, start + step, ...` on one axis. If there are sure to be fewer than two,
/// `step` is 1.
struct Progression {
  Size start = 0;
  Size step = 1;
  Size length = 1;  ///< may be `unknown`

  /// The distance between neighbours.
  Size pitch() const { return step > 0 ? step : -step; }
  Size lowest() const { return step > 0 ? start : start + step * (length - 1); }
  /// From the lowest to the highest, both included. With no coordinates it may be negative.
  Size span() const { return pitch() * (length - 1) + 1; }
};

/// Python's `start:stop:step` on an axis. Each is `none` or a setting.
Progression read_progression(std::string_view operation, const Slice& slice, Size extent);

/// A box of evenly spaced elements of a tensor, laid out in a `shape` of its own.
struct StridedView {
  struct Axis {
    Progression range = {};
    std::optional<std::size_t> along = {};  ///< the view's axis that walks it; else it stays put
  };

  Shape source;
  std::vector<Axis> axes;  ///< one for each of `source`
  Shape shape;             ///< outside a Selection, an axis that walks nothing has extent 1

  /// A view with no axes of its own yet, at element zero.
  explicit StridedView(const Shape& of) : source(of), axes(of.size()) {}
  /// A view of everything.
  static StridedView whole(const Shape& of);

  /// Gives the view one more axis, which walks `range`, or all, of `axis`.
  void walk(std::size_t axis, const Progression& range);
  void walk(std::size_t axis) { walk(axis, {0, 1, source[axis]}); }
  /// Gives the view axes that walk nothing, before its axis `at`.
  void insert_axes(std::size_t at, const Shape& extents);
  /// Changes the range of an axis that is walked.
  void narrow(std::size_t axis, const Progression& range);

  /// Each says whether that is sure, and leaves no guard.
  bool is_identity() const;
  bool is_same_as(const StridedView& other) const;

  Coordinates to_source(Graph& graph, const Coordinates& at) const;
};

/// The elements of `x` that are in `view`.
Expr viewed(std::string_view operation, const Expr& x, const StridedView& view);

/// If `expr` is a `viewed`, its view.
const StridedView* view_read_by(const Expr& expr);

/// The transpose of `viewed`: a tensor with `x` in `view`, and `fill`, by default zero, elsewhere.
Expr spread(std::string_view operation, const Expr& x, const StridedView& view,
            const std::optional<Expr>& fill = {});

/// If `expr` is a `spread` among zeros, its view. What was spread is operand 0.
const StridedView* spread_view_of(const Expr& expr);

}  // namespace ixjit
