#include "codegen/cuda/emit/narrowing.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "codegen/terms/graph.hpp"

namespace ixjit::cuda {
namespace {

bool fits_32_bits(const Range& range) {
  return range.low >= std::numeric_limits<std::int32_t>::min() &&
         range.high <= std::numeric_limits<std::int32_t>::max();
}

/// Adds `factor` times `term`, unless that may overflow.
bool add_multiple(Range& range, std::int64_t factor, const Range& term) {
  const auto one_end = checked_multiply(factor, term.low);
  const auto other_end = checked_multiply(factor, term.high);
  if (!one_end || !other_end) return false;
  const auto low = checked_add(range.low, std::min(*one_end, *other_end));
  const auto high = checked_add(range.high, std::max(*one_end, *other_end));
  if (low && high) range = {*low, *high};
  return low && high;
}

Range range_of_sum(const Instruction& sum, std::span<const Range> ranges,
                   std::span<const std::int64_t> extents) {
  Range range{sum.offset, sum.offset};
  for (std::size_t loop = 0; loop < sum.strides.size(); ++loop) {
    if (!add_multiple(range, sum.strides[loop], {0, extents[loop] - 1})) return {};
  }
  for (const Multiple& addend : sum.addends) {
    if (!add_multiple(range, addend.factor, ranges[addend.of])) return {};
  }
  return range;
}

Range range_of_instruction(const Instruction& instruction, std::span<const Range> ranges,
                           std::span<const std::int64_t> extents) {
  const auto& [a, b, c] = instruction.operands;
  if (traits_of(instruction.op).confines) return {0, instruction.bound - 1};
  switch (instruction.op) {
    case Op::sum:
      return range_of_sum(instruction, ranges, extents);
    case Op::quotient:
      return {floor_div(ranges[a].low, instruction.bound),
              floor_div(ranges[a].high, instruction.bound)};
    case Op::select:
      return {std::min(ranges[b].low, ranges[c].low), std::max(ranges[b].high, ranges[c].high)};
    default:
      return {};
  }
}

}  // namespace

std::vector<bool> narrow_coordinates(const Code& code, std::span<const std::int64_t> extents) {
  std::vector<Range> ranges;
  std::vector<bool> narrow;
  for (const Instruction& instruction : code) {
    ranges.push_back(range_of_instruction(instruction, ranges, extents));
    const bool divides = instruction.op == Op::quotient || instruction.op == Op::remainder;
    narrow.push_back(fits_32_bits(ranges.back()) && fits_32_bits({0, instruction.bound}) &&
                     (!divides || narrow[instruction.operands[0]]));
  }
  return narrow;
}

}  // namespace ixjit::cuda
