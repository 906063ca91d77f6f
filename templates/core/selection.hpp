#pragma once

// Every gather and scatter is a Selection of a tensor's elements, which is then read or written.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/remap.hpp"
#include "templates/core/view.hpp"

namespace ixjit {

/// A view in which some coordinates are looked up. It holds no Expr, so a rule may capture it.
struct SelectionLayout {
  /// An index or a mask. Its axes line up with those of the view from `first` on, and its extents
  /// of 1 broadcast, so it is never expanded.
  struct Lookup {
    std::optional<std::size_t> axis;  ///< the one that an index gives; none for a mask
    IndexMode mode;                   ///< `raise` is done already: the index is a coordinate
    std::size_t first;
    std::size_t axes = 1;  ///< from `axis` on, through which the index counts in row-major order
    bool is_sorted = false;
    Shape shape = {};  ///< that of the index, `as_broadcast`
  };

  struct Place {
    Coordinates at;
    Term guard = {};  ///< if there is one, the element is selected only where it is true
  };

  std::string_view operation;
  StridedView view;
  std::vector<Lookup> lookups = {};
  bool unique = false;  ///< no element is selected twice
  /// If the view's source is itself a move, the moves that lead from it to the tensor that is
  /// meant.
  std::vector<Remap> through = {};

  /// The shape of that tensor, and where an element of the view's source lies in it.
  const Shape& source() const { return through.empty() ? view.source : through.back().source; }
  Coordinates beyond(Graph& graph, Coordinates at) const;

  bool is_view() const { return lookups.empty() && through.empty(); }
  bool is_guarded() const;
  /// Whether they are sure to select the same elements, given the same indices.
  bool is_same_as(const SelectionLayout& other) const;

  /// The lookups read the operands from `first_index` on. The source has elements.
  Place locate(Reader& in, const Coordinates& at, std::size_t first_index = 1) const;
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

  /// The same, in a tensor with an extent of 1 on each axis that is walked whole and along which no
  /// index varies. What depends only on the indices, such as a count, is found there and broadcast.
  Selection without_rows() const;

  /// `x`, then the indices: the first operands of a node that reads or writes the selection.
  std::vector<Expr> operands(const Expr& x) const;

 private:
  void add(const Expr& index, Lookup lookup);
  /// The extent of an axis that is looked up. An empty one is then fixed, and so never read.
  Size indexed_extent(std::size_t axis);
};

/// A type error unless `index` has an integer dtype.
void require_index(std::string_view operation, const Expr& index);

/// How the message of an index that is outside an axis of `extent` ends.
std::string_view advice_on_bad_index(std::string_view operation, std::int64_t extent);

/// An error unless the dtype of `x` has that reduction.
void require_reducible(std::string_view operation, const Expr& x, Reduce reduce);

/// The selected elements of `x`. Those that are left out read `fill`.
Expr gathered(const Expr& x, const Selection& selection, const Operand& fill = 0);

/// Whether it is a `gathered` with an index.
bool is_gather(const Node& node);

/// If `expr` is a `gathered` or a `viewed`, what it selects of operand 0.
std::optional<Selection> selection_read_by(const Expr& expr);

/// `x` with the selected elements updated by `values`, which broadcasts to the selection.
/// Of the options it reads `reduce`, `include_self` and `unique`.
Expr scattered(const Expr& x, const Selection& selection, const Operand& values,
               const ScatterOptions& options = {});

/// The transpose of `gathered`: zeros, with `g` added at the selected elements.
Expr added_at(const Expr& g, const Selection& selection);

/// A gradient that is zero but for the selected elements, at which `g` is added.
struct Part {
  Expr g;
  Selection selection;
};

/// If `expr` is an `added_at`, what it adds and where. An alias is never taken apart, since a later
/// `vjp` may ask for its gradient.
std::optional<Part> part_of(const Expr& expr);

/// The gradients of `result = scattered(x, selection, values, options)`: the first is for `x`, and
/// the last for `values` as broadcast.
Gradients scatter_gradients(const Expr& result, const Expr& g, const std::vector<bool>& wanted,
                            const Selection& selection, const ScatterOptions& options);

}  // namespace ixjit
