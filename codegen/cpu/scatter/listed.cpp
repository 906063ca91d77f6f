#include "codegen/cpu/scatter/listed.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/move/regroup.hpp"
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

/// A key is the place of a row in the destination, counted from the lowest in steps of `unit`.
class Keys {
 public:
  explicit Keys(const Bands& bands) : bands_(bands), lowest_(bands.scatter.destination.pointer) {
    std::int64_t span = 0;
    const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
      if (extent > 1) unit_ = std::gcd(unit_, stride);
      span += std::abs(stride) * (extent - 1);
      lowest_.offset += std::min<std::int64_t>(stride, 0) * (extent - 1);
    };
    for (std::size_t depth = 0; depth < bands.first_row; ++depth) {
      add_axis(bands.scatter.loops[depth].extent, bands.scatter.loops[depth].stride);
    }
    for (const auto& [at, extent, stride] : bands.scatter.coordinates) add_axis(extent, stride);
    unit_ = std::max<std::int64_t>(unit_, 1);
    count_ = span / unit_ + 1;
  }

  Listing listing(std::int64_t buckets) const {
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
    schedule_move(move, kernel);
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
  Nest nest_that_stores(Pointer keys, DType word) const {
    const Scatter& scatter = bands_.scatter;
    const std::vector<Number> still(scatter.loops.size());
    Code code = scatter.code;
    Instruction sum{.offset = (scatter.destination.pointer.offset - lowest_.offset) / unit_,
                    .strides = still};
    Instruction at{.strides = still, .is_address = true};
    std::vector<Number> extents(scatter.loops.size(), 1);
    for (std::size_t depth = 0; depth < bands_.first_row; ++depth) {
      extents[depth] = scatter.loops[depth].extent;
      sum.strides[depth] = scatter.loops[depth].stride / unit_;
      at.strides[depth] = bands_.steps(depth + 1, bands_.first_row) * size_of(word);
    }
    for (const Scatter::Coordinate& coordinate : scatter.coordinates) {
      sum.addends.push_back({coordinate.stride / unit_, coordinate.at});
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
  std::int64_t unit_ = 0;
  std::int64_t count_ = 1;
};

/// Pieces, by blocks of the row's first loop.
std::vector<Blocking> divide_listing(const Bands& bands, ListedRoutine& routine) {
  const std::int64_t columns = bands.scatter.loops[bands.first_row].extent;
  std::int64_t block = ceil_div(columns, ceil_div(bands.row_bytes(), most_row_bytes_per_task));
  if (block > cache_line_bytes) block = std::min(round_up(block, cache_line_bytes), columns);
  routine.piece = greatest(task_bytes / bands.update_bytes(), least_piece);

  std::vector<Blocking> tasks(routine.sweep.first_row);
  tasks.front() = {ceil_div(routine.updates, routine.piece)};
  if (block == columns) return {tasks.front()};
  tasks.push_back({columns, block});
  routine.sweep.loops[routine.sweep.first_row].kind = Sweep::Extent::from_box;
  return tasks;
}

void add_heads(const Bands& bands, std::int64_t pieces, ListedRoutine& routine, Kernel& kernel) {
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
  kernel.add_phase(std::move(routine), {{listing.buckets()}}, bands.bytes());
}

void schedule_groups(const Bands& bands, Kernel& kernel) {
  const Keys keys(bands);
  const Listing listing =
      keys.listing(ceil_div(bands.steps(0, bands.first_row), entries_per_sorted_bucket));
  const Dealt dealt = keys.schedule_listing(listing, kernel);

  auto routine = keys.routine(listing, kernel.target());
  routine->is_grouped = true;
  const std::int64_t padding = 2 * routine->sweep.updates_ahead + 2;
  routine->entries = {schedule_grouping(listing, dealt, padding, kernel)};

  const std::vector<Blocking> tasks = divide_listing(bands, *routine);
  add_heads(bands, tasks.front().extent, *routine, kernel);
  auto first_run = std::make_unique<ListedRoutine>(*routine);
  first_run->is_first_run = 1;
  kernel.add_phase(std::move(first_run), tasks, bands.bytes());
  kernel.add_phase(std::move(routine), tasks, bands.bytes());
}

}  // namespace ixjit::cpu
