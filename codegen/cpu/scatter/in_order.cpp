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
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Four for each of 64 threads. Cutting further only shortens the runs that a task reads.
constexpr std::int64_t most_tasks_in_place = 256;

/// A task that takes some columns of every update reads a page of each, or less if threads would
/// idle.
constexpr std::int64_t usual_column_bytes = 4096;
constexpr std::int64_t least_column_bytes = 1024;

/// One for each of 64 threads.
constexpr std::int64_t most_batch_slabs = 64;

/// As many updates as stay in registers.
constexpr int updates_in_group = 4;

/// A row of more stores than this hides the wait for the next index by itself.
constexpr std::int64_t most_stores_in_grouped_row = 3;

constexpr std::int64_t stream_bytes_ahead = 1024;

/// With more, the first miss on each line of a batch costs less than a prefetch at every update.
constexpr std::int64_t most_updates_per_prefetched_line = 16;

/// Among so few totals, an update often has to wait for the store of one just before it.
constexpr std::int64_t most_crowded_totals = 256;

bool suits_groups(const Sweep& sweep, const Bands& bands) {
  const std::int64_t row = sweep.loops.back().extent;
  const std::int64_t stores =
      row / sweep.lanes + std::popcount(static_cast<std::uint64_t>(row % sweep.lanes));
  const std::vector<LoopSet> needs = dependencies(sweep.code);
  for (std::size_t ref = 0; ref < needs.size(); ++ref) {
    if (sweep.code[ref].op == Op::check && needs[ref] >= loop_bit(sweep.first_row)) return false;
  }
  return bands.first_row > bands.first_update && sweep.loops.size() == sweep.first_row + 1 &&
         stores <= most_stores_in_grouped_row && bands.row_bytes() <= cache_line_bytes &&
         sweep.loops[sweep.first_row - 1].extent >= 2 * updates_in_group;
}

/// The processor follows a long run by itself, though not far enough ahead to hide memory. It does
/// not follow the short runs of a row that lies across batches, so the next such block is asked
/// for.
std::optional<InOrderRoutine::Stream> stream_of(const Sweep& sweep, Ref load, const Bands& bands,
                                                const CpuTarget& target) {
  const std::vector<Number>& strides = address_of(sweep.code, sweep.code[load]).strides;
  const std::int64_t pace = strides[sweep.first_row - 1];
  if (pace <= 0 || pace > cache_line_bytes) return std::nullopt;
  if (strides.back() <= pace) {
    if (bands.bytes() <= target.last_cache_bytes / 4) return std::nullopt;
    return InOrderRoutine::Stream{load, pace, stream_bytes_ahead};
  }
  const std::int64_t row = sweep.loops.back().extent;
  const std::int64_t block = strides.back() * row;
  if (block > target.l2_bytes / 8 || pace * row > cache_line_bytes) return std::nullopt;
  return InOrderRoutine::Stream{load, pace * row, std::max(block, stream_bytes_ahead)};
}

