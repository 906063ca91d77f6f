#include "codegen/cpu/scatter/choice.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/scatter/hot_row.hpp"
#include "codegen/cpu/scatter/in_order.hpp"
#include "codegen/cpu/scatter/listed.hpp"
#include "codegen/cpu/scatter/measures.hpp"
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

/// Threads share a longer row by its columns.
constexpr std::int64_t longest_hot_row_bytes = enough_tasks * least_column_bytes;

bool has_wide_rows(const Bands& bands) { return bands.row_bytes() >= least_grouped_row_bytes; }

bool is_brief(const Bands& bands, const CpuTarget& target) {
  return work_of(bands) < (target.l2_bytes + 1) * caches_in_brief_work;
}

bool fits_a_slab(Size bytes, const Bands& bands, const CpuTarget& target) {
  return bytes <= target.l2_bytes ||
         (bytes <= target.l2_bytes * caches_in_slab_of_short_rows && !has_wide_rows(bands));
}

/// A power of two, so that they share out evenly. Or 0, if even two would not pay.
Size private_copies_for(const Bands& bands, const CpuTarget& target) {
  const Size work = work_of(bands);
  if (work <= target.l2_bytes) return 0;
  const Size slab = slab_bytes(bands, 0);
  if (!fits_a_slab(slab, bands, target)) return 0;
  const Size share = greatest(slab * traffic_per_copied_byte, target.l2_bytes / 4);
  // Few copies of a large slab are long work for few threads.
  const std::int64_t fewest = slab > target.l2_bytes ? enough_tasks : 2;
  if (work < fewest * share) return 0;
  Size copies = fewest;
  for (std::int64_t more = 2 * fewest; more <= most_copies; more *= 2) {
    copies = greatest(copies, more * least(floor_div(work, more * share), 1));
  }
  return copies;
}

bool suits_batch_totals(const Bands& bands, const CpuTarget& target) {
  const std::size_t first = bands.first_update;
  const auto is_soon_over = [&] {
    return work_of(bands) <= target.l2_bytes || (!has_wide_rows(bands) && is_brief(bands, target));
  };
  return (is_soon_over() || bands.steps(0, first) > 1) &&
         fits_a_slab(slab_bytes(bands, first), bands, target) &&
         bands.targets(first) < (bands.steps(first, bands.first_row) + 1) * most_totals_per_update;
}

/// The schedules that all give the bits of one update at a time, so the thread count may choose.
enum class Sharing : std::uint8_t { in_place, listed, owned };

Sharing sharing_for_threads(const Bands& bands, Size free_tasks, bool has_owners,
                            const CpuTarget& target) {
  if (target.threads <= bands.steps(0, bands.first_update)) return Sharing::in_place;
  const Size destination_bytes = slab_bytes(bands, bands.first_update);
  if (has_owners && target.threads <= most_owners &&
      (bands.row_bytes() >= least_owned_row_bytes || target.threads > 2 * free_tasks ||
       destination_bytes >= target.last_cache_bytes / 8)) {
    return Sharing::owned;
  }
  const bool deals =
      has_wide_rows(bands) || target.threads > free_tasks * cost_of_dealing ||
      (target.threads > free_tasks && destination_bytes > target.last_cache_bytes / 2);
  return deals ? Sharing::listed : Sharing::in_place;
}

void schedule_in_groups(Bands bands, Kernel& kernel) {
  pack_strided_rows(bands, /*is_read_in_order=*/false, kernel);
  schedule_groups(bands, kernel);
}

void schedule_for_threads(const Bands& bands, Size free_tasks, Kernel& kernel) {
  const std::optional<Owners> owners = choose_owners(bands);
  const Sharing suited =
      sharing_for_threads(bands, free_tasks, owners.has_value(), kernel.target());
  const auto last = static_cast<std::size_t>(owners ? Sharing::owned : Sharing::listed);
  const auto chosen =
      static_cast<Sharing>(kernel.choose_by_threads(static_cast<std::size_t>(suited), last + 1));
  if (chosen == Sharing::in_place) return schedule_in_place(bands, kernel);
  if (chosen == Sharing::owned && owners) return schedule_owned_runs(bands, *owners, kernel);
  if (!is_rounded(bands.reducer) && has_wide_rows(bands)) return schedule_in_groups(bands, kernel);
  schedule_buckets(bands, kernel);
}

