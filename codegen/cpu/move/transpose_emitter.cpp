// Spells out one block of a Transposition. Rows and columns are those of the destination.

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/windows.hpp"
#include "codegen/cpu/move/streaming.hpp"
#include "codegen/cpu/move/transpose.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t offset_bytes = 8;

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

/// One side of the block: the steps of its loops, numbered as one. They are evenly spaced in one
/// tensor. If they are several or looked up they are not in the other, and a table says where.
class BlockSide {
 public:
  using Address = std::function<Value(const Cursor&)>;

  /// `loops` index `ranges`, outermost first. `uneven` is the address that may need the table.
  BlockSide(const Cursor& cursor, std::span<const StepRange> ranges, std::vector<std::size_t> loops,
            bool is_looked_up, const Address& uneven)
      : b_(cursor.builder()), depth_(cursor.depth()), loops_(std::move(loops)) {
    Value period = b_.number(1);
    for (const std::size_t minor : std::span(loops_).subspan(1)) {
      period = period * ranges[minor].end;
    }
    begin = ranges[loops_.front()].begin * period;
    end = ranges[loops_.front()].end * period;
    if (loops_.size() == 1 && !is_looked_up) return;

    const Variable entry(b_.buffer(most_tabled_offsets * offset_bytes));
    table_ = entry.get() + -begin * offset_bytes;
    const Value origin = reinterpret(uneven(cursor), DType::i64);
    const auto fill = [&](const auto& self, const Cursor& at) -> void {
      const std::size_t loop = at.depth() - depth_;
      if (loop > loops_.back()) {
        b_.store(entry.get(), reinterpret(uneven(at), DType::i64) - origin);
        return entry.set(entry.get() + offset_bytes);
      }
      if (std::ranges::count(loops_, loop) == 0) return self(self, at.enter(b_.number(0)));
      b_.loop_at_least_once(ranges[loop].begin, ranges[loop].end, 1,
                            [&](Value step) { self(self, at.enter(step)); });
    };
    fill(fill, cursor);
  }

  std::size_t fastest_loop() const { return depth_ + loops_.back(); }

  /// `start`, moved along an uneven address to `index + ahead`.
  Value at(Value start, const Instruction& address, Value index, int ahead = 0) const {
    if (table_) {
      return start + b_.load(table_ + index * offset_bytes + ahead * offset_bytes, DType::i64);
    }
    const Value stride = b_.value_of(address.strides[fastest_loop()]);
    return start + index * stride + stride * ahead;
  }

  /// In steps of `size`, of which the last goes back to end with the side.
  void each(int size, const std::function<void(Value)>& body) const {
    const Value last = end - size;
    b_.loop_at_least_once(begin, end, size,
                          [&](Value index) { body(size == 1 ? index : min(index, last)); });
  }

  Value begin;
  Value end;

 private:
  RoutineBuilder& b_;
  std::size_t depth_;
  std::vector<std::size_t> loops_;
  Value table_;
};

std::vector<std::size_t> side_loops(std::size_t major, std::size_t first_minor, std::size_t end) {
  std::vector<std::size_t> loops{major};
  for (std::size_t minor = first_minor; minor < end; ++minor) loops.push_back(minor);
  return loops;
}

class BlockEmitter {
 public:
  BlockEmitter(const Statement& statement, const Transposition& tile, const Cursor& cursor,
               std::span<const StepRange> ranges)
      : statement_(statement),
        tile_(tile),
        cursor_(cursor),
        b_(cursor.builder()),
        width_(width_of(statement)),
        loads_(turned_loads(statement.code, tile, cursor.depth())),
        rows_(cursor, ranges, side_loops(0, 2, 2 + tile.minor_across), false, &Cursor::destination),
        columns_(cursor, ranges, side_loops(1, 2 + tile.minor_across, ranges.size()),
                 tile.looks_up_columns,
                 [&](const Cursor& at) { return at.source(loads_.front()); }) {}

  void emit_direct() const {
    const auto tile_at = [&](Value row, Value column) {
      emit_tile(row, column, [&](int k) { return destination(row, column, k); });
    };
    const auto column_by_column = [&] {
      columns_.each(tile_.lanes, [&](Value column) {
        rows_.each(tile_.across, [&](Value row) { tile_at(row, column); });
      });
    };
    const auto row_by_row = [&] {
      rows_.each(tile_.across, [&](Value row) {
        columns_.each(tile_.lanes, [&](Value column) { tile_at(row, column); });
      });
    };
    b_.when(is_set(tile_.columns_first), column_by_column, row_by_row);
  }

