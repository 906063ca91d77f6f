// The cache blocks of a Transposition. Rows and columns are those of the destination.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/transpose.hpp"

namespace ixjit::cpu {
namespace {

/// A block reads runs of at least this many elements, and two lines, from the source.
constexpr std::int64_t least_block_rows = 64;

/// Addresses this far apart share a set of L1, on every CPU whose L1 is indexed within a page.
constexpr std::int64_t way_bytes = 4096;

/// A shorter run of the destination is mostly its two ends, which cannot be streamed.
constexpr std::int64_t least_streamed_run = 256;

/// A longer one is no quicker.
constexpr std::int64_t longest_useful_run = 1024;

/// Whether so many lines, a stride apart, fall in so few sets of L1 that they evict each other.
/// A stride that varies may make them.
bool crowd(Amount lines, Size stride, const CpuTarget& target) {
  const std::int64_t bytes = stride.varies() ? way_bytes : stride.hint();
  return typical(lines.size()) * std::gcd(bytes, way_bytes) > target.l1_bytes / 2 &&
         bytes % (2 * cache_line_bytes) == 0;
}

/// One side of the whole matrix.
struct Length {
  Size steps;               ///< of its outer loop
  std::int64_t period = 1;  ///< the elements in each
  bool is_looked_up = false;

  Size elements() const { return steps * period; }

  /// Blocks of about `wanted` elements, none of which has fewer than the `tile`, if there are
  /// `all`.
  Blocking cut(Amount wanted, Amount all, std::int64_t tile, std::int64_t line) const {
    if (period > 1 || is_looked_up) wanted = least(wanted, most_tabled_offsets / 2);
    const Amount granule = select(wanted < line, tile, std::max(line, tile));
    const std::int64_t fewest = ceil_div(tile, period);
    const Amount block = greatest(wanted / granule * granule / period, fewest);
    return {steps, select(wanted < all, block, all / period).size(), fewest};
  }

