// The ways to compile a Function with no data: `plan`, `plan_like` and `precompile`.

#include <algorithm>
#include <bit>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/plan_trace.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/shapes/open_type.hpp"

namespace ixjit {
namespace {

/// Without strides that are row-major whatever the names are, since a call drops those.
TensorType as_called(const TensorType& type) {
  Polynomial dense = 1;
  const auto formula_of = [](std::int64_t number) {
    return is_named(number) ? polynomial_of(static_cast<Atom>(number)) : Polynomial(number);
  };
  for (std::size_t axis = type.strides.size(); axis-- > 0;) {
    const bool is_unused = type.shape[axis] == 1 && type.strides[axis] == 0;
    if (!is_unused && formula_of(type.strides[axis]) != dense) return type;
    dense = dense * formula_of(type.shape[axis]);
  }
  return {type.dtype, type.shape};
}

/// Refuses those that are malformed.
PlanTerms terms_of(const Function& function, std::span<const TensorType> inputs,
                   const PlanOptions& options, std::span<const std::int64_t> numbers) {
  const Function::State& state = Function::State::of(function);
  std::vector<TensorType> all(inputs.begin(), inputs.end());
  all.insert(all.end(), options.results.begin(), options.results.end());
  PlanTerms terms{state, {inputs.begin(), inputs.end()}, options, {all, options.extents}};
  terms.numbers = numbers;

  const bool is_range = !terms.extents.empty();
  state.validate_inputs(inputs, /*may_be_unknown=*/is_range);
  validate_outs(options.results, /*may_be_unknown=*/is_range);
  for (std::size_t input = 0; input < inputs.size() && is_range; ++input) {
    if (!is_known(inputs[input].shape)) {
      fail(ErrorKind::value, "plan: operand {} is {}; give that extent a name or a number",
           state.name_of(input), to_string(inputs[input]));
    }
    terms.inputs[input] = as_called(inputs[input]);
  }
  terms.is_for_calls = is_range;

  std::size_t& alignment = terms.options.alignment;
  if (alignment == 0) alignment = state.runtime->back_end->useful_alignment();
  if (!std::has_single_bit(alignment)) {
    fail(ErrorKind::value, "plan: the alignment {} is not a power of two", alignment);
  }
  return terms;
}

/// Calls on such inputs will let the same numbers vary, and so find what was compiled.
void declare_inputs(const PlanTerms& terms) {
  terms.function.runtime->declarations.add(terms.function.owner, terms.inputs,
                                           terms.extents.ranges());
}

/// Compiles by `plan`, and records the terms if that lacked kernels.
template <class Work>
auto recording(const PlanTerms& terms, const Work& plan) {
  const std::uint64_t before = KernelCache::tally().not_stored;
  auto made = plan();
  if (!terms.function.journal) return made;
  Journal::Use use{terms.inputs, terms.numbers, {}, KernelCache::tally().not_stored != before};
  for (const Overlap& overlap : made->cases.front().overlaps) {
    use.in_place.resize(made->results.size());
    if (overlap.same) use.in_place[overlap.result] = terms.function.name_of(overlap.input);
  }
  use.note_layouts(terms.options.results);
  terms.function.journal->note_plan(use, terms.extents.ranges());
  return made;
}

std::shared_ptr<Plan::State> plan_fixed(const PlanTerms& terms) {
  PlanTrace trace(terms, {});
  auto plan = std::make_shared<Plan::State>();
  const Stage& stage = plan->cases.emplace_back(trace.plan()).stage;
  plan->workspace_bytes = stage.workspace_bytes(stage.planned());
  plan->results = pinned(trace.result_types());
  plan->layouts = Layouts(terms.inputs, plan->results);
  return plan;
}

/// The results' strides, which are never computed: they are given, or are those of an input.
void copy_strides(const PlanTerms& terms, Plan::State& plan) {
  for (std::size_t result = 0; result < terms.options.results.size(); ++result) {
    plan.results[result].strides = terms.options.results[result].strides;
  }
  for (const Overlap& overlap : plan.cases.front().overlaps) {
    plan.results[overlap.result].strides = terms.inputs[overlap.input].strides;
  }
}

Plan make_plan(const PlanTerms& terms) {
  const bool is_range = !terms.extents.empty();
  const std::shared_ptr<Plan::State> plan = recording(terms, [&] {
    return is_range ? plan_range(terms, /*takes_masks=*/false) : plan_fixed(terms);
  });
  plan->runtime = terms.function.runtime;
  plan->extents = terms.extents;
  plan->inputs = terms.inputs;
  plan->alignment = terms.options.alignment;
  if (is_range) {
    copy_strides(terms, *plan);
    declare_inputs(terms);
  }
  return Plan(plan);
}

}  // namespace

Plan Function::plan(List<TensorType> inputs, const PlanOptions& options) const {
  return plan_with_numbers(*this, inputs, options, {});
}

Plan internal::plan_with_numbers(const Function& function, List<TensorType> inputs,
                                 const PlanOptions& options, List<std::int64_t> numbers) try {
  return make_plan(terms_of(function, inputs, options, numbers));
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Plan internal::plan_like(const Function& function, List<Tensor> inputs, List<Tensor> out,
                         List<std::int64_t> numbers) try {
  const std::vector<TensorType> types = types_of(inputs);
  const PlanOptions options{.results = types_of(out)};
  Function::State::of(function).validate_inputs(types);
  validate_outs(options.results);
  PlanTerms terms = terms_of(function, types, options, numbers);

  std::vector<const void*> input_data;
  std::vector<void*> out_data;
  for (const Tensor& input : inputs) input_data.push_back(input.data());
  for (const Tensor& tensor : out) out_data.push_back(tensor.data());
  std::size_t& alignment = terms.options.alignment;
  alignment = common_alignment(out, common_alignment(inputs, alignment));
  terms.overlaps = Layouts(types, options.results).overlaps(input_data.data(), out_data.data());
  return make_plan(terms);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

void internal::precompile(const Function& function, List<TensorType> inputs,
                          const PlanOptions& options, double true_share, List<std::int64_t> numbers,
                          bool skips_invalid) try {
  if (!(true_share >= 0 && true_share <= 1)) {
    fail(ErrorKind::value, "precompile: true_share is {}; it must be from 0 to 1", true_share);
  }
  PlanTerms terms = terms_of(function, inputs, options, numbers);
  terms.is_for_calls = true;
  const bool is_bundled = terms.function.runtime->cache->gathered() != nullptr;
  terms.skips_invalid = skips_invalid || terms.extents.empty();
  if (terms.extents.empty() && !is_bundled) {
    const auto guess = [true_share](PlanTrace& /*trace*/, Size flags) {
      return least(
          static_cast<std::int64_t>(true_share * static_cast<double>(flags.hint() - 1)) + 1, flags);
    };
    PlanTrace(terms, {}, guess).plan();
  } else {
    plan_range(terms, /*takes_masks=*/true);
  }
  declare_inputs(terms);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
