// Count and Compact: a block for each chunk of the mask.

#include "codegen/cuda/mask/masks.hpp"

#include <algorithm>
#include <utility>

#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/emit/scan.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::int64_t flags_a_thread = mask_chunk / block_threads;
static_assert(flags_a_thread <= 32, "a thread keeps its flags in one word");
/// The kept elements that a thread has in flight.
constexpr std::int64_t kept_in_flight = 4;

struct Mask {
  Box box;
  Tile tile;
  Ref flag;
  Address table;

  template <class MaskTransfer>
  Mask(const MaskTransfer& transfer, Premises& premises)
      : flag(transfer.flag), table(transfer.table) {
    const Extents extents(transfer.extents.begin(), transfer.extents.end());
    box = {extents, premises.narrowing};
    tile = {transfer.code, extents, std::vector<std::int64_t>(box.rank(), 1), box.rank(), premises};
  }

  Size chunks() const { return per_call::divide_up(box.steps(), mask_chunk); }

  Launch launch(std::string schedule) const {
    std::string details = fmt::format("{} over {}\n", schedule, box.to_string());
    return {.schedule = std::move(schedule),
            .details = std::move(details),
            .checks = tile.checks(),
            .blocks = chunks()};
  }

  void describe(Spec& spec) {
    spec.fix(flag);
    spec.pass(table);
    box.describe(spec);
    tile.describe(spec);
  }

  /// Sets bit `k` of `flags` for the element `first + 32 * k` of the chunk, so that a warp reads a
  /// stretch of it in order. No branch comes between the loads.
  void read_flags(Source& source) const {
    const std::string_view type = box.step_type();
    source.name("i64", "ranks", table);
    source.name(type, "steps", box.steps());
    source.line("const {0} chunk = {0}(blockIdx.x) * {1};", type, mask_chunk);
    source.line("const u32 lane = threadIdx.x % 32, first = threadIdx.x / 32 * {} + lane;",
                32 * flags_a_thread);
    source.lines("u32 flags = 0;");
    source.unrolled("k", flags_a_thread, [&] {
      source.lines("const auto step = chunk + first + 32 * k;");
      Evaluation evaluation(source, tile,
                            {box.coordinates(source, "step < steps ? step : steps - 1")});
      source.line("flags |= u32((step < steps) & ({} != 0)) << k;", evaluation.value(flag));
    });
    source.lines("i64 total;\nconst i64 before = scan_block(__popc(flags), total);");
  }
};

struct CountFlags : Mask {
  void emit(Source& source) const {
    read_flags(source);
    source.lines("if (threadIdx.x == 0) ranks[blockIdx.x] = total;");
  }
};

/// Ballots list the chunk's true elements in shared memory. Threads then take that list in order,
/// so stores are contiguous and no lane idles, however sparse the mask.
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
    source.line("__shared__ u16 kept[{}];", mask_chunk);
    read_flags(source);
    source.lines("u32 listed = __shfl_sync(~0u, u32(before), 0);");
    source.unrolled("k", flags_a_thread, [&] {
      source.lines(R"(
const u32 votes = __ballot_sync(~0u, flags >> k & 1);
if (flags >> k & 1) kept[listed + __popc(votes & ((1u << lane) - 1))] = first + 32 * k;
listed += __popc(votes);)");
    });
    source.lines("__syncthreads();");
    source.line("const i64 rank = ranks[blockIdx.x], room = {} - rank;", text_of(limit));
    source.lines("const u32 count = room < 0 ? 0 : room < total ? room : total;");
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

}  // namespace

void schedule_count(const Count& count, Launches& launches) {
  const Mask mask(count, launches.premises());
  launches.add(CountFlags{mask}, mask.launch("count"));
  schedule_scan(count.table, 1, mask.chunks(), launches);
}

void schedule_compact(const Compact& compact, Launches& launches) {
  CompactChunks kernel{Mask(compact, launches.premises()), compact.limit};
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
