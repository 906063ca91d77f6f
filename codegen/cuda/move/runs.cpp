// Runs, short rows and look-ups: one schedule, since each is a Tile over a Box.

#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/move/piece.hpp"

namespace ixjit::cuda {
namespace {

/// With a multiprocessor half full, this keeps 64 KiB in flight on it, which saturates memory.
constexpr std::int64_t bytes_in_flight = 64;
constexpr std::int64_t most_tiles_in_flight = 8;
/// A thread's instructions, counted once for each step that it takes. It bounds registers and
/// compile time.
constexpr std::int64_t most_instructions = 256;

/// What one step of the shared loops does, with the other loops unrolled.
struct StepCost {
  std::int64_t instructions = 0;
  std::int64_t stored_bytes = 0;
};

StepCost cost_of_step(const Body& body) {
  const std::vector<LoopSet> needs = dependencies(body.code);
  const auto copies = [&](Ref ref) {
    std::int64_t count = 1;
    for (std::size_t loop = body.shared_loops; loop < body.extents.size(); ++loop) {
      if ((needs[ref] & loop_bit(loop)) != 0) count *= body.extents[loop].hint();
    }
    return count;
  };
  StepCost cost;
  for (Ref ref = 0; ref < std::ssize(body.code); ++ref) {
    if (body.code[ref].op != Op::sum) cost.instructions += copies(ref);
  }
  for (const Body::Store& store : body.stores) {
    if (store.place == no_ref) continue;
    cost.stored_bytes += copies(store.place) * size_of(body.code[store.place].dtype);
  }
  return cost;
}

Tile tile_with_lanes(const Body& body, std::int64_t lanes, Premises& premises) {
  std::vector<std::int64_t> steps(body.shared_loops, 1);
  steps.back() = lanes;
  for (const Size extent : std::span(body.extents).subspan(body.shared_loops)) {
    steps.push_back(extent.hint());
  }
  return {body.code, body.extents, std::move(steps), body.shared_loops, premises};
}

/// The steps whose stores fill whole words, or 1 if they leave gaps.
std::int64_t lanes_to_fill(std::int64_t word, const Body& body, const StepCost& cost) {
  std::int64_t lanes = 1;
  for (const Body::Store& store : body.stores) {
    if (store.place == no_ref) continue;
    const Size stride =
        address_of(body.code, body.code[store.place]).strides[body.shared_loops - 1];
    if (!is_below(stride, cost.stored_bytes + 1)) return 1;
    lanes = std::max(lanes, word / aligned_to(word, stride));
  }
  return lanes;
}

/// Takes several lanes only where the stores then merge: the cache forgives a warp's scattered
/// loads, but not its scattered stores.
Tile widest_tile(const Body& body, const StepCost& cost, Premises& premises) {
  for (const std::int64_t word : {widest_word, narrow_word}) {
    const std::int64_t lanes = lanes_to_fill(word, body, cost);
    const bool divides =
        body.shared_loops == 1 || exact_quotient(body.extents[body.shared_loops - 1], lanes);
    if (lanes == 1 || !divides || lanes * cost.instructions > most_instructions) continue;
    Tile tile = tile_with_lanes(body, lanes, premises);
    const bool merges = std::ranges::all_of(body.stores, [&](const Body::Store& store) {
      return store.place == no_ref || tile.accesses[store.place].word >= word;
    });
    if (merges) return tile;
  }
  return tile_with_lanes(body, 1, premises);
}

Runs::Pattern pattern_of(const Body& body) {
  const LoopSet looked_up = lookup_loops(body.code);
  if (body.shared_loops < body.extents.size()) return Runs::Pattern::packed_rows;
  if ((looked_up & loop_bit(body.shared_loops - 1)) != 0) return Runs::Pattern::looked_up_elements;
  return looked_up != 0 ? Runs::Pattern::looked_up_rows : Runs::Pattern::runs;
}

std::int64_t steps_a_block(const Runs& runs) {
  return block_threads * runs.in_flight * runs.lanes();
}

/// Every load comes before the first store, so that they are in flight together.
void emit_tiles(Source& source, const Runs& runs, const Tile& tile,
                std::vector<Coordinates> origins) {
  Evaluation evaluation(source, tile, std::move(origins));
  std::vector<Evaluation::Write> writes;
  for (const auto& [value, place] : runs.stores) {
    if (place == no_ref) {
      evaluation.value(value);
    } else {
      writes.push_back({place, evaluation.values_for(place, value)});
    }
  }
  evaluation.store(writes);
}

}  // namespace

Runs choose_runs(const Body& body, Premises& premises) {
  const StepCost cost = cost_of_step(body);
  Runs runs{.pattern = pattern_of(body),
            .tile = widest_tile(body, cost, premises),
            .stores = body.stores,
            .box = Box(std::span(body.extents).first(body.shared_loops), premises.narrowing)};
  const std::int64_t tile_bytes = runs.lanes() * std::max<std::int64_t>(cost.stored_bytes, 1);
  // The elements of a short row each take a register.
  const bool is_narrow = cost.stored_bytes > 0 && tile_bytes < narrow_word &&
                         runs.pattern != Runs::Pattern::packed_rows;
  const std::int64_t most_tiles = is_narrow ? narrow_steps_in_flight : most_tiles_in_flight;
  const std::int64_t affordable = most_instructions / (runs.lanes() * cost.instructions);
  runs.in_flight = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(std::min(bytes_in_flight / tile_bytes, affordable), 1, most_tiles)));
  runs.full_blocks = per_call::divide_down(runs.box.steps(), steps_a_block(runs));

  if (runs.full_blocks.is(0) || (affordable <= 1 && steps_a_block(runs) == block_threads)) {
    runs.pattern = Runs::Pattern::general;
    runs.tile = tile_with_lanes(body, 1, premises);
    runs.in_flight = 1;
    runs.full_blocks = 0;
  }
  return runs;
}

