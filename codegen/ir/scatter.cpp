#include "codegen/ir/scatter.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/ir/loops.hpp"
#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

enum class Band : std::uint8_t { batch, ordered, indexed, row };

/// Whether the bits may depend on the bands, which must then be those of fixed shapes.
bool has_grouped_bits(const Scatter& scatter) {
  const DType dtype = scatter.code[scatter.value].dtype;
  const Reduce reduce = scatter.reduction.reduce;
  return scatter.reduction.deterministic && (is_float(dtype) || is_complex(dtype)) &&
         (reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean);
}

/// A free loop goes inside the ordered ones if it moves through the destination in smaller steps
/// than any index does. With no index, it stays on the side where it is.
std::vector<Band> bands_of_loops(const Scatter& scatter) {
  const LoopSet indexed = indexed_loops(scatter);
  std::optional<Size> finest;
  for (const auto& [at, extent, stride] : scatter.coordinates) {
    const bool moves = (extent.varies() && !has_grouped_bits(scatter)) || extent > 1;
    if (moves && (!finest || is_coarser(*finest, stride))) finest = stride;
  }

  std::vector<Band> bands(scatter.loops.size(), Band::ordered);
  bool is_inside = true;
  for (std::size_t depth = bands.size(); depth-- > 0;) {
    const Scatter::Loop& loop = scatter.loops[depth];
    if (loop.ordered) {
      is_inside = !scatter.coordinates.empty();
    } else if (!is_inside || (finest && is_coarser(loop.stride, *finest))) {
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
    Size runs = 1;  // or 0, in a call in which a loop that is left out has no steps
    for (std::size_t depth = 0; depth < scatter.loops.size(); ++depth) {
      const bool needed = (needs[ref] & loop_bit(depth)) != 0;
      extents.push_back(needed ? scatter.loops[depth].extent : Number(1));
      if (!needed) runs = least(runs, scatter.loops[depth].extent);
    }
    merge_loops(statement.code, extents);
    extents.front() *= runs;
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
  // If there is no update, any order will do.
  std::vector<Size> extents;
  for (const Scatter::Loop& loop : loops) extents.push_back(loop.extent);
  for (const Scatter::Coordinate& axis : scatter.coordinates) extents.push_back(axis.extent);
  const Supposition running(extents);

  std::vector<Band> bands = bands_of_loops(scatter);
  // An insertion sort, which keeps the ordered loops as they are.
  const auto belongs_outside = [&](std::size_t a, std::size_t b) {
    return bands[a] != bands[b] ? bands[a] < bands[b]
                                : is_coarser(loops[a].stride, loops[b].stride);
  };
  for (std::size_t next = 1; next < loops.size(); ++next) {
    for (std::size_t depth = next; depth > 0 && belongs_outside(depth, depth - 1); --depth) {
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
