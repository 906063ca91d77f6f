#include "codegen/cpu/transpose.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "codegen/cpu/lanes.hpp"
#include "codegen/cpu/pieces.hpp"
#include "codegen/cpu/regroup.hpp"
#include "codegen/cpu/vectors.hpp"

namespace ixjit::cpu {
namespace {

/// A tile reads whole vectors of a source that steps over up to this many elements.
constexpr std::int64_t widest_turned_step = 4;

/// Interleaved planes are pulled apart by shuffles if they are long enough to fill vectors. The
/// shuffles grow with the square of their number, so past a few a tile is better.
constexpr std::int64_t least_plane = 16;
constexpr std::int64_t most_planes = 7;

/// A side that is shorter than a few lines takes in the next loop that continues it.
constexpr std::int64_t least_side_bytes = 256;

/// Loops that together walk one tensor without a gap, from the fastest to the slowest.
struct Side {
  std::vector<std::size_t> loops;
  std::int64_t elements;
};

/// The innermost statement of a perfect nest, and the load that leads it.
struct Walk {
  std::vector<Nest*> loops;
  std::size_t depth;
  const Statement* statement = nullptr;
  const Instruction* load = nullptr;

  Walk(Nest& head, std::size_t head_depth) : loops(perfect_loops(head)), depth(head_depth) {
    if (loops.size() < 2 || !loops.back()->inner.empty()) return;
    statement = &loops.back()->statements.front();
    if (statement->at != no_ref) load = leading_load(statement->code, last());
  }

  std::size_t last() const { return depth + loops.size() - 1; }
  std::int64_t extent(std::size_t loop) const { return loops[loop - depth]->extent; }
  const Instruction& address() const { return address_of(statement->code, *load); }
  const std::vector<Number>& reads() const { return address().strides; }
  const std::vector<Number>& writes() const { return statement->code[statement->at].strides; }

  bool is_affine(std::size_t loop) const {
    return (lookup_dependencies(address(), dependencies(statement->code)) & loop_bit(loop)) == 0;
  }

  std::size_t fastest_in_source() const {
    std::size_t fastest = last();
    for (std::size_t loop = depth; loop < last(); ++loop) {
      const bool is_faster =
          reads()[loop] != 0 && std::abs(reads()[loop]) < std::abs(reads()[fastest]);
      if (is_faster && is_affine(loop)) fastest = loop;
    }
    return fastest;
  }

  /// Whether nothing but the leading load and the store moves along a loop.
  bool is_private(std::size_t loop) const {
    return std::ranges::all_of(statement->code, [&](const Instruction& other) {
      if (other.op == Op::sum) return other.is_address || other.strides[loop] == 0;
      if (other.op != Op::load) return true;
      // Tensors with equal strides share a sum. A twin of the leading load is turned with it.
      const Instruction& sum = address_of(statement->code, other);
      const bool is_twin = &sum == &address() && size_of(other.dtype) == size_of(load->dtype);
      return is_twin || sum.strides[loop] == 0;
    });
  }

