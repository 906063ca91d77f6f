#include "codegen/cpu/scatter/in_order.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/scatter/measures.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// A task that takes some columns of every update reads a page of each, or less if threads would
/// idle.
constexpr std::int64_t usual_column_bytes = 4096;

/// One for each of 64 threads.
constexpr std::int64_t most_batch_slabs = 64;

/// As many updates as stay in registers.
constexpr int updates_in_group = 4;

/// Less is over too soon to be worth a kernel for each length of a short loop.
constexpr std::int64_t least_unrolled_work = 32 << 10;

/// A row of more stores than this hides the wait for the next index by itself.
constexpr std::int64_t most_stores_in_grouped_row = 3;

constexpr std::int64_t stream_bytes_ahead = 1024;

/// With more, the first miss on each line of a batch costs less than a prefetch at every update.
constexpr std::int64_t most_updates_per_prefetched_line = 16;

/// Among so few totals, an update often has to wait for the store of one just before it.
constexpr std::int64_t most_crowded_totals = 256;

bool suits_groups(const Sweep& sweep, const Bands& bands) {
  const std::int64_t row = typical(sweep.loops.back().extent);
  const std::int64_t stores =
      row / sweep.lanes + std::popcount(static_cast<std::uint64_t>(row % sweep.lanes));
  const std::vector<LoopSet> needs = dependencies(sweep.code);
  for (std::size_t ref = 0; ref < needs.size(); ++ref) {
    if (sweep.code[ref].op == Op::check && needs[ref] >= loop_bit(sweep.first_row)) return false;
  }
  return bands.first_row > bands.first_update && sweep.loops.size() == sweep.first_row + 1 &&
         stores <= most_stores_in_grouped_row && typical(bands.row_bytes()) <= cache_line_bytes;
}

/// A loop that is too short for two groups is one, unless tasks or slabs cut it.
void choose_groups(InOrderRoutine& routine, const Bands& bands) {
  if (!suits_groups(routine.sweep, bands)) return;
  const auto& [extent, kind] = routine.sweep.loops[routine.sweep.first_row - 1];
  if (typical(extent) >= 2 * updates_in_group) {
    routine.updates_at_once = updates_in_group;
  } else if (kind == Sweep::Extent::passed && !extent.varies() && extent > 1 && !routine.slabs &&
             typical(work_of(bands)) >= least_unrolled_work) {
    routine.updates_at_once = static_cast<int>(extent.hint());
    routine.is_one_group = true;
  }
}

/// Whether an update writes only within a line's length of its place, and so within a bin.
bool fits_a_line(const Sweep& sweep) {
  const Size extent = sweep.loops.back().extent;
  const Instruction& place = sweep.code[sweep.place];
  const bool is_dense =
      extent.is(1) || address_of(sweep.code, place).strides.back().is(size_of(place.dtype));
  return sweep.count == no_ref && is_dense &&
         surely_at_most(extent * size_of(place.dtype), cache_line_bytes);
}

/// The processor follows a long run by itself, though not far enough ahead to hide memory. It does
/// not follow the short runs of a row that lies across batches, so the next such block is asked
/// for.
std::optional<InOrderRoutine::Stream> stream_of(const Sweep& sweep, Ref load, const Bands& bands,
                                                const CpuTarget& target) {
  const std::vector<Number>& strides = address_of(sweep.code, sweep.code[load]).strides;
  const std::int64_t pace = typical(strides[sweep.first_row - 1]);
  if (pace <= 0 || pace > cache_line_bytes) return std::nullopt;
  if (typical(strides.back()) <= pace) {
    const Size work = work_of(bands);
    if (!work.varies() && work <= target.last_cache_bytes / 4) return std::nullopt;
    return InOrderRoutine::Stream{load, pace, stream_bytes_ahead};
  }
  const std::int64_t row = sweep.loops.back().extent;
  const Amount block = Amount(strides.back()) * row;
  if (typical(block.size()) > target.l2_bytes / 8 || pace * row > cache_line_bytes) {
    return std::nullopt;
  }
  return InOrderRoutine::Stream{load, pace * row, greatest(block, stream_bytes_ahead).size()};
}

