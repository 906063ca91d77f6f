#pragma once

#include <cstddef>
#include <memory>
#include <vector>

/// The host's allocator: one block, handed out in order and taken back all at once.
class Arena {
 public:
  explicit Arena(std::size_t bytes) : block_(bytes) {}

  /// Null when it is full, which ixjit reports as a memory error.
  std::byte* allocate(std::size_t bytes) {
    constexpr std::size_t cache_line = 64;
    void* next = block_.data() + used_;
    std::size_t left = block_.size() - used_;
    if (std::align(cache_line, bytes, next, left) == nullptr) return nullptr;
    used_ = block_.size() - left + bytes;
    return static_cast<std::byte*>(next);
  }

  void reset() { used_ = 0; }
  std::size_t used() const { return used_; }

 private:
  std::vector<std::byte> block_;
  std::size_t used_ = 0;
};
