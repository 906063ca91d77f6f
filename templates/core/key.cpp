#include "templates/core/key.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/compaction.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

using ArgumentKind = Argument::Kind;

bool is_mask_item(const Argument& item) {
  return item.kind() == ArgumentKind::tensor && item.tensor().dtype() == DType::boolean;
}

bool is_array_item(const Argument& item) {
  return is_mask_item(item) || (item.kind() == ArgumentKind::tensor && item.tensor().ndim() > 0);
}

/// The items of a key, with lists and bools made tensors.
std::vector<Argument> key_items(std::string_view operation, const Key& key) {
  std::vector<Argument> items(1, key);
  if (key.kind() == ArgumentKind::tuple) items = key.items();
  for (Argument& item : items) {
    const bool is_number = item.kind() == ArgumentKind::number;
    if (item.kind() == ArgumentKind::string || (is_number && !is_integral(item.number()))) {
      fail(ErrorKind::index,
           "{}: {} is no subscript; use integers, slices, None, ..., or integer "
           "or bool tensors",
           operation, describe(item));
    }
    if (item.is_sequence() || (is_number && default_dtype(item.number()) == DType::boolean)) {
      item = to_index(operation, item);
      if (item.tensor().dtype() > DType::u64) {
        fail(ErrorKind::index, "{}: a list in a key holds integers or bools, not {}", operation,
             name_of(item.tensor().dtype()));
      }
    }
  }
  return items;
}

/// How many axes an ellipsis stands for, or else are left unsaid at the end.
std::size_t unsaid_axes(std::string_view operation, const std::vector<Argument>& items,
                        const Shape& source) {
  std::size_t used = 0;
  std::size_t ellipses = 0;
  for (const Argument& item : items) {
    if (item.kind() == ArgumentKind::ellipsis) {
      ++ellipses;
    } else if (item.kind() != ArgumentKind::none) {
      used += is_mask_item(item) ? item.tensor().ndim() : 1;
    }
  }
  if (ellipses > 1) fail(ErrorKind::index, "{}: a key may hold only one '...'", operation);
  if (used > source.size()) {
    fail(ErrorKind::index, "{}: the key indexes {} axes, but the shape {} has only {}", operation,
         used, to_string(source), source.size());
  }
  return source.size() - used;
}

/// The coordinate that an integer names. None if only a look-up can say what becomes of it.
std::optional<Size> plain_coordinate(const Scalar& number, Size extent, IndexMode mode) {
  const std::optional<Size> value = integer_in(number);
  if (extent.is(unknown)) return 0;
  if (!value || extent == 0) return std::nullopt;
  if (mode == IndexMode::clip) return least(greatest(*value, 0), extent - 1);
  if (mode == IndexMode::wrap) return floor_mod(*value, extent);
  if (*value >= 0) return *value < extent ? value : std::nullopt;
  if (mode == IndexMode::raise && *value >= -extent) return *value + extent;
  return std::nullopt;
}

}  // namespace

Subscript::Subscript(std::string_view operation, const Shape& source, const Key& key,
                     IndexMode mode, bool integers_first)
    : operation_(operation), source_(source), mode_(mode) {
  std::vector<Argument> items = key_items(operation, key);
  const std::size_t unsaid = unsaid_axes(operation, items, source);
  auto gap = std::ranges::find(items, ArgumentKind::ellipsis, &Argument::kind);
  // In NumPy an ellipsis keeps arrays apart even if it stands for nothing; in PyTorch it does not.
  if (gap != items.end() && integers_first) gap = items.erase(gap);
  items.insert(gap, unsaid, Slice{});

  place_block(items, integers_first);
  std::size_t axis = 0;
  for (const Argument& item : items) read_item(item, axis);
}

void Subscript::place_block(const std::vector<Argument>& key, bool integers_first) {
  std::size_t other_axes = 0;
  bool has_begun = false;
  bool has_ended = false;
  for (const Argument& item : key) {
    const bool is_index =
        item.kind() == ArgumentKind::number || item.kind() == ArgumentKind::tensor;
    if (!is_index) {
      if (item.kind() != ArgumentKind::ellipsis) ++other_axes;
      has_ended = has_begun;
    } else if (is_array_item(item) || !integers_first) {
      block_at_ = has_ended ? 0 : other_axes;
      has_begun = true;
    }
  }
}

