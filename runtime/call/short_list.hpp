#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>

namespace ixjit {

/// A list of plain values that allocates nothing until it is longer than `Held`.
template <class T, std::size_t Held>
class ShortList {
 public:
  ShortList() {}  // NOLINT(modernize-use-equals-default): `= default` may zero all of `held_`
  ShortList(const ShortList&) = delete;
  ShortList& operator=(const ShortList&) = delete;

  std::size_t size() const { return size_; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T& operator[](std::size_t index) { return data_[index]; }

  void clear() { size_ = 0; }
  void push_back(T value) { *extend(1) = value; }

  /// Adds `count` places, for the caller to fill.
  T* extend(std::size_t count) {
    if (size_ + count > capacity_) grow(2 * (size_ + count));
    size_ += count;
    return data_ + size_ - count;
  }

 private:
  [[gnu::cold, gnu::noinline]] void grow(std::size_t capacity) {
    auto larger = std::make_unique_for_overwrite<T[]>(capacity);
    std::copy_n(data_, size_, larger.get());
    spilled_ = std::move(larger);
    data_ = spilled_.get();
    capacity_ = capacity;
  }

  std::array<T, Held> held_;
  std::unique_ptr<T[]> spilled_;
  T* data_ = held_.data();
  std::size_t size_ = 0;
  std::size_t capacity_ = Held;
};

}  // namespace ixjit