  /// Each source line is used up at once, and each destination line written at once, so neither
  /// has to stay in a cache set that its stride has crowded.
  void emit_buffered(const TranspositionBuffer& staging) const {
    const Value buffer = b_.buffer(transposition_buffer_bytes);
    const Value pitch = b_.value_of(staging.pitch);
    const Value row_bytes = (columns_.end - columns_.begin) * width_;
    const auto buffered = [&](Value row) { return buffer + (row - rows_.begin) * pitch; };
    const auto each_run = [&](const std::function<void(Value, Value, Value)>& visit) {
      const Value rows = select(is_set(staging.is_one_run), rows_.end - rows_.begin, 1);
      b_.loop_at_least_once(rows_.begin, rows_.end, rows, [&](Value row) {
        visit(destination(row, columns_.begin), buffered(row), rows * row_bytes);
      });
    };

    if (staging.streams) {
      each_run([&](Value to, Value /*from*/, Value bytes) { prefetch_unstreamed_ends(to, bytes); });
    }
    const auto rows_in_line = static_cast<std::int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(cache_line_bytes / std::abs(step_of(loads_.front())))));
    columns_.each(tile_.lanes, [&](Value column) {
      const auto prefetch_at = [&](Value row) {
        b_.when(is_set(staging.prefetches), [&] { prefetch_next_strip(staging, row, column); });
      };
      prefetch_at(rows_.end - 1);
      rows_.each(tile_.across, [&](Value row) {
        b_.when(((row - rows_.begin) & (rows_in_line - 1)) == 0, [&] { prefetch_at(row); });
        const Value corner = buffered(row) + (column - columns_.begin) * width_;
        emit_tile(row, column, [&](int k) { return corner + pitch * k; });
      });
    });
    each_run([&](Value to, Value from, Value bytes) {
      staging.streams ? stream_bytes(to, from, bytes) : b_.copy_bytes(to, from, bytes);
    });
  }

 private:
  Value is_set(const Number& flag) const { return b_.value_of(flag) != 0; }
  const Instruction& writes() const { return statement_.code[statement_.at]; }
  const Instruction& reads(Ref load) const {
    return address_of(statement_.code, statement_.code[load]);
  }
  std::int64_t step_of(Ref load) const { return reads(load).strides[rows_.fastest_loop()]; }

  Value destination(Value row, Value column, int rows_ahead = 0) const {
    return rows_.at(cursor_.destination() + column * width_, writes(), row, rows_ahead);
  }

  /// A load's values in the tile at (`row`, `column`): a vector for each row.
  std::vector<Value> load_turned(Ref load, Value row, Value column) const {
    const DType dtype = statement_.code[load].dtype;
    const std::int64_t step = step_of(load);
    const std::int64_t apart = std::abs(step) / size_of(dtype);
    const Value lowest =
        cursor_.source(load) + row * step + (step < 0 ? (tile_.across - 1) * step : 0);

    WantedElements run{.end = (tile_.across - 1) * apart + 1};
    std::vector<int> padded(static_cast<std::size_t>(tile_.side), -1);
    for (int k = 0; k < tile_.across; ++k) {
      run.offsets.emplace_back(k * apart);
      padded[k] = k;
    }
    std::vector<Value> vectors;
    for (int first = 0; first < std::min(tile_.side, tile_.lanes); ++first) {
      std::vector<Value> parts;
      for (int line = first; line < tile_.lanes; line += tile_.side) {
        const Value start = columns_.at(lowest, reads(load), column, line);
        const Value part = tile_.side < tile_.lanes && dtype == DType::c128
                               ? b_.load(start, DType::u64, 2)
                               : load_by_windows(b_, start, dtype, run);
        parts.push_back(tile_.across < tile_.side ? permute(part, padded) : part);
      }
      vectors.push_back(join(parts));
    }
    // A tile smaller than the square turns a whole one, and LLVM drops the rest.
    vectors.resize(static_cast<std::size_t>(tile_.side), Value(vectors.front()));
    vectors = turn(std::move(vectors));
    vectors.resize(static_cast<std::size_t>(tile_.across));
    if (tile_.lanes < tile_.side) {
      std::vector<int> kept(static_cast<std::size_t>(tile_.lanes));
      std::iota(kept.begin(), kept.end(), 0);
      for (Value& vector : vectors) vector = permute(vector, kept);
    }
    if (step < 0) std::ranges::reverse(vectors);
    return vectors;
  }

  /// Writes each row `k` of the tile at (`row`, `column`) to `place(k)`.
  void emit_tile(Value row, Value column, const std::function<Value(int)>& place) const {
    if (statement_.value == loads_.front()) {
      for (int k = 0; const Value& turned : load_turned(loads_.front(), row, column)) {
        b_.store(place(k++), turned);
      }
      return;
    }
    std::vector<Lanes> rows;
    for (int k = 0; k < tile_.across; ++k) {
      const LaneLoop this_row{row + k,
                              std::vector<std::int64_t>(static_cast<std::size_t>(tile_.lanes)), 1};
      rows.emplace_back(cursor_, std::vector{this_row, LaneLoop::consecutive(column, tile_.lanes)});
    }
    for (const Ref load : loads_) {
      const std::vector<Value> turned = load_turned(load, row, column);
      for (int k = 0; k < tile_.across; ++k) rows[k].supply(load, turned[k]);
    }
    for (int k = 0; k < tile_.across; ++k) b_.store(place(k), rows[k].vector(statement_.value));
  }

  /// Asks for the lines at `row` of the columns that follow those from `column`.
  void prefetch_next_strip(const TranspositionBuffer& staging, Value row, Value column) const {
    const Value last = columns_.end - tile_.lanes;
    const Value wraps = column == last;
    const Value next = select(wraps, columns_.begin, min(column + tile_.lanes, last));
    const Value shift = select(wraps, b_.value_of(staging.next_block), 0);
    for (const Ref load : loads_) {
      const Value start = cursor_.source(load) + (shift + row * step_of(load));
      for (int line = 0; line < tile_.lanes; ++line) {
        b_.prefetch(columns_.at(start, reads(load), next, line));
      }
    }
  }

  const Statement& statement_;
  const Transposition& tile_;
  const Cursor& cursor_;
  RoutineBuilder& b_;
  std::int64_t width_;
  std::vector<Ref> loads_;
  BlockSide rows_;
  BlockSide columns_;
};