Size Runs::blocks() const {
  const auto blocks_for = [](std::int64_t steps, std::int64_t full) {
    return steps / full + ceil_div(steps % full, block_threads);
  };
  return applied(blocks_for, box.steps(), steps_a_block(*this));
}

std::string_view Runs::name() const {
  constexpr std::array names = {"general", "runs", "packed rows", "looked-up rows",
                                "looked-up elements"};
  return names.at(static_cast<std::size_t>(pattern));
}

std::string Runs::to_string() const {
  std::int64_t word = 0;
  for (const Access& access : tile.accesses) {
    if (access.anchor != no_ref) word = std::max({word, access.word, access.alignment});
  }
  return fmt::format("{} over {}: {} x {} steps a thread, words of up to {} bytes", name(),
                     box.to_string(), in_flight, lanes(), word);
}

void Runs::describe(Spec& spec) {
  spec.fix(pattern, in_flight, stores.size());
  for (const auto& [value, place] : stores) {
    spec.fix(value, place);
  }
  if (pattern != Pattern::general) spec.pass(full_blocks);
  box.describe(spec);
  tile.describe(spec);
}

void Runs::emit(Source& source) const {
  const std::string_view type = box.step_type();
  Text step = fmt::format("{}(block) * {} + threadIdx.x", type, block_threads);
  if (pattern != Pattern::general) {
    const std::int64_t steps = steps_a_block(*this);
    source.when(fmt::format("block < u32({})", text_of(full_blocks)), [&] {
      const Text first =
          source.let(type, fmt::format("{}(block) * {} + threadIdx.x * {}", type, steps, lanes()));
      std::vector<Coordinates> origins;
      for (std::int64_t ahead = 0; ahead < steps; ahead += block_threads * lanes()) {
        origins.push_back(box.coordinates(source, fmt::format("{} + {}", first, ahead)));
      }
      emit_tiles(source, *this, tile, std::move(origins));
      source.lines("return;");
    });
    step += fmt::format(" + {}({}) * {}", type, text_of(full_blocks), steps - block_threads);
  }
  source.when(fmt::format("{} < {}({})", source.let(type, step), type, text_of(box.steps())), [&] {
    emit_tiles(source, *this, tile.with_one_step(box.rank() - 1), {box.coordinates(source, step)});
  });
}

}  // namespace ixjit::cuda
