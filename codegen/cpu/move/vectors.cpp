#include "codegen/cpu/move/vectors.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <utility>

#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"

namespace ixjit::cpu {
namespace {

/// The registers that the widest value of a statement may take.
constexpr std::int64_t most_registers_per_value = 4;

/// Rows whose stores average this many bytes are as fast one by one as in whole vectors.
std::int64_t useful_store_bytes(const CpuTarget& target) {
  return std::max<std::int64_t>(12, target.vector_bytes * 3 / 8);
}

/// A tile's code, counted in a vector for each statement that it blends, is bounded by this.
constexpr std::int64_t most_tile_parts = 128;
constexpr std::int64_t most_vectors_in_tile = 16;

/// A tile is made at least this long, so that its loads have room to be whole vectors.
constexpr std::int64_t least_tile_vectors = 3;

/// A look-up in a table larger than this many L2 caches waits on memory, and wants a prefetch
/// instead.
constexpr std::int64_t l2_tables = 4;

/// A vector of columns is loaded lane by lane, so a wider one is only more code.
constexpr int most_columns_at_once = 8;

/// So is one of looked-up elements, and putting wider ones together takes the port that inserts
/// need.
constexpr std::int64_t widest_looked_up_vector = 32;

bool is_shuffled(const Code& code, const Instruction& load, std::size_t depth) {
  const Instruction& address = address_of(code, load);
  return lookup_dependencies(address, dependencies(code)) < loop_bit(depth) &&
         std::all_of(
             address.strides.begin() + static_cast<std::ptrdiff_t>(depth), address.strides.end(),
             [](Size stride) { return std::abs(typical(stride)) <= widest_shuffled_stride; });
}

bool has_only_shuffled_loads(const Statement& statement, std::size_t depth) {
  return std::ranges::all_of(statement.code, [&](const Instruction& load) {
    return load.op != Op::load || is_shuffled(statement.code, load, depth);
  });
}

bool is_power_of_two(Size size) {
  return !size.varies() && std::has_single_bit(static_cast<std::uint64_t>(size.hint()));
}

/// Whether vectors gain nothing, because each lane would be loaded or divided for on its own.
bool is_better_serial(const Statement& statement, std::size_t depth, const CpuTarget& target) {
  const Code& code = statement.code;
  const std::vector<LoopSet> needs = dependencies(code);
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    const Instruction& instruction = code[ref];
    if (needs[ref] < loop_bit(depth)) continue;
    if (is_division(instruction.op) && !is_power_of_two(instruction.bound)) return true;
    if (instruction.op != Op::load) continue;
    const Size table = lookup_span(code, instruction, needs, loops_from(depth));
    if (surely_less(target.l2_bytes * l2_tables, table)) return true;
    const bool is_far =
        std::abs(typical(address_of(code, instruction).strides[depth])) > widest_shuffled_stride;
    const bool is_moved = static_cast<Ref>(ref) == statement.value;
    if (is_far && is_moved && !reads_by_columns(code, instruction)) return true;
  }
  return false;
}

/// The stores that one step takes without a tile.
std::int64_t stores_without_tile(const Piece& piece, const CpuTarget& target) {
  if (piece.extents.empty()) return 1;
  const std::int64_t length = piece.extents.back();
  const std::int64_t width = width_of(*piece.statement);
  if (!piece.code()[piece.statement->at].strides.back().is(width)) return piece.elements();
  const auto lanes = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min(length, target.vector_bytes / width))));
  return piece.elements() / length * ((length + lanes - 1) / lanes);
}

Size distance_between(const Statement& first, const Statement& second) {
  return second.destination.pointer.offset - first.destination.pointer.offset;
}

/// Whether a stream's row is short, and has every element at one place in all calls.
bool is_short_row(const DenseStream& stream, const std::vector<Piece>& pieces) {
  const Statement& first = *pieces[stream.pieces.front()].statement;
  const auto has_fixed_place = [&](std::size_t index) {
    const Statement& statement = *pieces[index].statement;
    const std::span strides = statement.code[statement.at].strides;
    return !distance_between(first, statement).varies() &&
           std::ranges::none_of(strides.last(pieces[index].extents.size()), &Size::varies);
  };
  return typical(stream.bytes) <= widest_shuffled_stride &&
         std::ranges::all_of(stream.pieces, has_fixed_place);
}

