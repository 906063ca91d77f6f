// Count and Compact: a block for each chunk of the mask. The Count alone reads the flags, and
// leaves them as bits for the Compact.

#include "codegen/cuda/mask/masks.hpp"

#include <algorithm>
#include <utility>

#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/per_call.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::int64_t flags_a_thread = mask_chunk / block_threads;
static_assert(flags_a_thread == 16, "a thread's flags are half a word, and a warp's 16 words");
/// The kept elements that a thread has in flight.
constexpr std::int64_t kept_in_flight = 4;

struct Mask {
  Box box;
  Tile tile;
  Address table;
  Address bits;

  /// A thread takes `lanes` neighbouring steps at once.
  template <class MaskTransfer>
  Mask(const MaskTransfer& transfer, std::int64_t lanes, Premises& premises)
      : table(transfer.table), bits(transfer.bits) {
    const Extents extents(transfer.extents.begin(), transfer.extents.end());
    box = {extents, premises.narrowing};
    std::vector<std::int64_t> steps(box.rank(), 1);
    steps.back() = lanes;
    tile = {transfer.code, extents, std::move(steps), box.rank(), premises};
  }

  Size chunks() const { return per_call::divide_up(box.steps(), mask_chunk); }

  Launch launch(std::string schedule) const {
    std::string details =
        fmt::format("{} over {}: {} steps at once\n", schedule, box.to_string(), tile.steps.back());
    return {.schedule = std::move(schedule),
            .details = std::move(details),
            .checks = tile.checks(),
            .blocks = chunks()};
  }

  void describe(Spec& spec) {
    spec.pass(table, bits);
    box.describe(spec);
    tile.describe(spec);
  }

  void declare(Source& source) const {
    source.name("i64", "ranks", table);
    source.name("u32", "bits", bits);
    source.line("const {0} chunk = {0}(blockIdx.x) * {1};", box.step_type(), mask_chunk);
    source.lines(R"(
const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = warp * 512 + lane;
u32* const my_words = bits + u64(blockIdx.x) * 128 + warp * 16;)");
  }
};

/// Lane `k` of a warp ends up with its word `k`. No branch comes between a thread's loads.
struct CountFlags : Mask {
  Ref flag;

  void describe(Spec& spec) {
    Mask::describe(spec);
    spec.fix(flag);
  }

  void emit(Source& source) const {
    declare(source);
    source.name(box.step_type(), "steps", box.steps());
    source.lines("u32 word = 0, flags = 0;");
    if (tile.steps.back() == 1) {
      read_one_by_one(source);
    } else {
      source.when(fmt::format("steps - chunk >= {}", mask_chunk), [&] { read_in_words(source); });
      source.scope("else", [&] { read_one_by_one(source); });
    }
    source.lines(R"(
if (lane < 16) my_words[lane] = word;
i64 total;
scan_block(lane < 16 ? __popc(word) : 0, total);
if (threadIdx.x == 0) ranks[blockIdx.x] = total;)");
  }

  void read_in_words(Source& source) const {
    Evaluation evaluation(source, tile, {box.coordinates(source, "chunk + threadIdx.x * 16")});
    int bit = 0;
    for (const Text& value : evaluation.values(flag))
      source.line("flags |= u32({} != 0) << {};", value, bit++);
    source.lines("word = __shfl_sync(~0u, flags, 2 * lane % 32);");
    source.lines("word |= __shfl_sync(~0u, flags, 2 * lane % 32 + 1) << 16;");
  }

  void read_one_by_one(Source& source) const {
    const Tile single = tile.with_one_step(box.rank() - 1);
    source.unrolled("k", flags_a_thread, [&] {
      source.lines("const auto step = chunk + first + 32 * k;");
      Evaluation evaluation(source, single,
                            {box.coordinates(source, "step < steps ? step : steps - 1")});
      source.line("flags |= u32((step < steps) & ({} != 0)) << k;", evaluation.value(flag));
    });
    source.unrolled("k", flags_a_thread, [&] {
      source.lines("const u32 votes = __ballot_sync(~0u, flags >> k & 1);");
      source.lines("if (lane == k) word = votes;");
    });
  }
};

/// One block turns each chunk's count into the sum of those before it, and adds the total.
struct ScanCounts {
  Address table;
  Number chunks;

  void describe(Spec& spec) { spec.pass(table, chunks); }

