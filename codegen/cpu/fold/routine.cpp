#include "codegen/cpu/fold/routine.hpp"

#include <fmt/core.h>

#include "codegen/cpu/emit/lanes.hpp"

namespace ixjit::cpu {

bool FoldRoutine::is_compensated() const {
  const Reducer& reducer = sweep.reducer;
  return !is_running && (reducer.reduce == Reduce::add || reducer.reduce == Reduce::mean) &&
         (is_float(reducer.dtype) || is_complex(reducer.dtype));
}

void FoldRoutine::describe(Spec& spec) {
  spec.fix('o', ways, is_running, has_initial, streams, segment_starts, is_one_run, unrolled_steps,
           ahead_loop, asks_for_next_tile, checks_ahead, has_chunks);
  sweep.describe(spec, ways > 1 ? 2 : 1);
  spec.add(bounds, 1);

  spec.add(finish, sweep.first_row, widest_shuffled_stride);
  spec.fix(begin, end, if_empty, result, place);
  if (!has_chunks) return;
  spec.pass(chunk, is_first_pass, partials);
  for (Number& stride : partial_strides) spec.pass(stride);
}

std::vector<std::string_view> FoldRoutine::techniques() const {
  std::vector<std::string_view> all{is_running ? "running fold" : "fold"};
  if (has_segments()) all.emplace_back("segments");
  if (ways > 1) all.emplace_back("lanes along the fold");
  if (has_chunks) all.emplace_back("chunks");
  if (!sweep.prefetched.empty()) all.emplace_back("prefetch");
  return all;
}

std::string FoldRoutine::to_string() const {
  std::string text;
  if (has_segments()) {
    text = fmt::format("  i{} goes from %{} to %{} of:\n{}", folded(), begin, end,
                       ixjit::to_string(bounds, 4));
  }
  return text + sweep.to_string(fmt::format("along i{}, in {} way(s)", folded(), ways)) +
         fmt::format("  then %{} goes into the place of %{}:\n{}", result, place,
                     ixjit::to_string(finish, 4));
}

}  // namespace ixjit::cpu
