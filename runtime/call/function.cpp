// A Function on types alone: `infer`, `plan` and `precompile`. Calls are in call.cpp.

#include <algorithm>
#include <atomic>
#include <bit>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/call/function_trace.hpp"
#include "runtime/call/plan_state.hpp"
#include "runtime/call/writes.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/shapes/record.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

Alignments all_aligned_to(std::size_t alignment) {
  return {static_cast<std::int64_t>(std::min<std::size_t>(alignment, INT64_C(1) << 62))};
}

class InferTrace final : public FunctionTrace {
 public:
  using FunctionTrace::FunctionTrace;

  std::optional<std::vector<Size>> read(const Expr& /*setting*/) override { return {}; }

 private:
  std::optional<Tally> count(const Expr& /*counted*/, Size /*flags*/) override { return {}; }
};

class PlanTrace : public FunctionTrace {
 public:
  using FunctionTrace::FunctionTrace;

  std::optional<std::vector<Size>> read(const Expr& setting) override {
    fail(ErrorKind::value,
         "plan: a setting depends on the data of {}, so there is no one plan; call the function, "
         "or give the setting as a number",
         name_of(setting).value_or("a tensor"));
  }

 private:
  std::optional<Tally> count(const Expr& /*counted*/, Size /*flags*/) override {
    fail(ErrorKind::value,
         "plan: a shape depends on a mask's data, so there is no one plan; call the function, or "
         "use compact, whose shape is fixed");
  }
};

/// Compiles each mask's count, and guesses what it would find.
class GuessingTrace final : public PlanTrace {
 public:
  GuessingTrace(const Function::State& function, std::size_t alignment, double true_share)
      : PlanTrace(function), alignment_(alignment), true_share_(true_share) {}

 private:
  std::optional<Tally> count(const Expr& counted, Size flags) override {
    const Traced& stage = probing(counted);
    const Stage compiled(*function().runtime, stage, lower(stage),
                         {function().options.name, all_aligned_to(alignment_)});
    carry();
    const auto guess =
        static_cast<std::int64_t>(true_share_ * static_cast<double>(flags.hint() - 1));
    return Tally{add_input({counted.dtype(), shape_of(counted)}), least(guess + 1, flags)};
  }

  std::size_t alignment_;
  double true_share_;
};

/// For a Function that is related to no other.
Digest unique_identity() {
  static std::atomic<std::uint64_t> made = 0;
  return {0, ++made};
}

/// Gives each result that is an input that input's layout, and lists the pairs.
void place_in_inputs(Traced& traced, const PlanOptions& options, const Function::State& function) {
  if (!options.in_place.empty() && options.in_place.size() != traced.results.size()) {
    fail(ErrorKind::value, "plan: in_place has {} entries, but there are {} results",
         options.in_place.size(), traced.results.size());
  }
  std::vector<bool> taken(traced.inputs.size());
  for (std::size_t result = 0; result < options.in_place.size(); ++result) {
    const std::optional<std::size_t> chosen = options.in_place[result];
    if (!chosen) continue;
    const std::size_t input = *chosen;
    if (input >= traced.inputs.size()) {
      fail(ErrorKind::value, "plan: in_place names input {}, but there are {}", input,
           traced.inputs.size());
    }
    SizedType& type = traced.result_types[result];
    const SizedType& host = traced.inputs[input];
    if (type.dtype != host.dtype || type.shape != host.shape ||
        (!options.results.empty() && type != host)) {
      fail(ErrorKind::value, "plan: result {} is {}, so it cannot be in place in {}, which is {}",
           result, to_string(type), function.name_of(input), to_string(host));
    }
    type = host;
    if (is_empty(type.shape)) continue;
    if (taken[input]) {
      fail(ErrorKind::value, "plan: two results are in place in {}", function.name_of(input));
    }
    taken[input] = true;
    traced.overlaps.push_back({result, input, true});
  }
}

/// Refuses terms that are malformed, and gives the alignment that they assume.
std::size_t check_terms(const Function::State& function, std::span<const TensorType> inputs,
                        const PlanOptions& options) {
  function.validate_inputs(inputs);
  validate_outs(options.results);
  if (options.alignment == 0) return function.runtime->back_end->useful_alignment();
  if (!std::has_single_bit(options.alignment)) {
    fail(ErrorKind::value, "plan: the alignment {} is not a power of two", options.alignment);
  }
  return options.alignment;
}

/// `overlaps` are those beyond what `options` says.
Plan make_plan(PlanTrace& trace, std::span<const TensorType> inputs, const PlanOptions& options,
               std::size_t alignment, std::vector<Overlap> overlaps = {}) {
  const Function::State& function = trace.function();
  for (const TensorType& type : inputs) trace.add_input(type);
  const auto is_set = [](const auto& input) { return input.has_value(); };
  trace.set_in_place(!overlaps.empty() || std::ranges::any_of(options.in_place, is_set));
  const std::vector<SizedType> layouts(options.results.begin(), options.results.end());
  Traced traced = trace.traced_into(trace.run().results, layouts);
  trace.inputs_read(traced);  // refuses those of other traces
  traced.overlaps = std::move(overlaps);
  place_in_inputs(traced, options, function);
  if (!trace.effects().writes.empty()) const Writes added(trace, traced);

  Runtime::State& runtime = *function.runtime;
  auto plan = std::make_shared<Plan::State>();
  plan->runtime = function.runtime;
  plan->layouts = Layouts(pinned(traced.inputs), pinned(traced.result_types));
  plan->overlaps = traced.overlaps;
  plan->alignment = alignment;
  plan->program = lower(traced);
  plan->stage = Stage(runtime, traced, plan->program,
                      {.name = function.options.name,
                       .alignments = all_aligned_to(alignment),
                       .is_explained = true});
  ++runtime.plans;
  return Plan(std::move(plan));
}

}  // namespace