void choose_group_prefetches(InOrderRoutine& routine, const Bands& bands, const CpuTarget& target) {
  Sweep& sweep = routine.sweep;
  sweep.prefetched.clear();
  // The processor looks far enough ahead by itself only if each update is a few instructions.
  const std::int64_t near_bytes = bands.row_elements().is(1) ? target.l2_bytes : target.l1_bytes;
  const Size batch_bytes = slab_bytes(bands, bands.first_update);
  const LoopSet innermost = loop_bit(sweep.first_row - 1);
  const std::vector<LoopSet> needs = dependencies(sweep.code);
  for (Ref ref = 0; ref < std::ssize(sweep.code); ++ref) {
    if (sweep.code[ref].op != Op::load || ref == sweep.count) continue;
    const Size span = ref == sweep.place
                          ? batch_bytes
                          : lookup_span(sweep.code, sweep.code[ref], needs, innermost);
    // Of spans that vary, only a slab of single totals is likely to be near.
    const bool is_slab = ref == sweep.place && routine.slabs && bands.row_elements().is(1);
    if (span.varies() ? !is_slab : span > near_bytes) sweep.prefetched.push_back(ref);
    const auto stream = span.is(0) ? stream_of(sweep, ref, bands, target) : std::nullopt;
    if (stream) routine.streams.push_back(*stream);
  }
  if (routine.slabs || bands.first_update == 0 || typical(batch_bytes) > target.l2_bytes / 4)
    return;
  const std::int64_t updates_per_line = typical(bands.steps(bands.first_update, bands.first_row)) /
                                        (typical(batch_bytes) / cache_line_bytes);
  if (updates_per_line > 0 && updates_per_line <= most_updates_per_prefetched_line) {
    routine.next_batch = bands.scatter.loops[bands.first_update - 1].stride;
  }
}

/// Adds the routine as a phase, after one of checks if `checks_apart`.
void add_in_order(std::unique_ptr<InOrderRoutine> routine, const Bands& bands, bool checks_apart,
                  std::vector<Blocking> tasks, Kernel& kernel) {
  const Size work = work_of(bands);
  const Scale scale = scale_of(bands);
  if (checks_apart) {
    schedule_move(checks_of(bands.scatter), kernel, scale);
    routine->checks = Checks::silent;
  }
  if (!routine->owners) routine->guard = bands.scatter.guard;
  Sweep& sweep = routine->sweep;
  sweep.choose_tiles(sweep.place, kernel.target());
  choose_groups(*routine, bands);
  routine->discards =
      routine->guard != no_ref && routine->updates_at_once > 1 && fits_a_line(sweep);
  const bool is_long = work.varies() ? scale == Scale::large : work > kernel.target().l2_bytes;
  if (bands.first_row > bands.first_update && is_long && !routine->is_one_group) {
    sweep.choose_prefetches(loop_bit(sweep.first_row - 1), kernel.target());
    if (routine->slabs) std::erase(sweep.prefetched, sweep.place);
    if (routine->updates_at_once > 1) choose_group_prefetches(*routine, bands, kernel.target());
  }
  kernel.add_phase(std::move(routine), std::move(tasks), work);
}

std::unique_ptr<InOrderRoutine> routine_in_place(const Bands& bands) {
  const Scatter& scatter = bands.scatter;
  auto routine = std::make_unique<InOrderRoutine>();
  Sweep& sweep = routine->sweep = sweep_of(bands);
  const Ref address = append(sweep.code, destination_sum(scatter));
  sweep.place = append_load(sweep.code, bands.reducer.dtype, scatter.destination.pointer, address);
  return routine;
}

/// A routine for which each task has a slab of `totals`, and a `chunk` of the steps of the loops
/// from `first` up to `end`.
std::unique_ptr<InOrderRoutine> routine_over_slabs(const Bands& bands, const Totals& totals,
                                                   std::size_t first, std::size_t end, Size chunk,
                                                   int ways = 1) {
  auto routine = std::make_unique<InOrderRoutine>();
  routine->sweep = totals.filling_sweep(bands, ways);
  routine->slabs = {.slab = totals.slab(),
                    .first_chunked = first + 1,
                    .end_chunked = end + 1,
                    .chunk = chunk,
                    .ways = ways};
  return routine;
}

bool may_reorder(const Bands& bands) {
  const Reduce reduce = bands.reducer.reduce;
  return reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean;
}

