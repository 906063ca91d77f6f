#include "codegen/cpu/scatter_in_order.hpp"

#include <algorithm>
#include <cstdlib>
#include <fmt/core.h>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/casts.hpp"
#include "codegen/cpu/move_choice.hpp"
#include "codegen/cpu/regroup.hpp"

namespace ixjit::cpu {
namespace {

/// Four for each of 64 threads. Cutting further only shortens the runs that a task reads.
constexpr std::int64_t most_tasks_in_place = 256;

/// A task that takes some columns of every update reads at least this much of each.
constexpr std::int64_t least_column_bytes = 1024;

/// One for each of 64 threads.
constexpr std::int64_t most_batch_slabs = 64;

class InOrderEmitter {
 public:
  InOrderEmitter(RoutineBuilder& b, const InOrderRoutine& routine)
      : b_(b), routine_(routine), sweep_(routine.sweep) {}

  void emit_from(const Cursor& cursor) {
    const auto& slabs = routine_.slabs;
    if (!slabs || cursor.depth() != slabs->cleared_at) return emit_loops(cursor);
    clear_slab(b_, slabs->slab, sweep_.reducer, steps_.front());
    emit_loops(cursor);
    if (slabs->merge) emit_merge(b_, *slabs->merge, steps_);
  }

 private:
  void emit_loops(const Cursor& cursor) {
    const std::size_t depth = cursor.depth();
    if (depth == sweep_.first_row) return emit_update(cursor, std::nullopt);
    const auto body = [&](Value step) {
      steps_.push_back(step);
      if (depth + 1 == sweep_.first_row && !sweep_.prefetched.empty()) {
        const Value last = b_.value_of(sweep_.loops[depth].extent) - 1;
        const Value later = min(step + b_.value_of(sweep_.updates_ahead), last);
        emit_update(cursor.enter(step), cursor.silent().enter(later));
      } else {
        emit_from(cursor.enter(step));
      }
      steps_.pop_back();
    };
    if (!routine_.slabs || depth != routine_.slabs->chunked_loop) {
      return emit_loop(b_, sweep_, depth, body);
    }
    const Value chunk = b_.value_of(routine_.slabs->chunk);
    const Value begin = steps_.front() * chunk;
    b_.loop_at_least_once(begin, min(begin + chunk, b_.value_of(sweep_.loops[depth].extent)), 1,
                          body);
  }

  void emit_update(const Cursor& row, const std::optional<Cursor>& ahead) {
    const auto update = [&] {
      for_each_tile(b_, sweep_, [&](const Tile& tile) {
        if (ahead) TileCursor(*ahead, tile).prefetch(sweep_);
        if (!routine_.slabs) return TileCursor(row, tile).update_in_place(sweep_);
        add_to_totals(TileCursor(row, tile), tile);
      });
      if (sweep_.count == no_ref) return;
      const Value count = row.source(sweep_.count);
      b_.store(count, b_.load(count, sweep_.code[sweep_.count].dtype) + 1);
    };
    if (routine_.guard == no_ref) return update();
    b_.when(truth(row.value(routine_.guard)), update);
  }

  void add_to_totals(const TileCursor& row, const Tile& tile) {
    const Reducer& reducer = sweep_.reducer;
    for (const Span span : tile.spans) {
      const Value update = reducer.lift(row.value(sweep_.value, span));
      const Value place = row.pointer(sweep_.place, span);
      b_.store(place, reducer.combine(b_.load(place, reducer.total_dtype(), span.lanes), update));
    }
  }

  RoutineBuilder& b_;
  const InOrderRoutine& routine_;
  const Sweep& sweep_;
  std::vector<Value> steps_;
};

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

void InOrderRoutine::describe(Spec& spec) {
  spec.fix('o');
  sweep.describe(spec);
  spec.fix(guard);
  spec.fix(checks);
  spec.fix(slabs.has_value());
  if (!slabs) return;
  slabs->slab.describe(spec);
  spec.fix(slabs->chunked_loop);
  spec.pass(slabs->chunk);
  spec.fix(slabs->cleared_at);
  spec.fix(slabs->merge.has_value());
  if (slabs->merge) slabs->merge->describe(spec);
}

void InOrderRoutine::emit(RoutineBuilder& b) const {
  InOrderEmitter(b, *this).emit_from(Cursor(b, sweep.code, checks));
}

std::vector<std::string_view> InOrderRoutine::techniques() const {
  if (!slabs) return {"scatter in place"};
  return {slabs->merge ? "totals by batch" : "private copies"};
}

std::string InOrderRoutine::to_string() const {
  std::string action = guard == no_ref ? "in order" : fmt::format("in order, if %{}", guard);
  if (!slabs) return sweep.to_string(action);
  action += fmt::format("; i0 chooses a slab, and {} steps of i{}", ixjit::to_string(slabs->chunk),
                        slabs->chunked_loop);
  return sweep.to_string(action) + (slabs->merge ? slabs->merge->to_string("after each") : "");
}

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
      const std::int64_t least = ordered ? 1 : ceil_div(least_bytes, std::max(std::abs(stride), 1L));
      block = std::min(round_up(ceil_div(extent, wanted / tasks), least), extent.value);
    }
    tasks *= blocks.emplace_back(extent, block).count();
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
