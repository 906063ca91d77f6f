#include "codegen/cpu/schedule.hpp"

#include "base/overloaded.hpp"
#include "codegen/cpu/fold/choice.hpp"
#include "codegen/cpu/fold/counting_sort.hpp"
#include "codegen/cpu/mask/masks.hpp"
#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/scatter/choice.hpp"

namespace ixjit::cpu {

Kernel schedule(const Transfer& transfer, const CpuTarget& target, Baking baking,
                Size workspace_bytes, std::optional<std::size_t> variant) {
  Kernel kernel(target, baking, workspace_bytes, variant);
  std::visit(Overloaded{
                 [&](const Move& move) {
                   if (!schedule_masked_assignment(move, kernel)) schedule_move(move, kernel);
                 },
                 [&](const Count& count) { schedule_count(count, kernel); },
                 [&](const Compact& compact) { schedule_compact(compact, kernel); },
                 [&](const Scatter& scatter) { schedule_scatter(scatter, kernel); },
                 [&](const Fold& fold) { schedule_fold(fold, kernel); },
                 [&](const Sort& sort) { schedule_counting_sort(sort, kernel); },
             },
             transfer);
  return kernel;
}

}  // namespace ixjit::cpu
