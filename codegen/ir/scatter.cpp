#include "codegen/ir/scatter.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "codegen/ir/loops.hpp"

namespace ixjit {
namespace {

enum class Band : std::uint8_t { batch, ordered, indexed, row };

/// A free loop goes inside the ordered ones if it moves through the destination in smaller steps
/// than any index does. With no index, it stays on the side where it is.
std::vector<Band> bands_of_loops(const Scatter& scatter) {
  const LoopSet indexed = indexed_loops(scatter);
  std::int64_t finest = std::numeric_limits<std::int64_t>::max();
  for (const auto& [at, extent, stride] : scatter.coordinates) {
    if (extent > 1) finest = std::min(finest, std::abs(stride));
  }

  std::vector<Band> bands(scatter.loops.size(), Band::ordered);
  bool is_inside = true;
  for (std::size_t depth = bands.size(); depth-- > 0;) {
    const Scatter::Loop& loop = scatter.loops[depth];
    if (loop.ordered) {
      is_inside = !scatter.coordinates.empty();
    } else if (!is_inside || std::abs(loop.stride) > finest) {
      bands[depth] = Band::batch;
    } else {
      bands[depth] = (indexed & loop_bit(depth)) != 0 ? Band::indexed : Band::row;
    }
  }
  return bands;
}

}  // namespace

LoopSet indexed_loops(const Scatter& scatter) {
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  LoopSet loops = scatter.guard == no_ref ? 0 : needs[scatter.guard];
  for (const Scatter::Coordinate& coordinate : scatter.coordinates) loops |= needs[coordinate.at];
  return loops;
}

Instruction destination_sum(const Scatter& scatter) {
  Instruction sum{.is_address = true};
  for (const Scatter::Loop& loop : scatter.loops) sum.strides.push_back(loop.stride);
  for (const auto& [at, extent, stride] : scatter.coordinates) sum.addends.push_back({stride, at});
  return sum;
}

Move checks_of(const Scatter& scatter) {
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  Move move;
  for (std::size_t ref = 0; ref < scatter.code.size(); ++ref) {
    if (scatter.code[ref].op != Op::check) continue;
    Statement statement = pruned({scatter.code, static_cast<Ref>(ref)});
    std::vector<Number> extents;
    for (std::size_t depth = 0; depth < scatter.loops.size(); ++depth) {
      const bool needed = (needs[ref] & loop_bit(depth)) != 0;
      extents.push_back(needed ? scatter.loops[depth].extent : Number(1));
    }
    merge_loops(statement.code, extents);
    move.nests.push_back(nest_around(std::move(statement), extents));
  }
  return move;
}

Bands::Bands(Scatter given)
    : scatter(std::move(given)),
      reducer{scatter.reduction.reduce,
              scatter.reduction.include_self || scatter.reduction.reduce == Reduce::assign,
              scatter.code[scatter.value].dtype} {
  std::vector<Scatter::Loop>& loops = scatter.loops;
  std::vector<Band> bands = bands_of_loops(scatter);
  // An insertion sort, which keeps the ordered loops as they are.
  const auto rank = [&](std::size_t depth) {
    return std::tuple(bands[depth], -std::abs(loops[depth].stride));
  };
  for (std::size_t next = 1; next < loops.size(); ++next) {
    for (std::size_t depth = next; depth > 0 && rank(depth) < rank(depth - 1); --depth) {
      std::swap(loops[depth], loops[depth - 1]);
      std::swap(bands[depth], bands[depth - 1]);
      move_loop(scatter.code, depth, depth - 1);
    }
  }

  first_update = static_cast<std::size_t>(std::ranges::count(bands, Band::batch));
  first_row = loops.size() - static_cast<std::size_t>(std::ranges::count(bands, Band::row));
  if (first_row == loops.size()) {
    insert_loop(scatter.code, loops.size());
    loops.push_back({1, 0, false});
  }
  if (std::ranges::count(bands, Band::ordered) == 0) scatter.reduction.unique = true;
}

Size Bands::steps(std::size_t first, std::size_t end) const {
  Size steps = 1;
  for (std::size_t depth = first; depth < end; ++depth) {
    steps = capped_product(steps, scatter.loops[depth].extent);
  }
  return steps;
}

Size Bands::targets(std::size_t first) const {
  Size targets = 1;
  for (std::size_t depth = first; depth < first_row; ++depth) {
    const Scatter::Loop& loop = scatter.loops[depth];
    if (!loop.ordered) targets = capped_product(targets, loop.extent);
  }
  for (const Scatter::Coordinate& coordinate : scatter.coordinates) {
    targets = capped_product(targets, coordinate.extent);
  }
  return targets;
}

Size Bands::update_bytes() const {
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  std::int64_t once = 0;
  std::int64_t each = size_of(reducer.dtype);
  for (std::size_t ref = 0; ref < scatter.code.size(); ++ref) {
    if (scatter.code[ref].op != Op::load) continue;
    (needs[ref] < loop_bit(first_row) ? once : each) += size_of(scatter.code[ref].dtype);
  }
  return greatest(once + capped_product(each, row_elements()), least_update_bytes);
}

}  // namespace ixjit
