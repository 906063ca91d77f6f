#include "templates/gradients/sum.hpp"

#include <algorithm>
#include <span>

#include "templates/core/shape.hpp"
#include "templates/core/view.hpp"

namespace ixjit {
namespace {

/// The gradient of one slice, and where it belongs.
struct SlicePart {
  Expr g;
  StridedView view;
};

/// A balanced tree, so that its depth grows slowly.
Expr added_up(std::span<const Expr> terms) {
  if (terms.size() == 1) return terms.front();
  const Expr front = added_up(terms.first(terms.size() / 2));
  return front + added_up(terms.subspan(terms.size() / 2));
}

/// Cuts the parts apart on `axis` wherever none lies across the cut, then on the later axes.
/// Only those that cannot be told apart so are added.
Expr joined_parts(std::span<SlicePart> parts, std::size_t axis) {
  const Dims shape = parts.front().view.source;
  if (parts.size() == 1 || axis == shape.size()) {
    std::vector<Expr> terms;
    for (const SlicePart& part : parts) terms.push_back(spread("slice_grad", part.g, part.view));
    return added_up(terms);
  }

  const auto range_of = [axis](SlicePart& part) -> Progression& {
    return part.view.axes[axis].range;
  };
  std::ranges::sort(parts, {}, [&](SlicePart& part) { return range_of(part).lowest(); });
  std::vector<Expr> pieces;
  for (std::int64_t begin = 0; !parts.empty();) {
    // A piece runs up to the next one, so it holds the zeros between them.
    std::size_t count = 0;
    for (std::int64_t reach = 0;
         count == 0 || (count < parts.size() && range_of(parts[count]).lowest() < reach); ++count) {
      reach = std::max(reach, range_of(parts[count]).lowest() + range_of(parts[count]).span());
    }
    const std::int64_t end = count < parts.size() ? range_of(parts[count]).lowest() : shape[axis];
    for (SlicePart& part : parts.first(count)) {
      range_of(part).start -= begin;
      part.view.source[axis] = end - begin;
    }
    pieces.push_back(joined_parts(parts.first(count), axis + 1));
    parts = parts.subspan(count);
    begin = end;
  }
  return concat(pieces, axis);
}

}  // namespace

Expr sum_gradients(const std::vector<Expr>& terms) {
  if (terms.size() == 1) return terms.front();
  std::vector<Expr> dense;
  std::vector<SlicePart> parts;
  for (const Expr& term : terms) {
    // An alias stays whole, since a later `vjp` may ask for its gradient.
    const StridedView* view = originals_of(term) == nullptr ? spread_view_of(term) : nullptr;
    if (view == nullptr) {
      dense.push_back(term);
    } else if (!is_empty(view->shape)) {
      parts.push_back({operand_of(term, 0), *view});
    }
  }
  if (!parts.empty()) dense.push_back(joined_parts(parts, 0));
  return dense.empty() ? terms.front() : added_up(dense);
}

}  // namespace ixjit
