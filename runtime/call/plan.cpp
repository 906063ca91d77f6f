#include <algorithm>
#include <cstdint>
#include <ixjit/plan.hpp>

#include "base/deep_stack.hpp"
#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "runtime/call/plan_state.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

void check_pointer(const Plan::State& plan, std::string_view role, std::size_t index,
                   const Footprint& footprint, const void* pointer, const Context& context) {
  if (footprint.span == 0) return;
  if (pointer == nullptr) fail(ErrorKind::value, "run: {} {} is null", role, index);
  if ((reinterpret_cast<std::uintptr_t>(pointer) & (plan.alignment - 1)) != 0) {
    fail(ErrorKind::value,
         "run: {} {} is at {}, but the plan assumes an alignment of {}; plan with a smaller one",
         role, index, pointer, plan.alignment);
  }
  if (plan.stage.workspace_bytes(plan.stage.planned()) == 0 || context.workspace.empty()) return;
  const Footprint workspace{.span = plan.stage.workspace_bytes(plan.stage.planned()),
                            .run = plan.stage.workspace_bytes(plan.stage.planned())};
  if (may_overlap(workspace, context.workspace.data(), footprint, pointer)) {
    fail(ErrorKind::value, "run: {} {} overlaps the workspace", role, index);
  }
}

void check_overlaps(const Plan::State& plan, const void* const* inputs, void* const* results) {
  for (const Overlap& promised : plan.overlaps) {
    if (promised.same && results[promised.result] != inputs[promised.input]) {
      fail(ErrorKind::value,
           "run: the plan writes result {} in place in input {}, but their pointers differ",
           promised.result, promised.input);
    }
  }
  plan.layouts.find_overlaps(inputs, results, [&plan](const Overlap& overlap) {
    if (std::ranges::binary_search(plan.overlaps, overlap, precedes)) return;
    fail(ErrorKind::value,
         "run: result {} overlaps input {}, which the plan does not allow; plan it in place, or "
         "call the function",
         overlap.result, overlap.input);
  });
}

}  // namespace

void Plan::run(List<const void*> inputs, List<void*> results, const Context& context) const {
  const State& plan = *state_;
  const Layouts& layouts = plan.layouts;
  if (inputs.size() != layouts.inputs().size() || results.size() != layouts.results().size()) {
    fail(ErrorKind::value, "run: got {} inputs and {} results, but the plan has {} and {}",
         inputs.size(), results.size(), layouts.inputs().size(), layouts.results().size());
  }
  if (!context.workspace.empty() &&
      context.workspace.size() < plan.stage.workspace_bytes(plan.stage.planned())) {
    fail(ErrorKind::value, "run: the workspace has {} bytes, but the plan needs {}",
         context.workspace.size(), plan.stage.workspace_bytes(plan.stage.planned()));
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    check_pointer(plan, "input", input, layouts.input_footprint(input), inputs[input], context);
  }
  for (std::size_t result = 0; result < results.size(); ++result) {
    check_pointer(plan, "result", result, layouts.result_footprint(result), results[result],
                  context);
  }
  check_overlaps(plan, inputs.data(), results.data());
  plan.stage.run(*plan.runtime->back_end, plan.stage.planned(), inputs.data(), results.data(),
                 context);
}

const std::vector<TensorType>& Plan::inputs() const { return state_->layouts.inputs(); }

const std::vector<TensorType>& Plan::results() const { return state_->layouts.results(); }

std::size_t Plan::kernels() const {
  return static_cast<std::size_t>(
      std::ranges::count(state_->program.steps, false, &Step::only_checks));
}

std::size_t Plan::workspace_bytes() const {
  return state_->stage.workspace_bytes(state_->stage.planned());
}

std::string Plan::explain(std::string_view stage) const try {
  if (stage == "transfer") return to_string(state_->program);
  if (!stage.empty()) {
    return on_deep_stack([&] { return state_->stage.executable().explain(stage); });
  }
  return fmt::format("# transfer\n{}\n# schedule\n{}", explain("transfer"), explain("schedule"));
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
