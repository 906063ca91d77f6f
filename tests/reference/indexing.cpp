#include <algorithm>
#include <stdexcept>

#include "tests/reference/selection.hpp"

namespace reference {
namespace {

Int resolve(Wide index, Int extent, Mode mode) {
  if (mode == Mode::skip) return index >= 0 && index < extent ? Int(index) : nowhere;
  if (extent == 0 || (mode == Mode::raise && (index < -extent || index >= extent))) {
    throw std::out_of_range("the reference met a bad index");
  }
  if (mode == Mode::clip) return Int(std::clamp<Wide>(index, 0, extent - 1));
  return Int(floor_remainder(index, extent));
}

/// Python's `list(range(extent))[slice]`.
std::vector<Int> enumerate(const Slice& slice, Int extent) {
  const Wide step = slice.step.value_or(1);
  const Wide low = step > 0 ? 0 : -1;
  const Wide high = step > 0 ? extent : extent - 1;
  const auto bound = [&](std::optional<Int> given, Wide otherwise) {
    return given ? std::clamp(Wide{*given} + (*given < 0 ? extent : 0), low, high) : otherwise;
  };
  const Wide stop = bound(slice.stop, step > 0 ? high : low);
  std::vector<Int> kept;
  for (Wide c = bound(slice.start, step > 0 ? low : high); step > 0 ? c < stop : c > stop;
       c += step) {
    kept.push_back(Int(c));
  }
  return kept;
}

/// What a key does to one axis. `None` and a rank-0 mask act on a new axis of extent 1.
struct AxisRule {
  Int extent = 1;
  std::vector<Int> range = {};       ///< of a slice, or
  std::optional<Array> index = {};   ///< of an integer, an index or a mask
  bool follows_an_ellipsis = false;  ///< which parts two indices even if it stands for no axis
};

Int axes_taken_by(const Subscript& item) {
  if (const Array* array = std::get_if<Array>(&item)) {
    return array->dtype == DType::boolean ? array->rank() : 1;
  }
  return std::holds_alternative<Int>(item) || std::holds_alternative<Slice>(item) ? 1 : 0;
}

std::vector<AxisRule> rules_of(const Shape& x, std::vector<Subscript> key) {
  const auto is_ellipsis = [](const Subscript& s) { return std::holds_alternative<Ellipsis>(s); };
  if (std::ranges::none_of(key, is_ellipsis)) key.emplace_back(Ellipsis{});
  Int unnamed = rank_of(x);
  for (const Subscript& item : key) unnamed -= axes_taken_by(item);

  std::vector<AxisRule> rules;
  Int axis = 0;
  const auto add_slice = [&](const Slice& slice) {
    rules.push_back({x[axis], enumerate(slice, x[axis])});
    ++axis;
  };
  std::size_t after_ellipsis = 0;
  for (const Subscript& item : key) {
    const Array* array = std::get_if<Array>(&item);
    if (const Int* integer = std::get_if<Int>(&item)) {
      rules.push_back({x[axis++], {}, scalar(DType::i64, {static_cast<long double>(*integer)})});
    } else if (const Slice* slice = std::get_if<Slice>(&item)) {
      add_slice(*slice);
    } else if (is_ellipsis(item)) {
      for (Int k = 0; k < unnamed; ++k) add_slice({});
      after_ellipsis = rules.size();
    } else if (array == nullptr) {
      rules.push_back({1, {0}});
    } else if (array->dtype != DType::boolean) {
      rules.push_back({x[axis++], {}, *array});
    } else if (array->rank() == 0) {
      rules.push_back({1, {}, Array(DType::i64, {Int(array->integer_at(0))})});
    } else {
      for (const Array& index : nonzero(*array)) rules.push_back({x[axis++], {}, index});
    }
  }
  if (after_ellipsis < rules.size()) rules[after_ellipsis].follows_an_ellipsis = true;
  return rules;
}

/// How many of the sliced axes come before those of the indices: none if the indices stand apart.
Int place_of_indices(const std::vector<AxisRule>& rules, bool integers_first) {
  std::optional<Int> place;
  Int sliced = 0;
  bool parted = false;
  for (const AxisRule& rule : rules) {
    if (place && (!rule.index || rule.follows_an_ellipsis)) parted = true;
    if (!rule.index) {
      ++sliced;
    } else if (!integers_first || rule.index->rank() > 0) {
      if (parted) return 0;
      place = sliced;
    }
  }
  return place.value_or(0);
}

}  // namespace

Selection subscript(const Shape& x, const std::vector<Subscript>& key, Mode mode,
                    bool integers_first) {
  std::vector<AxisRule> rules = rules_of(x, key);
  const Int place = place_of_indices(rules, integers_first);
  Shape source;
  Shape indexed;
  Shape shape;
  for (const AxisRule& rule : rules) {
    source.push_back(rule.extent);
    if (rule.index) {
      indexed = broadcast_shapes(indexed, rule.index->shape);
    } else {
      shape.push_back(Int(rule.range.size()));
    }
  }
  shape.insert(shape.begin() + place, indexed.begin(), indexed.end());
  for (AxisRule& rule : rules) {
    if (rule.index) rule.index = gather(*rule.index, broadcast_to(rule.index->shape, indexed));
  }

  Shape within(indexed.size());
  return select(source, shape, [&](const Shape& to, Shape& from) {
    std::copy_n(to.begin() + place, within.size(), within.begin());
    const Int k = position_of(indexed, within);
    Int sliced = 0;
    for (Int axis = 0; axis < rank_of(source); ++axis) {
      const AxisRule& rule = rules[axis];
      if (rule.index) {
        from[axis] = resolve(rule.index->integer_at(k), rule.extent, mode);
      } else {
        from[axis] = rule.range[to[sliced < place ? sliced : sliced + rank_of(indexed)]];
        ++sliced;
      }
    }
  });
}

Selection take(const Shape& x, const Array& i, Int axis, Mode mode) {
  std::vector<Subscript> key(axis, Slice{});
  key.emplace_back(i);
  return subscript(x, key, mode);
}

Selection along_axis(const Shape& x, const Array& i, Int axis, bool broadcast, Mode mode) {
  Shape shape = broadcast ? broadcast_shapes(x, i.shape) : i.shape;
  shape[axis] = i.shape[axis];
  const Selection of_index = broadcast_to(i.shape, shape);
  Int k = 0;
  return select(x, shape, [&](const Shape& to, Shape& from) {
    for (Int a = 0; a < rank_of(x); ++a) from[a] = x[a] == 1 ? 0 : to[a];
    from[axis] = resolve(i.integer_at(of_index.positions[k++]), x[axis], mode);
  });
}

Selection gather_nd(const Shape& x, const Array& i, Int batch_dims, Mode mode) {
  const Int depth = i.shape.back();
  const Shape tuples(i.shape.begin(), i.shape.end() - 1);
  Shape shape = tuples;
  shape.insert(shape.end(), x.begin() + batch_dims + depth, x.end());
  return select(x, shape, [&](const Shape& to, Shape& from) {
    const Int tuple = position_of(tuples, to);
    for (Int axis = 0; axis < rank_of(x); ++axis) {
      const Int k = axis - batch_dims;
      if (k < 0) {
        from[axis] = to[axis];
      } else if (k < depth) {
        from[axis] = resolve(i.integer_at(tuple * depth + k), x[axis], mode);
      } else {
        from[axis] = to[rank_of(tuples) + k - depth];
      }
    }
  });
}

Selection compact(const Shape& x, const Array& mask, Int size) {
  Selection rows = subscript(x, {mask});
  rows.shape[0] = size;
  rows.positions.resize(count_of(rows.shape), nowhere);
  return rows;
}

std::vector<Array> nonzero(const Array& mask) {
  std::vector<Int> found;
  for (Int k = 0; k < mask.size(); ++k) {
    if (mask.integer_at(k) != 0) found.push_back(k);
  }
  std::vector<Array> axes(mask.rank(), Array(DType::i64, {Int(found.size())}));
  for (Int k = 0; k < Int(found.size()); ++k) {
    const Shape coordinates = coordinates_of(mask.shape, found[k]);
    for (Int axis = 0; axis < mask.rank(); ++axis) axes[axis].set_integer(k, coordinates[axis]);
  }
  return axes;
}

}  // namespace reference
