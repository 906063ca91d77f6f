#include "codegen/ir/spec.hpp"

#include <utility>

#include "base/fail.hpp"

namespace ixjit {
namespace {

void append_word(std::string& bytes, std::int64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

}  // namespace

void Spec::fix_word(std::int64_t word) { append_word(outline_, word); }

void Spec::bake(Number& number, std::string_view role, std::int64_t divisor) {
  fix('b');
  fix(divisor);
  bakeable_.push_back({role, number.value});
  baked_.push_back({&number, divisor});
}

void Spec::pass(Number& number, std::int64_t divisor) {
  fix('p');
  fix(divisor);
  passed_.push_back({&number, divisor});
}

void Spec::pass(Address& address) {
  fix('a');
  addresses_.push_back(&address);
}

void Spec::add(Code& code, std::size_t first_fixed_loop, std::int64_t alignment,
               std::int64_t largest_fixed) {
  const auto add_stride = [&](Number& stride, bool fixed) {
    if (!fixed && stride != 0) {
      return bake(stride, "stride", stride % alignment == 0 ? alignment : 1);
    }
    fix('f');
    fix(stride.value);
  };
  fix(code.size());
  for (Instruction& instruction : code) {
    fix(instruction.op);
    fix(instruction.dtype);
    fix(instruction.small_bound);
    for (const Ref operand : instruction.operands) fix(operand);
    switch (instruction.op) {
      case Op::sum:
        fix(instruction.is_address);
        if (!instruction.is_address) pass(instruction.offset);
        fix(instruction.strides.size());
        for (std::size_t depth = 0; depth < instruction.strides.size(); ++depth) {
          Number& stride = instruction.strides[depth];
          add_stride(stride, depth >= first_fixed_loop && stride >= -largest_fixed &&
                                 stride <= largest_fixed);
        }
        fix(instruction.addends.size());
        for (Multiple& addend : instruction.addends) {
          fix(addend.of);
          add_stride(addend.factor, false);
        }
        break;
      case Op::quotient:
      case Op::remainder:
      case Op::wrap:
        fix(instruction.nonnegative);
        bake(instruction.bound, "divisor");
        break;
      case Op::clamp:
      case Op::check:
      case Op::within:
        pass(instruction.bound);
        break;
      case Op::constant:
        fix(instruction.always_baked);
        if (instruction.always_baked) {
          bake(instruction.bits[0], "divisor");
        } else {
          pass(instruction.bits[0]);
          if (instruction.dtype == DType::c128) pass(instruction.bits[1]);
        }
        break;
      case Op::load:
        pass(instruction.address);
        break;
      default:
        break;
    }
  }
}

Digest Spec::outline() const { return digest_of(outline_); }

Spec::Bound Spec::bind(Baking& baking) {
  Arguments arguments;
  const auto give_slot = [&](const Listed& listed) {
    ensure(listed.number->baked() && listed.number->value % listed.divisor == 0, "a bad spec");
    listed.number->slot = static_cast<int>(arguments.numbers.size());
    listed.number->divisor = listed.divisor;
    arguments.numbers.push_back(std::exchange(listed.number->value, 0));
  };
  for (const Listed& listed : passed_) give_slot(listed);
  for (Address* address : addresses_) {
    address->slot = static_cast<int>(arguments.pointers.size());
    arguments.pointers.push_back(std::exchange(address->pointer, {}));
  }

  const std::vector<bool> passed = baking.passed(outline(), bakeable_);
  std::string key = outline_;
  for (std::size_t k = 0; k < baked_.size(); ++k) {
    if (passed[k]) give_slot(baked_[k]);
    append_word(key, baked_[k].number->slot);
    append_word(key, baked_[k].number->value);
  }
  return {digest_of(key), std::move(arguments)};
}

}  // namespace ixjit
