#include <utility>

#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

struct ApplyDirectly : RowMover {
  void emit(Source& source) const {
    const Thread thread = find_thread(source);
    Evaluation evaluation = evaluate(source, thread.item, thread);
    std::vector<Text> results = evaluation.values(value);
    evaluation.address(place);  // a skipped update's other indices are checked too
    if (guard != no_ref) source.line("if (!{}) return;", evaluation.value(guard));

    if (reducer.reads_destination()) {
      const std::vector<Text> own = evaluation.values(place);
      for (std::size_t lane = 0; lane < results.size(); ++lane) {
        const Text first = reducer.start(source, own[lane]);
        const Text both = reducer.combine(first, reducer.start(source, results[lane]));
        results[lane] = reducer.finish(source, source.let(reducer.type(), both), "2");
      }
    }
    evaluation.store(place, std::move(results));
  }
};

}  // namespace

void schedule_direct(const Updates& updates, Launches& launches) {
  const RowMover mover(updates, updates.count(), widest_word, launches.alignments());
  launches.add(ApplyDirectly{mover}, mover.launch("direct scatter"));
}

}  // namespace ixjit::cuda
