#include "runtime/shapes/open_type.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

/// No tensor in memory has more, and the bound spares most sums a guard against overflow.
constexpr std::int64_t usual_most = std::int64_t{1} << 40;

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

void guard_usual(Tape& tape, Size number) {
  if (magnitude(number.hint()) > usual_most) return;
  number.hint() < 0 ? tape.guard_order(-usual_most, 0, number)
                    : tape.guard_order(number, 0, usual_most);
}

/// What to use for a varying stride, given the axes whose strides are settled.
Size settled(Tape& tape, Size stride, const SizedType& type, std::span<const std::size_t> inner) {
  const std::int64_t value = stride.hint();
  for (auto axis = inner.rbegin(); axis != inner.rend() && value != 0; ++axis) {
    const Size extent = type.shape[*axis];
    if (extent.is(1) || checked_multiply(extent.hint(), type.strides[*axis].hint()) != value) {
      continue;
    }
    const Size continued = extent * type.strides[*axis];
    tape.guard_equal(stride, continued);
    return continued;
  }
  if (magnitude(value) <= 1) {
    tape.guard_equal(stride, value);
    return value;
  }
  value < 0 ? tape.guard_order(stride, 0, -2) : tape.guard_order(2, 0, stride);
  guard_usual(tape, stride);
  return stride;
}

void settle_strides(Tape& tape, SizedType& type) {
  std::vector<std::size_t> order(type.strides.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::sort(order, {}, [&](std::size_t axis) {
    const Size stride = type.strides[axis];
    return std::tuple(stride.varies(), magnitude(stride.hint()), order.size() - axis);
  });
  for (std::size_t done = 0; done < order.size(); ++done) {
    Size& stride = type.strides[order[done]];
    if (!stride.varies() || type.shape[order[done]].is(1)) continue;
    stride = settled(tape, stride, type, std::span(order).first(done));
  }
}

}  // namespace

SizedType put_on(Tape& tape, const OpenType& open, std::string_view name) {
  SizedType type = open.type;
  const std::size_t rank = type.shape.size();
  for (std::size_t number = 0; number < open.varies.size(); ++number) {
    if (!open.varies[number]) continue;
    Size& size = number < rank ? type.shape[number] : type.strides[number - rank];
    size = tape.input(size.hint(), name_of_number(name, rank, number));
    if (number >= rank) continue;
    tape.guard_order(0, 0, size);
    guard_usual(tape, size);
  }
  settle_strides(tape, type);
  return type;
}

std::string name_of_number(std::string_view operand, std::size_t rank, std::size_t number) {
  return number < rank ? fmt::format("{}.shape[{}]", operand, number)
                       : fmt::format("{}.strides[{}]", operand, number - rank);
}

TensorType as_signed(const TensorType& type) {
  return spells_row_major(type.shape, type.strides) ? TensorType{type.dtype, type.shape} : type;
}

std::vector<std::int64_t> numbers_of(const TensorType& type) {
  std::vector<std::int64_t> numbers(type.shape.begin(), type.shape.end());
  numbers.insert(numbers.end(), type.strides.begin(), type.strides.end());
  return numbers;
}

}  // namespace ixjit
