#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <ixjit/plan.hpp>
#include <memory_resource>

#include "base/fail.hpp"
#include "runtime/call/plan_state.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

/// The types and numbers of a run with named extents: enough for 64 operands.
constexpr std::size_t run_stack_bytes = 24 << 10;

/// The case that serves some extents, and its numbers for them.
class ChosenCase {
 public:
  ChosenCase(const Plan::State& plan, std::span<const std::int64_t> extents,
             std::string_view caller, std::pmr::memory_resource* memory)
      : plan_(plan), extents_(extents), words_(memory) {
    plan.extents.check(extents, caller);
    std::size_t room = 0;
    for (const PlanCase& one : plan.cases) {
      room = std::max(room, one.names.size() + one.stage.replay().words());
    }
    words_.resize(room);
    for (const PlanCase& one : plan.cases) {
      std::int64_t* words = std::ranges::transform(one.names, words_.data(), [&](std::size_t name) {
                              return extents[name];
                            }).out;
      if (!one.names.empty() && !one.stage.replay().run(words_.data(), words)) continue;
      case_ = &one;
      numbers_ = one.names.empty() ? one.stage.planned()
                                   : StageNumbers{words, {words_.data(), one.names.size()}};
      return;
    }
    fail(ErrorKind::value, "{}: {} makes a tensor too large for a plan with named extents", caller,
         plan.extents.spell(extents));
  }

  const PlanCase& planned() const { return *case_; }
  StageNumbers numbers() const { return numbers_; }

  TensorType input(std::size_t index) const {
    return plan_.extents.filled(plan_.inputs[index], extents_);
  }
  TensorType result(std::size_t index) const {
    TensorType type = case_->stage.result_type(index, numbers_);
    type.strides = plan_.extents.filled(plan_.results[index].strides, extents_);
    return type;
  }

 private:
  const Plan::State& plan_;
  std::span<const std::int64_t> extents_;
  std::pmr::vector<std::int64_t> words_;
  const PlanCase* case_ = nullptr;
  StageNumbers numbers_;
};

/// Holds the pointers of one run to a plan's terms.
class RunTerms {
 public:
  RunTerms(const Plan::State& plan, const PlanCase& planned, StageNumbers numbers,
           const Context& context)
      : alignment_(plan.alignment), overlaps_(planned.overlaps) {
    if (context.workspace.empty()) return;
    const std::size_t bytes = planned.stage.workspace_bytes(numbers);
    if (context.workspace.size() < bytes) {
      fail(ErrorKind::value, "run: the workspace has {} bytes, but the plan needs {}",
           context.workspace.size(), bytes);
    }
    workspace_ = context.workspace.first(bytes);
  }

  void check(std::string_view role, std::size_t index, const Footprint& footprint,
             const void* pointer) const {
    if (footprint.span == 0) return;
    if (pointer == nullptr) fail(ErrorKind::value, "run: {} {} is null", role, index);
    if ((reinterpret_cast<std::uintptr_t>(pointer) & (alignment_ - 1)) != 0) {
      fail(ErrorKind::value,
           "run: {} {} is at {}, but the plan assumes an alignment of {}; plan with a smaller one",
           role, index, pointer, alignment_);
    }
    if (workspace_.empty()) return;
    const Footprint workspace{.span = workspace_.size(), .run = workspace_.size()};
    if (may_overlap(workspace, workspace_.data(), footprint, pointer)) {
      fail(ErrorKind::value, "run: {} {} overlaps the workspace", role, index);
    }
  }

  static void check_in_place(const Overlap& promised, List<const void*> inputs,
                             List<void*> results) {
    if (!promised.same || results[promised.result] == inputs[promised.input]) return;
    fail(ErrorKind::value,
         "run: the plan writes result {} in place in input {}, but their pointers differ",
         promised.result, promised.input);
  }

  /// Of one that the pointers have.
  void operator()(const Overlap& overlap) const {
    if (std::ranges::binary_search(overlaps_, overlap, precedes)) return;
    fail(ErrorKind::value,
         "run: result {} overlaps input {}, which the plan does not allow; plan it in place, or "
         "call the function",
         overlap.result, overlap.input);
  }

 private:
  std::size_t alignment_;
  std::span<const Overlap> overlaps_;
  std::span<std::byte> workspace_;
};

