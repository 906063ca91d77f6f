#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace ixjit {

/// An extent that is not known before the call, spelled `?`. Only `infer` takes or gives one.
inline constexpr std::int64_t unknown = -1;

/// One integer an axis: a shape or its strides. Usual ranks need no allocation.
class Dims {
 public:
  using value_type = std::int64_t;

  /// Of rank 0, or a copy of `values`.
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  Dims(const std::vector<std::int64_t>& values) : Dims(std::span(values)) {}
  Dims(std::span<const std::int64_t> values) {
    resize(values.size());
    std::copy(values.begin(), values.end(), begin());
  }

  /// `count` copies of `value`.
  static Dims filled(std::size_t count, std::int64_t value) {
    Dims dims;
    dims.resize(count, value);
    return dims;
  }

  /// As in `std::vector`.
  std::size_t size() const { return spilled_.empty() ? held_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t* data() { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  const std::int64_t* data() const { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  std::int64_t* begin() { return data(); }
  std::int64_t* end() { return data() + size(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + size(); }
  std::int64_t& operator[](std::size_t axis) { return data()[axis]; }
  std::int64_t operator[](std::size_t axis) const { return data()[axis]; }
  std::int64_t back() const { return data()[size() - 1]; }

  /// Keeps the first `count` values, and fills new places with `value`.
  void resize(std::size_t count, std::int64_t value = 0) {
    if (spilled_.empty() && count <= inline_.size()) {
      for (std::size_t axis = held_; axis < count; ++axis) inline_[axis] = value;
      held_ = count;
      return;
    }
    if (spilled_.empty()) spilled_.assign(inline_.data(), inline_.data() + held_);
    spilled_.resize(count, value);
    held_ = 0;
  }

  /// Adds a last axis.
  void push_back(std::int64_t value) { resize(size() + 1, value); }

  /// Axis by axis.
  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, 6> inline_{};
  std::size_t held_ = 0;
  std::vector<std::int64_t> spilled_;
};

}  // namespace ixjit
