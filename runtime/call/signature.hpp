#pragma once

#include <absl/container/inlined_vector.h>
#include <bit>
#include <cstdint>
#include <ixjit/tensor.hpp>
#include <span>

namespace ixjit {

/// All that a plan depends on, as words, hashed as they are written.
class Signature {
 public:
  /// Starts over, as what follows the entry with that number. Zero stands for none.
  void restart(std::uint64_t parent) {
    size_ = 0;
    hash_ = 0;
    add(parent);
  }

  void add(std::uint64_t word) {
    *extend(1) = word;
    hash_ = mix(hash_, word);
  }

  /// As it is spelled: a malformed type has a signature too, which no table will hold.
  void add(const TensorType& type) {
    const std::span<const std::int64_t> shape(type.shape.data(), type.shape.size());
    const std::span<const std::int64_t> strides(type.strides.data(), type.strides.size());
    // Through locals, since a store of a word could otherwise have changed any of those sizes.
    std::uint64_t* next = extend(1 + shape.size() + strides.size());
    std::uint64_t hash = hash_;
    const auto write = [&](std::uint64_t word) { hash = mix(hash, *next++ = word); };
    write(strides.size() << 36 | shape.size() << 8 | static_cast<std::size_t>(type.dtype));
    for (const std::int64_t extent : shape) write(static_cast<std::uint64_t>(extent));
    for (const std::int64_t stride : strides) write(static_cast<std::uint64_t>(stride));
    hash_ = hash;
  }

  std::span<const std::uint64_t> words() const { return {words_.data(), size_}; }
  std::uint64_t hash() const { return hash_; }

 private:
  /// Fibonacci hashing, which leaves its best bits at the top.
  static std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
    return (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15;
  }

  std::uint64_t* extend(std::size_t count) {
    size_ += count;
    if (size_ > words_.size()) words_.resize(size_ + spare_words);
    return words_.data() + size_ - count;
  }

  /// A usual signature is no longer, so the vector is sized just once.
  static constexpr std::size_t spare_words = 15;

  absl::InlinedVector<std::uint64_t, 96> words_;
  std::size_t size_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace ixjit
