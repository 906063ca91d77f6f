#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/scatter/sort.hpp"
#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// The size of a table for so many keys, in `units` a slot. It is at most half full, so that probes
/// are short.
std::int64_t slots_for(std::int64_t keys, std::int64_t units) {
  constexpr std::int64_t beyond_memory = std::int64_t{1} << 56;
  const std::uint64_t slots =
      std::bit_ceil<std::uint64_t>(2 * std::clamp<std::int64_t>(keys, 0, beyond_memory));
  return static_cast<std::int64_t>(slots) * units;
}

/// Leaves `slot` at the table's entry for `key`, or at the empty one where it would be. `look`
/// gives the key that the slot holds. Keys are kept plus one, so that zero means empty.
void probe(Source& source, const Entries& table, const Text& key, std::string_view look) {
  table.declare(source, "slots");
  source.line("const {0} wanted = {0}({1}) + 1;", table.field_type(), key);
  source.line("{} slot = wanted * 0x9e3779b97f4a7c15ull >> (65 - __ffsll(slots_count));",
              table.field_type());
  source.scope("for (;; slot = (slot + 1) & (slots_count - 1))", [&] {
    source.lines(look);
    source.lines("if (seen == 0 || seen == wanted) break;");
  });
}

/// Later updates go first, so most of a hot key's find themselves beaten and need no atomic.
struct ClaimKeys {
  KeyFinder finder;
  Entries table;

  void describe(Spec& spec) {
    finder.describe(spec);
    table.describe(spec);
  }

  void emit(Source& source) const {
    const std::string_view type = table.field_type();
    source.name(type, "count", finder.numbering.updates.steps());
    source.line("if ({} >= count) return;", thread_number(type));
    source.line("const {} update = count - 1 - {};", type, thread_number(type));
    const Text key = finder.emit(source, "update");
    if (finder.guard != no_ref)
      source.line("if ({} == {}) return;", key, text_of(finder.numbering.keys));
    probe(source, table, key, R"(
auto seen = slots[slot].key;
if (seen == 0) seen = atomicCAS(&slots[slot].key, seen, wanted);)");
    source.lines("if (slots[slot].update < update) atomicMax(&slots[slot].update, update);");
  }
};

struct WriteLast {
  RowMover mover;
  Entries table;

  void describe(Spec& spec) {
    mover.describe(spec);
    table.describe(spec);
  }

  void emit(Source& source) const {
    const RowMover::Thread thread = mover.find_thread(source);
    Evaluation evaluation = mover.evaluation_at(source, thread.item, thread);
    if (mover.guard != no_ref) source.line("if (!{}) return;", evaluation.value(mover.guard));
    const std::vector<Text> values = evaluation.values(mover.value);
    probe(source, table, evaluation.value(mover.key), "const auto seen = slots[slot].key;");
    source.line("if (slots[slot].update != {}) return;", thread.item);
    evaluation.store(mover.place, values);
  }
};

}  // namespace

void schedule_last_writer(const Bands& bands, const KeyFinder& finder, Launches& launches) {
  const Numbering& numbering = finder.numbering;
  const Size updates = numbering.updates.steps();
  const Size distinct = least(updates, numbering.keys);
  const Size slots = applied(slots_for, distinct, 1);
  // Scratch is laid out by a formula, so for the most that `slots` can be.
  const Size room = slots.varies() ? 4 * distinct + 1 : slots;
  const bool wide = numbering.wide || !launches.premises().narrowing.fits(room - 1);
  Entries table = Entries{.wide = wide}.another(room, launches);
  table.count = slots;

  launches.add(ClaimKeys{finder, table},
               {.schedule = "claim keys",
                .checks = finder.tile.checks(),
                .blocks = per_call::divide_up(updates, block_threads),
                .cleared = table.address.pointer,
                .cleared_bytes = applied(slots_for, distinct, table.entry_bytes())});
  const RowMover mover(bands, widest_word, launches.premises());
  launches.add(WriteLast{mover, table}, mover.launch("last writer"));
}

}  // namespace ixjit::cuda
