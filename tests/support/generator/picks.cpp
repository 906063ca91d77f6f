// The ways to pick elements, which gathers, scatters and gradients share.

#include <algorithm>

#include "tests/support/generator/steps.hpp"

namespace support {
namespace {

using reference::count_of;
using reference::Slice;
using reference::Subscript;

Mode draw_mode(Random& random) {
  return random.one_in(2) ? Mode::raise : random.pick({Mode::wrap, Mode::clip, Mode::skip});
}

/// The shape of an index, each of whose elements picks `row` elements.
Shape draw_index_shape(Draft& draft, Int row) {
  Random& random = draft.random;
  if (random.one_in(12)) return random.pick<Shape>({{}, {}, {0}, {1}, {2, 0}});
  const Int most = draft.room(row);
  const Int count = random.one_in(2) ? random.between(1, std::min<Int>(most, 70))
                                     : random.between(1 + most / 8, 1 + most / 2);
  if (!random.one_in(3)) return {count};
  const Int inner = random.between(1, std::min<Int>(count, 9));
  return random.one_in(2) ? Shape{count / inner, inner} : Shape{inner, count / inner};
}

/// The elements that one index into `axes` picks.
Int row_beside(Shape x, const Shape& axes) {
  for (const Int axis : axes) x[axis] = 1;
  return count_of(x);
}

std::string spell_bound(Draft& draft, std::optional<Int> bound) {
  return bound ? draft.setting(*bound) : "";
}

/// A key, as the text form and as the reference have it.
struct Key {
  std::vector<std::string> texts;
  std::vector<Subscript> items;

