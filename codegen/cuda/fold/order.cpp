// A Sort, by the scatters' radix sort.

#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/fold/folds.hpp"
#include "codegen/cuda/scatter/sort.hpp"

namespace ixjit::cuda {
namespace {

/// A thread for each entry.
Text take_entry(Source& source, const Entries& entries) {
  entries.declare(source, "entries");
  source.line("const {0} step = {1};", entries.field_type(), thread_number(entries.field_type()));
  source.lines("if (step >= entries_count) return;");
  return "step";
}

struct ListKeys {
  Tile tile;
  Ref key;
  Entries entries;

  void describe(Spec& spec) {
    spec.fix(key);
    tile.describe(spec);
    entries.describe(spec);
  }

  void emit(Source& source) const {
    Evaluation evaluation(source, tile, {{take_entry(source, entries)}});
    source.line("entries[step] = {{{}({}), step}};", entries.field_type(), evaluation.value(key));
  }
};

struct WriteOrder {
  Entries entries;
  Address order;
  std::int64_t alignment;

  void describe(Spec& spec) {
    spec.fix(alignment);
    spec.pass(order);
    entries.describe(spec);
  }

  void emit(Source& source) const {
    source.line("store<i64, {}>({} + u64({}) * 8, entries[step].update);", alignment,
                text_of(order), take_entry(source, entries));
  }
};

}  // namespace

void schedule_order(const Sort& sort, Launches& launches) {
  Premises& premises = launches.premises();
  const bool wide = !premises.narrowing.fits(sort.extent) || !premises.narrowing.fits(sort.keys);
  const Entries entries = Entries{.wide = wide}.another(sort.extent, launches);
  const Size blocks = per_call::divide_up(sort.extent, block_threads);
  const Tile tile(sort.code, Extents{sort.extent}, {1}, 1, premises);
  launches.add(ListKeys{tile, sort.key, entries},
               {.schedule = "list keys", .checks = tile.checks(), .blocks = blocks});
  const Entries sorted = schedule_sort(entries, sort.keys - 1, launches);
  const std::int64_t alignment =
      std::min<std::int64_t>(alignment_of(sort.order.pointer, premises.alignments), 8);
  launches.add(WriteOrder{sorted, sort.order, alignment},
               {.schedule = "write order", .blocks = blocks});
}

}  // namespace ixjit::cuda