void choose_group_prefetches(InOrderRoutine& routine, const Bands& bands, const CpuTarget& target) {
  Sweep& sweep = routine.sweep;
  sweep.prefetched.clear();
  // The processor looks far enough ahead by itself only if each update is a few instructions.
  const std::int64_t near_bytes = bands.row_elements() == 1 ? target.l2_bytes : target.l1_bytes;
  const std::int64_t batch_bytes = slab_bytes(bands, bands.first_update);
  const LoopSet innermost = loop_bit(sweep.first_row - 1);
  const std::vector<LoopSet> needs = dependencies(sweep.code);
  for (Ref ref = 0; ref < std::ssize(sweep.code); ++ref) {
    if (sweep.code[ref].op != Op::load || ref == sweep.count) continue;
    const std::int64_t span = ref == sweep.place
                                  ? batch_bytes
                                  : lookup_span(sweep.code, sweep.code[ref], needs, innermost);
    if (span > near_bytes) sweep.prefetched.push_back(ref);
    const auto stream = span == 0 ? stream_of(sweep, ref, bands, target) : std::nullopt;
    if (stream) routine.streams.push_back(*stream);
  }
  if (routine.slabs || bands.first_update == 0 || batch_bytes > target.l2_bytes / 4) return;
  const std::int64_t updates_per_line =
      bands.steps(bands.first_update, bands.first_row) / (batch_bytes / cache_line_bytes);
  if (updates_per_line > 0 && updates_per_line <= most_updates_per_prefetched_line) {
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
  sweep.choose_tiles(sweep.place, kernel.target());
  if (suits_groups(sweep, bands)) routine->updates_at_once = updates_in_group;
  if (bands.first_row > bands.first_update && bands.bytes() > kernel.target().l2_bytes) {
    sweep.choose_prefetches(loop_bit(sweep.first_row - 1), kernel.target());
    if (routine->slabs) std::erase(sweep.prefetched, sweep.place);
    if (routine->updates_at_once > 1) choose_group_prefetches(*routine, bands, kernel.target());
  }
  kernel.add_phase(std::move(routine), std::move(tasks), bands.bytes());
}

std::unique_ptr<InOrderRoutine> routine_in_place(const Bands& bands) {
  const Scatter& scatter = bands.scatter;
  auto routine = std::make_unique<InOrderRoutine>();
  Sweep& sweep = routine->sweep = sweep_of(bands);
  const Ref address = append(sweep.code, destination_sum(scatter));
  sweep.place = append_load(sweep.code, bands.reducer.dtype, scatter.destination.pointer, address);
  return routine;
}

/// A routine for which each task has a slab of `totals`, and that many steps of loop `depth`.
std::unique_ptr<InOrderRoutine> routine_over_slabs(const Bands& bands, const Totals& totals,
                                                   std::size_t depth, std::int64_t chunk,
                                                   int ways = 1) {
  auto routine = std::make_unique<InOrderRoutine>();
  routine->sweep = totals.filling_sweep(bands, ways);
  routine->sweep.loops[depth + 1].kind = Sweep::Extent::passed;
  routine->slabs = {.slab = totals.slab(), .chunked_loop = depth + 1, .chunk = chunk, .ways = ways};
  return routine;
}

bool may_reorder(const Bands& bands) {
  const Reduce reduce = bands.reducer.reduce;
  return reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean;
}

/// The loop that private copies take chunks of: the first ordered one, which keeps the order of
/// updates, or else the longest, where they may be regrouped anyway.
std::size_t loop_to_chunk(const Bands& bands, std::int64_t copies) {
  const std::vector<Scatter::Loop>& loops = bands.scatter.loops;
  std::size_t best = bands.first_update;
  for (std::size_t depth = best; may_reorder(bands) && loops[depth].ordered; ++depth) {
    if (loops[best].extent < std::min<Size>(copies, loops[depth].extent)) best = depth;
  }
  return best;
}

/// Blocks of free loops, or of any if updates are unique. They cut no row finer than
/// `column_bytes`.
std::vector<Blocking> divide_in_place(const Bands& bands, std::int64_t column_bytes) {
  const std::vector<Scatter::Loop>& loops = bands.scatter.loops;
  const std::int64_t wanted = least(bands.bytes() / task_bytes, most_tasks_in_place);
  std::vector<Blocking> blocks;
  for (std::int64_t tasks = 1; blocks.size() < loops.size() && 2 * tasks <= wanted;) {
    const auto& [extent, stride, ordered] = loops[blocks.size()];
    std::int64_t block = extent;
    if (!ordered || bands.scatter.reduction.unique) {
      const bool is_batch = blocks.size() < bands.first_update;
      const std::int64_t least_bytes = is_batch ? cache_line_bytes : column_bytes;
      const std::int64_t least =
          ordered ? 1 : ceil_div(least_bytes, std::max<std::int64_t>(std::abs(stride), 1));
      block = std::min<Size>(round_up(ceil_div(extent, wanted / tasks), least), extent);
    }
    tasks *= blocks.emplace_back(Blocking{extent, block}).count();
  }
  return blocks;
}

}  // namespace

std::int64_t count_free_tasks(const Bands& bands) {
  return Job{divide_in_place(bands, least_column_bytes), {}}.tasks();
}

void schedule_in_place(const Bands& bands, Kernel& kernel) {
  std::unique_ptr<InOrderRoutine> routine = routine_in_place(bands);
  std::vector<Blocking> tasks = divide_in_place(bands, usual_column_bytes);
  if (Job{tasks, {}}.tasks() < 4 * kernel.target().threads) {
    tasks = divide_in_place(bands, least_column_bytes);
  }
  routine->sweep.divide(tasks);
  add_in_order(std::move(routine), bands, bands.scatter.checks_first, std::move(tasks), kernel);
}

void schedule_owned_runs(const Bands& bands, const Owners& owners, Kernel& kernel) {
  const std::int64_t threads = kernel.target().threads;
  std::unique_ptr<InOrderRoutine> routine = routine_in_place(bands);
  routine->sweep.add_outer_loop({threads, Sweep::Extent::from_box});
  routine->owners = owners;
  add_in_order(std::move(routine), bands, /*checks_apart=*/true, {{threads}}, kernel);
}

void schedule_private_copies(const Bands& bands, std::int64_t copies, Kernel& kernel) {
  const std::size_t depth = loop_to_chunk(bands, copies);
  const std::int64_t extent = bands.scatter.loops[depth].extent;
  const std::int64_t chunk = ceil_div(extent, copies);
  copies = ceil_div(extent, chunk);
  const bool is_crowded = bands.row_elements() == 1 && bands.targets(0) <= most_crowded_totals;
  const int ways = is_crowded && may_reorder(bands) ? updates_in_group : 1;
  const Totals totals(bands, 0, copies * ways, kernel);

  // The destination changes only in the merge. But a guard would hide the checks inside a row.
  const bool checks_apart = bands.scatter.checks_first && bands.scatter.guard != no_ref;
  add_in_order(routine_over_slabs(bands, totals, depth, chunk, ways), bands, checks_apart,
               {{copies}}, kernel);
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