void run_fixed(const Plan::State& plan, List<const void*> inputs, List<void*> results,
               const Context& context) {
  const PlanCase& only = plan.cases.front();
  const StageNumbers numbers = only.stage.planned();
  const RunTerms terms(plan, only, numbers, context);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    terms.check("input", input, plan.layouts.input_footprint(input), inputs[input]);
  }
  for (std::size_t result = 0; result < results.size(); ++result) {
    terms.check("result", result, plan.layouts.result_footprint(result), results[result]);
  }
  for (const Overlap& promised : only.overlaps) RunTerms::check_in_place(promised, inputs, results);
  plan.layouts.find_overlaps(inputs.data(), results.data(), std::cref(terms));
  only.stage.run(*plan.runtime->back_end, numbers, inputs.data(), results.data(), context);
}

[[gnu::noinline]] void run_in_range(const Plan::State& plan, List<const void*> inputs,
                                    List<void*> results, const Context& context) {
  std::array<std::byte, run_stack_bytes> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  const ChosenCase chosen(plan, context.extents, "run", &memory);
  const RunTerms terms(plan, chosen.planned(), chosen.numbers(), context);

  std::pmr::vector<TensorType> types(&memory);
  std::pmr::vector<Placed> placed(&memory);
  types.reserve(inputs.size() + results.size());
  placed.reserve(inputs.size() + results.size());
  const auto add = [&](std::string_view role, std::size_t index, const TensorType& made,
                       const void* data) {
    const TensorType& type = types.emplace_back(made);
    const std::optional<Placed> where = place(type, data);
    if (!where) {
      fail(ErrorKind::value, "run: {} {} is {}, whose span in bytes does not fit in 63 bits", role,
           index, to_string(type));
    }
    placed.push_back(*where);
    const Footprint dense{.span = where->span, .run = where->span};
    terms.check(role, index, type.strides.empty() ? dense : footprint_of(type), data);
  };
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    add("input", input, chosen.input(input), inputs[input]);
  }
  for (std::size_t result = 0; result < results.size(); ++result) {
    add("result", result, chosen.result(result), results[result]);
    if (!types.back().strides.empty()) refuse_self_overlap(result, types.back());
  }
  for (const Overlap& promised : chosen.planned().overlaps) {
    if (placed[promised.input].span != 0) RunTerms::check_in_place(promised, inputs, results);
  }
  find_overlaps(std::span(placed).first(inputs.size()), std::span(placed).last(results.size()),
                std::cref(terms));
  chosen.planned().stage.run(*plan.runtime->back_end, chosen.numbers(), inputs.data(),
                             results.data(), context);
}

}  // namespace

void Plan::run(List<const void*> inputs, List<void*> results, const Context& context) const {
  const State& plan = *state_;
  if (inputs.size() != plan.inputs.size() || results.size() != plan.results.size()) {
    fail(ErrorKind::value, "run: got {} inputs and {} results, but the plan has {} and {}",
         inputs.size(), results.size(), plan.inputs.size(), plan.results.size());
  }
  const bool is_fixed = plan.extents.empty() && context.extents.empty();
  (is_fixed ? run_fixed : run_in_range)(plan, inputs, results, context);
}

Plan::Operands Plan::at(List<std::int64_t> extents) const {
  const ChosenCase chosen(*state_, extents, "at", std::pmr::new_delete_resource());
  Operands operands{.workspace_bytes = chosen.planned().stage.workspace_bytes(chosen.numbers())};
  for (std::size_t input = 0; input < inputs().size(); ++input) {
    operands.inputs.push_back(chosen.input(input));
  }
  for (std::size_t result = 0; result < results().size(); ++result) {
    operands.results.push_back(chosen.result(result));
  }
  return operands;
}

const std::vector<ExtentRange>& Plan::extents() const { return state_->extents.ranges(); }

const std::vector<TensorType>& Plan::inputs() const { return state_->inputs; }

const std::vector<TensorType>& Plan::results() const { return state_->results; }

std::size_t Plan::kernels() const {
  std::ptrdiff_t most = 0;
  for (const PlanCase& one : state_->cases) {
    most = std::max(most, std::ranges::count(one.program.steps, false, &Step::only_checks));
  }
  return static_cast<std::size_t>(most);
}

std::size_t Plan::workspace_bytes() const { return state_->workspace_bytes; }

}  // namespace ixjit
