// `Plan::explain`.

#include <fmt/core.h>
#include <ixjit/plan.hpp>

#include "base/out_of_memory.hpp"
#include "runtime/call/plan_state.hpp"

namespace ixjit {
namespace {

std::string guard_text(Size size, Interval allowed) {
  const auto low = static_cast<std::int64_t>(allowed.low);
  const auto high = static_cast<std::int64_t>(allowed.high);
  const std::string formula = size.formula();
  if (allowed.low == allowed.high) return fmt::format("{} == {}", formula, low);
  if (allowed.high != high) return fmt::format("{} >= {}", formula, low);
  if (allowed.low != low) return fmt::format("{} <= {}", formula, high);
  return fmt::format("{} <= {} <= {}", low, formula, high);
}

/// On a Tape of its own, whose inputs are the names, so that formulas are spelled in those.
std::string case_text(const Plan::State& plan, std::size_t number, std::string_view stage) {
  const PlanCase& planned = plan.cases[number];
  Tape tape;
  const Tape::Recording recording(tape);
  std::vector<Size> extents;
  for (const auto& [name, least, most] : plan.extents.ranges()) {
    extents.push_back(tape.input(planned.extents[extents.size()], name));
    tape.guard_order(least, 0, extents.back());
    tape.guard_order(extents.back(), 0, most);
  }
  std::vector<Size> inputs;
  for (const std::size_t name : planned.names) inputs.push_back(extents[name]);
  tape.adopt(planned.tape, inputs);

  std::string heading = fmt::format("## case {} of {}", number + 1, plan.cases.size());
  for (const auto& guard : planned.guards) {
    heading += &guard == planned.guards.data() ? ", where " : " and ";
    heading += guard_text(guard.first, guard.second);
  }
  std::string text = planned.stage.explain(planned.program, stage);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return heading + '\n' + text;
}

}  // namespace

std::string Plan::explain(std::string_view stage) const try {
  const PlanCase& first = state_->cases.front();
  if (state_->extents.empty()) return first.stage.explain(first.program, stage);
  std::string text;
  for (std::size_t number = 0; number < state_->cases.size(); ++number) {
    text += (number == 0 ? "" : "\n") + case_text(*state_, number, stage);
  }
  return text;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
