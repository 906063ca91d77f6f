#include "codegen/cpu/emit/cursor.hpp"

#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

/// Whether entering the loop `entered`, or none at the start, makes a value computable.
bool becomes_ready(LoopSet needs, LoopSet entered) {
  return entered == 0 ? needs == 0 : needs / entered == 1;
}

}  // namespace

Value as_declared(Value value, const Instruction& instruction) {
  return instruction.dtype == DType::i64 ? convert(value, DType::i64) : value;
}

Cursor::Cursor(RoutineBuilder& b, const Code& code, Checks checks)
    : b_(&b),
      code_(&code),
      checks_(checks),
      dependencies_(std::make_shared<const std::vector<LoopSet>>(dependencies(code))),
      values_(code.size()),
      later_rows_(code.size()),
      pointers_(code.size() + 1) {
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    if (code[ref].op == Op::load) pointers_[ref] = b.pointer_to(code[ref].address);
  }
  emit_ready(0);
}

Cursor::Cursor(RoutineBuilder& b, const Statement& statement) : Cursor(b, statement.code) {
  at_ = statement.at;
  if (at_ != no_ref) pointers_.back() = b.pointer_to(statement.destination);
}

Cursor Cursor::enter(Value index) const {
  Cursor inner = *this;
  inner.indices_.push_back(index);
  inner.emit_ready(loop_bit(depth()));
  if (at_ != no_ref) {
    inner.pointers_.back() = inner.advanced(destination(), code()[at_], loop_bit(depth()));
  }
  return inner;
}

Cursor Cursor::enter(std::span<const Value> indices) const {
  return indices.empty() ? *this : enter(indices.front()).enter(indices.subspan(1));
}

Cursor Cursor::supplied(Ref load, Value value) const {
  Cursor copy = *this;
  copy.values_[load] = value;
  return copy;
}

Cursor Cursor::silent(Checks checks) const {
  Cursor copy = *this;
  copy.checks_ = checks;
  return copy;
}

Cursor Cursor::redirected(Value bytes) const {
  Cursor copy = *this;
  copy.pointers_.back() = destination() + bytes;
  return copy;
}

void Cursor::emit_ready(LoopSet entered) {
  for (Ref ref = 0; ref < std::ssize(code()); ++ref) {
    const Instruction& instruction = code()[ref];
    const bool is_load = instruction.op == Op::load;
    if (is_load) {
      pointers_[ref] = advanced(pointers_[ref], address_of(code(), instruction), entered);
    }
    if (instruction.op == Op::sum || values_[ref] || !becomes_ready((*dependencies_)[ref], entered))
      continue;
    values_[ref] = is_load ? b_->load(pointers_[ref], instruction.dtype)
                           : emit_operation(*b_, code(), ref, checks_,
                                            [this](Ref operand) { return value(operand); });
  }
}

Value Cursor::advanced(Value pointer, const Instruction& sum, LoopSet entered) const {
  if (entered != 0) pointer = pointer + indices_.back() * b_->value_of(sum.strides[depth() - 1]);
  for (const auto& [factor, of] : sum.addends) {
    if (becomes_ready((*dependencies_)[of], entered)) {
      pointer = pointer + value(of) * b_->value_of(factor);
    }
  }
  return pointer;
}

Value Cursor::value(Ref ref) const {
  ensure(pending(ref) == 0, "a value outside its loop");
  // A sum is emitted where it is used: most are positions, which only a bad index needs.
  return code()[ref].op == Op::sum ? partial_sum(ref) : as_declared(values_[ref], code()[ref]);
}

Value Cursor::partial_sum(Ref sum) const {
  const Instruction& instruction = code()[sum];
  Value total = b_->value_of(instruction.offset);
  for (std::size_t loop = 0; loop < depth(); ++loop) {
    total = total + indices_[loop] * b_->value_of(instruction.strides[loop]);
  }
  for (const auto& [factor, of] : instruction.addends) {
    if (pending(of) == 0) total = total + value(of) * b_->value_of(factor);
  }
  return total;
}

}  // namespace ixjit::cpu