Vectors::Row row_of(const DenseStream& stream, const std::vector<Piece>& pieces) {
  const Statement& first = *pieces[stream.pieces.front()].statement;
  Vectors::Row row(static_cast<std::size_t>(stream.bytes / width_of(first)));
  for (const std::size_t index : stream.pieces) {
    const Piece& piece = pieces[index];
    const std::vector<Number>& strides = piece.code()[piece.statement->at].strides;
    for (std::int64_t element = 0; element < piece.elements(); ++element) {
      std::vector<std::int64_t> steps(piece.extents.size());
      std::int64_t offset = distance_between(first, *piece.statement);
      std::int64_t rest = element;
      for (std::size_t k = 0; k < steps.size(); rest /= piece.extents[k++]) {
        steps[k] = rest % piece.extents[k];
        offset += steps[k] * strides[strides.size() - steps.size() + k];
      }
      row[static_cast<std::size_t>(offset / width_of(first))] = {index, std::move(steps)};
    }
  }
  return row;
}

/// Sets the steps that fill whole vectors. False if the loop is too short, or the code too long.
bool fit_tile(Vectors& tile, const std::vector<DenseStream>& streams, std::int64_t extent) {
  tile.steps = 1;
  for (const Vectors::Row& row : tile.rows) {
    tile.steps =
        std::max(tile.steps, tile.lanes / std::gcd(tile.lanes, static_cast<int>(row.size())));
  }
  std::int64_t vectors = 0;
  std::int64_t parts = 0;
  for (std::size_t k = 0; k < streams.size(); ++k) {
    const std::int64_t in_row = tile.steps * std::ssize(tile.rows[k]) / tile.lanes;
    vectors += in_row;
    parts += in_row * std::min<std::int64_t>(std::ssize(streams[k].pieces), tile.lanes);
  }
  for (; vectors < least_tile_vectors && std::int64_t{2} * tile.steps <= extent; vectors *= 2) {
    tile.steps *= 2;
  }
  return tile.steps <= extent && vectors <= most_vectors_in_tile && parts <= most_tile_parts;
}

/// Lanes `first` onward of a row that repeats at each step.
Value emit_vector(const Vectors::Row& row, const std::vector<Piece>& pieces,
                  std::span<const Cursor> cursors, LaneLoop steps, std::size_t first) {
  const std::size_t lanes = steps.steps.size();
  const auto slot_of = [&](std::size_t lane) -> const Vectors::Slot& {
    return row[(first + lane) % row.size()];
  };
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    steps.steps[lane] = static_cast<std::int64_t>((first + lane) / row.size());
  }

  Value blended;
  std::vector<bool> done(pieces.size());
  for (std::size_t leader = 0; leader < lanes; ++leader) {
    const std::size_t index = slot_of(leader).statement;
    if (done[index]) continue;
    done[index] = true;

    std::vector<LaneLoop> loops{steps};
    for (const std::int64_t extent : pieces[index].extents) {
      loops.push_back({steps.origin.builder->number(0), std::vector<std::int64_t>(lanes), extent});
    }
    std::vector<bool> wanted(lanes);
    std::vector<int> order(lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      wanted[lane] = slot_of(lane).statement == index;
      order[lane] = static_cast<int>(wanted[lane] ? lanes + lane : lane);
      for (std::size_t k = 1; wanted[lane] && k < loops.size(); ++k) {
        loops[k].steps[lane] = slot_of(lane).steps[k - 1];
      }
    }
    const Value value = as_stored(
        Lanes(cursors[index], std::move(loops), wanted).vector(pieces[index].statement->value));
    // A piece that only moves bits holds integers, where one that computes may hold floats.
    blended = blended ? permute(blended, reinterpret(value, blended.dtype), order) : value;
  }
  return blended;
}

}  // namespace

int lanes_for(const Statement& statement, const CpuTarget& target) {
  if (has_complex(statement.code)) return 1;
  std::int64_t widest = 1;
  for (const Instruction& instruction : statement.code) {
    if (instruction.op != Op::sum) widest = std::max(widest, size_of(instruction.dtype));
  }
  if (is_plain(statement) && !has_varying_lookup(statement)) widest = 1;
  return static_cast<int>(std::min(target.vector_bytes / width_of(statement),
                                   target.vector_bytes * most_registers_per_value / widest));
}

void guard_table_sizes(const Nest& nest, const CpuTarget& target) {
  for_each_statement(nest, [&](const Statement& statement) {
    const Code& code = statement.code;
    if (!has_varying_lookup(statement)) return;
    const std::vector<LoopSet> needs = dependencies(code);
    for (const Instruction& load : code) {
      if (load.op != Op::load) continue;
      const LoopSet innermost = loop_bit(address_of(code, load).strides.size() - 1);
      std::ignore = lookup_span(code, load, needs, innermost) > target.l2_bytes * l2_tables;
    }
  });
}

