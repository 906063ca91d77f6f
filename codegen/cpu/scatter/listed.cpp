#include "codegen/cpu/scatter/listed.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <utility>

#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/scatter/measures.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// A bucket of this many entries is sorted inside the L1 cache, or nearly.
constexpr std::int64_t entries_per_sorted_bucket = 2048;

/// Neighbouring rows share a bucket up to this size, so that threads seldom share a line.
constexpr std::int64_t bucket_run_bytes = 4096;

/// Each piece has a row of scratch, so this bounds the scratch by a small part of the values.
constexpr std::int64_t least_piece = 64;

/// Longer rows are cut into blocks of columns, so that a few huge updates still make many tasks.
constexpr std::int64_t most_row_bytes_per_task = 16384;

std::int64_t gcd_of(std::int64_t a, std::int64_t b) { return a < 0 || b < 0 ? 1 : std::gcd(a, b); }

/// The greatest one in every call, since it decides the order of a listing. Neither is negative.
Size common_divisor(Size a, Size b) {
  if (a.is(0) || b.is(0)) return a + b;
  if (exact_quotient(b, a)) return a;
  if (exact_quotient(a, b)) return b;
  return least(greatest(applied(gcd_of, a, b), 0), greatest(a, b));
}

/// A key is the place of a row in the destination, counted from the lowest in steps of `unit`.
class Keys {
 public:
  explicit Keys(const Bands& bands) : bands_(bands), lowest_(bands.scatter.destination.pointer) {
    Size span = 0;
    const auto add_axis = [&](Size extent, Size stride) {
      if (stride.is(0) || extent <= 1) return;
      const bool descends = stride < 0;
      if (descends) lowest_.offset += stride * (extent - 1);
      const Size pace = descends ? -stride : stride;
      unit_ = common_divisor(unit_, pace);
      span += pace * (extent - 1);
    };
    for (std::size_t depth = 0; depth < bands.first_row; ++depth) {
      add_axis(bands.scatter.loops[depth].extent, bands.scatter.loops[depth].stride);
    }
    for (const auto& [at, extent, stride] : bands.scatter.coordinates) add_axis(extent, stride);
    unit_ = greatest(unit_, 1);
    count_ = in_units(span) + 1;
  }

  Listing listing(Size buckets) const {
    return choose_listing(bands_.steps(0, bands_.first_row), count_, buckets,
                          ceil_div(bucket_run_bytes, unit_));
  }

  /// Adds the phases that compute and deal out the keys. No check can fail after the first.
  Dealt schedule_listing(const Listing& listing, Kernel& kernel) const {
    Move move;
    if (bands_.scatter.checks_first) {
      Scatter values = bands_.scatter;
      values.code = needed_by(values.code, {&values.value, 1});
      move = checks_of(values);
    }
    const Pointer keys = kernel.scratch(listing.updates * size_of(listing.word()));
    move.nests.push_back(nest_that_stores(keys, listing.word()));
    schedule_move(move, kernel, scale_of(bands_));
    return schedule_dealing(listing, keys, kernel);
  }

  std::unique_ptr<ListedRoutine> routine(const Listing& listing, const CpuTarget& target) const {
    auto routine = std::make_unique<ListedRoutine>();
    routine->word = listing.word();
    routine->updates = listing.updates;
    routine->skipped_key = count_;

    Sweep& sweep = routine->sweep = sweep_of(bands_);
    sweep.code = needed_by(sweep.code, {&sweep.value, 1});
    for (std::size_t depth = 1; depth < sweep.first_row; ++depth) {
      sweep.loops[depth].kind = Sweep::Extent::baked;  // an update's number is divided by it
    }
    sweep.add_outer_loop({count_});
    std::vector<Number> strides(sweep.loops.size());
    strides.front() = unit_;
    for (std::size_t depth = sweep.first_row; depth < strides.size(); ++depth) {
      strides[depth] = bands_.scatter.loops[depth - 1].stride;
    }
    sweep.place = sweep.add_load(bands_.reducer.dtype, lowest_, strides);
    sweep.choose_tiles(sweep.place, target);
    sweep.choose_prefetches(~loops_from(sweep.first_row), target);
    const std::vector<LoopSet> needs = dependencies(sweep.code);
    for (Ref ref = 0; ref < std::ssize(sweep.code); ++ref) {
      const bool is_per_update = needs[ref] != 0 && needs[ref] < loop_bit(sweep.first_row);
      if (sweep.code[ref].op == Op::load && is_per_update) routine->looked_up.push_back(ref);
    }
    return routine;
  }

 private:
  Size in_units(Size bytes) const {
    const std::optional<Size> exact = exact_quotient(bytes, unit_);
    return exact ? *exact : floor_div(bytes, unit_);
  }

