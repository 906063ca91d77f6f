// A stable radix sort, least significant digit first.

#include "codegen/cuda/scatter/sort.hpp"

#include <bit>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/emit/scan.hpp"

namespace ixjit::cuda {
namespace {

/// A digit has as many values as a block has threads.
constexpr std::int64_t digit_bits = 8;
constexpr std::int64_t digit_values = block_threads;
/// Eight entries a thread.
constexpr std::int64_t sort_tile = 8 * block_threads;
/// Up to here, comparing every pair in one launch is quicker than three launches a digit.
constexpr std::int64_t most_ranked_entries = 2048;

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

/// What both kernels of one digit's pass know. `counts` has a row a digit and a column a tile.
struct DigitPass {
  Entries from;
  Address counts;
  Number shift;

  void describe(Spec& spec) {
    from.describe(spec);
    spec.pass(counts, shift);
  }

  void declare(Source& source) const {
    from.declare(source, "from");
    source.name("i64", "counts", counts);
    source.name("u32", "shift", shift);
    source.lines("i64* const my_digit = counts + threadIdx.x * (u64(gridDim.x) + 1);");
    source.line("const {0} tile = {0}(blockIdx.x) * {1};", from.field_type(), sort_tile);
  }
};

struct CountDigits : DigitPass {
  void emit(Source& source) const {
    declare(source);
    source.lines(R"(
__shared__ u32 seen[256];
seen[threadIdx.x] = 0;
__syncthreads();
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  const auto at = tile + k * 256 + threadIdx.x;
  if (at < from_count) atomicAdd(&seen[from[at].key >> shift & 255], 1u);
}
__syncthreads();
my_digit[blockIdx.x] = seen[threadIdx.x];)");
  }
};

/// Each warp ranks 256 consecutive entries among those with the same digit, 32 at a time. An
/// entry goes after those of lesser digits, earlier tiles, earlier warps and lesser rank.
struct DealDigits : DigitPass {
  Entries to;

  void describe(Spec& spec) {
    DigitPass::describe(spec);
    to.describe(spec);
  }

  void emit(Source& source) const {
    declare(source);
    to.declare(source, "to");
    source.line("__shared__ {} places[8][257];", from.field_type());
    source.line("Entry<{}> mine[8];", from.field_type());
    source.lines(R"(
const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
const auto first = tile + warp * 256 + lane;
u32 digits[8], ranks[8];
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  places[k][threadIdx.x] = 0;
  const bool exists = first + k * 32 < from_count;
  mine[k] = from[exists ? first + k * 32 : 0];
  digits[k] = exists ? mine[k].key >> shift & 255 : 256;
}
if (lane == 0) places[warp][256] = 0;
i64 total;
i64 place = scan_block(my_digit[gridDim.x], total) + my_digit[blockIdx.x];
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  const u32 peers = __match_any_sync(~0u, digits[k]);
  const u32 earlier = __popc(peers & ((1u << lane) - 1));
  ranks[k] = places[warp][digits[k]] + earlier;
  __syncwarp();
  if (earlier == 0) places[warp][digits[k]] += __popc(peers);
  __syncwarp();
}
__syncthreads();
for (u32 other = 0; other < 8; ++other) {
  const u32 count = places[other][threadIdx.x];
  places[other][threadIdx.x] = place;
  place += count;
}
__syncthreads();
#pragma unroll
for (u32 k = 0; k < 8; ++k) {
  if (digits[k] < 256) to[places[warp][digits[k]] + ranks[k]] = mine[k];
})");
  }
};

std::int64_t digits_of(std::int64_t key, std::int64_t /*unused*/ = 0) {
  return ceil_div(std::bit_width(static_cast<std::uint64_t>(key)), digit_bits);
}

/// Each of the `passes` takes the entries to the other array. Any call has at most `most_passes`.
void schedule_passes(Entries from, Entries to, Size passes, std::int64_t most_passes,
                     Launches& launches) {
  const Size tiles = ceil_div(from.count, sort_tile);
  const Address counts = launches.scratch(digit_values * (tiles + 1), sizeof(std::int64_t));
  for (std::int64_t digit = 0; digit < most_passes; ++digit) {
    const Size is_needed = per_call::less(digit, passes);
    const Size blocks = per_call::only_if(is_needed, tiles);
    const DigitPass pass{from, counts, digit * digit_bits};
    launches.add(CountDigits{pass}, {.schedule = "count digits", .blocks = blocks});
    schedule_scan(counts, per_call::only_if(is_needed, digit_values), tiles, launches);
    launches.add(DealDigits{pass, to}, {.schedule = "deal digits", .blocks = blocks});
    std::swap(from, to);
  }
}

}  // namespace

std::int64_t Entries::most(Size size) const {
  if (!size.varies()) return size.hint();
  return wide ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int32_t>::max();
}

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

Entries schedule_sort(const Entries& entries, Size greatest_key, Launches& launches) {
  const Entries other = entries.another(entries.count, launches);
  const Size is_ranked = per_call::less(entries.count, most_ranked_entries + 1);
  const Size is_dealt = per_call::less(most_ranked_entries, entries.count);
  const Size passes = per_call::only_if(is_dealt, applied(digits_of, greatest_key));
  launches.in_one_module([&] {
    const Size blocks = per_call::divide_up(entries.count, block_threads);
    launches.add(RankEntries{entries, other},
                 {.schedule = "rank keys", .blocks = per_call::only_if(is_ranked, blocks)});
    if (passes.is(0)) return;
    schedule_passes(entries, other, passes, digits_of(entries.most(greatest_key)), launches);
  });

  const auto if_odd = [](std::int64_t moves, std::int64_t gap) { return moves % 2 * gap; };
  Entries sorted = entries;
  Size& offset = sorted.address.pointer.offset;
  offset = per_call::add(offset, applied(if_odd, per_call::add(is_ranked, passes),
                                         other.address.pointer.offset - offset));
  return sorted;
}

}  // namespace ixjit::cuda
