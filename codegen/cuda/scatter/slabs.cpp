// Float sums into a destination that fits in shared memory, or whose batches each do.
//
// A block adds a stretch of one batch's updates into a *slab*, strictly in their order. A second
// launch adds the slabs to the destination. The stretches follow from the shapes, and so do the
// bits.

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/scatter/updates.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cuda {
namespace {

/// So that even a Turing multiprocessor holds two blocks.
constexpr std::int64_t most_slab_bytes = 32 << 10;
constexpr std::int64_t least_slab_bytes = 4 << 10;
/// So many blocks fill any GPU.
constexpr std::int64_t enough_slabs = 512;
constexpr std::int64_t shortest_stretch = 2048;
/// Beyond a few batches, each must have work for a block, and hit its slab densely.
constexpr std::int64_t few_batches = 4;
constexpr std::int64_t least_batch_steps = 512;
constexpr std::int64_t most_elements_a_step = 4;
/// The threads that share the slabs of one element, where there are enough for them.
constexpr std::int64_t merging_ways = 8;

Size slab_elements(const Bands& bands) {
  return capped_product(bands.targets(bands.first_update), bands.row_elements());
}

Size batch_steps(const Bands& bands) {
  return bands.steps(bands.first_update, bands.scatter.loops.size());
}

/// The destination's axes: the batches, and then those of a slab.
struct Layout {
  explicit Layout(const Bands& bands) {
    const Scatter& scatter = bands.scatter;
    Size elements = 1;
    in_slab.strides.resize(scatter.loops.size());
    const auto add_axis = [&](Size extent, Size stride) {
      extents.insert(extents.begin(), extent);
      in_destination.strides.insert(in_destination.strides.begin(), stride);
      return std::exchange(elements, elements * extent);
    };
    for (std::size_t depth = scatter.loops.size(); depth-- > bands.first_update;) {
      const auto& [extent, stride, ordered] = scatter.loops[depth];
      if (!ordered) in_slab.strides[depth] = add_axis(extent, stride);
    }
    for (const auto& [at, extent, stride] : std::views::reverse(scatter.coordinates)) {
      in_slab.addends.push_back({add_axis(extent, stride), at});
    }
    for (std::size_t depth = bands.first_update; depth-- > 0;) {
      add_axis(scatter.loops[depth].extent, scatter.loops[depth].stride);
    }
  }

  Extents extents;
  Instruction in_destination{.is_address = true};  ///< over `extents`
  Instruction in_slab;                             ///< over the scatter's loops and code
};

struct Slabs {
  Reducer reducer;
  Number elements;  ///< of each
  Number per_batch;
  Address memory;

  void describe(Spec& spec) {
    reducer.describe(spec);
    spec.pass(elements, per_batch, memory);
  }

  void declare(Source& source) const {
    source.line("typedef {} Total;", type_of(reducer.total_dtype()));
    source.name("u32", "elements", elements);
    source.name("u32", "per_batch", per_batch);
    source.name("Total", "slabs", memory);
  }
};

/// All warps load at once, and then take turns at the slab. Lanes that meet take turns too.
struct FillSlabs : Slabs {
  Box work;
  Tile tile;
  Ref value;
  Ref guard;
  Ref element;
  Number batch_steps;
  Number stretch;
  std::int64_t shared_bytes;

  std::int64_t lanes() const { return tile.steps.back(); }
  std::int64_t in_flight() const { return lanes() == 1 ? 8 : 4; }

  void describe(Spec& spec) {
    Slabs::describe(spec);
    spec.fix(value, guard, element, shared_bytes);
    spec.pass(batch_steps, stretch);
    work.describe(spec);
    tile.describe(spec);
  }

  void emit(Source& source) const {
    declare(source);
    source.line("typedef {} Step;", work.step_type());
    source.line("const u32 lanes = {}, in_flight = {};", lanes(), in_flight());
    source.lines("struct alignas(lanes * sizeof(Total)) Cell { Total at[lanes]; };");
    source.line("__shared__ Cell slab[{} / sizeof(Cell)];", shared_bytes);
    source.name("Step", "batch_steps", batch_steps);
    source.name("Step", "stretch", stretch);
    source.lines(R"(
const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
const Step batch = blockIdx.x / per_batch * batch_steps, begin = batch + blockIdx.x % per_batch * stretch;
const Step end = begin + stretch < batch + batch_steps ? begin + stretch : batch + batch_steps;
for (u32 k = threadIdx.x; k < elements; k += 256) slab[k / lanes].at[k % lanes] = -Total(0);)");
    source.scope("for (Step round = begin; round < end; round += 256 * in_flight * lanes)", [&] {
      load(source);
      take_turns(source);
    });
    source.lines(R"(
__syncthreads();
for (u32 k = threadIdx.x; k < elements / lanes; k += 256) ((Cell*)(slabs + u64(blockIdx.x) * elements))[k] = slab[k];)");
  }

  /// A rank counts the earlier lanes that hit the same cell. It is -1 for a step that is skipped.
  void load(Source& source) const {
    source.lines("const Step first = round + (warp * in_flight * 32 + lane) * lanes;");
    source.lines("Cell mine[in_flight]; u32 cells[in_flight]; i32 ranks[in_flight];");
    source.unrolled("k", in_flight(), [&] {
      source.lines("const Step step = first + k * 32 * lanes;");
      Evaluation evaluation(source, tile, {work.coordinates(source, "step < end ? step : begin")});
      std::size_t lane = 0;
      for (const Text& part : evaluation.values(value)) {
        source.line("mine[k].at[{}] = {};", lane++, evaluate(source, lift_of(reducer), part));
      }
      source.line("cells[k] = u32({}) / lanes;", evaluation.value(element));
      source.line("if (step >= end || !{}) cells[k] = ~0u;",
                  guard == no_ref ? "true" : evaluation.value(guard));
    });
    source.lines(R"(
#pragma unroll
for (u32 k = 0; k < in_flight; ++k) {
  const u32 peers = __match_any_sync(~0u, cells[k]);
  ranks[k] = cells[k] == ~0u ? -1 : __popc(peers & ((1u << lane) - 1));
})");
  }

  static void take_turns(Source& source) {
    source.lines(R"(
for (u32 turn = 0; turn < 8; ++turn) {
  __syncthreads();
  if (turn != warp) continue;
  #pragma unroll
  for (u32 k = 0; k < in_flight; ++k) {
    for (i32 rank = 0; __ballot_sync(~0u, ranks[k] >= rank); ++rank) {
      if (ranks[k] == rank) {
        Cell sum = slab[cells[k]];
        for (u32 part = 0; part < lanes; ++part) sum.at[part] += mine[k].at[part];
        slab[cells[k]] = sum;
      }
      __syncwarp();
    }
  }
})");
  }
};

struct MergeSlabs : Slabs {
  Box targets;
  Tile tile;
  Ref place;
  Number width;  ///< the elements that a block takes

  void describe(Spec& spec) {
    Slabs::describe(spec);
    spec.fix(place);
    spec.pass(width);
    targets.describe(spec);
    tile.describe(spec);
  }

  void emit(Source& source) const {
    declare(source);
    source.name("u32", "width", width);
    source.name(targets.step_type(), "targets", targets.steps());
    source.line("const {0} target = {0}(blockIdx.x) * width + threadIdx.x % width;",
                targets.step_type());
    source.lines(R"(
__shared__ Total sums[256];
const Total* const first = slabs + u64(target / elements) * per_batch * elements + target % elements;
Total sum = -Total(0);
#pragma unroll 8
for (u32 slab = threadIdx.x / width; slab < (target < targets ? per_batch : 0); slab += 256 / width) sum += first[slab * elements];
sums[threadIdx.x] = sum;
__syncthreads();
if (threadIdx.x >= width) return;
for (u32 other = threadIdx.x + width; other < 256; other += width) sum += sums[other];)");
    // An element that no update hit keeps its bits, even those of a NaN.
    source.line("if (bit_cast<{0}>(sum) == bit_cast<{0}>(-Total(0))) return;",
                type_of(opaque_dtype(size_of(reducer.total_dtype()))));
    Evaluation evaluation(source, tile, {targets.coordinates(source, "target")});
    const Text own = evaluate(source, lift_of(reducer), evaluation.value(place));
    const Text total = evaluate(source, combine_of(reducer), own, "sum");
    evaluation.store(place, {evaluate(source, finish_of(reducer, DType::i64), total, "1")});
  }
};

/// A slab is written once and read once, in L2, which should cost about what its updates did.
std::int64_t worthwhile_slabs(std::int64_t steps, std::int64_t elements) {
  return std::max<std::int64_t>(steps / std::max(elements / 2, shortest_stretch), 1);
}

Slabs make_slabs(const Bands& bands, Launches& launches) {
  const Size batches = bands.steps(0, bands.first_update);
  const Size elements = slab_elements(bands);
  const Size per_batch = per_call::least(applied(worthwhile_slabs, batch_steps(bands), elements),
                                         per_call::divide_up(enough_slabs, batches));
  // The Tape knows nothing of `per_batch`, so this is what bounds the workspace of a plan for a
  // range.
  const Size most = batches * (elements + 3 * batch_steps(bands));
  const Size totals = least(greatest(per_call::multiply(batches * elements, per_batch), 0), most);
  return {bands.reducer, elements, per_batch,
          launches.scratch(totals, size_of(bands.reducer.total_dtype()))};
}

void schedule_fill(const Bands& bands, const Layout& layout, const Slabs& slabs,
                   Launches& launches) {
  const Scatter& scatter = bands.scatter;
  const std::int64_t total_bytes = size_of(bands.reducer.total_dtype());
  const Extents extents = extents_of(scatter);
  std::vector<std::int64_t> steps(extents.size(), 1);
  if (exact_quotient(extents.back(), widest_word / total_bytes))
    steps.back() = widest_word / total_bytes;
  Code code = scatter.code;
  const Ref element = append(code, layout.in_slab);

  const auto in_whole_words = [](std::int64_t all, std::int64_t parts) {
    return round_up(ceil_div(all, std::max<std::int64_t>(parts, 1)), block_threads);
  };
  const std::int64_t bytes =
      slabs.elements.varies() ? most_slab_bytes : slabs.elements.hint() * total_bytes;
  const FillSlabs kernel{
      slabs,
      Box(extents, launches.premises().narrowing),
      Tile(std::move(code), extents, steps, extents.size(), launches.premises()),
      scatter.value,
      scatter.guard,
      element,
      batch_steps(bands),
      applied(in_whole_words, batch_steps(bands), slabs.per_batch),
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(bytes, least_slab_bytes)))};
  launches.add(
      kernel,
      {.schedule = "fill slabs",
       .details = fmt::format("fill slabs of {} over {}: {} steps a thread\n", Size(slabs.elements),
                              kernel.work.to_string(), kernel.lanes()),
       .checks = kernel.tile.checks(),
       .loads_in_a_loop = true,
       .blocks = per_call::multiply(bands.steps(0, bands.first_update), slabs.per_batch)});
}

