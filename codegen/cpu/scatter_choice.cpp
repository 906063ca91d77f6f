#include "codegen/cpu/scatter_choice.hpp"

#include <algorithm>
#include <bit>

#include "codegen/cpu/scatter_in_order.hpp"
#include "codegen/cpu/scatter_listed.hpp"

namespace ixjit::cpu {
namespace {

/// Free loops that give this many tasks keep most machines busy, with no scratch and no extra pass.
constexpr std::int64_t enough_tasks = 32;

/// One for each of 64 threads.
constexpr std::int64_t most_copies = 64;

/// A copy is cleared and merged, so its updates should move this many times its size.
constexpr std::int64_t traffic_per_copied_byte = 16;

/// Copies that are this many L2 caches large still beat a listing, if their rows are short.
constexpr std::int64_t caches_in_copy_of_short_rows = 4;

/// Totals for more rows than this for each update cost more than sorting the updates does.
constexpr std::int64_t most_totals_per_update = 4;

/// Sorting an update takes about as long as applying a row of this size in place.
constexpr std::int64_t least_grouped_row_bytes = 128;

/// Work of up to this many L2 caches is over too soon for one hot row to hold it up.
constexpr std::int64_t caches_in_brief_work = 8;

/// Dealing short updates out takes up to this many times as long as applying them, unless the
/// destination is so large that every update waits for memory.
constexpr std::int64_t cost_of_dealing = 4;

/// Every owner reads all the indices. For this many that costs what dealing them out once does.
constexpr std::int64_t most_owners = 12;

/// Reading an index takes an owner most of the time of applying so short a row, if it is in cache.
constexpr std::int64_t least_owned_row_bytes = 16;

std::int64_t private_copies_for(const Bands& bands, const CpuTarget& target) {
  const std::int64_t slab = slab_bytes(bands, 0);
  const bool has_short_rows = bands.row_bytes() < least_grouped_row_bytes;
  if (slab > target.l2_bytes * (has_short_rows ? caches_in_copy_of_short_rows : 1)) return 0;
  const std::int64_t share = std::max(slab * traffic_per_copied_byte, target.l2_bytes / 4);
  const auto copies = static_cast<std::uint64_t>(std::min(bands.bytes() / share, most_copies));
  return static_cast<std::int64_t>(std::bit_floor(copies));  // so that they share out evenly
}

bool suits_batch_totals(const Bands& bands, const CpuTarget& target) {
  const std::size_t first = bands.first_update;
  return slab_bytes(bands, first) <= target.l2_bytes &&
         bands.targets(first) / most_totals_per_update <= bands.steps(first, bands.first_row);
}

/// Whether the bits of a result depend on how its updates are grouped.
bool is_rounded(const Reducer& reducer) {
  const bool is_exact = is_integer(reducer.dtype) || reducer.dtype == DType::boolean;
  return !is_exact && (reducer.reduce == Reduce::add || reducer.reduce == Reduce::mul);
}

/// Chooses among schedules that all give the bits of one update at a time, so it may ask how many
/// threads there are.
void schedule_for_threads(const Bands& bands, std::int64_t free_tasks, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  if (target.threads <= free_tasks) return schedule_in_place(bands, kernel);

  const std::int64_t destination_bytes = slab_bytes(bands, bands.first_update);
  const bool is_slow =
      bands.row_bytes() >= least_owned_row_bytes || destination_bytes > target.last_cache_bytes / 8;
  if (const auto owners = choose_owners(bands); owners && target.threads <= most_owners) {
    if (is_slow || target.threads > 2 * free_tasks)
      return schedule_owned_runs(bands, *owners, kernel);
  }
  const bool has_wide_rows = bands.row_bytes() >= least_grouped_row_bytes;
  if (has_wide_rows && !is_rounded(bands.reducer)) return schedule_groups(bands, kernel);
  const bool waits = has_wide_rows || destination_bytes > target.last_cache_bytes / 2;
  if (waits || target.threads > free_tasks * cost_of_dealing)
    return schedule_buckets(bands, kernel);
  schedule_in_place(bands, kernel);
}

}  // namespace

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
  const bool is_long = bands.bytes() / caches_in_brief_work > target.l2_bytes;
  const bool has_wide_rows = bands.row_bytes() >= least_grouped_row_bytes;
  if (!in_place || (is_rounded(bands.reducer) && has_wide_rows && is_long)) {
    return schedule_groups(bands, kernel);
  }
  schedule_for_threads(bands, free_tasks, kernel);
}

}  // namespace ixjit::cpu