/// Blocks of free loops, or of any if updates are unique. They cut no row finer than
/// `column_bytes`.
std::vector<Blocking> divide_in_place(const Bands& bands, std::int64_t column_bytes) {
  Amount wanted = 1;
  if (scale_of(bands) == Scale::large || !work_of(bands).varies()) {
    wanted = least(Amount(work_of(bands)) / task_bytes, most_tasks_in_place);
  }
  std::vector<Blocking> blocks;
  for (const auto& [extent, stride, ordered] : bands.scatter.loops) {
    const Amount parts = wanted / Job{blocks, {}}.tasks();
    const bool is_batch = blocks.size() < bands.first_update;
    Blocking& loop = blocks.emplace_back(Blocking{extent, extent});
    if (wanted.is(1) || (ordered && !bands.scatter.reduction.unique)) continue;
    const std::int64_t least_bytes = is_batch ? cache_line_bytes : column_bytes;
    const std::int64_t fewest =
        ordered ? 1 : ceil_div(least_bytes, std::max<std::int64_t>(std::abs(typical(stride)), 1));
    if (typical(extent) > fewest) loop.cut_into(round_up(ceil_div(Amount(extent), parts), fewest));
  }
  return blocks;
}

}  // namespace

void schedule_in_place(const Bands& bands, Kernel& kernel) {
  std::unique_ptr<InOrderRoutine> routine = routine_in_place(bands);
  std::vector<Blocking> tasks = divide_in_place(bands, usual_column_bytes);
  const std::vector<Blocking> finer = divide_in_place(bands, least_column_bytes);
  // The code takes either division, so the thread count changes only arguments.
  routine->sweep.divide(tasks);
  routine->sweep.divide(finer);
  const Amount are_few = Job{tasks, {}}.tasks() < 4 * kernel.target().threads;
  for (std::size_t depth = 0; depth < tasks.size(); ++depth) {
    tasks[depth].block = select(are_few, finer[depth].block, tasks[depth].block).size();
  }
  while (!tasks.empty() && routine->sweep.loops[tasks.size() - 1].kind != Sweep::Extent::from_box) {
    tasks.pop_back();
  }
  add_in_order(std::move(routine), bands, bands.scatter.checks_first, std::move(tasks), kernel);
}

void schedule_owned_runs(const Bands& bands, const Owners& owners, Kernel& kernel) {
  const std::int64_t threads = kernel.target().threads;
  std::unique_ptr<InOrderRoutine> routine = routine_in_place(bands);
  routine->sweep.add_outer_loop({threads, Sweep::Extent::from_box});
  routine->owners = owners;
  add_in_order(std::move(routine), bands, /*checks_apart=*/true, {{threads}}, kernel);
}

void schedule_private_copies(const Bands& bands, Size copies, Kernel& kernel,
                             std::optional<Pointer> displacement) {
  const std::size_t end = end_of_ordered(bands);
  const Size steps = bands.steps(bands.first_update, end);
  const Size chunk = greatest(ceil_div(steps, copies), 1);
  copies = least(ceil_div(steps, chunk), copies);
  const bool is_crowded = bands.row_elements().is(1) && bands.targets(0) <= most_crowded_totals;
  const int ways = is_crowded && may_reorder(bands) ? updates_in_group : 1;
  const Totals totals(bands, 0, copies * ways, kernel);

  // The destination changes only in the merge. But a guard would hide the checks inside a row.
  const bool checks_apart = bands.scatter.checks_first && bands.scatter.guard != no_ref;
  add_in_order(routine_over_slabs(bands, totals, bands.first_update, end, chunk, ways), bands,
               checks_apart, {{copies}}, kernel);
  totals.schedule_merge(bands, displacement, kernel);
}

void schedule_batch_totals(const Bands& bands, Kernel& kernel) {
  // With no batch loop, the one slab takes all of the first ordered loop.
  const Size extent = bands.scatter.loops.front().extent;
  Size chunk = extent;
  Size slabs = 1;
  if (bands.first_update > 0) {
    const Size most = least(greatest(floor_div(work_of(bands), task_bytes), 1), most_batch_slabs);
    chunk = greatest(ceil_div(extent, most), 1);
    slabs = least(ceil_div(extent, chunk), most);
  }
  const Totals totals(bands, bands.first_update, slabs, kernel);

  std::unique_ptr<InOrderRoutine> routine = routine_over_slabs(bands, totals, 0, 1, chunk);
  routine->slabs->cleared_at = bands.first_update + 1;
  routine->slabs->merge = totals.merging_sweep(bands, 1, kernel.target());
  add_in_order(std::move(routine), bands, bands.scatter.checks_first, {{slabs}}, kernel);
}

}  // namespace ixjit::cpu
