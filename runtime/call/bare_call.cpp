// The quick way in for a binding, which makes no Tensor.

#include <absl/container/inlined_vector.h>
#include <algorithm>
#include <ixjit/internal/calls.hpp>

#include "base/out_of_memory.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

/// Whether there is a plan that can be run bare.
bool find_bare(Function::State& function, std::span<const BareTensor> inputs,
               std::span<const std::int64_t> numbers, Match& match) {
  if (function.runtime->options.device.kind != Device::Kind::cpu) return false;
  if (!function.literals.empty()) numbers = function.literals;
  Signature signature;
  signature.start(inputs.size(), 0, numbers.size());
  for (const BareTensor& input : inputs) {
    if (input.data == nullptr && std::ranges::count(input.shape, 0) == 0) return false;
    signature.add_operand(input.dtype, input.shape, input.strides);
  }
  for (const std::int64_t number : numbers) signature.add_number(number);

  if (!function.table.find(signature, match)) return false;
  const auto* leaf = std::get_if<Leaf>(&match.entry().content);
  return leaf != nullptr && !leaf->writes && !leaf->note &&
         leaf->nesting->kind == Argument::Kind::tensor && match.calls_until_hot() != 1;
}

}  // namespace

bool internal::call_bare(const Function& function, List<BareTensor> inputs,
                         List<std::int64_t> numbers, const AllocateBare& allocate,
                         const Context& context) try {
  Function::State& state = Function::State::of(function);
  Match match;
  if (!find_bare(state, inputs, numbers, match)) return false;
  match.count_call();
  absl::InlinedVector<const void*, 16> data;
  for (const BareTensor& input : inputs) data.push_back(input.data);
  const Stage& stage = match.entry().stage;
  void* result = allocate(stage.result_dtype(0), stage.result_shape(0, match.numbers()));
  stage.run(*state.runtime->back_end, match.numbers(), data.data(), &result, context);
  return true;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

std::optional<Rerun> internal::rerun_of(const Function& function, List<BareTensor> inputs,
                                        List<std::int64_t> numbers) {
  Function::State& state = Function::State::of(function);
  const auto match = std::make_shared<Match>();
  if (!find_bare(state, inputs, numbers, *match)) return std::nullopt;
  const Stage& stage = match->entry().stage;
  return Rerun{stage.result_type(0, match->numbers()),
               [runtime = state.runtime, match, &stage](const void* const* data, void* result,
                                                        const Context& context) {
                 stage.run(*runtime->back_end, match->numbers(), data, &result, context);
               }};
}

}  // namespace ixjit
