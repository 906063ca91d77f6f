#include "runtime/call/function_trace.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/tensor_type.hpp"
#include "runtime/runtime_state.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

Nesting flatten(const Argument& returned, std::vector<Expr>& results, std::size_t depth) {
  using Kind = Argument::Kind;
  Nesting nesting{returned.kind()};
  if (returned.kind() == Kind::tensor) {
    if (results.size() == max_operands) {
      fail(ErrorKind::value, "a function may give {} results at most", max_operands);
    }
    results.push_back(returned.tensor());
  } else if (returned.is_sequence()) {
    if (depth == max_text_depth) {
      fail(ErrorKind::value, "a function's results may be nested {} deep at most", max_text_depth);
    }
    for (const Argument& item : returned.items()) {
      nesting.items.push_back(flatten(item, results, depth + 1));
    }
  } else if (returned.kind() == Kind::number) {
    fail(ErrorKind::type,
         "a function must give tensors, not a number; full([], value, dtype) makes one of it");
  } else if (returned.kind() != Kind::none) {
    fail(ErrorKind::type, "a function must give tensors, or lists and tuples of them");
  }
  return nesting;
}

FunctionTrace& current_trace() { return dynamic_cast<FunctionTrace&>(Trace::current()); }

}  // namespace

void internal::expect_writes() { Trace::current().set_in_place(true); }

void internal::declare(Effects effects) { current_trace().effects() = std::move(effects); }

Size internal::passed_number(std::size_t index) {
  const std::vector<Size>& numbers = current_trace().numbers();
  if (index >= numbers.size()) {
    fail(ErrorKind::value, "the function asks for number {}, but was passed {}", index,
         numbers.size());
  }
  return numbers[index];
}

std::vector<Size> internal::operand_strides(std::size_t input) {
  const Shape strides = strides_of(current_trace().input_type(input));
  return {strides.begin(), strides.end()};
}

std::shared_ptr<const Tape> internal::current_tape() { return current_trace().shared_tape(); }

void internal::adopt_tape(std::shared_ptr<const Tape> earlier, std::size_t first_number) {
  FunctionTrace& trace = current_trace();
  const std::span<const Size> numbers = trace.numbers();
  trace.tape().adopt(std::move(earlier), numbers.subspan(std::min(first_number, numbers.size())));
}

FunctionTrace::FunctionTrace(const Function::State& function)
    : function_(function),
      interrupts_(function.runtime->interrupt_check),
      numbers_(function.literals.begin(), function.literals.end()),
      stage_{.deterministic = function.options.deterministic} {}

Expr FunctionTrace::add(Expr expr, const SizedType& type) {
  indices_.emplace(expr.node().get(), inputs_.size());
  stage_.inputs.push_back(type);
  if (is_known(type.shape)) {
    most_elements_ = std::max(most_elements_, element_count(type.shape.hint()));
  }
  return inputs_.emplace_back(std::move(expr));
}

Shape FunctionTrace::strides_of(const Expr& input) const {
  return ixjit::strides_of(input_type(std::get<Input>(input.node()->rule).index));
}

Expr FunctionTrace::add_input(const SizedType& type) {
  const std::size_t index = inputs_.size();
  return add(input(index, type.dtype, type.shape, function_.name_of(index)), type);
}

void FunctionTrace::add_value(DType dtype, Size low_bits, Size high_bits) {
  const auto element = [=](Reader& reader, const Coordinates& /*at*/) {
    return reader.graph().constant(dtype, SizedBits(low_bits, high_bits));
  };
  const Expr value = make({.operation = "value", .dtype = dtype, .rule = Mapped{element}});
  add(value, {dtype, shape_of(value)});
}

