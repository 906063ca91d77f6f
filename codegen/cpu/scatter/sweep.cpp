#include "codegen/cpu/scatter/sweep.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fmt/core.h>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Half the registers of AVX2 hold totals, and the rest compute the value.
constexpr std::int64_t most_tile_vectors = 8;

/// Bounds the instructions of a tile, and so its compile time.
constexpr std::int64_t most_tile_instructions = 64;

/// The bytes of each row's loads that are asked for ahead of time: what hides the wait for memory.
constexpr std::int64_t rows_in_flight_bytes = 4096;
constexpr std::int64_t most_updates_ahead = 48;

bool is_contiguous(const Code& code, const Instruction& load, const std::vector<LoopSet>& needs) {
  const Instruction& address = address_of(code, load);
  return address.strides.back().is(size_of(load.dtype)) &&
         lookup_dependencies(address, needs) < loop_bit(address.strides.size() - 1);
}

/// Whole vectors from `start`, and then ever smaller ones.
std::vector<Span> spans_over(Value start, std::int64_t steps, int lanes) {
  std::vector<Span> spans;
  for (std::int64_t done = 0; done < steps; done += lanes) {
    while (lanes > steps - done) lanes /= 2;
    spans.push_back({start + done, lanes});
  }
  return spans;
}

void tile_last_loop(RoutineBuilder& b, const Sweep& sweep, Tile tile,
                    const std::function<void(const Tile&)>& body) {
  const auto emit = [&](Value start, std::int64_t steps) {
    tile.spans = spans_over(start, steps, sweep.lanes);
    body(tile);
  };
  const std::int64_t full = std::int64_t{sweep.lanes} * sweep.tile_vectors;
  if (const Number& extent = sweep.loops.back().extent; extent.baked()) {
    const std::int64_t whole = extent / full * full;
    if (whole == full) emit(b.number(0), full);
    if (whole > full) {
      b.loop(b.number(0), b.number(whole), full, [&](Value start) { emit(start, full); });
    }
    if (whole < extent) emit(b.number(whole), extent - whole);
    return;
  }

  auto [begin, end] = steps_of(b, sweep, sweep.loops.size() - 1);
  std::vector<std::int64_t> widths{full, sweep.lanes, 1};
  widths.erase(std::unique(widths.begin(), widths.end()), widths.end());
  for (const std::int64_t width : widths) {
    const Value stop = end - ((end - begin) & (width - 1));
    b.loop(begin, stop, width, [&](Value start) { emit(start, width); });
    begin = stop;
  }
}

void tile_loops(RoutineBuilder& b, const Sweep& sweep, const Tile& tile,
                const std::function<void(const Tile&)>& body) {
  const std::size_t depth = sweep.first_row + tile.outer.size();
  if (depth + 1 == sweep.loops.size()) return tile_last_loop(b, sweep, tile, body);
  emit_loop(b, sweep, depth, [&](Value step) {
    Tile inner = tile;
    inner.outer.push_back(step);
    tile_loops(b, sweep, inner, body);
  });
}

}  // namespace

Ref Sweep::add_load(DType dtype, Pointer base, std::vector<Number> strides,
                    std::vector<Multiple> addends) {
  Instruction address{
      .strides = std::move(strides), .addends = std::move(addends), .is_address = true};
  return append_load(code, dtype, base, append(code, std::move(address)));
}

void Sweep::add_outer_loop(Loop loop) {
  loops.insert(loops.begin(), loop);
  insert_loop(code, 0);
  ++first_row;
}

void Sweep::divide(std::span<const Blocking> blocks) {
  for (std::size_t depth = 0; depth < blocks.size(); ++depth) {
    if (!blocks[depth].is_whole()) loops[depth].kind = Extent::from_box;
  }
}

void Sweep::choose_tiles(Ref dense, const CpuTarget& target) {
  const std::vector<LoopSet> needs = dependencies(code);
  const DType total = reducer.total_dtype();
  if (!is_contiguous(code, code[dense], needs) || is_complex(total)) return;

  std::int64_t instructions = is_half(reducer.dtype) && total == DType::f32 ? 8 : 0;
  bool is_plain = true;
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    const Instruction& instruction = code[ref];
    if (needs[ref] < loop_bit(loops.size() - 1)) continue;
    if (is_complex(instruction.dtype)) return;
    if (instruction.op == Op::load) is_plain = is_plain && is_contiguous(code, instruction, needs);
    if (!instruction.is_address) ++instructions;
  }
  lanes = static_cast<int>(target.vector_bytes / size_of(total));
  const std::int64_t affordable = is_plain ? most_tile_instructions / instructions : 1;
  const std::int64_t useful =
      std::min<std::int64_t>(typical(loops.back().extent) / lanes + 1, most_tile_vectors);
  tile_vectors = static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(affordable, 1, useful))));
}

void Sweep::choose_prefetches(LoopSet ahead, const CpuTarget& target) {
  Size row_bytes = size_of(reducer.dtype);
  for (std::size_t depth = first_row; depth < loops.size(); ++depth) {
    row_bytes = capped_product(row_bytes, loops[depth].extent);
  }
  const Size rows =
      floor_div(std::min(rows_in_flight_bytes, target.l1_bytes / 2), greatest(row_bytes, 1));
  updates_ahead = least(greatest(rows, 1), most_updates_ahead);
  const std::vector<LoopSet> needs = dependencies(code);
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op != Op::load || (needs[ref] & ahead) == 0) continue;
    if (is_contiguous(code, code[ref], needs)) prefetched.push_back(ref);
  }
}

