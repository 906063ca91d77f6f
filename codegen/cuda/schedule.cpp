#include "codegen/cuda/schedule.hpp"

#include "base/overloaded.hpp"
#include "codegen/cuda/mask/masks.hpp"
#include "codegen/cuda/move/choice.hpp"
#include "codegen/cuda/scatter/choice.hpp"

namespace ixjit::cuda {
namespace {

void schedule_transfer(const Transfer& transfer, Launches& launches) {
  launches.begin_transfer();
  std::visit(Overloaded{[&](const Move& move) { schedule_move(move, launches); },
                        [&](const Scatter& scatter) { schedule_scatter(scatter, launches); },
                        [&](const Count& count) { schedule_count(count, launches); },
                        [&](const Compact& compact) { schedule_compact(compact, launches); }},
             transfer);
}

}  // namespace

Launches schedule(std::span<const Transfer* const> transfers, Baking& baking,
                  const Alignments& alignments, Size workspace_bytes) {
  Launches launches(baking, alignments, workspace_bytes);
  for (const Transfer* transfer : transfers) schedule_transfer(*transfer, launches);
  return launches;
}

}  // namespace ixjit::cuda