std::optional<Trace::Tally> FunctionTrace::tally(const Expr& counted) {
  const Expr& mask = counted.node()->operands.at(0);
  if (const auto known = tallies_.find(mask.node()); known != tallies_.end()) return known->second;
  const Size flags = is_known(shape_of(mask)) ? element_count(shape_of(mask)) : Size(unknown);
  most_elements_ = std::max(most_elements_, flags.hint());
  std::optional<Tally> found = count(counted, flags);
  if (found) tallies_.emplace(mask.node(), *found);
  return found;
}

FunctionTrace::Outcome FunctionTrace::run() {
  const std::vector<Expr> operands = inputs_;  // a tally adds inputs while the tracer runs
  Outcome outcome;
  outcome.nesting =
      std::make_shared<Nesting>(flatten(function_.tracer(operands), outcome.results, 0));
  return outcome;
}

void FunctionTrace::set_results(std::vector<Expr> results, std::span<const Expr> checked) {
  const std::size_t count = results.size();
  results.insert(results.end(), checked.begin(), checked.end());
  carried_.substitute(results);
  stage_.results.assign(results.begin(), results.begin() + count);
  stage_.checks.assign(results.begin() + count, results.end());
  stage_.result_types.clear();
  for (const Expr& result : stage_.results) {
    stage_.result_types.push_back({result.dtype(), shape_of(result)});
  }
}

const Traced& FunctionTrace::probing(const Expr& asked) {
  to_carry_ = carried_.choose(asked, most_elements_);
  std::vector<Expr> results = to_carry_;
  results.push_back(asked);
  set_results(std::move(results), {});
  return stage_;
}

void FunctionTrace::carry() {
  for (const Expr& value : std::exchange(to_carry_, {})) {
    const Node& node = *value.node();
    carried_.carry(value, add(input(inputs_.size(), node.dtype, node.shape, node.name),
                              {node.dtype, node.shape}));
  }
}

Traced FunctionTrace::traced_into(std::vector<Expr> results, std::span<const SizedType> layouts) {
  std::vector<Expr> asked_for = checks();
  std::erase_if(asked_for, [&](const Expr& check) { return carried_.is_copy(check); });
  set_results(std::move(results), asked_for);
  Traced whole = stage_;
  if (layouts.empty()) return whole;
  if (layouts.size() != whole.results.size()) {
    fail(ErrorKind::value, "out has {} tensor{}, but there {}", layouts.size(),
         layouts.size() == 1 ? "" : "s",
         whole.results.size() == 1 ? "is 1 result"
                                   : fmt::format("are {} results", whole.results.size()));
  }
  for (std::size_t result = 0; result < layouts.size(); ++result) {
    SizedType& type = whole.result_types[result];
    if (layouts[result].dtype != type.dtype || layouts[result].shape != type.shape) {
      fail(ErrorKind::value, "out {} is {}, but the result is {}; dtype and shape must match",
           result, to_string(layouts[result]), to_string(type));
    }
    type.strides = layouts[result].strides;
  }
  return whole;
}

std::optional<std::size_t> FunctionTrace::input_of(const Expr& expr) const {
  const auto found = indices_.find(expr.node().get());
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::size_t> FunctionTrace::inputs_read(const Traced& traced) const {
  std::vector<std::size_t> read;
  std::vector<const Expr*> unvisited;
  std::unordered_set<const Node*> visited;
  for (const Expr& result : traced.results) unvisited.push_back(&result);
  for (const Expr& check : traced.checks) unvisited.push_back(&check);
  while (!unvisited.empty()) {
    const Expr& expr = *unvisited.back();
    unvisited.pop_back();
    const Node& node = *expr.node();
    if (!visited.insert(&node).second) continue;
    for (const Expr& operand : node.operands) unvisited.push_back(&operand);
    if (!std::holds_alternative<Input>(node.rule)) continue;
    const std::optional<std::size_t> index = input_of(expr);
    if (!index) {
      fail(ErrorKind::value,
           "a traced value was kept from another trace; pass its tensor in as an operand instead");
    }
    if (!is_surely_empty(node.shape)) read.push_back(*index);
  }
  return read;
}

}  // namespace ixjit
