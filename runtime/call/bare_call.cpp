// The quick way in for a binding, which makes no Tensor.

#include <absl/container/inlined_vector.h>
#include <algorithm>
#include <ixjit/internal/calls.hpp>

#include "base/arithmetic.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

/// Whether there is a plan that can be run bare.
bool find_bare(Function::State& function, std::span<const BareTensor> inputs,
               std::span<const std::int64_t> numbers, Match& match,
               std::optional<std::size_t> updated = {}) {
  if (function.runtime->options.device.kind != Device::Kind::cpu || function.journal) return false;
  if (!function.literals.empty()) numbers = function.literals;
  Signature signature;
  signature.start(inputs.size(), updated ? 1 : 0, numbers.size());
  for (const BareTensor& input : inputs) {
    if (input.data == nullptr && std::ranges::count(input.shape, 0) == 0) return false;
    signature.add_operand(input.dtype, input.shape, input.strides);
  }
  if (updated) signature.add_operand(inputs[*updated].dtype, inputs[*updated].shape, {});
  for (const std::int64_t number : numbers) signature.add_number(number);
  if (updated) signature.add_overlap(0, *updated, /*is_same=*/true);

  if (!function.table.find(signature, match)) return false;
  const auto* leaf = std::get_if<Leaf>(&match.entry().content);
  return leaf != nullptr && !leaf->writes && !leaf->note &&
         leaf->nesting->kind == Argument::Kind::tensor && match.calls_until_hot() != 1;
}

bool is_dense_and_apart(std::span<const BareTensor> inputs, const BareTensor& updated) {
  const auto bytes_of = [](const BareTensor& tensor) {
    std::optional<ByteSpan> bytes = span_if_valid(tensor.dtype, tensor.shape, tensor.strides);
    const auto start = reinterpret_cast<std::int64_t>(tensor.data);
    if (bytes) bytes = {wrapping_add(start, bytes->begin), wrapping_add(start, bytes->end)};
    return bytes;
  };
  const std::optional<ByteSpan> own = bytes_of(updated);
  return own && own->begin < own->end && spells_row_major(updated.shape, updated.strides) &&
         std::ranges::all_of(
             inputs,
             [&](const BareTensor& input) {
               if (&input == &updated) return true;
               const std::optional<ByteSpan> other = bytes_of(input);
               return other && (other->end <= own->begin || other->begin >= own->end);
             });
}

void run_matched(Function::State& function, const Match& match, std::span<const BareTensor> inputs,
                 void* result, const Context& context) {
  match.count_call();
  absl::InlinedVector<const void*, 16> data;
  for (const BareTensor& input : inputs) data.push_back(input.data);
  match.entry().stage.run(*function.runtime->back_end, match.numbers(), data.data(), &result,
                          context);
}

}  // namespace

bool internal::call_bare_in_place(const Function& function, List<BareTensor> inputs,
                                  std::size_t updated, List<std::int64_t> numbers,
                                  const Context& context) try {
  Function::State& state = Function::State::of(function);
  Match match;
  if (!is_dense_and_apart(inputs, inputs[updated]) ||
      !find_bare(state, inputs, numbers, match, updated)) {
    return false;
  }
  run_matched(state, match, inputs, const_cast<void*>(inputs[updated].data), context);
  return true;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

bool internal::call_bare(const Function& function, List<BareTensor> inputs,
                         List<std::int64_t> numbers, const AllocateBare& allocate,
                         const Context& context) try {
  Function::State& state = Function::State::of(function);
  Match match;
  if (!find_bare(state, inputs, numbers, match)) return false;
  const Stage& stage = match.entry().stage;
  void* result = allocate(stage.result_dtype(0), stage.result_shape(0, match.numbers()));
  run_matched(state, match, inputs, result, context);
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