  void emit(Source& source) const {
    source.name("i64", "counts", table);
    source.name("i64", "chunks", chunks);
    source.lines(R"(
i64 carried = 0;
for (i64 start = 0; start < chunks; start += 8 * 256) {
  const i64 first = start + 8 * threadIdx.x;
  i64 mine[8], sum = 0, total;
  #pragma unroll
  for (u32 k = 0; k < 8; ++k) sum += mine[k] = first + k < chunks ? counts[first + k] : 0;
  sum = carried + scan_block(sum, total);
  #pragma unroll
  for (u32 k = 0; k < 8; ++k) {
    if (first + k < chunks) counts[first + k] = sum;
    sum += mine[k];
  }
  carried += total;
}
if (threadIdx.x == 0) counts[chunks] = carried;)");
  }
};

/// The chunk's true elements are listed in shared memory. Threads then take that list in order, so
/// stores are contiguous and no lane idles, however sparse the mask.
struct CompactChunks : Mask {
  struct Output : Compact::Output {
    std::int64_t alignment;
  };

  Number limit;
  std::vector<Output> outputs = {};

  void describe(Spec& spec) {
    Mask::describe(spec);
    spec.pass(limit);
    for (Output& output : outputs) {
      spec.fix(output.value, output.alignment);
      spec.pass(output.destination);
    }
  }

  void emit(Source& source) const {
    declare(source);
    source.line("const i64 rank = ranks[blockIdx.x], room = {} - rank;", text_of(limit));
    source.lines(R"(
__shared__ u16 kept[4096];
const u32 word = lane < 16 ? my_words[lane] : 0;
i64 total;
u32 listed = __shfl_sync(~0u, u32(scan_block(__popc(word), total)), 0);
#pragma unroll
for (u32 k = 0; k < 16; ++k) {
  const u32 votes = __shfl_sync(~0u, word, k);
  if (votes >> lane & 1) kept[listed + __popc(votes & ((1u << lane) - 1))] = first + 32 * k;
  listed += __popc(votes);
}
__syncthreads();
const u32 count = room < 0 ? 0 : room < total ? room : total;)");
    source.scope(fmt::format("for (u32 k = threadIdx.x; k < count; k += {})",
                             kept_in_flight * block_threads),
                 [&] { write_kept(source); });
  }

  void write_kept(Source& source) const {
    std::vector<Coordinates> origins;
    for (std::int64_t ahead = 0; ahead < kept_in_flight * block_threads; ahead += block_threads) {
      origins.push_back(box.coordinates(
          source, fmt::format("chunk + kept[k + {0} < count ? k + {0} : k]", ahead)));
    }
    Evaluation evaluation(source, tile, std::move(origins));
    for (const Output& output : outputs) {
      const DType dtype = tile.code[output.value].dtype;
      std::int64_t ahead = 0;
      for (const Text& value : evaluation.values(output.value)) {
        source.line("if (k + {0} < count) store<{1}, {2}>({3} + (rank + k + {0}) * {4}, {5});",
                    ahead, type_of(dtype), output.alignment, text_of(output.destination),
                    size_of(dtype), value);
        ahead += block_threads;
      }
    }
  }
};

/// Neighbouring flags go to one thread only where their loads then merge.
Mask flags_of(const Count& count, Premises& premises) {
  if (count.extents.size() == 1 || exact_quotient(count.extents.back(), flags_a_thread)) {
    Mask wide(count, flags_a_thread, premises);
    if (std::ranges::any_of(wide.tile.accesses, &Access::word)) return wide;
  }
  return {count, 1, premises};
}

}  // namespace

void schedule_count(const Count& count, Launches& launches) {
  const Mask mask = flags_of(count, launches.premises());
  launches.in_one_module([&] {
    launches.add(CountFlags{mask, count.flag}, mask.launch("count"));
    launches.add(ScanCounts{count.table, mask.chunks()}, {.schedule = "scan"});
  });
}

void schedule_compact(const Compact& compact, Launches& launches) {
  CompactChunks kernel{Mask(compact, 1, launches.premises()), compact.limit};
  for (const Compact::Output& output : compact.outputs) {
    const std::int64_t alignment =
        alignment_of(output.destination.pointer, launches.premises().alignments);
    kernel.outputs.push_back(
        {output, std::min(alignment, size_of(compact.code[output.value].dtype))});
  }
  Launch launch = kernel.launch("compact");
  launches.add(std::move(kernel), std::move(launch));
}

}  // namespace ixjit::cuda
