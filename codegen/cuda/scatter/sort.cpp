// A stable radix sort, least significant digit first, that reads and writes each entry once a
// digit. The design is that of Adinets and Merrill's Onesweep: the launch that finds the keys also
// counts every digit, and a tile learns where its entries go by looking back at the tiles before
// it.

#include "codegen/cuda/scatter/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"

namespace ixjit::cuda {
namespace {

/// A digit has at most as many values as a block has threads.
constexpr std::int64_t most_digit_bits = 8;
constexpr std::int64_t digit_values = block_threads;
constexpr std::int64_t entries_a_thread = 8;
constexpr std::int64_t sort_tile = entries_a_thread * block_threads;
static_assert(sort_tile == 2048 && digit_values == 256, "the kernels' text spells these out");
/// Up to here, comparing every pair in one launch is quicker than a launch a digit.
constexpr std::int64_t most_ranked_entries = 2048;

/// How keys are cut into digits.
struct Digits {
  Number passes;
  Number bits;
  Address totals;  ///< by pass and value of the digit, the entries that have it

  void describe(Spec& spec) { spec.pass(passes, bits, totals); }

  void declare(Source& source, const Entries& entries) const {
    source.name("u32", "passes", passes);
    source.name("u32", "bits", bits);
    source.name(entries.field_type(), "totals", totals);
    source.lines("const u32 last_value = (1u << bits) - 1;");
  }
};

struct FindKeys {
  KeyFinder finder;
  Entries entries;
  Digits digits;

  void describe(Spec& spec) {
    finder.describe(spec);
    entries.describe(spec);
    digits.describe(spec);
  }

  void emit(Source& source) const {
    entries.declare(source, "entries");
    digits.declare(source, entries);
    source.line("typedef {} Field;", entries.field_type());
    source.lines(R"(
__shared__ u32 seen[sizeof(Field)][256];
for (u32 pass = 0; pass < passes; ++pass) seen[pass][threadIdx.x] = 0;
const Field first = Field(blockIdx.x) * 2048 + threadIdx.x;
Field keys[8];)");
    source.unrolled("k", entries_a_thread, [&] {
      source.lines("const Field update = first + k * 256 < entries_count ? first + k * 256 : 0;");
      source.line("keys[k] = {};", finder.emit(source, "update"));
    });
    source.lines(R"(
__syncthreads();
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  if (first + k * 256 >= entries_count) break;
  entries[first + k * 256] = {keys[k], first + k * 256};
  for (u32 pass = 0; pass < passes; ++pass) atomicAdd(&seen[pass][keys[k] >> pass * bits & last_value], 1u);
}
__syncthreads();
for (u32 pass = 0; pass < passes; ++pass) {
  if (const Field count = seen[pass][threadIdx.x]) atomicAdd(&totals[pass * 256 + threadIdx.x], count);
})");
  }
};

struct RankEntries {
  Entries from;
  Entries to;

  void describe(Spec& spec) {
    from.describe(spec);
    to.describe(spec);
  }

  void emit(Source& source) const {
    from.declare(source, "from");
    to.declare(source, "to");
    source.line("const u32 me = {};", thread_number("u32"));
    source.lines(R"(
if (me >= from_count) return;
const auto mine = from[me];
u32 rank = 0;
#pragma unroll 8
for (u32 other = 0; other < from_count; ++other) rank += from[other].key < mine.key + (other < me);
to[rank] = mine;)");
  }
};

/// An entry goes after those of lesser digits, earlier tiles, earlier warps and lesser rank in its
/// warp. Thread `d` keeps the accounts of the value `d`.
struct DealDigits {
  Entries from;
  Entries to;
  Digits digits;
  Number pass;
  /// A word for each tile and value: 0, then 1 plus the tile's own count, then 4096 plus the count
  /// of it and all earlier tiles. One more word counts the tiles that have been taken.
  Address reports;

  void describe(Spec& spec) {
    from.describe(spec);
    to.describe(spec);
    digits.describe(spec);
    spec.pass(pass, reports);
  }

  void emit(Source& source) const {
    from.declare(source, "from");
    to.declare(source, "to");
    digits.declare(source, from);
    source.name("u32", "pass", pass);
    source.name(from.field_type(), "reports", reports);
    source.line("typedef {} Field;", from.field_type());
    take_tile(source);
    rank_in_warps(source);
    sort_in_shared_memory(source);
    look_back(source);
    store_in_runs(source);
  }

  /// Tiles go in the order in which blocks start, so a block waits only for those that run.
  static void take_tile(Source& source) {
    source.lines(R"(
__shared__ u32 tile, places[8][257];
const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, shift = pass * bits;
if (threadIdx.x == 0) tile = atomicAdd(reports + u64(gridDim.x) * 256, Field(1));
for (u32 value = lane; value <= 256; value += 32) places[warp][value] = 0;
__syncthreads();
const Field first = Field(tile) * 2048 + warp * 256 + lane;
Entry<Field> mine[8];
u32 values[8], ranks[8];
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  const bool exists = first + k * 32 < from_count;
  mine[k] = from[exists ? first + k * 32 : 0];
  values[k] = exists ? mine[k].key >> shift & last_value : 256;
})");
  }

