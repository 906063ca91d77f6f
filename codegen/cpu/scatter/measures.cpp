#include "codegen/cpu/scatter/measures.hpp"

#include "codegen/cpu/move/regroup.hpp"

namespace ixjit::cpu {

bool is_rounded(const Reducer& reducer) {
  const bool is_exact = is_integer(reducer.dtype) || reducer.dtype == DType::boolean;
  const Reduce reduce = reducer.reduce;
  return !is_exact && (reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean);
}

Size update_work(const Bands& bands) {
  if (!is_rounded(bands.reducer)) return bands.update_bytes();
  // An index, a row of values and a row of the destination.
  return greatest(size_of(DType::i64) + capped_product(bands.row_bytes(), 2), least_update_bytes);
}

Size work_of(const Bands& bands) {
  return capped_product(bands.steps(0, bands.first_row), update_work(bands));
}

Scale scale_of(const Bands& bands) {
  return work_of(bands) < least_threaded_bytes ? Scale::small : Scale::large;
}

std::size_t end_of_ordered(const Bands& bands) {
  std::size_t end = bands.first_update;
  while (bands.scatter.loops[end].ordered) ++end;
  return end;
}

Size count_free_tasks(const Bands& bands) {
  const Size lines =
      ceil_div(capped_product(bands.targets(0), bands.row_bytes()), cache_line_bytes);
  const Size batches = least(bands.steps(0, bands.first_update), lines);
  const Size free_bytes =
      capped_product(bands.steps(end_of_ordered(bands), bands.first_row), bands.row_bytes());
  const Size parts = capped_product(batches, ceil_div(free_bytes, least_column_bytes));
  if (surely_at_most(parts, 1)) return 1;
  const Size wanted = least(floor_div(work_of(bands), task_bytes), most_tasks_in_place);
  return greatest(least(wanted, parts), 1);
}

}  // namespace ixjit::cpu
