#include "codegen/cuda/schedule.hpp"

#include "base/overloaded.hpp"
#include "codegen/cuda/fold/folds.hpp"
#include "codegen/cuda/mask/masks.hpp"
#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/choice.hpp"

namespace ixjit::cuda {
namespace {

void schedule_transfer(const Transfer& transfer, Launches& launches) {
  launches.begin_transfer();
  std::visit(Overloaded{[&](const Move& move) { schedule_move(move, launches); },
                        [&](const Scatter& scatter) { schedule_scatter(scatter, launches); },
                        [&](const Fold& fold) { schedule_fold(fold, launches); },
                        [&](const Sort& sort) { schedule_order(sort, launches); },
                        [&](const Count& count) { schedule_count(count, launches); },
                        [&](const Compact& compact) { schedule_compact(compact, launches); }},
             transfer);
}

}  // namespace

Launches schedule(std::span<const Transfer* const> transfers, Baking baking,
                  const Alignments& alignments, Size workspace_bytes) {
  const auto schedule_all = [&](bool is_hopeful) {
    Launches launches(baking, {alignments, Narrowing(is_hopeful)}, workspace_bytes);
    for (const Transfer* transfer : transfers) schedule_transfer(*transfer, launches);
    return launches;
  };
  Launches narrow = schedule_all(true);
  if (narrow.premises().narrowing.holds()) return narrow;
  return schedule_all(false);
}

}  // namespace ixjit::cuda
