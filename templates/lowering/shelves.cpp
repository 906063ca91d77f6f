#include "templates/lowering/shelves.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "templates/lowering/nominal.hpp"

namespace ixjit {

std::size_t Shelves::take(Size size, Moment now, Moment until) {
  const double wanted = nominal(size);
  const auto misfit = [&](const Shelf& shelf) {
    return std::tuple(shelf.until >= now, shelf.size.identity() != size.identity(),
                      std::abs(shelf.nominal - wanted));
  };
  const auto best = std::ranges::min_element(shelves_, {}, misfit);
  if (best == shelves_.end() || best->until >= now) {
    shelves_.push_back({size, wanted, until});
    return shelves_.size() - 1;
  }
  *best = {greatest(best->size, size), std::max(best->nominal, wanted), until};
  return static_cast<std::size_t>(best - shelves_.begin());
}

}  // namespace ixjit
