#include <fmt/format.h>

#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// A warp adds up the updates that it holds for one element, and makes one atomic of them.
struct AddAtomically : RowMover {
  void emit(Source& source) const {
    // Every lane must reach the warp's operations, so a spare one repeats the last step, in vain.
    const std::string_view step_type = work.step_type();
    source.name(step_type, "steps", work.steps());
    source.line("const {} step = {};", step_type, thread_number(step_type));
    const Thread thread = thread_at(source, "step < steps ? step : steps - 1");
    Evaluation evaluation = evaluation_at(source, thread.item, thread);

    const DType dtype = reducer.dtype;
    const std::string_view type = type_of(is_float(dtype) ? dtype : opaque_dtype(size_of(dtype)));
    source.line("const {} mine = {};", type, evaluation.value(value));
    source.line("{0}* const element = global<{0}>({1});", type, evaluation.address(place));
    source.line("const bool counts = step < steps && {};",
                guard == no_ref ? "true" : evaluation.value(guard));
    source.lines(R"(
const u32 lane = threadIdx.x % 32;
const u32 peers = __match_any_sync(~0u, counts ? u64(element) : u64(lane));
auto sum = mine;
for (u32 rest = peers & (peers - 1); __ballot_sync(~0u, rest != 0); rest &= rest - 1) {
  const auto other = __shfl_sync(~0u, mine, rest ? __ffs(rest) - 1 : lane);
  if (rest) sum += other;
}
if (counts && lane == __ffs(peers) - 1) atomicAdd(element, sum);)");
  }
};

/// Lanes of one row never meet, so each word goes straight to memory.
struct AddRowsAtomically : RowMover {
  void emit(Source& source) const {
    const Thread thread = find_thread(source);
    Evaluation evaluation = evaluation_at(source, thread.item, thread);
    const std::vector<Text> mine = evaluation.values(value);
    const Text address = evaluation.address(place);
    if (guard != no_ref) source.line("if (!{}) return;", evaluation.value(guard));
    if (lanes() == 1) {
      source.line("atomicAdd(global<{}>({}), {});", type_of(reducer.dtype), address, mine.front());
    } else {
      source.line("add_word({}, {});", address, fmt::join(mine, ", "));
    }
  }
};

/// An update that cannot win needs no atomic, so a hot element soon takes none.
struct BoundAtomically : RowMover {
  void emit(Source& source) const {
    const Thread thread = find_thread(source);
    Evaluation evaluation = evaluation_at(source, thread.item, thread);
    const std::string_view type = type_of(reducer.dtype);
    source.line("const {} mine = {};", type, evaluation.value(value));
    source.line("{0}* const element = global<{0}>({1});", type, evaluation.address(place));
    if (guard != no_ref) source.line("if (!{}) return;", evaluation.value(guard));
    source.line("const {} seen = *element;", type);

    const bool is_max = reducer.reduce == Reduce::amax;
    const std::string_view toward = is_max ? "atomicMax" : "atomicMin";
    const std::string_view away = is_max ? "atomicMin" : "atomicMax";
    if (is_integer(reducer.dtype)) {
      source.line("if (mine {} seen) {}(element, mine);", is_max ? '>' : '<', toward);
      return;
    }
    // Floats without a sign are in the order of their bits, and those with one in the reverse.
    // A NaN is given the bits that beat all others; +0 beats -0 for amax, whichever came first.
    const std::int64_t bits = 8 * size_of(reducer.dtype);
    source.line("const i{0} bits = mine == mine ? bit_cast<i{0}>(mine) : i{0}(~u{0}(0) >> {1});",
                bits, is_max ? 1 : 0);
    source.line("if (seen != seen || mine {} seen || bits == bit_cast<i{}>(seen)) return;",
                is_max ? '<' : '>', bits);
    source.line("if (bits >= 0) {}((i{}*)element, bits);", toward, bits);
    source.line("else {0}((u{1}*)element, u{1}(bits));", away, bits);
  }
};

}  // namespace

void schedule_atomic_rows(const Bands& bands, Launches& launches) {
  // Only `f32` has an atomic for a whole word.
  const std::int64_t word = bands.reducer.dtype == DType::f32 ? widest_word : 1;
  const RowMover mover(bands, word, launches.premises());
  launches.add(AddRowsAtomically{mover}, mover.launch("atomic rows"));
}

void schedule_atomic(const Bands& bands, Launches& launches) {
  const RowMover mover(bands, 1, launches.premises());
  if (bands.reducer.reduce == Reduce::add) {
    launches.add(AddAtomically{mover}, mover.launch("atomic sum"));
  } else {
    launches.add(BoundAtomically{mover}, mover.launch("atomic bound"));
  }
}

}  // namespace ixjit::cuda
