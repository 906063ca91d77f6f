#include "codegen/cpu/move/transpose.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/vectors.hpp"

namespace ixjit::cpu {
namespace {

/// A tile reads whole vectors of a source that steps over up to this many elements.
constexpr std::int64_t widest_turned_step = 4;

/// Interleaved planes are pulled apart by shuffles if they are long enough to fill vectors. The
/// shuffles grow with the square of their number, so past a few a tile is better.
constexpr std::int64_t least_plane = 16;
constexpr std::int64_t most_planes = 7;

/// Rows of bytes too short for a whole tile are shuffled into place, but from this many columns
/// two half tiles are quicker.
constexpr std::int64_t least_half_tile_columns = 12;

/// A side that is shorter than a few lines takes in the next loop that continues it.
constexpr std::int64_t least_side_bytes = 256;

/// Loops that together walk one tensor without a gap, from the fastest to the slowest.
struct Side {
  std::vector<std::size_t> loops;
  std::int64_t elements;  ///< typically: only the slowest loop may vary
};

/// The first load that is looked up along the loop at `depth`.
Ref looked_up_columns(const Code& code, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(code);
  const auto found = std::ranges::find_if(code, [&](const Instruction& load) {
    return load.op == Op::load &&
           (lookup_dependencies(address_of(code, load), needs) & loop_bit(depth)) != 0;
  });
  return found == code.end() ? no_ref : static_cast<Ref>(found - code.begin());
}

/// The innermost statement of a perfect nest, and the load that leads it.
struct Walk {
  std::vector<Nest*> loops;
  std::size_t depth;
  const Statement* statement = nullptr;
  const Instruction* load = nullptr;
  bool has_looked_up_columns = false;

  Walk(Nest& head, std::size_t head_depth) : loops(perfect_loops(head)), depth(head_depth) {
    if (loops.size() < 2 || !loops.back()->inner.empty()) return;
    statement = &loops.back()->statements.front();
    if (statement->at == no_ref) return;
    // A table has room only for a block, so it serves only where tasks divide the nest.
    const Ref looked_up = depth == 0 ? looked_up_columns(statement->code, last()) : no_ref;
    has_looked_up_columns = looked_up != no_ref;
    load =
        has_looked_up_columns ? &statement->code[looked_up] : leading_load(statement->code, last());
  }

  std::size_t last() const { return depth + loops.size() - 1; }
  std::int64_t extent(std::size_t loop) const { return typical(loops[loop - depth]->extent); }
  bool varies(const Side& side) const { return loops[side.loops.back() - depth]->extent.varies(); }
  const Instruction& address() const { return address_of(statement->code, *load); }
  const std::vector<Number>& reads() const { return address().strides; }
  const std::vector<Number>& writes() const { return statement->code[statement->at].strides; }
  std::int64_t pace(std::size_t loop) const { return std::abs(typical(reads()[loop])); }

  /// The outer loops along which the load is affine, the fastest first.
  std::vector<std::size_t> source_order() const {
    const LoopSet looked_up = lookup_dependencies(address(), dependencies(statement->code));
    std::vector<std::size_t> order;
    for (std::size_t loop = depth; loop < last(); ++loop) {
      if (pace(loop) != 0 && extent(loop) > 1 && (looked_up & loop_bit(loop)) == 0) {
        order.push_back(loop);
      }
    }
    std::ranges::sort(order, {}, [&](std::size_t loop) { return std::pair(pace(loop), loop); });
    return order;
  }

  bool outruns_last(std::size_t loop) const {
    return has_looked_up_columns || pace(loop) < pace(last());
  }

  /// Whether nothing but the leading load and the store moves along a loop.
  bool is_private(std::size_t loop) const {
    return std::ranges::all_of(statement->code, [&](const Instruction& other) {
      if (other.op == Op::sum) return other.is_address || other.strides[loop].is(0);
      if (other.op != Op::load) return true;
      // Tensors with equal strides share a sum. A twin of the leading load is turned with it.
      const Instruction& sum = address_of(statement->code, other);
      const bool is_twin = &sum == &address() && size_of(other.dtype) == size_of(load->dtype);
      return is_twin || sum.strides[loop].is(0);
    });
  }

