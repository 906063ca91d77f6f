#pragma once

// NumPy's subscripts.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "templates/core/selection.hpp"

namespace ixjit {

/// A key, matched with the axes of the tensor that it indexes.
class Subscript {
 public:
  Subscript(std::string_view operation, const Shape& source, const Key& key, IndexMode mode,
            bool integers_first);

  /// What it selects. A mask is counted, and stands for its positions.
  Selection selection() const;

  /// The mask, if that is the whole key and covers every axis.
  std::optional<Expr> whole_mask() const;

  /// If a mask is the only array and `values` does not vary along it, the selection needs no count:
  /// it is a view that keeps the mask's axes, guarded by the mask.
  struct Masked {
    Selection selection;
    Expr values;  ///< lined up with the view
    Expr mask;    ///< likewise
  };
  std::optional<Masked> without_count(const Expr& values) const;

 private:
  struct Item {
    enum class Kind : std::uint8_t { new_axis, slice, integer, index, mask };

    Kind kind;
    std::size_t axis = 0;             ///< the first of the source that it uses
    Progression range = {};           ///< a slice's or an integer's
    std::optional<Expr> tensor = {};  ///< an index or a mask
  };

  void read_item(const Argument& item, std::size_t& axis);
  void place_block(const std::vector<Argument>& key, bool integers_first);
  void extend(StridedView& view, const Item& item) const;

  std::string_view operation_;
  Shape source_;
  IndexMode mode_;
  std::vector<Item> items_;   ///< with a slice for each axis of an ellipsis, or that is left unsaid
  std::size_t block_at_ = 0;  ///< where the broadcast shape of the arrays goes among the other axes
};

}  // namespace ixjit
