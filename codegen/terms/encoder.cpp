#include "codegen/terms/encoder.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "codegen/terms/walks.hpp"
#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// A division may be hoisted out of the loops that would have kept it from a divisor of zero.
Size safe_divisor(Size divisor) {
  const Supposition nothing({}, Supposition::Earlier::dropped);
  return greatest(divisor, 1);
}

/// Only a check, or an index that is narrow already, gains enough for a guard.
bool has_small_bound(const Graph& graph, const TermData& data) {
  constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max();
  const bool matters = data.op == Op::check || size_of(graph[data.operands[0]].dtype) < 8;
  return matters ? data.bound <= largest : surely_at_most(data.bound, largest);
}

}  // namespace

Ref Encoder::value(Term term) { return term ? encode(without_voids(term, loops_)) : no_ref; }

Ref Encoder::encode(Term term) {
  if (!term) return no_ref;
  if (const auto found = values_.find(term.id); found != values_.end()) return found->second;

  const Graph& graph = *term.graph;
  const TermData& data = graph[term];
  Instruction instruction{.op = data.op, .dtype = data.dtype};
  if (data.op == Op::sum || data.op == Op::loop) {
    instruction = encode_sum(term);
  } else if (data.op == Op::load) {
    instruction.address.pointer = data.pointer;
    instruction.is_sorted = data.number.is(1);
    instruction.operands[0] = address(data.operands[0], instruction.address.pointer);
  } else if (data.op == Op::constant) {
    instruction.bits = {data.bits.low, data.bits.high};
    instruction.always_baked = data.number.is(1);
  } else {
    for (std::size_t k = 0; k < data.operands.size(); ++k) {
      instruction.operands[k] = encode(data.operands[k]);
    }
    instruction.bound = is_division(data.op) ? safe_divisor(data.bound) : data.bound;
    instruction.small_bound = has_small_bound(graph, data);
    instruction.nonnegative = (data.op == Op::quotient || data.op == Op::remainder) &&
                              surely_at_most(0, graph[data.operands[0]].range.low);
  }
  return values_[term.id] = append(std::move(instruction));
}

Ref Encoder::address(Term offset, Pointer& pointer) {
  const Size constant = offset.graph->linear(offset).constant;
  pointer.offset += constant;
  const Term varying = offset - constant;
  if (const auto found = addresses_.find(varying.id); found != addresses_.end()) {
    return found->second;
  }
  Instruction sum = encode_sum(varying);
  sum.is_address = true;
  return addresses_[varying.id] = append(std::move(sum));
}

Instruction Encoder::encode_sum(Term term) {
  const Linear linear = term.graph->linear(term);
  Instruction sum{.offset = linear.constant, .strides = std::vector<Number>(loops_.size())};
  for (const auto& [factor, addend] : linear.addends) {
    if (factor.is(0)) continue;
    if ((*term.graph)[addend].op != Op::loop) {
      sum.addends.push_back({factor, encode(addend)});
      continue;
    }
    const auto loop = std::ranges::find(loops_, addend);
    ensure(loop != loops_.end(), "a variable outside its loop");
    sum.strides[static_cast<std::size_t>(loop - loops_.begin())] = factor;
  }
  return sum;
}

Ref Encoder::append(Instruction instruction) {
  code_.push_back(std::move(instruction));
  return static_cast<Ref>(code_.size()) - 1;
}

}  // namespace ixjit
