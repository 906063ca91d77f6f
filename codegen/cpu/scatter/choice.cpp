#include "codegen/cpu/scatter/choice.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/scatter/in_order.hpp"
#include "codegen/cpu/scatter/listed.hpp"
#include "codegen/cpu/scatter/rewrites.hpp"
#include "codegen/ir/analysis.hpp"

namespace ixjit::cpu {
namespace {

/// Free loops that give this many tasks keep most machines busy, with no scratch and no extra pass.
constexpr std::int64_t enough_tasks = 32;

/// One for each of 64 threads.
constexpr std::int64_t most_copies = 64;

/// A copy is cleared and merged, so its updates should move this many times its size.
constexpr std::int64_t traffic_per_copied_byte = 16;

/// Totals that are this many L2 caches large still beat a listing, if their rows are short.
constexpr std::int64_t caches_in_slab_of_short_rows = 4;

/// Totals for more rows than this for each update cost more than sorting the updates does.
constexpr std::int64_t most_totals_per_update = 4;

/// Sorting an update takes about as long as applying a row of this size in place.
constexpr std::int64_t least_grouped_row_bytes = 128;

/// Work of up to this many L2 caches is over before a listing would pay, even on one thread.
constexpr std::int64_t caches_in_brief_work = 8;

/// Dealing short updates out takes up to this many times as long as applying them, unless the
/// destination is so large that every update waits for memory.
constexpr std::int64_t cost_of_dealing = 4;

/// Every owner reads all the indices. For this many that costs what dealing them out once does.
constexpr std::int64_t most_owners = 12;

/// Reading an index takes an owner half the time of applying a shorter row that is in cache.
constexpr std::int64_t least_owned_row_bytes = 16;

bool has_wide_rows(const Bands& bands) { return bands.row_bytes() >= least_grouped_row_bytes; }

bool is_brief(const Bands& bands, const CpuTarget& target) {
  return bands.bytes() / caches_in_brief_work <= target.l2_bytes;
}

/// Whether the bits of a result depend on how its updates are grouped.
bool is_rounded(const Reducer& reducer) {
  const bool is_exact = is_integer(reducer.dtype) || reducer.dtype == DType::boolean;
  return !is_exact && (reducer.reduce == Reduce::add || reducer.reduce == Reduce::mul);
}

std::int64_t largest_slab(const Bands& bands, const CpuTarget& target) {
  return target.l2_bytes * (has_wide_rows(bands) ? 1 : caches_in_slab_of_short_rows);
}

std::int64_t private_copies_for(const Bands& bands, const CpuTarget& target) {
  const std::int64_t slab = slab_bytes(bands, 0);
  if (bands.bytes() <= target.l2_bytes || slab > largest_slab(bands, target)) return 0;
  const std::int64_t share = std::max(slab * traffic_per_copied_byte, target.l2_bytes / 4);
  const auto copies = static_cast<std::uint64_t>(least(bands.bytes() / share, most_copies));
  if (slab > target.l2_bytes && copies < enough_tasks) return 0;  // long work for few threads
  return static_cast<std::int64_t>(std::bit_floor(copies));       // so that they share out evenly
}

bool suits_batch_totals(const Bands& bands, const CpuTarget& target) {
  const std::size_t first = bands.first_update;
  const bool is_shared_out = bands.steps(0, first) > 1;
  const bool is_soon_over =
      has_wide_rows(bands) ? bands.bytes() <= target.l2_bytes : is_brief(bands, target);
  return (is_shared_out || is_soon_over) &&
         slab_bytes(bands, first) <= largest_slab(bands, target) &&
         bands.targets(first) / most_totals_per_update <= bands.steps(first, bands.first_row);
}

/// Chooses among schedules that all give the bits of one update at a time, so it may ask how many
/// threads there are.
void schedule_for_threads(const Bands& bands, std::int64_t free_tasks, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  if (target.threads <= bands.steps(0, bands.first_update)) return schedule_in_place(bands, kernel);

  const std::int64_t destination_bytes = slab_bytes(bands, bands.first_update);
  const bool owners_gain = bands.row_bytes() >= least_owned_row_bytes ||
                           destination_bytes >= target.last_cache_bytes / 8 ||
                           target.threads > 2 * free_tasks;
  const std::optional<Owners> owners = choose_owners(bands);
  if (owners && owners_gain && target.threads <= most_owners) {
    return schedule_owned_runs(bands, *owners, kernel);
  }
  if (has_wide_rows(bands)) {
    return (is_rounded(bands.reducer) ? schedule_buckets : schedule_groups)(bands, kernel);
  }
  const bool is_far = destination_bytes > target.last_cache_bytes / 2;
  const bool deals = target.threads > free_tasks * (is_far ? 1 : cost_of_dealing);
  (deals ? schedule_buckets : schedule_in_place)(bands, kernel);
}

void schedule_bands(Bands bands, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  const bool in_place = bands.runs_in_place();
  const std::int64_t free_tasks = count_free_tasks(bands);
  const bool is_small = bands.bytes() <= target.l2_bytes;
  if (in_place && (is_small || bands.scatter.reduction.unique || free_tasks >= enough_tasks)) {
    const std::optional<Move> copy_back = redirect_to_scratch(bands, kernel);
    schedule_in_place(bands, kernel);
    if (copy_back) schedule_move(*copy_back, kernel);
    return;
  }

  const std::int64_t copies = private_copies_for(bands, target);
  if (copies > 1 && copies >= (in_place ? Size(free_tasks) : bands.steps(0, bands.first_update))) {
    return schedule_private_copies(bands, copies, kernel);
  }
  if (!in_place && suits_batch_totals(bands, target)) return schedule_batch_totals(bands, kernel);
  if (!in_place ||
      (is_rounded(bands.reducer) && has_wide_rows(bands) && !is_brief(bands, target))) {
    return schedule_groups(bands, kernel);
  }
  schedule_for_threads(bands, free_tasks, kernel);
}

}  // namespace

void schedule_scatter(const Scatter& scatter, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  Bands bands(scatter);
  add_complex_rows_as_real(bands);
  std::optional<BatchesAsRows> split;
  if (bands.bytes() > target.l1_bytes) split = take_batches_as_rows(bands, target);
  if (!split) return schedule_bands(bands, kernel);

  Bands& blocks = split->blocks;
  if (scatter.checks_first) schedule_move(checks_of(scatter), kernel);
  blocks.scatter.checks_first = false;
  const std::int64_t copies = private_copies_for(blocks, target);
  if (copies > blocks.steps(0, blocks.first_update)) {
    schedule_private_copies(blocks, copies, kernel);
  } else {
    schedule_batch_totals(blocks, kernel);
  }
  if (split->rest) schedule_bands(Bands(*split->rest), kernel);
}

}  // namespace ixjit::cpu
