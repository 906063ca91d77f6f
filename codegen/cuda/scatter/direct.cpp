#include <utility>

#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

struct ApplyDirectly : RowMover {
  void emit(Source& source) const {
    const Thread thread = find_thread(source);
    Evaluation evaluation = evaluation_at(source, thread.item, thread);
    std::vector<Text> results = evaluation.values(value);
    evaluation.address(place);  // a skipped update's other indices are checked too
    if (guard != no_ref) source.line("if (!{}) return;", evaluation.value(guard));

    if (reducer.reads_destination()) {
      const std::vector<Text> own = evaluation.values(place);
      for (std::size_t lane = 0; lane < results.size(); ++lane) {
        const Text first = evaluate(source, lift_of(reducer), own[lane]);
        const Text second = evaluate(source, lift_of(reducer), results[lane]);
        const Text both = evaluate(source, combine_of(reducer), first, second);
        results[lane] = evaluate(source, finish_of(reducer, DType::i64), both, "2");
      }
    }
    evaluation.store(place, std::move(results));
  }
};

}  // namespace

void schedule_direct(const Bands& bands, Launches& launches) {
  const RowMover mover(bands, widest_word, launches.premises());
  launches.add(ApplyDirectly{mover}, mover.launch("direct scatter"));
}

}  // namespace ixjit::cuda
