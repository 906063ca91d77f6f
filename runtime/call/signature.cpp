#include "runtime/call/signature.hpp"

#include <utility>

#include "base/tensor_type.hpp"

namespace ixjit {

bool Signature::is_valid() const {
  if (words_[0] != 0) return true;
  const std::int64_t* next = words_.data() + first_operand;
  for (std::int64_t operands = words_[1]; operands > 0; --operands) {
    const auto head = static_cast<std::size_t>(*next++);
    const std::span shape(next, (head & ((std::size_t{1} << strides_shift) - 1)) >> rank_shift);
    const std::span strides(next + shape.size(), head >> strides_shift);
    if (!span_if_valid(static_cast<DType>(head & 0xff), shape, strides)) return false;
    next += shape.size() + strides.size();
  }
  return true;
}

Pattern::Pattern(const Signature& signature, std::vector<std::uint32_t> inputs)
    : inputs_(std::move(inputs)) {
  if (inputs_.empty()) return;
  words_.reserve(signature.words().size());
  for (const std::int64_t word : signature.words()) words_.push_back({word, -1});
  for (const std::uint32_t place : inputs_) words_[place].fixed_bits = 0;
}

bool Pattern::match(const Signature& signature, std::int64_t* inputs) const {
  const std::span<const std::int64_t> given = signature.words();
  if (given.size() != words_.size()) return false;
  std::int64_t differences = 0;
  for (std::size_t at = 0; at < given.size(); ++at) {
    differences |= (given[at] ^ words_[at].value) & words_[at].fixed_bits;
  }
  if (differences != 0) return false;
  for (const std::uint32_t place : inputs_) *inputs++ = given[place];
  return true;
}

std::size_t Pattern::held_bytes() const {
  return std::span(words_).size_bytes() + std::span(inputs_).size_bytes();
}

}  // namespace ixjit
