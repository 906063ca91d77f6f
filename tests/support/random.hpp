#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "tools/workload/split_mix.hpp"

namespace support {

/// What the generator draws: signed numbers and choices.
class Random {
 public:
  explicit Random(std::uint64_t seed) : source_(seed) {}

  /// Makes the same choices as this one would, but some of the amounts are others.
  Random drifting(std::uint64_t seed) const {
    Random other = *this;
    other.drift_.emplace(seed);
    return other;
  }

  /// For a tensor's elements, so that later draws do not depend on how many there are.
  Random fork() { return Random(bits()); }
  Random drifting_fork() { return Random(bits() + (drift_ ? drift_->bits() : 0)); }

  std::uint64_t bits() { return source_.bits(); }

  std::int64_t below(std::int64_t count) { return std::int64_t(source_.below(count)); }

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    const std::int64_t usual = low + below(high - low + 1);
    return drifts(4) ? low + std::int64_t(drift_->below(high - low + 1)) : usual;
  }

  /// `usual`, unless it drifts: often to 0, 1 or 2.
  std::int64_t extent(std::int64_t usual) {
    if (!drifts(2)) return usual;
    return std::int64_t(drift_->below(drifts(3) ? 3 : std::min<std::int64_t>(2 * usual + 9, 70)));
  }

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
  bool drifts(std::uint64_t once_in) { return drift_ && drift_->below(once_in) == 0; }

  ixjit::tools::SplitMix source_;
  std::optional<ixjit::tools::SplitMix> drift_;
};

}  // namespace support