  static void rank_in_warps(Source& source) {
    source.lines(R"(
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  const u32 peers = __match_any_sync(~0u, values[k]);
  const u32 earlier = __popc(peers & ((1u << lane) - 1));
  ranks[k] = places[warp][values[k]] + earlier;
  __syncwarp();
  if (earlier == 0) places[warp][values[k]] += __popc(peers);
  __syncwarp();
}
__syncthreads();
u32 count = 0;
for (u32 other = 0; other < 8; ++other) count += places[other][threadIdx.x];
volatile Field* const my_reports = reports + threadIdx.x;
my_reports[u64(tile) * 256] = 1 + count;)");
  }

  static void sort_in_shared_memory(Source& source) {
    source.lines(R"(
__shared__ Entry<Field> staged[2048];
i64 all, staged_count;
const Field lesser = scan_block(totals[pass * 256 + threadIdx.x], all);
const u32 lesser_here = scan_block(count, staged_count);
for (u32 other = 0, place = lesser_here; other < 8; ++other) {
  const u32 theirs = places[other][threadIdx.x];
  places[other][threadIdx.x] = place;
  place += theirs;
}
__syncthreads();
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  if (values[k] < 256) staged[places[warp][values[k]] + ranks[k]] = mine[k];
})");
  }

  static void look_back(Source& source) {
    source.lines(R"(
Field earlier = 0;
const bool has_value = threadIdx.x <= last_value;
for (u32 other = tile; has_value && other-- > 0;) {
  Field report;
  while ((report = my_reports[u64(other) * 256]) == 0) __nanosleep(32);
  earlier += report - (report < 4096 ? 1 : 4096);
  if (report >= 4096) break;
}
my_reports[u64(tile) * 256] = 4096 + earlier + count;)");
  }

  static void store_in_runs(Source& source) {
    source.lines(R"(
__shared__ Field offsets[256];
offsets[threadIdx.x] = lesser + earlier - lesser_here;
__syncthreads();
#pragma unroll 4
for (u32 at = threadIdx.x; at < u32(staged_count); at += 256) {
  const auto entry = staged[at];
  to[offsets[entry.key >> shift & last_value] + at] = entry;
})");
  }
};

std::int64_t bits_of(std::int64_t key) {
  return std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(key, 0)));
}

std::int64_t digits_of(std::int64_t key, std::int64_t /*unused*/ = 0) {
  return ceil_div(bits_of(key), most_digit_bits);
}

/// Digits share the bits evenly: the fewer values one has, the longer the runs that a tile stores.
std::int64_t digit_bits_of(std::int64_t key, std::int64_t /*unused*/) {
  return ceil_div(bits_of(key), std::max<std::int64_t>(digits_of(key), 1));
}

/// For any call. It asks no guard, so that plans with other guards have the same kernels.
std::int64_t most_digits_of(Size key, bool wide) {
  if (!key.varies()) return digits_of(key.hint());
  return digits_of(wide ? std::numeric_limits<std::int64_t>::max()
                        : std::numeric_limits<std::int32_t>::max());
}

}  // namespace

Entries Entries::another(Size length, Launches& launches) const {
  return {launches.scratch(length, entry_bytes()), length, wide};
}

void Entries::describe(Spec& spec) {
  spec.fix(wide);
  spec.pass(address, count);
}

void Entries::declare(Source& source, std::string_view name) const {
  source.name(fmt::format("Entry<{}>", field_type()), name, address);
  source.name(field_type(), fmt::format("{}_count", name), count);
}

Entries schedule_sort(const KeyFinder& finder, Launches& launches) {
  const Numbering& numbering = finder.numbering;
  const Entries kind{.wide = numbering.wide};
  const Size count = numbering.updates.steps();
  const Size tiles = ceil_div(count, sort_tile);
  // Batches come one after another, so the bits that tell one batch's keys apart are enough.
  const Size greatest_key =
      finder.guard == no_ref ? numbering.keys_a_batch - 1 : Size(numbering.keys);
  const Size is_ranked = per_call::less(count, most_ranked_entries + 1);
  const Size is_dealt = per_call::less(most_ranked_entries, count);
  const Size passes = per_call::only_if(is_dealt, applied(digits_of, greatest_key));
  const std::int64_t most_passes = passes.is(0) ? 0 : most_digits_of(greatest_key, kind.wide);

  const std::int64_t field_bytes = kind.entry_bytes() / 2;
  const Digits digits{passes, applied(digit_bits_of, greatest_key),
                      launches.zeroed_scratch(most_passes * digit_values, field_bytes)};
  std::vector<Address> reports;
  while (std::ssize(reports) < most_passes) {
    reports.push_back(launches.zeroed_scratch(tiles * digit_values + 1, field_bytes));
  }
  const std::array arrays = {kind.another(count, launches), kind.another(count, launches)};

  launches.add(FindKeys{finder, arrays[0], digits},
               {.schedule = "find keys", .checks = finder.tile.checks(), .blocks = tiles});
  launches.in_one_module([&] {
    const Size blocks = per_call::divide_up(count, block_threads);
    launches.add(RankEntries{arrays[0], arrays[1]},
                 {.schedule = "rank keys", .blocks = per_call::only_if(is_ranked, blocks)});
    for (std::int64_t pass = 0; pass < most_passes; ++pass) {
      launches.add(DealDigits{arrays[pass % 2], arrays[1 - pass % 2], digits, pass, reports[pass]},
                   {.schedule = "deal digits",
                    .blocks = per_call::only_if(per_call::less(pass, passes), tiles)});
    }
  });

  // Each launch takes the entries to the other array.
  const auto if_odd = [](std::int64_t moves, std::int64_t gap) { return moves % 2 * gap; };
  Entries sorted = arrays[0];
  Size& offset = sorted.address.pointer.offset;
  offset = per_call::add(offset, applied(if_odd, per_call::add(is_ranked, passes),
                                         arrays[1].address.pointer.offset - offset));
  return sorted;
}

}  // namespace ixjit::cuda
