#include "codegen/cpu/scatter_choice.hpp"

#include <algorithm>

#include "codegen/cpu/scatter_in_order.hpp"
#include "codegen/cpu/scatter_listed.hpp"

namespace ixjit::cpu {
namespace {

/// Free loops that give this many tasks keep most machines busy, with no scratch and no extra pass.
constexpr std::int64_t enough_tasks = 32;

/// One for each of 64 threads.
constexpr std::int64_t most_copies = 64;

/// A copy is cleared and merged, so it should take this many updates for each of its rows.
constexpr std::int64_t updates_per_copied_row = 8;

/// Totals for more rows than this for each update cost more than sorting the updates does.
constexpr std::int64_t most_totals_per_update = 4;

/// Listing an update costs about as much as moving this many bytes. Shorter rows that can run in
/// place are not worth sorting, and are dealt out only to feed this many times more threads.
constexpr std::int64_t least_grouped_row_bytes = 64;
constexpr std::int64_t cost_of_dealing = 3;

std::int64_t private_copies_for(const Bands& bands, const CpuTarget& target) {
  if (slab_bytes(bands, 0) > target.l2_bytes) return 0;
  const std::int64_t worth_merging =
      bands.steps(0, bands.first_row) / bands.targets(0) / updates_per_copied_row;
  return std::min({worth_merging, bands.bytes() / (target.l2_bytes / 4), most_copies});
}

bool suits_batch_totals(const Bands& bands, const CpuTarget& target) {
  const std::size_t first = bands.first_update;
  return slab_bytes(bands, first) <= target.l2_bytes &&
         bands.targets(first) / most_totals_per_update <= bands.steps(first, bands.first_row);
}

}  // namespace

// The number of threads decides only between schedules that take each element's updates one by one,
// so it never changes a bit of the result.
void schedule_scatter(const Scatter& scatter, Kernel& kernel) {
  const Bands bands(scatter);
  const CpuTarget& target = kernel.target();
  const bool is_small = bands.bytes() <= target.l2_bytes;
  const bool in_place = bands.runs_in_place();
  const std::int64_t free_tasks = Job{divide_in_place(bands), {}}.tasks();
  if (in_place && (is_small || bands.scatter.reduction.unique || free_tasks >= enough_tasks)) {
    return schedule_in_place(bands, kernel);
  }

  const std::int64_t copies = is_small ? 0 : private_copies_for(bands, target);
  const std::int64_t batches = bands.steps(0, bands.first_update);
  if (copies > (in_place ? free_tasks : batches)) {
    return schedule_private_copies(bands, copies, kernel);
  }
  if (!in_place && (is_small || batches > 1) && suits_batch_totals(bands, target)) {
    return schedule_batch_totals(bands, kernel);
  }
  if (!in_place || bands.row_bytes() >= least_grouped_row_bytes) {
    return schedule_groups(bands, kernel);
  }
  if (target.threads > cost_of_dealing * free_tasks) return schedule_buckets(bands, kernel);
  schedule_in_place(bands, kernel);
}

}  // namespace ixjit::cpu