  /// Lengthens a short side by a loop that continues it, unless the `other` side has that.
  bool lengthen(Side& side, const Side& other, const std::vector<Number>& strides) const {
    const auto is_private_loop = [&](std::size_t loop) { return is_private(loop); };
    if (side.elements * std::abs(strides[side.loops.front()]) >= least_side_bytes ||
        !std::ranges::all_of(side.loops, is_private_loop) ||
        !std::ranges::all_of(other.loops, is_private_loop)) {
      return false;
    }
    for (std::size_t loop = depth; loop <= last(); ++loop) {
      if (strides[loop] != strides[side.loops.front()] * side.elements || !is_private(loop) ||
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
                     .minor_across = across.loops.size() - 1};
  if (tile.lanes == 1 && tile.side > 1) return std::nullopt;
  // No vector has lanes of 16 bytes, but a plain move can put a line of them together.
  if (tile.side == 1 && is_plain(*walk.statement)) tile.lanes = cache_line_bytes / tile_row_bytes;
  tile.lanes = std::max(tile.lanes, tile.side);
  while (tile.lanes > along.elements) tile.lanes /= 2;
  tile.across = tile.side;
  while (tile.across > across.elements) tile.across /= 2;
  return tile.lanes >= tile.side ? std::optional(tile) : std::nullopt;
}

}  // namespace

std::vector<Ref> turned_loads(const Code& code, const Transposition& tile, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(code);
  const std::int64_t size = tile_row_bytes / tile.side;
  const std::int64_t widest_step = std::min(widest_turned_step * size, tile_row_bytes);
  std::vector<Ref> loads;
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op != Op::load || size_of(code[ref].dtype) != size) continue;
    const Instruction& address = address_of(code, code[ref]);
    const std::int64_t step = std::abs(address.strides[tile.fastest_across(depth)]);
    if (step != 0 && step % size == 0 && step <= widest_step &&
        lookup_dependencies(address, needs) < loop_bit(depth)) {
      loads.push_back(ref);
    }
  }
  return loads;
}

std::optional<FoundTransposition> find_transposition(Nest& head, std::size_t depth,
                                                     const CpuTarget& target) {
  const Walk walk(head, depth);
  if (walk.load == nullptr || walk.loops.back()->statements.size() != 1) return std::nullopt;
  const std::size_t last = walk.last();
  const std::size_t fastest = walk.fastest_in_source();
  if (fastest == last || walk.statement->in_place ||
      walk.writes()[last] != width_of(*walk.statement)) {
    return std::nullopt;
  }

  Side across{{fastest}, walk.extent(fastest)};
  Side along{{last}, walk.extent(last)};
  const auto lengthen_across = [&] { return walk.lengthen(across, along, walk.reads()); };
  const auto lengthen_along = [&] { return walk.lengthen(along, across, walk.writes()); };
  // Tables have room only for a block, so sides are lengthened only where tasks divide them.
  for (bool grew = depth == 0; grew;) {
    grew = across.elements < along.elements ? lengthen_across() || lengthen_along()
                                            : lengthen_along() || lengthen_across();
  }
  const std::optional<Transposition> tile = size_tile(walk, across, along, target);
  const bool is_interleaved = std::abs(walk.reads()[last]) < tile_row_bytes &&
                              along.loops.size() == 1 && across.elements <= most_planes;
  if (!tile || is_interleaved) return std::nullopt;

  std::vector<std::size_t> order{across.loops.back(), along.loops.back()};
  order.insert(order.end(), across.loops.rbegin() + 1, across.loops.rend());
  order.insert(order.end(), along.loops.rbegin() + 1, along.loops.rend());
  Nest turned = head;
  sink_loops(turned, depth, last, order);
  const std::size_t first = last + 1 - order.size();
  const Code& code = perfect_loops(turned).back()->statements.front().code;
  const auto leader = static_cast<Ref>(walk.load - walk.statement->code.data());
  if (std::ranges::count(turned_loads(code, *tile, first), leader) == 0) return std::nullopt;
  head = std::move(turned);
  return FoundTransposition{first - depth, *tile};
}

bool unroll_interleaved_planes(Nest& head, std::size_t depth) {
  const Walk walk(head, depth);
  if (walk.load == nullptr) return false;
  const std::size_t last = walk.last();
  const std::size_t fastest = walk.fastest_in_source();
  if (fastest == last || std::abs(walk.reads()[last]) > widest_shuffled_stride ||
      walk.extent(last) < least_plane ||
      walk.extent(fastest) * std::ssize(walk.loops.back()->statements) > least_plane) {
    return false;
  }
  sink_loop(head, depth, fastest, last);
  unroll_inner(*walk.loops[last - 1 - depth], last - 1, 0);
  return true;
}

}  // namespace ixjit::cpu
