#pragma once

// Every gather and scatter is a Selection of a tensor's elements, which is then read or written.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/view.hpp"

namespace ixjit {

/// A view in which some coordinates are looked up. It holds no Expr, so a rule may capture it.
struct SelectionLayout {
  /// An index or a mask. Its axes line up with those of the view from `first` on, and its extents
  /// of 1 broadcast, so it is never expanded.
  struct Lookup {
    std::optional<std::size_t> axis;  ///< the one that an index gives; none for a mask
    IndexMode mode;                   ///< `raise` is done already: the index is a coordinate
    Dims shape;
    std::size_t first;
    std::size_t axes = 1;  ///< from `axis` on, through which the index counts in row-major order
    bool is_sorted = false;
  };

  struct Place {
    Coordinates at;
    Term guard = {};  ///< if there is one, the element is selected only where it is true
  };

  std::string_view operation;
  StridedView view;
  std::vector<Lookup> lookups = {};
  bool unique = false;  ///< no element is selected twice

  bool is_guarded() const;

  /// Lookup `k` reads operand `k + 1`. The source has elements.
  Place locate(Reader& in, const Coordinates& at) const;
};

struct Selection : SelectionLayout {
  std::vector<Expr> indices = {};  ///< one a lookup

  Selection(std::string_view name, StridedView over) : SelectionLayout{name, std::move(over)} {}

  /// That of the gather or scatter `result`, again.
  Selection(const SelectionLayout& layout, const Expr& result);

  /// Takes the coordinate on `axis` of the source from `index`.
  void look_up(std::size_t axis, const Expr& index, std::size_t first, IndexMode mode);

  /// Takes the coordinates on `axis` onward from the last axis of `tuples`.
  void look_up_tuples(std::size_t axis, const Expr& tuples, IndexMode mode);

  /// Takes the coordinates on `axes` axes from `positions`, which count through them in row-major
  /// order, are all in range, and ascend.
  void look_up_positions(std::size_t axis, std::size_t axes, const Expr& positions,
                         std::size_t first);

  /// Leaves out the elements where `mask` is false.
  void keep_where(const Expr& mask, std::size_t first);

  /// `x`, then the indices: the first operands of a node that reads or writes the selection.
  std::vector<Expr> operands(const Expr& x) const;
};

/// A type error unless `index` has an integer dtype.
void require_index(std::string_view operation, const Expr& index);

/// The selected elements of `x`. Those that are left out read `fill`.
Expr gathered(const Expr& x, const Selection& selection, const Operand& fill = 0);

/// `x` with the selected elements updated by `values`, which broadcasts to the selection.
/// Of the options it reads `reduce`, `include_self` and `unique`.
Expr scattered(const Expr& x, const Selection& selection, const Operand& values,
               const ScatterOptions& options = {});

/// The transpose of `gathered`: zeros, with `g` added at the selected elements.
Expr added_at(const Expr& g, const Selection& selection);

/// The gradients of `result = scattered(x, selection, values, options)`, for `x` and for `values`
/// as broadcast.
Expr scatter_x_gradient(const Expr& result, const Expr& g, const Selection& selection,
                        const ScatterOptions& options);
Expr scatter_values_gradient(const Expr& result, const Expr& g, const Selection& selection,
                             const ScatterOptions& options);

}  // namespace ixjit
