#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/plan.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace ixjit {

/// The names in some types, in order of first appearance, with their ranges.
class NamedExtents {
 public:
  NamedExtents() = default;

  /// Refuses a range that is malformed, repeated, or of a name that no type has.
  NamedExtents(std::span<const TensorType> types, std::span<const ExtentRange> given);

  const std::vector<ExtentRange>& ranges() const { return ranges_; }
  std::size_t size() const { return ranges_.size(); }
  bool empty() const { return ranges_.empty(); }

  /// Which of them `number` stands for, or `size()`.
  std::size_t find(std::int64_t number) const;

  /// Refuses the wrong number of values, or one outside its range. `caller` opens the message.
  void check(std::span<const std::int64_t> values, std::string_view caller) const;

  /// With these values for the names. Up to rank 6 it allocates nothing.
  Dims filled(Dims numbers, std::span<const std::int64_t> values) const;
  TensorType filled(const TensorType& type, std::span<const std::int64_t> values) const {
    return {type.dtype, filled(type.shape, values), filled(type.strides, values)};
  }

  /// Such as `b=2, t=40`.
  std::string spell(std::span<const std::int64_t> values) const;

 private:
  std::vector<ExtentRange> ranges_;
  std::vector<std::pair<std::int64_t, std::size_t>> places_;  ///< by what stands for the name
};

}  // namespace ixjit