  Nest nest_that_stores(Pointer keys, DType word) const {
    const Scatter& scatter = bands_.scatter;
    const std::vector<Number> still(scatter.loops.size());
    Code code = scatter.code;
    Instruction sum{.offset = in_units(scatter.destination.pointer.offset - lowest_.offset),
                    .strides = still};
    Instruction at{.strides = still, .is_address = true};
    std::vector<Number> extents(scatter.loops.size(), 1);
    for (std::size_t depth = 0; depth < bands_.first_row; ++depth) {
      extents[depth] = scatter.loops[depth].extent;
      sum.strides[depth] = in_units(scatter.loops[depth].stride);
      at.strides[depth] = bands_.steps(depth + 1, bands_.first_row) * size_of(word);
    }
    for (const Scatter::Coordinate& coordinate : scatter.coordinates) {
      sum.addends.push_back({in_units(coordinate.stride), coordinate.at});
    }
    Ref key = append(code, sum);
    if (scatter.guard != no_ref) {
      const Ref skipped = append(code, {.offset = count_, .strides = still});
      key = append(code, {.op = Op::select, .operands = {scatter.guard, key, skipped}});
    }
    key = append(code, {.op = Op::cast, .dtype = word, .operands = {key, no_ref, no_ref}});

    const Ref place = append(code, at);
    Statement statement = pruned({std::move(code), key, place, {keys}});
    merge_loops(statement.code, extents);
    return nest_around(std::move(statement), extents);
  }

  const Bands& bands_;
  Pointer lowest_;
  Size unit_ = 0;
  Size count_ = 1;
};

/// Pieces, by blocks of the row's first loop.
std::vector<Blocking> divide_listing(const Bands& bands, ListedRoutine& routine) {
  const Size extent = bands.scatter.loops[bands.first_row].extent;
  const Amount parts = ceil_div(Amount(bands.row_bytes()), most_row_bytes_per_task);
  const Amount block = ceil_div(extent, parts);
  Blocking columns{extent};
  columns.cut_into(select(cache_line_bytes < block, round_up(block, cache_line_bytes), block));
  routine.piece = greatest(floor_div(task_bytes, update_work(bands)), least_piece);

  std::vector<Blocking> tasks(routine.sweep.first_row);
  tasks.front() = {ceil_div(routine.updates, routine.piece)};
  if (columns.is_whole()) return {tasks.front()};
  tasks.push_back(columns);
  routine.sweep.loops[routine.sweep.first_row].kind = Sweep::Extent::from_box;
  return tasks;
}

void add_heads(const Bands& bands, Size pieces, ListedRoutine& routine, Kernel& kernel) {
  Sweep& sweep = routine.sweep;
  const DType total = bands.reducer.total_dtype();
  std::vector<Number> strides(sweep.loops.size());
  for (std::size_t depth = sweep.first_row; depth < strides.size(); ++depth) {
    strides[depth] = bands.steps(depth, bands.scatter.loops.size()) * size_of(total);
  }
  routine.head_bytes = bands.row_elements() * size_of(total);
  routine.bounds = {kernel.scratch(pieces * size_of(DType::i64))};

  // The first piece has no head, so its row would lie just before the others.
  Pointer heads = kernel.scratch(capped_product(pieces - 1, routine.head_bytes));
  heads.offset -= routine.head_bytes;
  routine.head = sweep.add_load(total, heads, strides);
}

}  // namespace

void schedule_buckets(const Bands& bands, Kernel& kernel) {
  const Keys keys(bands);
  // The fewer the buckets, the denser each reads the values. But they are a power of two, and
  // should share out evenly.
  const std::int64_t threads = kernel.target().threads;
  const bool is_even = std::has_single_bit(static_cast<std::uint64_t>(threads));
  const Listing listing = keys.listing(is_even ? threads : 2 * threads);
  const Dealt dealt = keys.schedule_listing(listing, kernel);

  auto routine = keys.routine(listing, kernel.target());
  routine->entries = {dealt.entries};
  routine->bounds = {dealt.starts};
  routine->buckets = listing.buckets();
  routine->piece = listing.chunk;
  kernel.add_phase(std::move(routine), {{listing.buckets()}}, work_of(bands));
}

void schedule_groups(const Bands& bands, Kernel& kernel) {
  const Keys keys(bands);
  const Listing listing =
      keys.listing(ceil_div(bands.steps(0, bands.first_row), entries_per_sorted_bucket));
  const Dealt dealt = keys.schedule_listing(listing, kernel);

  auto routine = keys.routine(listing, kernel.target());
  routine->is_grouped = true;
  const Size padding = 2 * routine->sweep.updates_ahead + 2;
  routine->entries = {schedule_grouping(listing, dealt, padding, kernel)};

  const std::vector<Blocking> tasks = divide_listing(bands, *routine);
  add_heads(bands, tasks.front().extent, *routine, kernel);
  auto first_run = std::make_unique<ListedRoutine>(*routine);
  first_run->is_first_run = 1;
  kernel.add_phase(std::move(first_run), tasks, work_of(bands));
  kernel.add_phase(std::move(routine), tasks, work_of(bands));
}

}  // namespace ixjit::cpu