Function::State::State(std::shared_ptr<Runtime::State> owner, Tracer body,
                       std::optional<std::size_t> operands, JitOptions chosen)
    : runtime(std::move(owner)),
      tracer(std::move(body)),
      arity(operands),
      options(std::move(chosen)),
      identity(unique_identity()),
      family(identity),
      changes(std::make_shared<Changes>(runtime->cache->folder(), std::nullopt)) {
  if (!arity) return;
  if (options.operands.size() > *arity) {
    fail(ErrorKind::value, "jit: {} operands are named, but the function takes {}",
         options.operands.size(), *arity);
  }
  while (options.operands.size() < *arity) {
    options.operands.push_back(name_of(options.operands.size()));
  }
}

std::string Function::State::name_of(std::size_t input) const {
  return input < options.operands.size() ? options.operands[input] : fmt::format("x{}", input);
}

void Function::State::validate_inputs(std::span<const TensorType> inputs,
                                      bool may_be_unknown) const {
  if (inputs.size() > max_operands) {
    fail(ErrorKind::value, "{} operands were given; the limit is {}", inputs.size(), max_operands);
  }
  if (arity && inputs.size() != *arity) {
    constexpr std::size_t most_listed = 8;
    std::string names;
    for (std::size_t input = 0; input < std::min(*arity, most_listed); ++input) {
      names += (input == 0 ? "" : ", ") + name_of(input);
    }
    fail(ErrorKind::value, "the function takes {} operand{} ({}{}), but was given {}", *arity,
         *arity == 1 ? "" : "s", names, *arity > most_listed ? ", ..." : "", inputs.size());
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    validate(inputs[input], "operand " + name_of(input), may_be_unknown);
  }
}

void validate_outs(std::span<const TensorType> outs) {
  if (outs.size() > max_operands) {
    fail(ErrorKind::value, "out has {} tensors; the limit is {}", outs.size(), max_operands);
  }
  for (std::size_t out = 0; out < outs.size(); ++out) {
    validate(outs[out], fmt::format("out {}", out));
  }
}

std::vector<TensorType> types_of(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) types.push_back(tensor.type());
  return types;
}

std::size_t common_alignment(std::span<const Tensor> tensors, std::size_t most) {
  std::uintptr_t bits = most;
  for (const Tensor& tensor : tensors) {
    if (!is_empty(tensor.shape())) bits |= reinterpret_cast<std::uintptr_t>(tensor.data());
  }
  return bits & -bits;
}

Plan Function::plan(List<TensorType> inputs, const PlanOptions& options) const try {
  PlanTrace trace(*state_);
  return make_plan(trace, inputs, options, check_terms(*state_, inputs, options));
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

void internal::precompile(const Function& function, List<TensorType> inputs,
                          const PlanOptions& options, double true_share) try {
  if (!(true_share >= 0 && true_share <= 1)) {
    fail(ErrorKind::value, "precompile: true_share is {}; it must be from 0 to 1", true_share);
  }
  const Function::State& state = Function::State::of(function);
  const std::size_t alignment = check_terms(state, inputs, options);
  GuessingTrace trace(state, alignment, true_share);
  make_plan(trace, inputs, options, alignment);
  std::vector<OpenType> declared;
  for (const TensorType& type : inputs) declared.push_back({type, {}});
  state.runtime->declarations.add(state.identity, declared);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Plan internal::plan_like(const Function& function, List<Tensor> inputs, List<Tensor> out) try {
  const Function::State& state = Function::State::of(function);
  const std::vector<TensorType> types = types_of(inputs);
  const PlanOptions options{.results = types_of(out)};
  const std::size_t useful = check_terms(state, types, options);

  std::vector<const void*> input_data;
  std::vector<void*> out_data;
  for (const Tensor& input : inputs) input_data.push_back(input.data());
  for (const Tensor& tensor : out) out_data.push_back(tensor.data());
  PlanTrace trace(state);
  return make_plan(trace, types, options, common_alignment(out, common_alignment(inputs, useful)),
                   Layouts(types, options.results).overlaps(input_data.data(), out_data.data()));
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

std::vector<TensorType> Function::infer(List<TensorType> inputs) const try {
  state_->validate_inputs(inputs, /*may_be_unknown=*/true);
  InferTrace trace(*state_);
  for (const TensorType& type : inputs) trace.add_input(type);
  return pinned(trace.traced_into(trace.run().results, {}).result_types);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

void internal::identify(const Function& function, Identity identity) {
  Function::State& state = Function::State::of(function);
  state.family = digest_of(identity.code);
  state.identity = joined(state.family, digest_of(identity.constants));
  state.number_names = std::move(identity.numbers);
  state.changes = std::make_shared<Changes>(state.runtime->cache->folder(), state.identity);
}

std::size_t internal::held_bytes(const Function& function) {
  return Function::State::of(function).table.bytes();
}

const std::vector<std::string>& Function::operands() const { return state_->options.operands; }

}  // namespace ixjit