  /// Lengthens a short side by a loop that continues it, unless the `other` side has that.
  bool lengthen(Side& side, const Side& other, const std::vector<Number>& strides) const {
    const auto is_private_loop = [&](std::size_t loop) { return is_private(loop); };
    const std::int64_t reach = side.elements * typical(strides[side.loops.front()]);
    if (std::abs(reach) >= least_side_bytes || !std::ranges::all_of(side.loops, is_private_loop) ||
        !std::ranges::all_of(other.loops, is_private_loop)) {
      return false;
    }
    for (std::size_t loop = depth; loop <= last(); ++loop) {
      if (!strides[loop].is(reach) || !is_private(loop) ||
          std::ranges::count(other.loops, loop) + std::ranges::count(side.loops, loop) != 0) {
        continue;
      }
      side.loops.push_back(loop);
      side.elements *= extent(loop);
      return true;
    }
    return false;
  }
};

/// Moves loops to the inside of a perfect nest, in the order given.
void sink_loops(Nest& head, std::size_t depth, std::size_t last, std::vector<std::size_t> loops) {
  for (std::size_t k = 0; k < loops.size(); ++k) {
    const std::size_t sunk = loops[k];
    sink_loop(head, depth, sunk, last);
    for (std::size_t& loop : loops) loop -= loop > sunk ? 1 : 0;
  }
}

std::optional<Transposition> size_tile(const Walk& walk, const Side& across, const Side& along,
                                       const CpuTarget& target) {
  const std::int64_t size = size_of(walk.load->dtype);
  Transposition tile{.side = static_cast<int>(tile_row_bytes / size),
                     .lanes = lanes_for(*walk.statement, target),
                     .minor_across = across.loops.size() - 1,
                     .looks_up_columns = walk.has_looked_up_columns,
                     .any_length = walk.varies(across) || walk.varies(along)};
  if (tile.lanes == 1 && tile.side > 1) return std::nullopt;
  // No vector has lanes of 16 bytes, but a plain move can put a line of them together.
  const bool is_moved = walk.load == &walk.statement->code[walk.statement->value];
  if (tile.side == 1 && is_moved) tile.lanes = cache_line_bytes / tile_row_bytes;
  // A stepped source takes several loads and shuffles for each column, so its tile is kept small.
  const bool is_stepped = walk.pace(across.loops.front()) > size;
  tile.lanes = is_stepped && size < 4 ? tile.side : std::max(tile.lanes, tile.side);
  while (tile.lanes > along.elements) tile.lanes /= 2;
  tile.across = tile.side;
  while (tile.across > across.elements) tile.across /= 2;
  const bool fills = tile.lanes >= tile.side || along.elements >= least_half_tile_columns;
  return fills ? std::optional(tile) : std::nullopt;
}

bool is_turnable(Size stride, std::int64_t size) {
  const std::int64_t step = std::abs(typical(stride));
  return step != 0 && step % size == 0 &&
         step <= std::min(widest_turned_step * size, tile_row_bytes);
}

/// A tile, and its loops from the outermost.
struct Tiling {
  Transposition tile;
  std::vector<std::size_t> loops;
};

/// The tiling whose source side starts with the loop `fastest`.
std::optional<Tiling> tile_across(const Walk& walk, std::size_t fastest, const CpuTarget& target) {
  const std::size_t last = walk.last();
  const std::int64_t size = size_of(walk.load->dtype);
  const bool has_short_rows = walk.extent(last) * size < size_of(DType::u64);
  if (!is_turnable(walk.reads()[fastest], size) ||
      (!walk.outruns_last(fastest) && !has_short_rows)) {
    return std::nullopt;
  }

  Side across{{fastest}, walk.extent(fastest)};
  Side along{{last}, walk.extent(last)};
  const auto lengthen_across = [&] { return walk.lengthen(across, along, walk.reads()); };
  const auto lengthen_along = [&] { return walk.lengthen(along, across, walk.writes()); };
  for (bool grew = walk.depth == 0; grew;) {
    grew = across.elements < along.elements ? lengthen_across() || lengthen_along()
                                            : lengthen_along() || lengthen_across();
  }
  std::optional<Transposition> tile = size_tile(walk, across, along, target);
  const bool is_interleaved =
      walk.pace(last) < tile_row_bytes && along.loops.size() == 1 && across.elements <= most_planes;
  if (!tile || is_interleaved) return std::nullopt;

  Tiling tiling{*tile, {across.loops.back(), along.loops.back()}};
  tiling.loops.insert(tiling.loops.end(), across.loops.rbegin() + 1, across.loops.rend());
  tiling.loops.insert(tiling.loops.end(), along.loops.rbegin() + 1, along.loops.rend());
  return tiling;
}

}  // namespace

std::vector<Ref> turned_loads(const Code& code, const Transposition& tile, std::size_t depth) {
  if (tile.looks_up_columns) return {looked_up_columns(code, depth + 1)};
  const std::vector<LoopSet> needs = dependencies(code);
  const std::int64_t size = tile_row_bytes / tile.side;
  std::vector<Ref> loads;
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op != Op::load || size_of(code[ref].dtype) != size) continue;
    const Instruction& address = address_of(code, code[ref]);
    if (is_turnable(address.strides[tile.fastest_across(depth)], size) &&
        lookup_dependencies(address, needs) < loop_bit(depth)) {
      loads.push_back(ref);
    }
  }
  return loads;
}

std::optional<FoundTransposition> find_transposition(Nest& head, std::size_t depth,
                                                     const CpuTarget& target) {
  const Walk walk(head, depth);
  if (walk.load == nullptr || walk.loops.back()->statements.size() != 1 ||
      walk.statement->in_place || !walk.writes()[walk.last()].is(width_of(*walk.statement))) {
    return std::nullopt;
  }
  // A slower loop is better than one that is too short to fill a tile.
  std::optional<Tiling> best;
  for (const std::size_t loop : walk.source_order()) {
    const std::optional<Tiling> tiling = tile_across(walk, loop, target);
    if (tiling && (!best || tiling->tile.across > 2 * best->tile.across)) best = tiling;
  }
  if (!best) return std::nullopt;
  const std::size_t level = walk.loops.size() - best->loops.size();
  sink_loops(head, depth, walk.last(), best->loops);
  return FoundTransposition{level, best->tile};
}

void unroll_interleaved_planes(Nest& head, std::size_t depth) {
  const Walk walk(head, depth);
  if (walk.load == nullptr) return;
  const std::size_t last = walk.last();
  const std::vector<std::size_t> order = walk.source_order();
  if (order.empty() || walk.has_looked_up_columns) return;
  const std::size_t fastest = order.front();
  if (!walk.outruns_last(fastest) || walk.pace(last) > widest_shuffled_stride ||
      walk.extent(last) < least_plane ||
      walk.extent(fastest) * std::ssize(walk.loops.back()->statements) > least_plane) {
    return;
  }
  sink_loop(head, depth, fastest, last);
  unroll_inner(*walk.loops[last - 1 - depth], last - 1, 0);
}

}  // namespace ixjit::cpu
