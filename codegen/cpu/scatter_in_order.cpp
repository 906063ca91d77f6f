#include "codegen/cpu/scatter_in_order.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move_choice.hpp"
#include "codegen/cpu/pieces.hpp"
#include "codegen/cpu/regroup.hpp"

namespace ixjit::cpu {
namespace {

/// Four for each of 64 threads. Cutting further only shortens the runs that a task reads.
constexpr std::int64_t most_tasks_in_place = 256;

/// A task that takes some columns of every update reads at least this much of each.
constexpr std::int64_t least_column_bytes = 1024;

/// One for each of 64 threads.
constexpr std::int64_t most_batch_slabs = 64;

/// As many places as stay in registers.
constexpr int elements_at_once = 8;

void choose_elements_at_once(InOrderRoutine& routine, const Bands& bands, const CpuTarget& target) {
  Sweep& sweep = routine.sweep;
  const auto is_complex_step = [](const Instruction& step) { return is_complex(step.dtype); };
  const std::size_t innermost = sweep.first_row - 1;
  if (sweep.loops[innermost].extent < elements_at_once) return;
  if (std::ranges::any_of(sweep.code, is_complex_step)) return;
  routine.updates_at_once = elements_at_once;

  const std::int64_t batch_bytes = slab_bytes(bands, bands.first_update);
  const std::vector<LoopSet> needs = dependencies(sweep.code);
  for (Ref ref = 0; ref < std::ssize(sweep.code); ++ref) {
    if (sweep.code[ref].op != Op::load) continue;
    const std::int64_t span =
        ref == sweep.place ? batch_bytes
                           : lookup_span(sweep.code, sweep.code[ref], needs, loop_bit(innermost));
    if (span > target.l2_bytes) sweep.prefetched.push_back(ref);
  }
  if (routine.slabs || bands.first_update == 0) return;
  const std::int64_t updates = bands.steps(bands.first_update, bands.first_row);
  if (batch_bytes <= target.l2_bytes / 4 && batch_bytes / cache_line_bytes <= updates) {
    routine.next_batch = bands.scatter.loops[bands.first_update - 1].stride;
  }
}

/// Adds the routine as a phase, after one of checks if `checks_apart`.
void add_in_order(std::unique_ptr<InOrderRoutine> routine, const Bands& bands, bool checks_apart,
                  std::vector<Blocking> tasks, Kernel& kernel) {
  if (checks_apart) {
    schedule_move(checks_of(bands.scatter), kernel);
    routine->checks = Checks::silent;
  }
  routine->guard = bands.scatter.guard;
  Sweep& sweep = routine->sweep;
  sweep.choose_tiles(kernel.target());
  if (bands.first_row > bands.first_update && bands.bytes() > kernel.target().l2_bytes) {
    sweep.choose_prefetches(loop_bit(sweep.first_row - 1), kernel.target());
    if (routine->slabs) std::erase(sweep.prefetched, sweep.place);
    if (bands.row_elements() == 1) choose_elements_at_once(*routine, bands, kernel.target());
  }
  kernel.phases.push_back({{{std::move(tasks), {kernel.add(std::move(routine))}}}, bands.bytes()});
}

/// A routine for which each task has a slab of `totals`, and that many steps of loop `depth`.
std::unique_ptr<InOrderRoutine> routine_over_slabs(const Bands& bands, const Totals& totals,
                                                   std::size_t depth, std::int64_t chunk) {
  auto routine = std::make_unique<InOrderRoutine>();
  routine->sweep = totals.filling_sweep(bands);
  routine->sweep.loops[depth + 1].kind = Sweep::Extent::passed;
  routine->slabs = {.slab = totals.slab(), .chunked_loop = depth + 1, .chunk = chunk};
  return routine;
}

/// The loop that private copies take chunks of: the first ordered one, which keeps the order of
/// updates, or else the longest, where they may be regrouped anyway.
std::size_t loop_to_chunk(const Bands& bands, std::int64_t copies) {
  const std::vector<Scatter::Loop>& loops = bands.scatter.loops;
  std::size_t best = bands.first_update;
  const Reduce reduce = bands.reducer.reduce;
  const bool may_regroup = reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean;
  for (std::size_t depth = best; may_regroup && loops[depth].ordered; ++depth) {
    if (loops[best].extent < std::min(copies, loops[depth].extent.value)) best = depth;
  }
  return best;
}

}  // namespace

std::vector<Blocking> divide_in_place(const Bands& bands) {
  const std::vector<Scatter::Loop>& loops = bands.scatter.loops;
  const std::int64_t wanted = std::min(bands.bytes() / task_bytes, most_tasks_in_place);
  std::vector<Blocking> blocks;
  for (std::int64_t tasks = 1; blocks.size() < loops.size() && 2 * tasks <= wanted;) {
    const auto& [extent, stride, ordered] = loops[blocks.size()];
    std::int64_t block = extent;
    if (!ordered || bands.scatter.reduction.unique) {
      const bool is_batch = blocks.size() < bands.first_update;
      const std::int64_t least_bytes = is_batch ? cache_line_bytes : least_column_bytes;
      const std::int64_t least =
          ordered ? 1 : ceil_div(least_bytes, std::max<std::int64_t>(std::abs(stride), 1));
      block = std::min(round_up(ceil_div(extent, wanted / tasks), least), extent.value);
    }
    tasks *= blocks.emplace_back(Blocking{extent, block}).count();
  }
  return blocks;
}

void schedule_in_place(const Bands& bands, Kernel& kernel) {
  const Scatter& scatter = bands.scatter;
  auto routine = std::make_unique<InOrderRoutine>();
  Sweep& sweep = routine->sweep = sweep_of(bands);
  std::vector<Number> strides;
  std::vector<Multiple> addends;
  for (const Scatter::Loop& loop : scatter.loops) strides.push_back(loop.stride);
  for (const auto& [at, extent, stride] : scatter.coordinates) addends.push_back({stride, at});
  sweep.place = sweep.add_load(bands.reducer.dtype, scatter.destination.pointer, strides, addends);

  std::vector<Blocking> tasks = divide_in_place(bands);
  sweep.divide(tasks);
  add_in_order(std::move(routine), bands, scatter.checks_first, std::move(tasks), kernel);
}

void schedule_private_copies(const Bands& bands, std::int64_t copies, Kernel& kernel) {
  const std::size_t depth = loop_to_chunk(bands, copies);
  const std::int64_t extent = bands.scatter.loops[depth].extent;
  const std::int64_t chunk = ceil_div(extent, copies);
  copies = ceil_div(extent, chunk);
  const Totals totals(bands, 0, copies, kernel);

  // The destination changes only in the merge. But a guard would hide the checks inside a row.
  const bool checks_apart = bands.scatter.checks_first && bands.scatter.guard != no_ref;
  add_in_order(routine_over_slabs(bands, totals, depth, chunk), bands, checks_apart, {{copies}},
               kernel);
  totals.schedule_merge(bands, kernel);
}

void schedule_batch_totals(const Bands& bands, Kernel& kernel) {
  // With no batch loop, the one slab takes all of the first ordered loop.
  const std::int64_t extent = bands.scatter.loops.front().extent;
  const std::int64_t most_slabs = bands.first_update == 0 ? 1 : most_batch_slabs;
  const std::int64_t chunk =
      ceil_div(extent, std::clamp<std::int64_t>(bands.bytes() / task_bytes, 1, most_slabs));
  const std::int64_t slabs = ceil_div(extent, chunk);
  const Totals totals(bands, bands.first_update, slabs, kernel);

  std::unique_ptr<InOrderRoutine> routine = routine_over_slabs(bands, totals, 0, chunk);
  routine->slabs->cleared_at = bands.first_update + 1;
  routine->slabs->merge = totals.merging_sweep(bands, 1, kernel.target());
  add_in_order(std::move(routine), bands, bands.scatter.checks_first, {{slabs}}, kernel);
}

}  // namespace ixjit::cpu