void Subscript::read_item(const Argument& item, std::size_t& axis) {
  if (item.kind() == ArgumentKind::ellipsis) return;
  if (item.kind() == ArgumentKind::none) {
    items_.push_back({Item::Kind::new_axis});
    return;
  }
  if (is_mask_item(item)) {
    require_mask_fits(operation_, item.tensor(), source_, axis);
    items_.push_back({Item::Kind::mask, axis, {}, item.tensor()});
    axis += item.tensor().ndim();
    return;
  }
  if (item.kind() == ArgumentKind::slice) {
    const std::vector<Argument>& bounds = item.items();
    items_.push_back(
        {Item::Kind::slice, axis,
         read_progression(operation_, {bounds[0], bounds[1], bounds[2]}, source_[axis])});
  } else if (const auto at = item.kind() == ArgumentKind::number
                                 ? plain_coordinate(item.number(), source_[axis], mode_)
                                 : std::nullopt) {
    items_.push_back({Item::Kind::integer, axis, {.start = *at}});
  } else {
    // An integer that comes here to be checked is out of range, and as a constant is refused now.
    const bool is_refused = item.kind() == ArgumentKind::number && mode_ == IndexMode::raise;
    const Expr index = to_index(operation_, is_refused ? Argument(pinned(item.number())) : item);
    items_.push_back({Item::Kind::index, axis, {}, index});
    require_index(operation_, index);
  }
  ++axis;
}

void Subscript::extend(StridedView& view, const Item& item) const {
  if (item.kind == Item::Kind::new_axis) view.shape.push_back(1);
  if (item.kind == Item::Kind::slice) view.walk(item.axis, item.range);
  if (item.kind == Item::Kind::integer) view.axes[item.axis].range = item.range;
}

Selection Subscript::selection() const {
  struct Array {
    const Item* item;
    Expr index;  ///< for a mask, its true positions
  };
  std::vector<Array> arrays;
  StridedView view(source_);
  Shape block;
  for (const Item& item : items_) {
    extend(view, item);
    if (!item.tensor) continue;
    const bool is_mask = item.kind == Item::Kind::mask;
    arrays.push_back({&item, is_mask ? true_positions(*item.tensor) : *item.tensor});
    const Shape& shape = shape_of(arrays.back().index);
    const std::optional<Shape> both = broadcast_shapes(block, shape);
    if (!both) {
      fail(ErrorKind::index, "{}: indices of the shapes {} and {} do not broadcast together{}",
           operation_, to_string(block), to_string(shape),
           is_mask ? "; a mask counts as a list of its true places" : "");
    }
    block = *both;
  }

  view.insert_axes(block_at_, block);

  Selection selection(operation_, view);
  selection.unique = surely_equal(block, Shape::filled(block.size(), 1));
  for (const auto& [item, index] : arrays) {
    const std::size_t first = block_at_ + block.size() - index.ndim();
    if (item->kind == Item::Kind::index) {
      selection.look_up(item->axis, index, first, mode_);
      continue;
    }
    selection.unique = selection.unique || surely_equal(shape_of(index), block);
    selection.look_up_positions(item->axis, item->tensor->ndim(), index, first);
  }
  return selection;
}

std::optional<Expr> Subscript::whole_mask() const {
  if (items_.size() != 1 || items_[0].kind != Item::Kind::mask || source_.empty()) return {};
  const Expr& mask = *items_[0].tensor;
  return literal_integers(mask) ? std::nullopt : std::optional(mask);
}

std::optional<Subscript::Masked> Subscript::without_count(const Expr& values) const {
  const auto has_tensor = [](const Item& item) { return item.tensor.has_value(); };
  const auto mask = std::ranges::find(items_, Item::Kind::mask, &Item::kind);
  if (mask == items_.end() || std::ranges::count_if(items_, has_tensor) > 1) return {};
  const Shape& extents = shape_of(*mask->tensor);

  StridedView view(source_);
  for (const Item& item : items_) extend(view, item);
  const std::size_t axes_after = view.shape.size() - block_at_;
  Shape lined_up = shape_of(values);
  if (!broadcasts_to(lined_up, spliced(view.shape, block_at_, block_at_, {1}))) return {};
  if (lined_up.size() > axes_after) {
    const std::size_t along_mask = lined_up.size() - axes_after - 1;
    lined_up = spliced(lined_up, along_mask, along_mask + 1, Shape::filled(extents.size(), 1));
  }

  const auto end = mask->axis + extents.size();
  view.insert_axes(block_at_, extents_between(source_, mask->axis, end));
  for (std::size_t k = 0; k < extents.size(); ++k) {
    view.axes[mask->axis + k] = {{0, 1, source_[mask->axis + k]}, block_at_ + k};
  }

  Selection selection(operation_, view);
  selection.unique = true;
  selection.keep_where(*mask->tensor, block_at_);
  const Shape mask_shape = spliced(Shape::filled(axes_after, 1), 0, 0, extents);
  return Masked{selection, reshaped(values, lined_up), reshaped(*mask->tensor, mask_shape)};
}

}  // namespace ixjit
