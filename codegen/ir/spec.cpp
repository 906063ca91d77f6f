#include "codegen/ir/spec.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/interrupt.hpp"

namespace ixjit {
namespace {

void append_word(std::string& bytes, std::int64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

}  // namespace

void Spec::fix_word(std::int64_t word) { append_word(outline_, word); }

void Spec::bake(Number& number) {
  fix('b');
  baked_.push_back(&number);
}

void Spec::pass_one(Number& number) {
  fix('p');
  passed_.push_back(&number);
}

void Spec::pass_one(Address& address) {
  fix('a');
  addresses_.push_back(&address);
}

void Spec::add(Code& code, std::size_t first_fixed_loop, std::int64_t largest_fixed) {
  const auto add_stride = [&](Number& stride, bool fixed) {
    fixed || stride.is(0) ? fix('f', stride) : bake(stride);
  };
  fix(code.size());
  for (Instruction& instruction : code) {
    const Op op = instruction.op;
    fix(op, instruction.dtype, instruction.operands);
    if (op == Op::sum) {
      fix(instruction.is_address, instruction.strides.size(), instruction.addends.size());
      if (!instruction.is_address) pass(instruction.offset);
      for (std::size_t depth = 0; Number & stride : instruction.strides) {
        add_stride(stride, depth++ >= first_fixed_loop && lowest(stride) == highest(stride) &&
                               stride >= -largest_fixed && stride <= largest_fixed);
      }
      for (Multiple& addend : instruction.addends) {
        fix(addend.of);
        add_stride(addend.factor, false);
      }
    } else if (traits_of(op).kind == OpTraits::Kind::bounded) {
      fix(instruction.small_bound, instruction.nonnegative);
      is_division(op) ? bake(instruction.bound) : pass(instruction.bound);
    } else if (op == Op::constant) {
      instruction.always_baked ? bake(instruction.bits[0]) : pass(instruction.bits[0]);
      if (instruction.dtype == DType::c128) pass(instruction.bits[1]);
    } else if (op == Op::load) {
      pass(instruction.address);
    }
  }
}

Spec::Bound Spec::bind(Baking baking) {
  poll_interrupt();
  Arguments arguments;
  const auto give_slot = [&](Number* number) {
    ensure(number->baked(), "a number that its spec lists twice");
    number->slot = static_cast<int>(arguments.numbers.size());
    arguments.numbers.push_back(std::exchange<Size>(*number, 0));
  };
  for (Number* number : passed_) give_slot(number);
  for (Address* address : addresses_) {
    address->slot = static_cast<int>(arguments.pointers.size());
    arguments.pointers.push_back(std::exchange(address->pointer, {}));
  }

  std::string key = outline_;
  for (Number* number : baked_) {
    if (baking == Baking::nothing || number->varies()) give_slot(number);
    append_word(key, number->slot);
    append_word(key, *number);
  }
  return {digest_of(key), std::move(arguments)};
}

}  // namespace ixjit
