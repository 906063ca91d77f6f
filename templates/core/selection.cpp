#include "templates/core/selection.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

std::string list_position(const Dims& shape, std::int64_t number) {
  std::string text;
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis]) {
    text.insert(0, fmt::format("{}{}", axis == 0 ? "" : ", ", number % shape[axis]));
  }
  return shape.empty() ? text : " at [" + text + "] of the list";
}

/// One index into several tables of one length is checked once. The first would be named anyway.
std::optional<Expr> recent_check_of(const Expr& index, const Shape& extents) {
  constexpr std::size_t most_recent = 8;
  const std::span<const Expr> checks = Trace::current().checks();
  for (const Expr& check : checks.last(std::min(checks.size(), most_recent))) {
    const Checked& rule = std::get<Checked>(check.node()->rule);
    if (operand_of(check, 0).node() == index.node() && surely_equal(rule.extents, extents))
      return check;
  }
  return std::nullopt;
}

/// `index` as coordinates, by `mode='raise'`. A constant one is checked here and now.
Expr checked_index(std::string_view operation, const Expr& index, std::size_t axis,
                   const Shape& extents) {
  std::optional<std::vector<std::int64_t>> values = literal_integers(index);
  const auto checked_in_each_call = [&] {
    if (const std::optional<Expr> earlier = recent_check_of(index, extents)) return *earlier;
    return make({operation,
                 DType::i64,
                 shape_of(index),
                 {index},
                 Checked{std::string(operation), axis, extents}});
  };
  if (!values || !is_known(extents)) return checked_in_each_call();
  bool is_constant = true;
  for (std::int64_t& value : *values) {
    const std::int64_t position = &value - values->data();
    const std::size_t column = static_cast<std::size_t>(position) % extents.size();
    const Size extent = extents[column];
    if (value < 0 ? value < -extent : value >= extent) {
      fail(ErrorKind::index, "{}: index {}{} is out of range for axis {} of extent {}{}", operation,
           value, list_position(index.shape(), position), axis + column, extent,
           advice_on_bad_index(operation, extent.hint()));
    }
    if (value >= 0) continue;
    is_constant = is_constant && !extent.varies();
    value += extent.hint();
  }
  return is_constant ? integer_literal(shape_of(index), *values) : checked_in_each_call();
}

/// `tuples[..., column]`
Expr column_of(std::string_view operation, const Expr& tuples, std::size_t column) {
  StridedView view(shape_of(tuples));
  for (std::size_t axis = 0; axis + 1 < tuples.ndim(); ++axis) view.walk(axis);
  view.axes.back().range.start = static_cast<std::int64_t>(column);
  return viewed(operation, tuples, view);
}

}  // namespace

bool SelectionLayout::is_guarded() const {
  return std::ranges::any_of(lookups,
                             [](const Lookup& one) { return one.mode == IndexMode::skip; });
}

bool SelectionLayout::is_same_as(const SelectionLayout& other) const {
  const auto is_same = [](const Lookup& a, const Lookup& b) {
    return a.axis == b.axis && a.mode == b.mode && a.first == b.first && a.axes == b.axes &&
           a.is_sorted == b.is_sorted && surely_equal(a.shape, b.shape);
  };
  return through.empty() && other.through.empty() && view.is_same_as(other.view) &&
         std::ranges::equal(lookups, other.lookups, is_same);
}

Coordinates SelectionLayout::beyond(Graph& graph, Coordinates at) const {
  for (const Remap& move : through) at = move.map(graph, at);
  return at;
}

SelectionLayout::Place SelectionLayout::locate(Reader& in, const Coordinates& at,
                                               std::size_t first_index) const {
  Graph& graph = in.graph();
  Place place{view.to_source(graph, at)};
  const auto require = [&](Term condition) {
    place.guard = place.guard ? graph.apply(Op::bit_and, place.guard, condition) : condition;
  };
  for (std::size_t k = 0; k < lookups.size(); ++k) {
    const auto& [axis, mode, first, axes, is_sorted, shape] = lookups[k];
    Term index = in.read(first_index + k, broadcast_coordinates(graph, shape, at, first));
    if (is_sorted) index = graph.sorted(index);
    if (!axis) {
      require(index);
      continue;
    }
    // Clamping a checked index folds away, unless it came through memory and its range is lost.
    const Size extent = element_count(extents_between(view.source, *axis, *axis + axes));
    Term rest = mode == IndexMode::wrap ? graph.wrap(index, extent) : graph.clamp(index, extent);
    for (std::size_t inner = *axis + axes - 1; inner > *axis; --inner) {
      place.at[inner] = rest % view.source[inner];
      rest = rest / view.source[inner];
    }
    place.at[*axis] = rest;
    if (mode == IndexMode::skip) require(graph.within(index, extent));
  }
  place.at = beyond(graph, std::move(place.at));
  return place;
}

