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
bool crowd(std::int64_t lines, std::int64_t stride, const CpuTarget& target) {
  return lines * std::gcd(stride, way_bytes) > target.l1_bytes / 2 &&
         stride % (2 * cache_line_bytes) == 0;
}

/// One side of the whole matrix.
struct Length {
  std::int64_t steps;       ///< of its outer loop
  std::int64_t period = 1;  ///< the elements in each
  bool is_looked_up = false;

  std::int64_t elements() const { return steps * period; }

  /// Blocks of about `wanted` elements, none of which has fewer than the `tile`.
  Blocking cut(std::int64_t wanted, std::int64_t tile, std::int64_t line) const {
    if (period > 1 || is_looked_up) wanted = std::min(wanted, most_tabled_offsets / 2);
    if (wanted >= elements()) return {steps, steps};
    const std::int64_t granule = wanted >= line ? std::max(line, tile) : tile;
    const std::int64_t least = ceil_div(tile, period);
    return {steps, std::max(wanted / granule * granule / period, least), least};
  }

  std::int64_t longest_block(const Blocking& blocking) const {
    return std::min(blocking.block + blocking.least - 1, steps) * period;
  }
};

/// Rows and columns for a block of `area` elements. Where one side of the matrix is short, the
/// block takes it whole, and is only as long as `small_area` allows.
std::array<std::int64_t, 2> shape_block(std::int64_t all_rows, std::int64_t all_columns,
                                        std::int64_t rows, std::int64_t area,
                                        std::int64_t small_area, std::int64_t width) {
  if (all_rows < rows + rows / 4) {
    const std::int64_t wanted = std::max(small_area / all_rows, longest_useful_run / width);
    return {all_rows, std::min(area / all_rows, wanted)};
  }
  if (all_columns < area / rows * 9 / 8) {
    return {std::max(rows, small_area / all_columns), all_columns};
  }
  return {rows, area / rows};
}

}  // namespace

std::array<Blocking, 2> block_transposition(Nest& nest, std::size_t depth, Transposition& tile,
                                            bool streams, const CpuTarget& target) {
  const std::vector<Nest*> loops = perfect_loops(nest);
  const Statement& statement = loops.back()->statements.front();
  const Code& code = statement.code;
  const Instruction& load = code[turned_loads(code, tile, depth).front()];
  const std::vector<Number>& reads = address_of(code, load).strides;
  const std::vector<Number>& writes = code[statement.at].strides;
  const std::int64_t size = size_of(load.dtype);
  const std::int64_t width = width_of(statement);
  const std::int64_t read_pitch =
      std::abs(tile.looks_up_columns ? address_of(code, load).addends.back().factor : reads.back());

  Length across{loops[0]->extent};
  Length along{.steps = loops[1]->extent, .is_looked_up = tile.looks_up_columns};
  for (std::size_t minor = 2; minor < loops.size(); ++minor) {
    (minor - 2 < tile.minor_across ? across : along).period *= loops[minor]->extent;
  }
  const std::int64_t row_bytes = along.elements() * width;
  const std::int64_t bytes = across.elements() * row_bytes;
  const bool has_adjacent_rows = across.period == 1 && writes[depth] == row_bytes;
  // Smaller matrices are streamed by the loop around them.
  streams = streams && bytes > streaming_chunk_bytes &&
            (has_adjacent_rows || row_bytes >= least_streamed_run);

  // A direct block must stay in L1 beside its source. A buffered one is large, to write long runs.
  const std::int64_t least_rows = std::max(least_block_rows, 2 * cache_line_bytes / size);
  const std::int64_t small_area = target.l1_bytes / 2 / width;
  const std::int64_t large_area =
      std::min(target.l2_bytes / 8, transposition_buffer_bytes * 2 / 3) / width;
  const auto shape = [&](std::int64_t area) {
    // However few its rows, each column of a block takes a line, unless they lie together.
    const std::int64_t most_columns =
        4 * area * width / std::clamp(read_pitch, size, cache_line_bytes);
    std::array block =
        shape_block(across.elements(), along.elements(), least_rows, area, small_area, width);
    block[1] = std::min(block[1], most_columns);
    return block;
  };

  // The side that the inner loop walks keeps a line open for each of its steps.
  const auto [direct_rows, direct_columns] = shape(small_area);
  const std::int64_t write_pitch = writes[tile.fastest_across(depth)];
  const bool rows_crowd = crowd(direct_rows, write_pitch, target);
  const bool columns_crowd =
      crowd(direct_columns, read_pitch, target) || crowd(tile.across, write_pitch, target);
  const bool wants_buffer = streams || (rows_crowd && columns_crowd && bytes > target.l1_bytes);
  tile.columns_first = columns_crowd && !rows_crowd ? 1 : 0;
  const auto [rows, columns] = shape(wants_buffer ? large_area : small_area);
  const std::array blocks{across.cut(rows, tile.across, cache_line_bytes / size),
                          along.cut(columns, tile.lanes, cache_line_bytes / width)};

  const bool is_one_run = has_adjacent_rows && blocks[1].count() == 1;
  // An odd number of half lines spreads the buffer's rows over all of L1.
  constexpr std::int64_t half_line = cache_line_bytes / 2;
  const std::int64_t pitch =
      is_one_run ? row_bytes
                 : round_up(along.longest_block(blocks[1]) * width, half_line) | half_line;
  if (!wants_buffer || across.longest_block(blocks[0]) * pitch > transposition_buffer_bytes) {
    return blocks;
  }

  TranspositionBuffer& buffer = tile.buffer.emplace();
  buffer.pitch = pitch;
  buffer.is_one_run = is_one_run ? 1 : 0;
  buffer.streams = streams;
  buffer.prefetches = read_pitch > cache_line_bytes ? 1 : 0;
  if (blocks[1].count() > 1) {
    buffer.next_block = wrapping_multiply(blocks[1].block, reads[depth + 1]);
  } else if (blocks[0].count() > 1) {
    buffer.next_block = blocks[0].block * reads[depth];
  } else if (depth > 0) {
    buffer.next_block = reads[depth - 1];
  }
  return blocks;
}

}  // namespace ixjit::cpu
