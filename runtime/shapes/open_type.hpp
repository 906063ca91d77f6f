#pragma once

#include <cstdint>
#include <ixjit/tensor.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "sizes/shape.hpp"
#include "sizes/tape.hpp"

namespace ixjit {

/// A type of which some numbers are open to change.
struct OpenType {
  TensorType type;           ///< as it is in one call
  std::vector<bool> varies;  ///< for each extent, and then for each stride that it spells
};

/// Makes each number that varies the next input of `tape`. Guards keep the kind of layout: a stride
/// stays 0, 1 or -1 if it is that, or continues the axis that it continues, or else keeps its sign.
/// They do not see that its bytes can be counted: a caller validates each type.
SizedType put_on(Tape& tape, const OpenType& open, std::string_view name);

/// What a guard calls one of the numbers of a type of that rank, such as `x.shape[1]`.
std::string name_of_number(std::string_view operand, std::size_t rank, std::size_t number);

/// Whether these strides say nothing. It goes by how they are spelled, so that a view with gaps
/// does not change its kind when an extent passes through 0 or 1.
inline bool spells_row_major(std::span<const std::int64_t> shape,
                             std::span<const std::int64_t> strides) {
  if (strides.size() != shape.size()) return strides.empty();
  std::uint64_t expected = 1;
  std::int64_t any_stride = 0;
  bool matches = true;
  bool has_elements = true;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto stride = static_cast<std::uint64_t>(strides[axis]);
    matches &= stride == expected || (stride == 0 && shape[axis] == 1);
    any_stride |= strides[axis];
    has_elements &= shape[axis] != 0;
    expected *= static_cast<std::uint64_t>(shape[axis] != 0 ? shape[axis] : 1);
  }
  return matches || (!has_elements && any_stride == 0);
}

/// Without such strides, as a signature has it.
TensorType as_signed(const TensorType& type);

/// Its extents, and then the strides that it spells.
std::vector<std::int64_t> numbers_of(const TensorType& type);

}  // namespace ixjit