void emit_tiles(const Statement& statement, const Transposition& tile, const Cursor& cursor,
                std::span<const StepRange> ranges) {
  const BlockEmitter block(statement, tile, cursor, ranges);
  tile.buffer ? block.emit_buffered(*tile.buffer) : block.emit_direct();
}

void emit_elements(const Statement& statement, const Cursor& cursor,
                   std::span<const StepRange> ranges) {
  RoutineBuilder& b = cursor.builder();
  if (ranges.empty()) return b.store(cursor.destination(), cursor.value(statement.value));
  b.loop_at_least_once(ranges.front().begin, ranges.front().end, 1, [&](Value step) {
    emit_elements(statement, cursor.enter(step), ranges.subspan(1));
  });
}

/// Whether a block holds a tile, and fits its buffer.
Value suits(const Transposition& tile, RoutineBuilder& b, std::span<const StepRange> ranges) {
  std::array sides{ranges[0].end - ranges[0].begin, ranges[1].end - ranges[1].begin};
  for (std::size_t minor = 2; minor < ranges.size(); ++minor) {
    Value& side = sides[minor - 2 < tile.minor_across ? 0 : 1];
    side = side * ranges[minor].end;
  }
  const Value holds_tile = (sides[0] >= tile.across) & (sides[1] >= tile.lanes);
  return tile.buffer ? holds_tile & (b.value_of(tile.buffer->pitch) != 0) : holds_tile;
}

}  // namespace

void emit_transposition(const Statement& statement, const Transposition& tile, const Cursor& cursor,
                        std::span<const StepRange> ranges) {
  const auto tiles = [&] { emit_tiles(statement, tile, cursor, ranges); };
  if (!tile.any_length) return tiles();

  // Two widths of tile serve all lengths: the widest, and a square.
  RoutineBuilder& b = cursor.builder();
  b.when(suits(tile, b, ranges), tiles, [&] {
    if (!tile.buffer && tile.lanes <= tile.side) return emit_elements(statement, cursor, ranges);
    Transposition square = tile;
    square.lanes = std::min(tile.lanes, tile.side);
    square.buffer.reset();
    emit_transposition(statement, square, cursor, ranges);
  });
}

}  // namespace ixjit::cpu