  void insert(std::size_t place, const std::string& text, const Subscript& item) {
    texts.insert(texts.begin() + Int(place), text);
    items.insert(items.begin() + Int(place), item);
  }
  void add(const std::string& text, const Subscript& item) { insert(items.size(), text, item); }
};

void add_basic_subscript(Draft& draft, Key& key, Int extent, Mode mode) {
  Random& random = draft.random;
  if (random.one_in(2)) {
    key.add(":", Slice{});
  } else if (extent > 0 && random.one_in(4)) {
    const Int integer = random.between(mode == Mode::raise ? -extent : 0, extent - 1);
    key.add(std::to_string(integer), integer);
  } else {
    const Slice slice = draw_slice(random, extent);
    std::string text = spell_bound(draft, slice.start) + ":";
    text += spell_bound(draft, slice.stop);
    key.add(slice.step ? text + ":" + spell_bound(draft, slice.step) : text, slice);
  }
}

void add_index(Draft& draft, Key& key, const Shape& shape, Int extent, Mode mode) {
  if (shape.size() == 1 && shape[0] > 0 && shape[0] < 9 && extent > 0 && draft.random.one_in(4)) {
    Array list(DType::i64, shape);
    Shape values;
    for (Int k = 0; k < shape[0]; ++k) {
      list.set_integer(k, values.emplace_back(draft.random.between(-extent, extent - 1)));
    }
    key.add(spell(values), list);
  } else {
    const Term i = draft.index(shape, extent, mode);
    key.add(i.text, i.value);
  }
}

/// Leaves out whole slices at the end, or puts `...` for a run of them, and adds `None`s.
void abbreviate(Random& random, Key& key, bool allow_empty_ellipsis) {
  const auto erase = [&](std::size_t place) {
    key.texts.erase(key.texts.begin() + Int(place));
    key.items.erase(key.items.begin() + Int(place));
  };
  const auto place = std::size_t(random.between(0, std::ssize(key.items)));
  const auto whole_at = [&](std::size_t k) { return k < key.texts.size() && key.texts[k] == ":"; };
  if (key.items.empty() || (random.one_in(3) && (allow_empty_ellipsis || whole_at(place)))) {
    while (whole_at(place)) erase(place);
    key.insert(place, "...", reference::Ellipsis{});
  } else {
    while (key.items.size() > 1 && key.texts.back() == ":") erase(key.items.size() - 1);
  }
  while (random.one_in(6)) {
    key.insert(random.between(0, std::ssize(key.items)), "None", reference::NewAxis{});
  }
}

}  // namespace

std::string mode_keyword(Mode mode) {
  constexpr std::array keywords{"", ", mode='wrap'", ", mode='clip'", ", mode='skip'"};
  return keywords.at(std::size_t(mode));
}

Slice draw_slice(Random& random, Int extent) {
  Slice slice;
  if (random.one_in(2)) slice.step = random.pick({1, -1, -1, 2, 2, -2, 3, 4, -3, 7});
  if (random.one_in(16)) {
    for (std::optional<Int>* bound : {&slice.start, &slice.stop, &slice.step}) {
      if (random.one_in(2)) {
        *bound = random.pick<Int>({INT64_MIN, INT64_MAX, INT32_MAX, -extent - 1, extent + 1, 1});
      }
    }
    return slice;
  }
  const Int margin = random.one_in(2) ? std::min<Int>(extent / 2, 3) : extent / 2;
  if (!random.one_in(3)) slice.start = random.between(0, margin);
  if (!random.one_in(3)) slice.stop = extent - random.between(0, margin);
  if (slice.step.value_or(1) < 0) std::swap(slice.start, slice.stop);
  for (std::optional<Int>* bound : {&slice.start, &slice.stop}) {
    if (*bound && **bound < extent && random.one_in(3)) **bound -= extent;
  }
  return slice;
}

Pick pick_slices(Draft& draft, const Shape& x) {
  Random& random = draft.random;
  const Int rank = std::ssize(x);
  Shape axes = draft.some_axes(rank);
  const bool names_axes = !random.one_in(4);
  if (!names_axes) std::iota(axes.begin(), axes.end(), 0);

  std::vector<Subscript> key(rank, Slice{});
  Shape starts;
  Shape ends;
  Shape steps;
  Shape decreased;
  for (const Int axis : axes) {
    Slice slice = draw_slice(random, x[axis]);
    key[axis] = slice;
    if (x[axis] > 0 && random.one_in(8)) {
      const Int integer = random.below(x[axis]);
      slice = {integer, integer + 1};
      key[axis] = integer;
      decreased.push_back(axis);
    }
    steps.push_back(slice.step.value_or(1));
    starts.push_back(slice.start.value_or(steps.back() > 0 ? 0 : INT64_MAX));
    ends.push_back(slice.stop.value_or(steps.back() > 0 ? INT64_MAX : INT64_MIN));
  }
  std::string text = join({"starts=" + draft.settings(starts), "ends=" + draft.settings(ends)});
  if (names_axes) text += ", axes=" + draft.axes(axes, rank);
  if (steps != Shape(steps.size(), 1)) text += ", steps=" + draft.settings(steps);
  if (!decreased.empty()) text += ", decrease_axes=" + draft.axes(decreased, rank);
  return {text, subscript(x, key)};
}

Pick pick_key(Draft& draft, const Shape& x, Arrays arrays) {
  Random& random = draft.random;
  const Int rank = std::ssize(x);
  const Mode mode = arrays == Arrays::none || !random.one_in(3) ? Mode::raise : draw_mode(random);
  const bool integers_first = arrays != Arrays::none && random.one_in(6);
  Shape indexed;
  if (arrays == Arrays::indices || (arrays == Arrays::masks && rank > 0 && random.one_in(4))) {
    indexed = draft.some_axes(rank);
  }
  Shape index_shape = draw_index_shape(draft, row_beside(x, indexed));

  Term mask;
  Int masked = -1;
  if (arrays == Arrays::masks) {
    const Int mask_rank = rank == 0 || random.one_in(16) ? 0 : random.between(1, rank);
    masked = random.one_in(2) ? 0 : random.between(0, rank - mask_rank);
    mask = draft.mask(Shape(x.begin() + masked, x.begin() + masked + mask_rank));
    index_shape = {std::ranges::count_if(mask.value.bytes, [](auto byte) { return byte != 0; })};
    if (random.one_in(3)) index_shape.insert(index_shape.begin(), 2);
    draft.ledger.reads_data = true;
  }

  Key key;
  for (Int axis = 0; axis <= rank; ++axis) {
    if (axis == masked) {
      key.add(mask.text, mask.value);
      axis += mask.rank();
    }
    if (axis == rank) break;
    if (std::ranges::count(indexed, axis) > 0) {
      add_index(draft, key, draft.shrunk(index_shape), x[axis], mode);
    } else {
      add_basic_subscript(draft, key, x[axis], mode);
    }
  }
  abbreviate(random, key, !integers_first);
  return {join(key.texts), subscript(x, key.items, mode, integers_first),
          mode_keyword(mode) + (integers_first ? ", integers_first=True" : ""), mode};
}

Pick pick_rows(Draft& draft, const Shape& x) {
  const Int rank = std::ssize(x);
  require(rank > 0);
  const Int axis = draft.random.one_in(2) ? 0 : draft.random.below(rank);
  const Mode mode = draw_mode(draft.random);
  const Term i = draft.index(draw_index_shape(draft, row_beside(x, {axis})), x[axis], mode);
  return {i.text, take(x, i.value, axis, mode),
          ", axis=" + draft.axis(axis, rank) + mode_keyword(mode), mode};
}

Pick pick_along_axis(Draft& draft, const Shape& x, bool broadcast) {
  Random& random = draft.random;
  const Int axis = draft.some_axes(std::ssize(x))[0];
  const Mode mode = draw_mode(random);
  Shape shape = broadcast ? draft.shrunk(x, true) : x;
  for (Int& extent : shape) {
    if (!broadcast && extent > 1 && random.one_in(3)) extent = random.between(1, extent);
  }
  shape[axis] = count_of(draw_index_shape(draft, row_beside(x, {axis})));
  if (random.one_in(3)) shape[axis] = random.one_in(2) ? 1 : x[axis];
  const Term i = draft.index(shape, x[axis], mode);
  return {i.text, along_axis(x, i.value, axis, broadcast, mode),
          fmt::format(", axis={}{}{}", draft.axis(axis, std::ssize(x)), mode_keyword(mode),
                      broadcast ? "" : ", broadcast=False"),
          mode};
}

Pick pick_tuples(Draft& draft, const Shape& x, Int batch_dims) {
  require(std::ssize(x) > batch_dims && count_of(x) > 0);
  const Int depth = draft.random.between(1, std::ssize(x) - batch_dims);
  const Mode mode = draw_mode(draft.random);
  Shape axes(depth);
  std::iota(axes.begin(), axes.end(), batch_dims);
  Shape shape = draw_index_shape(draft, depth * row_beside(x, axes));
  shape.insert(shape.begin(), x.begin(), x.begin() + batch_dims);
  shape.push_back(1);

  // Each column is drawn for its own axis, and then all are given one dtype.
  const DType dtype = draft.random.pick({DType::i64, DType::i32});
  std::vector<Array> columns;
  Shape extents;
  for (const Int axis : axes) {
    const Array drawn = draw_indices(draft.random, shape, x[axis], mode);
    Array& column = columns.emplace_back(dtype, shape);
    for (Int k = 0; k < column.size(); ++k) column.set_integer(k, drawn.integer_at(k));
    extents.push_back(x[axis]);
  }
  const Term i = draft.operand(concat(columns, std::ssize(shape) - 1));
  if (mode == Mode::raise) draft.ledger.lookups.push_back({*i.operand, extents});
  return {i.text, gather_nd(x, i.value, batch_dims, mode),
          (batch_dims > 0 ? fmt::format(", batch_dims={}", batch_dims) : "") + mode_keyword(mode),
          mode};
}

Shape draw_lengths(Random& random, Int extent) {
  Shape lengths;
  for (Int cuts = random.between(0, 4); cuts > 0; --cuts) {
    const Int most = random.one_in(3) ? std::min<Int>(extent, 3) : extent;
    extent -= lengths.emplace_back(random.between(0, most));
  }
  lengths.push_back(extent);
  return lengths;
}

}  // namespace support