Selection::Selection(const SelectionLayout& layout, const Expr& result) : SelectionLayout(layout) {
  for (std::size_t k = 0; k < lookups.size(); ++k) indices.push_back(operand_of(result, k + 1));
}

void Selection::add(const Expr& index, Lookup lookup) {
  lookup.shape = as_broadcast(shape_of(index), view.shape, lookup.first);
  indices.push_back(index);
  lookups.push_back(std::move(lookup));
}

Size Selection::indexed_extent(std::size_t axis) {
  if (view.source[axis] == 0) view.source[axis] = 0;
  return view.source[axis];
}

void Selection::look_up(std::size_t axis, const Expr& index, std::size_t first, IndexMode mode) {
  require_index(operation, index);
  if (mode > IndexMode::skip) {
    fail(ErrorKind::value, "{}: {} is not a mode", operation, static_cast<int>(mode));
  }
  const Size extent = indexed_extent(axis);
  if (extent.is(0) && (mode == IndexMode::wrap || mode == IndexMode::clip) &&
      is_known(shape_of(index)) && !is_empty(shape_of(index))) {
    fail(ErrorKind::index,
         "{}: axis {} has extent 0, so no index can {} into it; mode='skip' would "
         "allow it",
         operation, axis, mode == IndexMode::wrap ? "wrap" : "be clipped");
  }
  add(mode == IndexMode::raise ? checked_index(operation, index, axis, {extent}) : index,
      {axis, mode, first});
}

void Selection::look_up_tuples(std::size_t axis, const Expr& tuples, IndexMode mode) {
  const auto columns = static_cast<std::size_t>(shape_of(tuples).back());
  if (columns == 0) return;
  Shape extents;
  while (extents.size() < columns) extents.push_back(indexed_extent(axis + extents.size()));
  // They are checked as one tensor, so that the first bad one in it is named.
  const Expr coordinates =
      mode == IndexMode::raise ? checked_index(operation, tuples, axis, extents) : tuples;
  for (std::size_t column = 0; column < columns; ++column) {
    const Expr index = column_of(operation, coordinates, column);
    if (mode == IndexMode::raise) {
      add(index, {axis + column, mode, 0});
    } else {
      look_up(axis + column, index, 0, mode);
    }
  }
}

void Selection::look_up_positions(std::size_t axis, std::size_t axes, const Expr& positions,
                                  std::size_t first) {
  if (axes > 0) add(positions, {axis, IndexMode::clip, first, axes, /*is_sorted=*/true});
}

void Selection::keep_where(const Expr& mask, std::size_t first) {
  add(mask, {std::nullopt, IndexMode::skip, first});
}

Selection Selection::without_rows() const {
  Selection narrowed = *this;
  for (std::size_t axis = 0; through.empty() && axis < view.axes.size(); ++axis) {
    const std::optional<std::size_t> along = view.axes[axis].along;
    if (!along || !surely_equal(view.axes[axis].range.length, view.source[axis])) continue;
    const auto varies = [row = *along](const Lookup& one) {
      return row >= one.first && row - one.first < one.shape.size() &&
             !one.shape[row - one.first].is(1);
    };
    if (std::ranges::any_of(lookups, varies)) continue;
    narrowed.view.source[axis] = 1;
    narrowed.view.narrow(axis, {});
  }
  return narrowed;
}

std::vector<Expr> Selection::operands(const Expr& x) const {
  std::vector<Expr> all{x};
  all.insert(all.end(), indices.begin(), indices.end());
  return all;
}

std::string_view advice_on_bad_index(std::string_view operation, std::int64_t extent) {
  if (operation == "segment_take") return ", the number of segments";
  return extent == 0 ? "; only mode='skip' would allow it"
                     : "; mode='clip' or 'skip' would allow it";
}

void require_index(std::string_view operation, const Expr& index) {
  if (is_integer(index.dtype())) return;
  fail(ErrorKind::type, "{}: the index {} is {}, but must have an integer dtype; use astype",
       operation, Trace::current().name_of(index).value_or("tensor"), type_name(index));
}

}  // namespace ixjit
