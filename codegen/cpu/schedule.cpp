#include "codegen/cpu/schedule.hpp"

#include "base/overloaded.hpp"
#include "codegen/cpu/mask/masks.hpp"
#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/scatter/choice.hpp"

namespace ixjit::cpu {

Kernel schedule(const Transfer& transfer, const CpuTarget& target, Baking& baking,
                std::int64_t workspace_bytes) {
  Kernel kernel(target, baking, workspace_bytes);
  std::visit(Overloaded{
                 [&](const Move& move) {
                   if (!schedule_masked_assignment(move, kernel)) schedule_move(move, kernel);
                 },
                 [&](const Count& count) { schedule_count(count, kernel); },
                 [&](const Compact& compact) { schedule_compact(compact, kernel); },
                 [&](const Scatter& scatter) { schedule_scatter(scatter, kernel); },
             },
             transfer);
  return kernel;
}

}  // namespace ixjit::cpu