void schedule_merge(const Bands& bands, const Layout& layout, const Slabs& slabs,
                    Launches& launches) {
  Code code;
  const Ref place = append_load(code, bands.reducer.dtype, bands.scatter.destination.pointer,
                                append(code, layout.in_destination));
  const Extents& extents = layout.extents;
  const auto width_for = [](std::int64_t per_batch, std::int64_t /*unused*/) {
    return per_batch < 2 * merging_ways ? block_threads : block_threads / merging_ways;
  };
  const MergeSlabs kernel{
      slabs, Box(extents, launches.premises().narrowing),
      Tile(std::move(code), extents, std::vector<std::int64_t>(extents.size(), 1), extents.size(),
           launches.premises()),
      place, applied(width_for, slabs.per_batch)};
  launches.add(kernel, {.schedule = "merge slabs",
                        .blocks = per_call::divide_up(kernel.targets.steps(), kernel.width)});
}

}  // namespace

// These comparisons leave guards, so that a plan for changing shapes gives the bits of fixed ones.
bool suits_slabs(const Bands& bands) {
  const auto [reduce, include_self, dtype] = bands.reducer;
  if (reduce != Reduce::add || !include_self || !is_float(dtype)) return false;
  const Size elements = slab_elements(bands);
  if (elements > most_slab_bytes / size_of(bands.reducer.total_dtype())) return false;
  const Size steps = batch_steps(bands);
  return bands.steps(0, bands.first_update) <= few_batches ||
         (steps >= least_batch_steps && elements <= most_elements_a_step * steps);
}

void schedule_slabs(const Bands& bands, Launches& launches) {
  const Layout layout(bands);
  const Slabs slabs = make_slabs(bands, launches);
  launches.in_one_module([&] {
    schedule_fill(bands, layout, slabs, launches);
    schedule_merge(bands, layout, slabs, launches);
  });
}

}  // namespace ixjit::cuda