void Sweep::describe(Spec& spec, std::size_t vector_loops) {
  spec.fix(loops.size());
  for (Loop& loop : loops) {
    spec.fix(loop.kind);
    if (loop.kind == Extent::baked) spec.bake(loop.extent);
    if (loop.kind == Extent::passed || loop.kind == Extent::from_box) spec.pass(loop.extent);
  }
  spec.fix(first_row);
  spec.add(code, loops.size() - vector_loops, widest_shuffled_stride);
  reducer.describe(spec);
  spec.fix(value, place, count, lanes, tile_vectors, prefetched);
  spec.pass(updates_ahead);
}

std::string Sweep::to_string(std::string_view action) const {
  std::string text;
  int indent = 2;
  for (std::size_t depth = 0; depth < loops.size(); ++depth, indent += 2) {
    const bool has_vectors = depth + 1 == loops.size() && lanes > 1;
    text += fmt::format(
        "{:{}}for i{} in {}{}:{}\n", "", indent, depth,
        loops[depth].kind == Extent::from_box ? "a block of " : "",
        ixjit::to_string(loops[depth].extent),
        has_vectors ? fmt::format("  # in tiles of {} vectors of {}", tile_vectors, lanes) : "");
  }
  text += ixjit::to_string(code, indent);
  for (const Ref load : prefetched) text += fmt::format("{:{}}prefetch %{}\n", "", indent, load);
  return text + fmt::format("{:{}}{} of %{}{}, {}\n", "", indent, reducer.to_string(), value,
                            place == no_ref ? "" : fmt::format(" into the place of %{}", place),
                            action);
}

Sweep sweep_of(const Bands& bands) {
  Sweep sweep{.first_row = bands.first_row,
              .code = bands.scatter.code,
              .reducer = bands.reducer,
              .value = bands.scatter.value};
  for (const Scatter::Loop& loop : bands.scatter.loops) {
    const bool is_row = sweep.loops.size() >= bands.first_row;
    const Sweep::Extent kind = is_row ? Sweep::Extent::baked : Sweep::Extent::passed;
    sweep.loops.push_back({loop.extent, loop.extent.is(1) ? Sweep::Extent::single : kind});
  }
  return sweep;
}

std::pair<Value, Value> steps_of(RoutineBuilder& b, const Sweep& sweep, std::size_t depth) {
  const Sweep::Loop& loop = sweep.loops[depth];
  if (loop.kind == Sweep::Extent::from_box) return {b.box_begin(depth), b.box_end(depth)};
  return {b.number(0), b.value_of(loop.extent)};
}

void emit_loop(RoutineBuilder& b, const Sweep& sweep, std::size_t depth,
               const std::function<void(Value)>& body) {
  if (sweep.loops[depth].kind == Sweep::Extent::single) return body(b.number(0));
  const auto [begin, end] = steps_of(b, sweep, depth);
  b.loop_at_least_once(begin, end, 1, body);
}

void for_each_tile(RoutineBuilder& b, const Sweep& sweep,
                   const std::function<void(const Tile&)>& body) {
  tile_loops(b, sweep, {}, body);
}

Value TileCursor::value(Ref ref, Span span) const {
  if (span.lanes == 1) return cursor_.enter(span.start).value(ref);
  return Lanes(cursor_, {LaneLoop::consecutive(span.start, span.lanes)}).vector(ref);
}

Value TileCursor::pointer(Ref load, Span span) const {
  const Number& stride = address_of(cursor_.code(), cursor_.code()[load]).strides.back();
  return cursor_.source(load) + span.start * cursor_.builder().value_of(stride);
}

void TileCursor::store(Ref load, Span span, Value values) const {
  RoutineBuilder& b = cursor_.builder();
  const Instruction& read = cursor_.code()[load];
  const Number& stride = address_of(cursor_.code(), read).strides.back();
  const Value start = pointer(load, span);
  if (span.lanes == 1 || stride.is(size_of(read.dtype))) return b.store(start, values);
  for (int lane = 0; lane < span.lanes; ++lane) {
    b.store(start + b.value_of(stride) * lane, extract(values, lane));
  }
}

void TileCursor::prefetch(const Sweep& sweep) const {
  RoutineBuilder& b = cursor_.builder();
  std::int64_t steps = 0;
  for (const Span span : tile_.spans) steps += span.lanes;
  for (const Ref load : sweep.prefetched) {
    const Value start = pointer(load, tile_.spans.front());
    const bool is_one_element = address_of(sweep.code, sweep.code[load]).strides.back().is(0);
    const std::int64_t bytes = (is_one_element ? 1 : steps) * size_of(sweep.code[load].dtype);
    for (std::int64_t offset = 0; offset < bytes; offset += cache_line_bytes) {
      b.prefetch(start + offset);
    }
    // A row that does not start a line may end in one more.
    if (steps > 1 && !is_one_element) b.prefetch(start + (bytes - 1));
  }
}

}  // namespace ixjit::cpu
