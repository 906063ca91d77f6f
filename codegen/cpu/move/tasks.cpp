#include "codegen/cpu/move/tasks.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/transpose.hpp"

namespace ixjit::cpu {
namespace {

/// The run of the source that a box should cover, where its loops are not in the source's order,
/// and the most steps of one loop that it gives to that.
constexpr std::int64_t source_run_bytes = 2048;
constexpr std::int64_t most_source_steps = 64;

/// A strip has as many columns as the processor follows at once, and reads about a page of each.
constexpr std::int64_t strip_columns = 16;
constexpr std::int64_t strip_rows = 512;

/// Where a table lies by columns, makes a box a strip of it. Rows that come in order, as a mask's
/// do, then read each column as a run. Gives the loop over rows.
std::optional<std::size_t> cut_into_strips(const Nest& innermost, std::vector<Blocking>& loops) {
  if (!innermost.inner.empty()) return std::nullopt;
  const Code& code = innermost.statements.front().code;
  const Instruction* load = leading_load(code, loops.size() - 1);
  if (load == nullptr || !reads_by_columns(code, *load)) return std::nullopt;
  const LoopSet looked_up = lookup_dependencies(address_of(code, *load), dependencies(code));
  if (looked_up == 0) return std::nullopt;

  std::size_t depth = loops.size() - 1;
  for (std::int64_t columns = strip_columns; looked_up < loop_bit(depth); --depth) {
    const std::int64_t block =
        std::max(std::min(columns, typical(loops[depth].extent)), loops[depth].least);
    loops[depth].block = block;
    columns /= block;
  }
  loops[depth].block = strip_rows;
  return depth;
}

/// Widens the blocks of the `growable` loops that are faster in the source than some loop inside.
void cover_source_runs(const std::vector<Nest*>& nests, std::vector<Blocking>& loops,
                       std::size_t growable, std::int64_t run_bytes) {
  const std::vector<Piece> pieces = pieces_of(*nests.back());
  const Code& code = pieces.front().code();
  const Instruction* load = leading_load(code, nests.size() - 1 + pieces.front().extents.size());
  if (load == nullptr) return;
  const std::vector<Number>& strides = address_of(code, *load).strides;
  std::int64_t widest_inside = 0;
  for (std::size_t depth = loops.size(); depth-- > 0;) {
    const std::int64_t stride = std::abs(typical(strides[depth]));
    if (depth < growable && stride != 0 && stride < widest_inside) {
      const std::int64_t wanted = std::min(run_bytes / stride, most_source_steps);
      loops[depth].block = greatest(loops[depth].block, wanted);
    }
    widest_inside = std::max(widest_inside, stride);
  }
}

/// Widens the blocks of the `growable` loops, from the inside out, until a box is a task's worth.
void fill_tasks(std::vector<Blocking>& loops, std::size_t growable, Size step, bool is_small) {
  const auto is_always_cut = [](const Blocking& loop) {
    return !loop.varies() && !loop.is_whole();
  };
  const bool varies = step.varies() || std::ranges::any_of(loops, &Blocking::varies);
  for (std::size_t depth = growable; depth-- > 0;) {
    const std::span inner = std::span(loops).subspan(depth + 1);
    if (std::ranges::any_of(inner, is_always_cut)) return;
    Blocking& loop = loops[depth];
    if (is_small && varies) {
      loop.block = loop.extent;
      continue;
    }
    Amount others = step;
    for (const Blocking& outer : std::span(loops).first(depth)) others = others * outer.block;
    for (const Blocking& each : inner) others = others * each.taken();
    const Amount block = greatest(loop.block, task_bytes / others);
    // So that neighbouring tasks do not share a line.
    const Amount whole_lines = block / cache_line_bytes * cache_line_bytes;
    loop.cut_into(round_up(select(block < cache_line_bytes, block, whole_lines), loop.least));
  }
}

}  // namespace

std::vector<Blocking> divide_into_tasks(MoveRoutine& routine, const Circumstances& in) {
  std::vector<Nest*> nests = perfect_loops(routine.nest);
  std::vector<Blocking> loops;
  LoopSchedule* last = &routine.schedule;
  for (const Nest* nest : nests) {
    if (!loops.empty()) last = &last->inner.front();
    loops.push_back({nest->extent});
    if (!last->is_serial()) break;
  }

  std::size_t growable = loops.size();
  if (last->transposition) {
    --growable;
    const auto [across, along] =
        block_transposition(*nests[growable], growable, *last->transposition, in);
    loops.back() = across;
    loops.push_back(along);
  } else if (last->vectors) {
    loops.back().block = loops.back().least = last->vectors->steps;
  }
  nests.resize(loops.size());
  if (const auto rows =
          last->transposition ? std::nullopt : cut_into_strips(*nests.back(), loops)) {
    growable = *rows + 1;
  }
  // A transposition's block is large already, so it only makes sure to use up its lines.
  cover_source_runs(nests, loops, growable,
                    last->transposition ? cache_line_bytes * 2 : source_run_bytes);

  for (Blocking& loop : loops) loop.cut_into(loop.block);
  fill_tasks(loops, growable, step_bytes(*nests.back()), in.is_small);
  share_out(routine.schedule, loops);
  while (loops.size() > 1 && loops.back().is_whole()) loops.pop_back();
  return loops;
}

std::vector<Blocking> block_perfect_loops(Nest& root, std::int64_t least_steps, bool is_small) {
  const std::vector<Nest*> nests = perfect_loops(root);
  std::vector<Blocking> loops;
  for (const Nest* nest : nests) loops.push_back({nest->extent, nest->extent});
  const Size step = step_bytes(*nests.back());
  if (is_small && (step.varies() || std::ranges::any_of(loops, &Blocking::varies))) return loops;

  Amount steps = greatest(Amount(task_bytes) / step, least_steps);
  for (std::size_t depth = nests.size(); depth-- > 0;) {
    loops[depth].cut_into(greatest(steps, 1));
    steps = steps / loops[depth].extent;
  }
  return loops;
}

void share_out(LoopSchedule& schedule, const std::vector<Blocking>& loops) {
  LoopSchedule* loop = &schedule;
  bool is_serial = true;
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    if (depth > 0) loop = &loop->inner.front();
    is_serial = is_serial && loop->is_serial();
    const Blocking& cut = loops[depth];
    if (cut.is_whole() && depth > 0) continue;
    const bool is_stepwise = cut.block.is(1) && !cut.extent.is(1) && is_serial;
    loop->share = is_stepwise ? LoopSchedule::Share::one_step : LoopSchedule::Share::block;
  }
}

}  // namespace ixjit::cpu
