// A Function's state, and `infer`. Calls are in call.cpp, and plans in planning.cpp.

#include <algorithm>
#include <atomic>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/function_state.hpp"
#include "runtime/call/function_trace.hpp"
#include "runtime/runtime_state.hpp"
#include "runtime/shapes/open_type.hpp"
#include "runtime/shapes/record.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

class InferTrace final : public FunctionTrace {
 public:
  using FunctionTrace::FunctionTrace;

  bool wants_only_types() const override { return true; }
  std::optional<std::vector<Size>> read(const Expr& /*setting*/) override { return {}; }

 private:
  std::optional<Tally> count(const Expr& /*counted*/, Size /*flags*/) override { return {}; }
};

TensorType without_names(TensorType type) {
  std::ranges::replace_if(type.shape, is_named, unknown);
  if (has_names(type)) type.strides = {};
  return type;
}

/// For a Function that is related to no other.
Digest unique_identity() {
  static std::atomic<std::uint64_t> made = 0;
  return {0, ++made};
}

}  // namespace

Function::State::State(std::shared_ptr<Runtime::State> host, Tracer body,
                       std::optional<std::size_t> operands, JitOptions chosen)
    : runtime(std::move(host)),
      tracer(std::move(body)),
      arity(operands),
      options(std::move(chosen)),
      identity(unique_identity()),
      owner(identity),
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

void validate_outs(std::span<const TensorType> outs, bool may_be_unknown) {
  if (outs.size() > max_operands) {
    fail(ErrorKind::value, "out has {} tensors; the limit is {}", outs.size(), max_operands);
  }
  for (std::size_t out = 0; out < outs.size(); ++out) {
    validate(outs[out], fmt::format("out {}", out), may_be_unknown);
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

std::vector<TensorType> Function::infer(List<TensorType> inputs) const try {
  state_->validate_inputs(inputs, /*may_be_unknown=*/true);
  InferTrace trace(*state_);
  for (const TensorType& type : inputs) trace.add_input(without_names(type));
  return pinned(trace.traced_into(trace.run().results, {}).result_types);
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

void internal::infer_on_tape(const Function& function, List<TensorType> inputs,
                             List<std::int64_t> numbers, const std::vector<bool>& varies) {
  const Function::State& state = Function::State::of(function);
  state.validate_inputs(inputs, /*may_be_unknown=*/true);
  InferTrace trace(state);
  std::size_t next = 0;
  for (const TensorType& type : inputs) {
    OpenType open{type, {}};
    for (std::size_t left = numbers_of(type).size(); left > 0; --left) {
      open.varies.push_back(varies.at(next++));
    }
    trace.add_input(put_on(trace.tape(), open, "an operand"));
  }
  std::vector<Size> passed;
  for (const std::int64_t number : numbers) {
    passed.push_back(varies.at(next++) ? trace.tape().input(number, "a number") : Size(number));
  }
  trace.set_numbers(std::move(passed));
  trace.run();
}

void internal::identify(const Function& function, Identity identity) {
  Function::State& state = Function::State::of(function);
  state.family = digest_of(identity.code);
  state.identity = joined(state.family, digest_of(identity.constants));
  state.number_names = std::move(identity.numbers);
  state.changes = std::make_shared<Changes>(state.runtime->cache->folder(), state.identity);
  state.owner = identity.text.empty() ? state.identity : digest_of(identity.text);
  if (!state.runtime->journals) return;
  std::string options = state.options.deterministic ? "" : R"(, "deterministic": false)";
  if (state.options.integers_first) options += R"(, "integers_first": true)";
  const std::string name =
      identity.text.empty() ? origin_of(state.options.name, {}) : identity.text;
  state.journal = &state.runtime->journals->of(name, identity.operands, options);
}

std::size_t internal::held_bytes(const Function& function) {
  return Function::State::of(function).table.bytes();
}

const std::vector<std::string>& Function::operands() const { return state_->options.operands; }

}  // namespace ixjit
