#include "templates/gradients/sum.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "templates/core/constant.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/gradients/overlap_add.hpp"

namespace ixjit {
namespace {

// Each choice here sets the order in which floats are added, so it is guarded.

/// A part is small if a pass over the whole tensor would visit this many times its elements.
constexpr std::int64_t small_part_ratio = 4;
/// Up to this many overlapping slices are one fused sum however small, as each update is a step.
constexpr std::size_t most_fused_slices = 8;
/// Of parts that are sent through one move, and of moves that one is sent through.
constexpr std::size_t most_sent_through = 8;

/// What a sum or a product of counts that overflows is taken for.
constexpr std::int64_t countless = std::numeric_limits<std::int64_t>::max();

Size size_of_parts(std::span<const Part> parts) {
  Size size = 0;
  for (const Part& part : parts) {
    size = checked_add(size, element_count(shape_of(part.g))).value_or(countless);
  }
  return size;
}

/// Whether all of them together are small beside that many passes.
bool are_small(std::span<const Part> parts, std::size_t passes) {
  const Size whole = element_count(parts.front().selection.source());
  return checked_multiply(size_of_parts(parts), small_part_ratio).value_or(countless) <=
         checked_multiply(whole, passes).value_or(countless);
}

Expr updated_by(Expr total, std::span<const Part> parts) {
  for (const auto& [g, selection] : parts) {
    total = scattered(total, selection, g, {.reduce = Reduce::add});
  }
  return total;
}

/// A balanced tree, so that its depth grows slowly.
Expr added_up(std::span<const Expr> terms) {
  if (terms.size() == 1) return terms.front();
  const Expr front = added_up(terms.first(terms.size() / 2));
  return front + added_up(terms.subspan(terms.size() / 2));
}

Size begin_of(const Part& slice, std::size_t axis) {
  return slice.selection.view.axes[axis].range.lowest();
}

Size end_of(const Part& slice, std::size_t axis) {
  return begin_of(slice, axis) + slice.selection.view.axes[axis].range.span();
}

Expr joined_parts(std::span<Part> parts, std::size_t axis);

/// Cuts the gradients of slices, which are in order along `axis`, apart wherever none lies across
/// the cut.
Expr joined_along(std::span<Part> parts, std::size_t axis) {
  const Size extent = parts.front().selection.source()[axis];
  std::vector<Expr> pieces;
  for (Size begin = 0; !parts.empty();) {
    // A piece runs up to the next one, so it holds the zeros between them.
    std::size_t count = 1;
    for (Size reach = end_of(parts.front(), axis);
         count < parts.size() && begin_of(parts[count], axis) < reach; ++count) {
      reach = greatest(reach, end_of(parts[count], axis));
    }
    const Size end = count < parts.size() ? begin_of(parts[count], axis) : extent;
    for (Part& part : parts.first(count)) {
      part.selection.view.axes[axis].range.start -= begin;
      part.selection.view.source[axis] = end - begin;
    }
    pieces.push_back(joined_parts(parts.first(count), axis + 1));
    parts = parts.subspan(count);
    begin = end;
  }
  return concat(pieces, axis);
}

/// Cuts them apart on `axis`, then on the later axes. Only those that cannot be told apart so are
/// added.
Expr joined_parts(std::span<Part> parts, std::size_t axis) {
  const Shape shape = parts.front().selection.source();
  if (parts.size() > 1 && axis < shape.size()) {
    std::ranges::sort(parts, [axis](const Part& a, const Part& b) {
      return begin_of(a, axis) < begin_of(b, axis);
    });
    return joined_along(parts, axis);
  }
  if (parts.size() > most_fused_slices && are_small(parts, parts.size())) {
    return updated_by(uniform(parts.front().g.dtype(), shape), parts);
  }
  std::vector<Expr> terms;
  for (const Part& part : parts) terms.push_back(added_at(part.g, part.selection));
  return added_up(terms);
}

/// Whether each slice is sure to end before the next begins, in the order that it puts them in.
bool line_up(std::vector<Part>& slices, std::size_t axis) {
  const auto is_dense = [axis](const Part& slice) {
    return slice.selection.view.axes[axis].range.pitch().is(1);
  };
  if (!std::ranges::all_of(slices, is_dense)) return false;
  std::ranges::sort(slices, {}, [axis](const Part& slice) { return begin_of(slice, axis).hint(); });
  const auto precedes = [&](std::size_t a, std::size_t b) {
    return surely_at_most(end_of(slices[a], axis), begin_of(slices[b], axis));
  };
  // Those that are empty in this call may still be out of order.
  for (std::size_t next = 1; next < slices.size(); ++next) {
    for (std::size_t k = next; k > 0 && !precedes(k - 1, k); --k) {
      if (!precedes(k, k - 1)) return false;
      std::swap(slices[k - 1], slices[k]);
    }
  }
  return true;
}

/// If slices vary but never overlap, as those of a `split`, the axis along which it has put them in
/// order. No element then has two addends, so which of them are empty needs no guard.
std::optional<std::size_t> put_in_a_row(std::vector<Part>& slices) {
  const auto has_sizes_that_vary = [](const Part& slice) {
    const StridedView& view = slice.selection.view;
    const auto moves = [](const StridedView::Axis& axis) { return axis.range.start.varies(); };
    return varies(view.shape) || std::ranges::any_of(view.axes, moves);
  };
  if (std::ranges::none_of(slices, has_sizes_that_vary)) return std::nullopt;
  for (std::size_t axis = 0; axis < slices.front().selection.source().size(); ++axis) {
    std::vector<Part> row = slices;
    if (!line_up(row, axis)) continue;
    slices = std::move(row);
    return axis;
  }
  return std::nullopt;
}

/// The `term` that is `part`, as a move, if that is possible and better than a scatter.
std::optional<Expr> as_move(const Expr& term, const Part& part, bool is_alone) {
  const std::optional<Expr> move = part.selection.is_view() ? std::nullopt : overlap_added(part);
  if (!move || (!is_alone && are_small({&part, 1}, 1))) return std::nullopt;
  return stand_in(*move, term);
}

}  // namespace

Expr sum_gradients(const std::vector<Expr>& terms) {
  std::vector<Expr> dense;
  std::vector<Part> slices;
  std::vector<Part> updates;
  for (const Expr& term : terms) {
    std::optional<Part> part = part_of(term);
    const std::optional<Expr> move = part ? as_move(term, *part, terms.size() == 1) : std::nullopt;
    if (!part || move || terms.size() == 1) {
      dense.push_back(move.value_or(term));
    } else if (!is_surely_empty(shape_of(part->g))) {
      (part->selection.is_view() ? slices : updates).push_back(std::move(*part));
    }
  }

  // The order of additions depends on which slices are empty, so that is guarded where it matters.
  const std::optional<std::size_t> row = put_in_a_row(slices);
  if (!row) std::erase_if(slices, [](const Part& slice) { return is_empty(shape_of(slice.g)); });
  if (row && dense.size() > 2 && size_of_parts(slices) == 0) slices.clear();

  // A running gradient that is in memory anyway is updated there, not summed anew.
  const bool is_stored =
      dense.size() == 1 && std::holds_alternative<Scattered>(dense.front().node()->rule);
  if (!slices.empty() && is_stored && are_small(slices, 1)) {
    updates.insert(updates.end(), slices.begin(), slices.end());
  } else if (!slices.empty()) {
    dense.push_back(row ? joined_along(slices, *row) : joined_parts(slices, 0));
  }
  if (dense.empty()) dense.push_back(uniform(terms.front().dtype(), shape_of(terms.front())));
  return updated_by(added_up(dense), updates);
}

std::optional<std::vector<Expr>> sent_through(const Expr& move, const std::vector<Expr>& terms) {
  const std::optional<Remap> remap = remap_of(move);
  if (!remap || terms.size() > most_sent_through || is_float8(move.dtype())) return std::nullopt;
  std::vector<Part> parts;
  for (const Expr& term : terms) {
    std::optional<Part> part = part_of(term);
    if (!part || part->selection.through.size() == most_sent_through) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  if (size_of_parts(parts) >= element_count(shape_of(move))) return std::nullopt;

  std::vector<Expr> sent;
  for (auto& [g, selection] : parts) {
    selection.through.push_back(*remap);
    selection.unique = false;
    sent.push_back(added_at(g, selection));
  }
  return sent;
}

}  // namespace ixjit
