// The quick way in for a binding, which makes no Tensor.

#include <absl/container/inlined_vector.h>
#include <algorithm>
#include <ixjit/internal/calls.hpp>

#include "base/out_of_memory.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {

bool internal::call_bare(const Function& function, List<BareTensor> inputs,
                         List<std::int64_t> numbers, const AllocateBare& allocate,
                         const Context& context) try {
  Function::State& state = Function::State::of(function);
  if (state.runtime->options.device.kind != Device::Kind::cpu) return false;
  if (!state.literals.empty()) numbers = std::span<const std::int64_t>(state.literals);
  Signature signature;
  absl::InlinedVector<const void*, 16> data;
  signature.start(inputs.size(), 0, numbers.size());
  for (const BareTensor& input : inputs) {
    if (input.data == nullptr && std::ranges::count(input.shape, 0) == 0) return false;
    signature.add_operand(input.dtype, input.shape, input.strides);
    data.push_back(input.data);
  }
  for (const std::int64_t number : numbers) signature.add_number(number);

  Match match;
  if (!state.table.find(signature, match)) return false;
  const auto* leaf = std::get_if<Leaf>(&match.entry().content);
  if (leaf == nullptr || leaf->writes || leaf->note ||
      leaf->nesting->kind != Argument::Kind::tensor || match.calls_until_hot() == 1) {
    return false;
  }
  match.count_call();
  const Stage& stage = match.entry().stage;
  void* result = allocate(stage.result_dtype(0), stage.result_shape(0, match.numbers()));
  stage.run(*state.runtime->back_end, match.numbers(), data.data(), &result, context);
  return true;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