/// The thread count has no say in this, since a hot row's sum is regrouped. Short rows that stay in
/// cache are applied as quickly as they could be told apart.
bool looks_for_hot_row(const Bands& bands, const CpuTarget& target) {
  if (is_brief(bands, target) || bands.row_bytes() > longest_hot_row_bytes) return false;
  return bands.row_bytes() >= least_owned_row_bytes ||
         !fits_a_slab(slab_bytes(bands, 0), bands, target);
}

void schedule_around_hot_row(const Bands& bands, Size free_tasks, Kernel& kernel) {
  const std::optional<HotRow> hot =
      looks_for_hot_row(bands, kernel.target()) ? find_hot_row(bands, kernel) : std::nullopt;
  schedule_for_threads(hot ? hot->others : bands, free_tasks, kernel);
  if (!hot) return;
  const std::size_t first = kernel.phases.size();
  schedule_private_copies(hot->own, most_copies, kernel, hot->place);
  for (Phase& phase : std::span(kernel.phases).subspan(first)) phase.condition = hot->exists.offset;
}

void schedule_in_place_or_in_scratch(Bands bands, Kernel& kernel) {
  const std::optional<Move> copy_back = redirect_to_scratch(bands, kernel);
  schedule_in_place(bands, kernel);
  if (copy_back) schedule_move(*copy_back, kernel, Scale::large);
}

void schedule_bands(const Bands& bands, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  const bool in_place = bands.runs_in_place();
  if (in_place && (bands.scatter.reduction.unique || work_of(bands) <= target.l2_bytes)) {
    return schedule_in_place_or_in_scratch(bands, kernel);
  }
  if (bands.steps(0, bands.first_row) < 1) return;
  const Size free_tasks = in_place ? count_free_tasks(bands) : bands.steps(0, bands.first_update);
  if (in_place && free_tasks >= enough_tasks) return schedule_in_place_or_in_scratch(bands, kernel);

  const Size copies = private_copies_for(bands, target);
  if (copies >= free_tasks) return schedule_private_copies(bands, copies, kernel);
  if (!in_place && suits_batch_totals(bands, target)) return schedule_batch_totals(bands, kernel);
  if (!in_place ||
      (is_rounded(bands.reducer) && has_wide_rows(bands) && !is_brief(bands, target))) {
    return schedule_in_groups(bands, kernel);
  }
  schedule_around_hot_row(bands, free_tasks, kernel);
}

/// Whether the updates are applied one at a time, whatever the extents are. That schedule alone
/// takes empty loops, and needs no guard on any of them.
bool is_plainly_in_place(const Bands& bands, const CpuTarget& target) {
  if (!bands.runs_in_place()) return false;
  if (bands.scatter.reduction.unique) return true;
  const Size work = work_of(bands);
  return work <= target.l2_bytes && (bands.first_update == 0 || work <= target.l1_bytes);
}

bool is_empty(const Scatter& scatter) {
  const auto has_no_steps = [](const auto& axis) { return axis.extent < 1; };
  return std::ranges::any_of(scatter.loops, has_no_steps) ||
         std::ranges::any_of(scatter.coordinates, has_no_steps);
}

}  // namespace

void schedule_scatter(const Scatter& scatter, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  Bands bands(scatter);
  if (!is_plainly_in_place(bands, target)) {
    if (is_empty(scatter)) return;
    if (is_rounded(bands.reducer)) bands = Bands(without_single_steps(scatter));
    pack_strided_rows(bands, /*is_read_in_order=*/true, kernel);
  }
  add_complex_rows_as_real(bands);
  std::optional<BatchesAsRows> split = take_batches_as_rows(bands, target);
  if (!split) return schedule_bands(bands, kernel);

  Bands& blocks = split->blocks;
  if (scatter.checks_first) schedule_move(checks_of(scatter), kernel, scale_of(bands));
  blocks.scatter.checks_first = false;
  const Size copies = private_copies_for(blocks, target);
  if (copies > blocks.steps(0, blocks.first_update)) {
    schedule_private_copies(blocks, copies, kernel);
  } else {
    schedule_batch_totals(blocks, kernel);
  }
  if (split->rest) schedule_bands(Bands(*split->rest), kernel);
}

}  // namespace ixjit::cpu
