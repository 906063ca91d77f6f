#include "templates/gradients/sum.hpp"

#include <algorithm>
#include <span>

#include "templates/core/constant.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/gradients/overlap_add.hpp"

namespace ixjit {
namespace {

/// A part is small if a pass over the whole tensor would visit this many times its elements.
constexpr double small_part_ratio = 4;
/// Up to this many overlapping slices are one fused sum however small, as each update is a step.
constexpr std::size_t most_fused_slices = 8;
/// Of parts that are sent through one move, and of moves that one is sent through.
constexpr std::size_t most_sent_through = 8;

/// As a double, so that sums of them cannot overflow.
double size_of_shape(const Dims& shape) { return static_cast<double>(element_count(shape)); }

double size_of_parts(std::span<const Part> parts) {
  double size = 0;
  for (const Part& part : parts) size += size_of_shape(part.g.shape());
  return size;
}

/// Whether all of them together are small beside that many passes.
bool are_small(std::span<const Part> parts, std::size_t passes) {
  return size_of_parts(parts) * small_part_ratio <=
         size_of_shape(parts.front().selection.source()) * static_cast<double>(passes);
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

/// Cuts the gradients of slices apart on `axis` wherever none lies across the cut, then on the
/// later axes. Only those that cannot be told apart so are added.
Expr joined_parts(std::span<Part> parts, std::size_t axis) {
  const Dims shape = parts.front().selection.source();
  if (parts.size() == 1 || axis == shape.size()) {
    if (parts.size() > most_fused_slices && are_small(parts, parts.size())) {
      return updated_by(uniform(parts.front().g.dtype(), shape), parts);
    }
    std::vector<Expr> terms;
    for (const Part& part : parts) terms.push_back(added_at(part.g, part.selection));
    return added_up(terms);
  }

  const auto range_of = [axis](Part& part) -> Progression& {
    return part.selection.view.axes[axis].range;
  };
  std::ranges::sort(parts, {}, [&](Part& part) { return range_of(part).lowest(); });
  std::vector<Expr> pieces;
  for (std::int64_t begin = 0; !parts.empty();) {
    // A piece runs up to the next one, so it holds the zeros between them.
    std::size_t count = 0;
    for (std::int64_t reach = 0;
         count == 0 || (count < parts.size() && range_of(parts[count]).lowest() < reach); ++count) {
      reach = std::max(reach, range_of(parts[count]).lowest() + range_of(parts[count]).span());
    }
    const std::int64_t end = count < parts.size() ? range_of(parts[count]).lowest() : shape[axis];
    for (Part& part : parts.first(count)) {
      range_of(part).start -= begin;
      part.selection.view.source[axis] = end - begin;
    }
    pieces.push_back(joined_parts(parts.first(count), axis + 1));
    parts = parts.subspan(count);
    begin = end;
  }
  return concat(pieces, axis);
}

/// The `term` that is `part`, as a move, if that is possible and better than a scatter.
std::optional<Expr> as_move(const Expr& term, const Part& part, bool is_alone) {
  if (part.selection.is_view() || (!is_alone && are_small({&part, 1}, 1))) return std::nullopt;
  const std::optional<Expr> move = overlap_added(part);
  return move ? std::optional(stand_in(*move, term)) : std::nullopt;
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
    } else if (!is_empty(part->g.shape())) {
      (part->selection.is_view() ? slices : updates).push_back(std::move(*part));
    }
  }

  // A running gradient that is in memory anyway is updated there, not summed anew.
  const bool is_stored =
      dense.size() == 1 && std::holds_alternative<Scattered>(dense.front().node()->rule);
  if (!slices.empty() && is_stored && are_small(slices, 1)) {
    updates.insert(updates.end(), slices.begin(), slices.end());
  } else if (!slices.empty()) {
    dense.push_back(joined_parts(slices, 0));
  }
  if (dense.empty()) dense.push_back(uniform(terms.front().dtype(), terms.front().shape()));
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
  if (size_of_parts(parts) >= size_of_shape(move.shape())) return std::nullopt;

  std::vector<Expr> sent;
  for (auto& [g, selection] : parts) {
    selection.through.push_back(*remap);
    selection.unique = false;
    sent.push_back(added_at(g, selection));
  }
  return sent;
}

}  // namespace ixjit
