#include "codegen/cpu/move/tasks.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/arithmetic.hpp"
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
    loops[depth].block = std::max(std::min(columns, loops[depth].extent), loops[depth].least);
    columns /= loops[depth].block;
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
    const std::int64_t stride = std::abs(strides[depth]);
    if (depth < growable && stride != 0 && stride < widest_inside) {
      const std::int64_t wanted = std::min(run_bytes / stride, most_source_steps);
      loops[depth].block = std::max(loops[depth].block, wanted);
    }
    widest_inside = std::max(widest_inside, stride);
  }
}

}  // namespace

std::vector<Blocking> divide_into_tasks(MoveRoutine& routine, bool streams,
                                        const CpuTarget& target) {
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
        block_transposition(*nests[growable], growable, *last->transposition, streams, target);
    loops.back() = across;
    loops.push_back(along);
  } else if (last->vectors) {
    loops.back().least = loops.back().block = last->vectors->steps;
  }
  nests.resize(loops.size());
  if (const auto rows =
          last->transposition ? std::nullopt : cut_into_strips(*nests.back(), loops)) {
    growable = *rows + 1;
  }
  // A transposition's block is large already, so it only makes sure to use up its lines.
  cover_source_runs(nests, loops, growable,
                    last->transposition ? cache_line_bytes * 2 : source_run_bytes);

  std::int64_t bytes = bytes_per_step(*nests.back());
  for (Blocking& loop : loops) bytes *= loop.block = std::min(loop.block, loop.extent);
  const auto is_cut = [](const Blocking& loop) { return loop.count() > 1; };
  bool is_full =
      std::any_of(loops.begin() + static_cast<std::ptrdiff_t>(growable), loops.end(), is_cut);
  for (std::size_t depth = growable; depth-- > 0 && !is_full;) {
    Blocking& loop = loops[depth];
    const std::int64_t others = bytes / loop.block;
    std::int64_t block = std::max(loop.block, task_bytes / others);
    // So that neighbouring tasks do not share a line.
    if (block >= cache_line_bytes) block -= block % cache_line_bytes;
    loop.block = std::min(round_up(block, loop.least), loop.extent);
    bytes = others * loop.block;
    is_full = is_cut(loop);
  }
  share_out(routine.schedule, loops);
  while (loops.size() > 1 && !is_cut(loops.back())) loops.pop_back();
  return loops;
}

std::vector<Blocking> block_perfect_loops(Nest& root, std::int64_t least_steps) {
  const std::vector<Nest*> nests = perfect_loops(root);
  std::vector<Blocking> loops(nests.size());
  std::int64_t steps = greatest(task_bytes / bytes_per_step(*nests.back()), least_steps);
  for (std::size_t depth = nests.size(); depth-- > 0;) {
    const std::int64_t extent = nests[depth]->extent;
    loops[depth] = {extent, std::clamp<std::int64_t>(steps, 1, extent)};
    steps /= extent;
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
    if (cut.count() == 1 && depth > 0) continue;
    const bool is_stepwise = cut.block == 1 && cut.extent > 1 && is_serial;
    loop->share = is_stepwise ? LoopSchedule::Share::one_step : LoopSchedule::Share::block;
  }
}

}  // namespace ixjit::cpu
