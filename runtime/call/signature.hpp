#pragma once

#include <absl/container/inlined_vector.h>
#include <bit>
#include <cstdint>
#include <ixjit/dtype.hpp>
#include <span>
#include <vector>

#include "runtime/shapes/open_type.hpp"

namespace ixjit {

/// All that a plan depends on, as words, hashed as they are written. Some are *numbers*, which may
/// be inputs of a tape. The others are its *outline*, and say which are which.
class Signature {
 public:
  /// Starts that of a call, whose operands come next.
  void start(std::size_t inputs, std::size_t outs, std::size_t numbers) {
    follow(0);
    add(inputs + outs);
    add(numbers << 32 | outs);
  }

  /// Starts over, as what follows the entry with that number.
  void follow(std::uint64_t parent) {
    size_ = 0;
    hash_ = outline_ = 0;
    add(parent);
  }

  void add(std::uint64_t word) {
    outline_ = mix(outline_, word);
    add_number(static_cast<std::int64_t>(word));
  }

  void add_number(std::int64_t number) { hash_ = mix(hash_, *extend(1) = number); }

  /// A word of the outline, and then the `numbers_of` the type `as_signed`. A malformed type has a
  /// signature too, which no table will hold.
  void add_operand(DType dtype, std::span<const std::int64_t> shape,
                   std::span<const std::int64_t> strides) {
    if (!strides.empty() && spells_row_major(shape, strides)) strides = {};
    // Through locals, since a store of a word could otherwise have changed any of those sizes.
    std::int64_t* next = extend(1 + shape.size() + strides.size());
    std::uint64_t hash = hash_;
    const auto write = [&](std::int64_t word) { hash = mix(hash, *next++ = word); };
    const std::uint64_t head = strides.size() << strides_shift | shape.size() << rank_shift |
                               static_cast<std::size_t>(dtype);
    write(static_cast<std::int64_t>(head));
    for (const std::int64_t extent : shape) write(extent);
    for (const std::int64_t stride : strides) write(stride);
    hash_ = hash;
    outline_ = mix(outline_, head);
  }

  void add_overlap(std::size_t out, std::size_t input, bool is_same) {
    add(out << 32 | input << 1 | (is_same ? 1 : 0));
  }

  /// Where the first operand of a call starts.
  static constexpr std::size_t first_operand = 3;

  std::span<const std::int64_t> words() const { return {words_.data(), size_}; }
  std::uint64_t hash() const { return hash_; }
  std::uint64_t outline() const { return outline_; }

  /// Whether every operand would pass `validate`.
  bool is_valid() const;

 private:
  static constexpr int rank_shift = 8;
  static constexpr int strides_shift = 36;

  /// Fibonacci hashing, which leaves its best bits at the top.
  static std::uint64_t mix(std::uint64_t hash, std::integral auto word) {
    return (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
  }

  std::int64_t* extend(std::size_t count) {
    size_ += count;
    if (size_ > words_.size()) words_.resize(size_ + spare_words);
    return words_.data() + size_ - count;
  }

  /// A usual signature is no longer, so the vector is sized just once.
  static constexpr std::size_t spare_words = 15;

  absl::InlinedVector<std::int64_t, 96> words_;
  std::size_t size_ = 0;
  std::uint64_t hash_ = 0;
  std::uint64_t outline_ = 0;
};

/// The signatures that differ from one only in the words that are inputs of a tape.
class Pattern {
 public:
  /// Of a plan that has no such inputs, and is found by its one signature.
  Pattern() = default;

  /// `inputs` are places in `signature`, in the tape's order.
  Pattern(const Signature& signature, std::vector<std::uint32_t> inputs);

  const std::vector<std::uint32_t>& inputs() const { return inputs_; }

  /// Whether `signature` is one of them. If so, it writes their values.
  bool match(const Signature& signature, std::int64_t* inputs) const;

  std::size_t held_bytes() const;

 private:
  struct Word {
    std::int64_t value;
    std::int64_t fixed_bits;
  };

  std::vector<Word> words_;
  std::vector<std::uint32_t> inputs_;
};

}  // namespace ixjit