std::optional<Vectors> choose_run(const Nest& nest, std::size_t depth, const CpuTarget& target) {
  if (!nest.inner.empty()) return std::nullopt;
  Vectors run{.lanes = static_cast<int>(target.vector_bytes)};
  std::int64_t widest = 1;
  bool all_plain = true;
  for (const Statement& statement : nest.statements) {
    const std::int64_t width = width_of(statement);
    const bool has_gaps =
        statement.at != no_ref && !statement.code[statement.at].strides[depth].is(width);
    if (has_gaps || is_better_serial(statement, depth, target)) return std::nullopt;
    run.rows.push_back({{run.rows.size(), {}}});
    run.lanes = std::min(run.lanes, lanes_for(statement, target));
    for (const Instruction& load : statement.code) {
      if (reads_by_columns(statement.code, load))
        run.lanes = std::min(run.lanes, most_columns_at_once);
    }
    if (has_varying_lookup(statement) && is_plain(statement) && statement.at != no_ref &&
        typical(nest.extent) >= run.lanes) {
      run.lanes = std::min(run.lanes, static_cast<int>(widest_looked_up_vector / width));
    }
    widest = std::max(widest, width);
    all_plain = all_plain && is_straight_copy(statement);
  }
  if (run.lanes == 1) return std::nullopt;
  // A line a step halves the cost of the loop, where the body is as cheap as the loop is.
  run.steps = all_plain ? static_cast<int>(cache_line_bytes / widest) : run.lanes;
  run.any_length = nest.extent.varies();
  run.long_enough = !run.any_length && nest.extent >= run.steps;
  return run;
}

std::optional<Vectors> choose_tile(Nest& nest, std::size_t depth, const CpuTarget& target) {
  std::vector<Piece> pieces = pieces_of(nest);
  if (std::ranges::any_of(pieces, &Piece::varies)) return std::nullopt;
  std::optional<std::vector<DenseStream>> streams = dense_streams(pieces, depth);
  if (!streams || streams->empty()) return std::nullopt;

  Vectors tile{.lanes = static_cast<int>(target.vector_bytes),
               .long_enough = !nest.extent.varies(),
               .any_length = nest.extent.varies()};
  const std::int64_t width = width_of(*pieces.front().statement);
  std::int64_t elements = 0;
  std::int64_t stores = 0;
  for (const Piece& piece : pieces) {
    const Statement& statement = *piece.statement;
    if (statement.at == no_ref || width_of(statement) != width || statement.in_place) {
      return std::nullopt;
    }
    tile.lanes = std::min(tile.lanes, lanes_for(statement, target));
    elements += piece.elements();
    const bool is_contiguous = has_only_shuffled_loads(statement, depth + piece.extents.size());
    stores += is_contiguous ? stores_without_tile(piece, target) : piece.elements().hint();
  }
  const bool is_short = std::ranges::all_of(
      *streams, [&](const DenseStream& stream) { return is_short_row(stream, pieces); });
  if (!is_short || elements == std::ssize(*streams) ||
      elements * width >= stores * useful_store_bytes(target)) {
    return std::nullopt;
  }

  // An inner loop that jumps between planes, as from CHW to HWC, becomes a statement a plane.
  Nest unrolled = nest;
  for (std::size_t k = unrolled.inner.size(); k-- > 0;) {
    const Nest& row = unrolled.inner[k];
    if (row.inner.empty() && !has_only_shuffled_loads(row.statements.front(), depth + 1)) {
      unroll_inner(unrolled, depth, k);
    }
  }
  pieces = pieces_of(unrolled);
  streams = dense_streams(pieces, depth);
  const auto is_regular = [&](const Piece& piece) {
    return has_only_shuffled_loads(*piece.statement, depth) &&
           !is_better_serial(*piece.statement, depth, target);
  };
  if (!streams || !std::ranges::all_of(pieces, is_regular)) return std::nullopt;

  for (const DenseStream& stream : *streams) tile.rows.push_back(row_of(stream, pieces));
  for (; tile.lanes > 1 && tile.lanes * width >= 16; tile.lanes /= 2) {
    if (!fit_tile(tile, *streams, typical(nest.extent))) continue;
    nest = std::move(unrolled);
    return tile;
  }
  return std::nullopt;
}

void emit_vectors(const Nest& nest, const Vectors& vectors, std::span<const Cursor> cursors,
                  Value index, int steps, int lanes) {
  const std::vector<Piece> pieces = pieces_of(nest);
  const LaneLoop loop{index, std::vector<std::int64_t>(static_cast<std::size_t>(lanes)), steps};
  for (const Vectors::Row& row : vectors.rows) {
    const Statement& statement = *pieces[row.front().statement].statement;
    const Cursor& cursor = cursors[row.front().statement];
    for (std::int64_t first = 0; first < steps * std::ssize(row); first += lanes) {
      const Value value = emit_vector(row, pieces, cursors, loop, static_cast<std::size_t>(first));
      if (statement.at == no_ref) continue;
      const Value start = cursor.destination() + index * (std::ssize(row) * width_of(statement));
      cursor.builder().store(start + first * width_of(statement), value);
    }
  }
}

}  // namespace ixjit::cpu
