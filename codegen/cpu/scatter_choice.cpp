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

/// Sorting an update takes about as long as applying a row of this size in place.
constexpr std::int64_t least_grouped_row_bytes = 128;

/// Dealing short updates out takes up to this many times as long as applying them, unless the
/// destination is so many L2 caches large that every update waits for memory.
constexpr std::int64_t cost_of_dealing = 3;
constexpr std::int64_t caches_in_far_destination = 8;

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

bool suits_buckets(const Bands& bands, std::int64_t free_tasks, const CpuTarget& target) {
  const bool is_far =
      slab_bytes(bands, bands.first_update) / caches_in_far_destination > target.l2_bytes;
  return target.threads > free_tasks * (is_far ? 1 : cost_of_dealing);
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
  if (suits_buckets(bands, free_tasks, target)) return schedule_buckets(bands, kernel);
  schedule_in_place(bands, kernel);
}

}  // namespace ixjit::cpu
