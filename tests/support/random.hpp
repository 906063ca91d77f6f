#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "tools/workload/split_mix.hpp"

namespace support {

/// What the generator draws: signed numbers and choices.
class Random {
 public:
  explicit Random(std::uint64_t seed) : source_(seed) {}

  std::uint64_t bits() { return source_.bits(); }

  std::int64_t below(std::int64_t count) { return std::int64_t(source_.below(count)); }

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }

  bool one_in(std::int64_t count) { return below(count) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  template <class Choices>
  auto pick(const Choices& choices) {
    return choices[below(std::ssize(choices))];
  }

  std::vector<std::int64_t> permutation(std::int64_t count) {
    std::vector<std::int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t k = count - 1; k > 0; --k) std::swap(order[k], order[below(k + 1)]);
    return order;
  }

 private:
  ixjit::tools::SplitMix source_;
};

}  // namespace support
