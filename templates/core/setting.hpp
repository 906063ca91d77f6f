#pragma once

// Reads axes, bounds, widths, shapes, shifts and counts, whether they are numbers or tensors.

#include <cstddef>
#include <ixjit/expr.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "sizes/shape.hpp"

namespace ixjit {

/// Empty if it is held in a tensor, under `infer`.
using MaybeInteger = std::optional<Size>;

inline bool is_none(const Argument& argument) { return argument.kind() == Argument::Kind::none; }

/// Whether it is empty, or under `infer` an `unknown` that was copied from some shape.
bool is_untold_extent(MaybeInteger value);

/// Whether each of them could be told.
bool are_told(const std::vector<MaybeInteger>& values);

/// One setting of one operation. Its errors name both.
class SettingReader {
 public:
  SettingReader(std::string_view operation, std::string_view name, const Setting& setting)
      : operation_(operation), name_(name), setting_(setting) {}

  /// Clamps integers beyond 64 bits, as a slice does, instead of refusing them.
  SettingReader& clamped() {
    clamps_ = true;
    return *this;
  }

  struct Array {
    Shape shape;
    std::vector<MaybeInteger> values;  ///< row-major
  };

  /// An integer, a list of them, or a list of such lists.
  Array array() const;
  MaybeInteger integer() const;
  /// A lone integer is a list of one.
  std::vector<MaybeInteger> integers() const;

  /// Integers that are not negative, each `unknown` if it cannot be told.
  Size extent() const;
  Shape shape() const;

  /// Axes of a tensor of that rank, counted from the front. Empty if one cannot be told.
  /// They pin what they read.
  std::optional<std::size_t> axis(std::size_t rank) const;
  std::optional<std::vector<std::size_t>> axes(std::size_t rank) const;
  std::optional<std::vector<std::size_t>> distinct_axes(std::size_t rank) const;

 private:
  Array read(const Argument& argument, std::size_t depth) const;
  Array read_list(const std::vector<Argument>& items, std::size_t depth) const;
  Array read_tensor(const Expr& tensor, bool as_one) const;
  Size to_extent(MaybeInteger value) const;
  std::optional<std::size_t> to_axis(MaybeInteger value, std::size_t rank) const;

  std::string_view operation_;
  std::string_view name_;
  const Setting& setting_;
  bool clamps_ = false;
};

/// The axes `0..count-1`.
std::vector<std::size_t> first_axes(std::size_t count);

}  // namespace ixjit
