#pragma once

// Basic slicing, and its transpose.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

/// The coordinates `start, start + step, ...` on one axis. With fewer than two, `step` is 1.
struct Progression {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t length = 1;  ///< may be `unknown`

  std::int64_t lowest() const { return step > 0 ? start : start + step * (length - 1); }
  /// From the lowest to the highest, both included.
  std::int64_t span() const { return (step > 0 ? step : -step) * (length - 1) + 1; }

  friend bool operator==(const Progression&, const Progression&) = default;
};

/// Python's `start:stop:step` on an axis. Each is `none` or a setting.
Progression read_progression(std::string_view operation, const Slice& slice, std::int64_t extent);

/// A box of evenly spaced elements of a tensor, laid out in a `shape` of its own.
struct StridedView {
  struct Axis {
    Progression range = {};
    std::optional<std::size_t> along = {};  ///< the view's axis that walks it; else it stays put

    friend bool operator==(const Axis&, const Axis&) = default;
  };

  Dims source;
  std::vector<Axis> axes;  ///< one for each of `source`
  Dims shape;              ///< outside a Selection, an axis that walks nothing has extent 1

  /// A view with no axes of its own yet, at element zero.
  explicit StridedView(const Dims& of) : source(of), axes(of.size()) {}
  /// A view of everything.
  static StridedView whole(const Dims& of);

  /// Gives the view one more axis, which walks `range`, or all, of `axis`.
  void walk(std::size_t axis, const Progression& range);
  void walk(std::size_t axis) { walk(axis, {0, 1, source[axis]}); }
  /// Gives the view axes that walk nothing, before its axis `at`.
  void insert_axes(std::size_t at, const Dims& extents);
  /// Changes the range of an axis that is walked.
  void narrow(std::size_t axis, const Progression& range);

  bool is_identity() const;
  Coordinates to_source(Graph& graph, const Coordinates& at) const;

  friend bool operator==(const StridedView&, const StridedView&) = default;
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
