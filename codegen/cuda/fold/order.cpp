// A Sort, by the scatters' radix sort.

#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/fold/folds.hpp"
#include "codegen/cuda/scatter/sort.hpp"

namespace ixjit::cuda {
namespace {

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
    entries.declare(source, "entries");
    source.line("const {0} step = {1};", entries.field_type(), thread_number(entries.field_type()));
    source.line(
        "if (step < entries_count) store<i64, {}>({} + u64(step) * 8, entries[step].update);",
        alignment, text_of(order));
  }
};

}  // namespace

void schedule_order(const Sort& sort, Launches& launches) {
  Premises& premises = launches.premises();
  const Bands by_key({.loops = {{sort.extent, 0, true}},
                      .code = sort.code,
                      .value = sort.key,
                      .coordinates = {{sort.key, sort.keys, 0}}});
  const Entries sorted = schedule_sort(KeyFinder(by_key, premises), launches);
  const std::int64_t alignment =
      std::min<std::int64_t>(alignment_of(sort.order.pointer, premises.alignments), 8);
  launches.add(
      WriteOrder{sorted, sort.order, alignment},
      {.schedule = "write order", .blocks = per_call::divide_up(sort.extent, block_threads)});
}

}  // namespace ixjit::cuda
