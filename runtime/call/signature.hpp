#pragma once

#include <bit>
#include <cstdint>
#include <ixjit/tensor.hpp>
#include <span>

#include "runtime/call/short_list.hpp"

namespace ixjit {

/// All that a plan depends on, as words, hashed as they are written.
class Signature {
 public:
  /// Starts over, as what follows the entry with that number. Zero stands for none.
  void restart(std::uint64_t parent) {
    words_.clear();
    hash_ = 0;
    add(parent);
  }

  void add(std::uint64_t word) {
    words_.push_back(word);
    hash_ = mix(hash_, word);
  }

  /// As it is spelled: a malformed type has a signature too, which no table will hold.
  void add(const TensorType& type) {
    const std::span<const std::int64_t> shape(type.shape.data(), type.shape.size());
    const std::span<const std::int64_t> strides(type.strides.data(), type.strides.size());
    // Through locals, since a store of a word could otherwise have changed any of those sizes.
    std::uint64_t* next = words_.extend(1 + shape.size() + strides.size());
    std::uint64_t hash = hash_;
    const auto write = [&](std::uint64_t word) { hash = mix(hash, *next++ = word); };
    write(strides.size() << 36 | shape.size() << 8 | static_cast<std::size_t>(type.dtype));
    for (const std::int64_t extent : shape) write(static_cast<std::uint64_t>(extent));
    for (const std::int64_t stride : strides) write(static_cast<std::uint64_t>(stride));
    hash_ = hash;
  }

  std::span<const std::uint64_t> words() const { return {words_.data(), words_.size()}; }
  std::uint32_t hash() const { return static_cast<std::uint32_t>(hash_ >> 32); }

 private:
  /// Fibonacci hashing, which leaves its best bits at the top.
  static std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
    return (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15;
  }

  ShortList<std::uint64_t, 96> words_;
  std::uint64_t hash_ = 0;
};

}  // namespace ixjit
