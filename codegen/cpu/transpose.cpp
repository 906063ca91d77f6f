#include "codegen/cpu/transpose.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "codegen/cpu/lanes.hpp"
#include "codegen/cpu/pieces.hpp"
#include "codegen/cpu/regroup.hpp"
#include "codegen/cpu/streaming.hpp"
#include "codegen/cpu/vectors.hpp"

namespace ixjit::cpu {
namespace {

/// Interleaving within 16 bytes is one instruction on every vector unit.
constexpr std::int64_t tile_row_bytes = 16;

/// Interleaved planes are pulled apart by shuffles if they are long enough to fill vectors.
constexpr std::int64_t least_plane = 16;

/// A block reads runs of at least this many elements, and two lines, from the source.
constexpr std::int64_t least_block_rows = 64;

/// A buffered block is large, so that it writes long runs. A direct one must stay in L1.
constexpr std::int64_t buffered_block_bytes = std::int64_t{64} << 10;
constexpr std::int64_t direct_row_bytes = 256;

/// Rows this far apart fall in a few sets of L1, and evict each other.
constexpr std::int64_t crowding_stride = 1024;

/// Whether a tile can load this along the loop at `depth`, and turn it to lie along the next.
bool is_turned(const Code& code, const Instruction& load, std::size_t depth, int across) {
  if (load.op != Op::load || size_of(load.dtype) * across != tile_row_bytes) return false;
  const Instruction& address = address_of(code, load);
  const Number& stride = address.strides[depth];
  return (stride.is(size_of(load.dtype)) || stride.is(-size_of(load.dtype))) &&
         lookup_dependencies(address, dependencies(code)) < loop_bit(depth);
}

/// Transposes each 16-byte square of the vectors, by rounds of interleaving.
std::vector<Value> turn(std::vector<Value> vectors) {
  const int side = static_cast<int>(vectors.size());
  const int lanes = vectors.front().lanes;
  for (int round = 1; round < side; round *= 2) {
    std::vector<Value> zipped;
    for (int k = 0; k < side; ++k) {
      std::vector<int> order(static_cast<std::size_t>(lanes));
      for (int lane = 0; lane < lanes; ++lane) {
        order[lane] = lane % 2 * lanes + lane / side * side + k % 2 * (side / 2) + lane % side / 2;
      }
      zipped.push_back(permute(vectors[k / 2], vectors[k / 2 + side / 2], order));
    }
    vectors = std::move(zipped);
  }
  return vectors;
}

/// A load's values in the tile at (`row`, `column`): a vector for each row of the destination.
std::vector<Value> load_turned(const Cursor& cursor, Ref ref, const Transposition& tile, Value row,
                               Value column) {
  RoutineBuilder& b = cursor.builder();
  const Instruction& load = cursor.code()[ref];
  const std::vector<Number>& strides = address_of(cursor.code(), load).strides;
  const std::int64_t step = strides[cursor.depth()];
  const Value pitch = b.value_of(strides[cursor.depth() + 1]);
  const Value corner =
      cursor.source(ref) + column * pitch + row * step + (step < 0 ? (tile.across - 1) * step : 0);

  std::vector<Value> vectors;
  for (int first = 0; first < tile.across; ++first) {
    std::vector<Value> parts;
    for (int line = first; line < tile.lanes; line += tile.across) {
      parts.push_back(b.load(corner + pitch * line, load.dtype, tile.across));
    }
    vectors.push_back(join(parts));
  }
  vectors = turn(std::move(vectors));
  if (step < 0) std::ranges::reverse(vectors);
  return vectors;
}

/// Writes the tile at (`row`, `column`) to `corner`, with rows `pitch` bytes apart.
void emit_tile(const Statement& statement, const Transposition& tile, const Cursor& cursor,
               Value row, Value column, Value corner, Value pitch) {
  RoutineBuilder& b = cursor.builder();
  std::vector<Lanes> rows;
  for (int k = 0; k < tile.across; ++k) {
    const LaneLoop this_row{row + k,
                            std::vector<std::int64_t>(static_cast<std::size_t>(tile.lanes)), 1};
    rows.emplace_back(cursor, std::vector{this_row, LaneLoop::consecutive(column, tile.lanes)});
  }
  for (Ref ref = 0; ref < std::ssize(statement.code); ++ref) {
    if (!is_turned(statement.code, statement.code[ref], cursor.depth(), tile.across)) continue;
    const std::vector<Value> turned = load_turned(cursor, ref, tile, row, column);
    for (int k = 0; k < tile.across; ++k) rows[k].supply(ref, turned[k]);
  }
  for (int k = 0; k < tile.across; ++k)
    b.store(corner + pitch * k, rows[k].vector(statement.value));
}

/// Asks for the source lines of the tiles that follow those at `column`.
void prefetch_next_tiles(const Cursor& cursor, const Transposition& tile, StepRange across,
                         Value column) {
  RoutineBuilder& b = cursor.builder();
  for (Ref ref = 0; ref < std::ssize(cursor.code()); ++ref) {
    if (!is_turned(cursor.code(), cursor.code()[ref], cursor.depth(), tile.across)) continue;
    const std::vector<Number>& strides = address_of(cursor.code(), cursor.code()[ref]).strides;
    const std::int64_t step = strides[cursor.depth()];
    const Value pitch = b.value_of(strides[cursor.depth() + 1]);
    const Value next = cursor.source(ref) + (column + tile.lanes) * pitch;
    b.loop_at_least_once(across.begin, across.end, cache_line_bytes / std::abs(step),
                         [&](Value row) {
                           for (int line = 0; line < tile.lanes; ++line)
                             b.prefetch(next + row * step + pitch * line);
                         });
  }
}

/// A loop in steps of `size`, whose last step goes back to end with the range.
void overlapping_loop(StepRange range, int size, const std::function<void(Value)>& body) {
  const Value last = range.end - size;
  range.begin.builder->loop_at_least_once(range.begin, range.end, size,
                                          [&](Value index) { body(min(index, last)); });
}

}  // namespace

bool gather_fast_axes(Nest& head, std::size_t depth, bool may_unroll, const CpuTarget& target) {
  const std::vector<Nest*> loops = perfect_loops(head);
  const std::size_t last = depth + loops.size() - 1;
  if (loops.size() < 2 || !loops.back()->inner.empty()) return false;
  const Code& code = loops.back()->statements.front().code;
  const Instruction* load = leading_load(code, last);
  if (load == nullptr) return false;

  const std::vector<Number> strides = address_of(code, *load).strides;
  const LoopSet looked_up = lookup_dependencies(address_of(code, *load), dependencies(code));
  std::size_t fastest = last;
  for (std::size_t loop = depth; loop < last; ++loop) {
    const bool is_affine = strides[loop] != 0 && (looked_up & loop_bit(loop)) == 0;
    if (is_affine && std::abs(strides[loop]) < std::abs(strides[fastest])) fastest = loop;
  }
  if (fastest == last) return false;

  Nest trial = head;
  sink_loop(trial, depth, fastest, last - 1);
  Nest& parent = *perfect_loops(trial)[last - 1 - depth];
  if (choose_transposition(parent, last - 1, target)) {
    head = std::move(trial);
    return false;
  }
  const bool is_interleaved = std::abs(strides[last]) <= widest_shuffled_stride &&
                              loops.back()->extent >= least_plane &&
                              parent.extent * std::ssize(loops.back()->statements) <= least_plane;
  if (!may_unroll || !is_interleaved) return false;
  sink_loop(trial, depth, last - 1, last);
  unroll_inner(parent, last - 1, 0);
  head = std::move(trial);
  return true;
}

std::optional<Transposition> choose_transposition(const Nest& nest, std::size_t depth,
                                                  const CpuTarget& target) {
  if (!nest.statements.empty() || nest.inner.size() != 1) return std::nullopt;
  const Nest& inner = nest.inner.front();
  if (!inner.inner.empty() || inner.statements.size() != 1) return std::nullopt;
  const Statement& statement = inner.statements.front();
  const Code& code = statement.code;
  const Instruction* load = leading_load(code, depth + 1);
  if (load == nullptr || statement.at == no_ref || statement.in_place ||
      code[statement.at].strides[depth + 1] != width_of(statement) ||
      std::abs(address_of(code, *load).strides[depth + 1]) < tile_row_bytes) {
    return std::nullopt;
  }

  Transposition tile{.across = static_cast<int>(tile_row_bytes / size_of(load->dtype)),
                     .lanes = lanes_for(statement, target)};
  if (tile.lanes == 1 || tile.across == 1) return std::nullopt;
  tile.lanes = std::max(tile.lanes, tile.across);
  while (tile.lanes > inner.extent) tile.lanes /= 2;
  const bool fits = tile.across <= nest.extent && tile.across <= tile.lanes;
  return fits && is_turned(code, *load, depth, tile.across) ? std::optional(tile) : std::nullopt;
}

std::array<Blocking, 2> block_transposition(const Nest& nest, Transposition& tile, bool streams,
                                            const CpuTarget& target) {
  const Nest& inner = nest.inner.front();
  const Statement& statement = inner.statements.front();
  const std::vector<Number>& writes = statement.code[statement.at].strides;
  const Instruction& load = *leading_load(statement.code, writes.size() - 1);
  const bool is_crowded = address_of(statement.code, load).strides.back() % crowding_stride == 0 ||
                          writes[writes.size() - 2] % crowding_stride == 0;

  const std::int64_t width = width_of(statement);
  const std::int64_t rows = std::max(least_block_rows, 2 * cache_line_bytes / size_of(load.dtype));
  std::int64_t columns = std::max<std::int64_t>(direct_row_bytes / width, tile.lanes);
  if (streams || (is_crowded && bytes_of(nest) > 2 * target.l1_bytes)) {
    columns = buffered_block_bytes / rows / width;
    tile.buffer_rows = rows + tile.across;
    tile.buffer_pitch = (columns + tile.lanes) * width;
    tile.streams = streams;
  }
  return {{{nest.extent, rows, tile.across}, {inner.extent, columns, tile.lanes}}};
}

void emit_transposition(const Statement& statement, const Transposition& tile, const Cursor& cursor,
                        StepRange across, StepRange along) {
  RoutineBuilder& b = cursor.builder();
  const std::int64_t width = width_of(statement);
  const Value pitch = b.value_of(statement.code[statement.at].strides[cursor.depth()]);
  const auto destination = [&](Value row, Value column) {
    return cursor.destination() + row * pitch + column * width;
  };
  if (tile.buffer_rows == 0) {
    overlapping_loop(across, tile.across, [&](Value row) {
      overlapping_loop(along, tile.lanes, [&](Value column) {
        emit_tile(statement, tile, cursor, row, column, destination(row, column), pitch);
      });
    });
    return;
  }

  // Each source line is used up at once, and each destination line written at once, so neither has
  // to stay in a cache set that its stride has crowded.
  const Value buffer = b.buffer(tile.buffer_rows * tile.buffer_pitch);
  const auto buffered = [&](Value row, Value column) {
    return buffer + (column - along.begin) * width + (row - across.begin) * tile.buffer_pitch;
  };
  overlapping_loop(along, tile.lanes, [&](Value column) {
    prefetch_next_tiles(cursor, tile, across, column);
    overlapping_loop(across, tile.across, [&](Value row) {
      emit_tile(statement, tile, cursor, row, column, buffered(row, column),
                b.number(tile.buffer_pitch));
    });
  });
  const Value bytes = (along.end - along.begin) * width;
  b.loop_at_least_once(across.begin, across.end, 1, [&](Value row) {
    if (tile.streams)
      return stream_bytes(destination(row, along.begin), buffered(row, along.begin), bytes);
    b.copy_bytes(destination(row, along.begin), buffered(row, along.begin), bytes);
  });
}

}  // namespace ixjit::cpu