  Amount longest_block(const Blocking& blocking) const {
    return least(Amount(blocking.block) + (blocking.least - 1), steps) * period;
  }
};

/// Rows, then columns.
using Sides = std::array<Amount, 2>;

/// A block of `area` elements. Where one side of the matrix is short, the block takes it whole, and
/// is only as long as `small_area` allows.
Sides shape_block(const Sides& all, std::int64_t rows, std::int64_t area, std::int64_t small_area,
                  std::int64_t width) {
  const auto& [all_rows, all_columns] = all;
  const Amount has_few_rows = all_rows < rows + rows / 4;
  const Amount has_few_columns = all_columns < area / rows * 9 / 8;
  const Amount long_rows =
      least(area / all_rows, greatest(small_area / all_rows, longest_useful_run / width));
  const Amount long_columns = greatest(rows, small_area / all_columns);
  return {select(has_few_rows, all_rows, select(has_few_columns, long_columns, rows)),
          select(has_few_rows, long_rows, select(has_few_columns, all_columns, area / rows))};
}

/// The bytes from one block's source to that of the next.
Amount distance_to_next(const std::array<Blocking, 2>& blocks, const std::vector<Number>& reads,
                        std::size_t depth) {
  Amount bytes = depth > 0 ? Amount(reads[depth - 1]) : 0;
  for (const Blocking& side : blocks) {
    bytes = select(1 < side.count(), Amount(side.block) * reads[depth++], bytes);
  }
  return bytes;
}

}  // namespace

std::array<Blocking, 2> block_transposition(Nest& nest, std::size_t depth, Transposition& tile,
                                            const Circumstances& in) {
  const CpuTarget& target = in.target;
  const std::vector<Nest*> loops = perfect_loops(nest);
  const Statement& statement = loops.back()->statements.front();
  const Code& code = statement.code;
  const Instruction& load = code[turned_loads(code, tile, depth).front()];
  const std::vector<Number>& reads = address_of(code, load).strides;
  const std::vector<Number>& writes = code[statement.at].strides;
  const std::int64_t size = size_of(load.dtype);
  const std::int64_t width = width_of(statement);
  const Size read_pitch =
      tile.looks_up_columns ? address_of(code, load).addends.back().factor : reads.back();
  const std::int64_t read_pace = std::abs(typical(read_pitch));
  const Size write_pitch = writes[tile.fastest_across(depth)];

  Length across{loops[0]->extent};
  Length along{.steps = loops[1]->extent, .is_looked_up = tile.looks_up_columns};
  for (std::size_t minor = 2; minor < loops.size(); ++minor) {
    (minor - 2 < tile.minor_across ? across : along).period *= loops[minor]->extent.hint();
  }
  const Sides typical_sides{typical(across.steps) * across.period,
                            typical(along.steps) * along.period};
  const Size row_bytes = along.elements() * width;
  const std::int64_t bytes = typical((typical_sides[0] * typical_sides[1] * width).size());
  const bool has_adjacent_rows = across.period == 1 && surely_equal(writes[depth], row_bytes);
  // Smaller matrices are streamed by the loop around them.
  const bool streams = in.streams && bytes > streaming_chunk_bytes &&
                       (has_adjacent_rows || typical(row_bytes) >= least_streamed_run);

  // A direct block must stay in L1 beside its source. A buffered one is large, to write long runs.
  const std::int64_t least_rows = std::max(least_block_rows, 2 * cache_line_bytes / size);
  const std::int64_t small_area = target.l1_bytes / 2 / width;
  const std::int64_t large_area =
      std::min(target.l2_bytes / 8, transposition_buffer_bytes * 2 / 3) / width;
  const auto shape = [&](const Sides& all, std::int64_t area) {
    // However few its rows, each column of a block takes a line, unless they lie together.
    const std::int64_t most_columns =
        4 * area * width / std::clamp(read_pace, size, cache_line_bytes);
    Sides block = shape_block(all, least_rows, area, small_area, width);
    block[1] = least(block[1], most_columns);
    return block;
  };

  // The side that the inner loop walks keeps a line open for each of its steps.
  const auto [direct_rows, direct_columns] = shape(typical_sides, small_area);
  const bool rows_crowd = crowd(direct_rows, write_pitch, target);
  const bool columns_crowd =
      crowd(direct_columns, read_pitch, target) || crowd(tile.across, write_pitch, target);
  // A small Move is not worth the numbers that each call would have to work out.
  const bool is_plain = in.is_small && tile.any_length;
  const bool wants_buffer =
      streams || (rows_crowd && columns_crowd && bytes > target.l1_bytes && !is_plain);
  tile.columns_first = columns_crowd && !rows_crowd ? 1 : 0;
  const Sides all = is_plain ? typical_sides : Sides{across.elements(), along.elements()};
  const auto [rows, columns] = shape(all, wants_buffer ? large_area : small_area);
  const std::array blocks{across.cut(rows, all[0], tile.across, cache_line_bytes / size),
                          along.cut(columns, all[1], tile.lanes, cache_line_bytes / width)};
  if (!wants_buffer) return blocks;

  const Amount is_one_run = has_adjacent_rows ? blocks[1].count() < 2 : 0;
  // An odd number of half lines spreads the buffer's rows over all of L1.
  constexpr std::int64_t half_line = cache_line_bytes / 2;
  const Amount half_lines = ceil_div(along.longest_block(blocks[1]) * width, half_line);
  const Amount pitch = select(is_one_run, row_bytes, (half_lines / 2 * 2 + 1) * half_line);
  const Amount overflows = transposition_buffer_bytes < across.longest_block(blocks[0]) * pitch;
  if (overflows.is(1)) return blocks;

  tile.buffer = {.pitch = select(overflows, 0, pitch).size(),
                 .is_one_run = is_one_run.size(),
                 .streams = streams,
                 .prefetches = read_pace > cache_line_bytes ? 1 : 0,
                 .next_block = distance_to_next(blocks, reads, depth).size()};
  return blocks;
}

}  // namespace ixjit::cpu
