#include "codegen/cuda/emit/narrowing.hpp"

#include <limits>
#include <optional>

#include "sizes/proofs.hpp"

namespace ixjit::cuda {
namespace {

constexpr std::int64_t most_narrow = std::numeric_limits<std::int32_t>::max();

/// The values that a coordinate may take, both included. An instruction has none if it may be any.
struct Ends {
  Size low;
  Size high;
};

std::optional<Ends> plus_multiple(const std::optional<Ends>& sum, Size factor,
                                  const std::optional<Ends>& term) {
  if (!sum || !term) return std::nullopt;
  const auto one_end = multiply_add(0, factor, term->low);
  const auto other_end = multiply_add(0, factor, term->high);
  if (!one_end || !other_end) return std::nullopt;
  const auto low = multiply_add(sum->low, 1, least(*one_end, *other_end));
  const auto high = multiply_add(sum->high, 1, greatest(*one_end, *other_end));
  return low && high ? std::optional(Ends{*low, *high}) : std::nullopt;
}

/// A varying extent stands for its own last step, whose sign nothing could prove.
Ends steps_of(Size extent) { return {0, extent.varies() ? extent : extent - 1}; }

std::optional<Ends> ends_of(const Instruction& instruction,
                            std::span<const std::optional<Ends>> known,
                            std::span<const Size> extents) {
  const auto& [a, b, c] = instruction.operands;
  if (traits_of(instruction.op).confines) return steps_of(instruction.bound);
  if (instruction.op == Op::quotient && known[a]) {
    return Ends{floor_over(known[a]->low, instruction.bound),
                floor_over(known[a]->high, instruction.bound)};
  }
  if (instruction.op == Op::select && known[b] && known[c]) {
    return Ends{least(known[b]->low, known[c]->low), greatest(known[b]->high, known[c]->high)};
  }
  if (instruction.op != Op::sum) return std::nullopt;

  std::optional<Ends> sum = Ends{instruction.offset, instruction.offset};
  for (std::size_t loop = 0; loop < instruction.strides.size(); ++loop) {
    sum = plus_multiple(sum, instruction.strides[loop], steps_of(extents[loop]));
  }
  for (const Multiple& addend : instruction.addends) {
    sum = plus_multiple(sum, addend.factor, known[addend.of]);
  }
  return sum;
}

}  // namespace

bool Narrowing::fits(Size size) {
  if (lowest(size) > most_narrow) return false;
  if (!size.varies()) return true;
  if (is_hopeful_) hoped_.cover(size);
  return is_hopeful_;
}

bool Narrowing::holds() const {
  const std::optional<Size> bound = hoped_.bound();
  return bound && *bound <= most_narrow;
}

std::vector<bool> narrow_coordinates(const Code& code, std::span<const Size> extents,
                                     Narrowing& narrowing) {
  std::vector<std::optional<Ends>> known;
  std::vector<bool> narrow;
  for (const Instruction& instruction : code) {
    const std::optional<Ends> ends = known.emplace_back(ends_of(instruction, known, extents));
    const bool divides = instruction.op == Op::quotient || instruction.op == Op::remainder;
    narrow.push_back(ends && (!divides || narrow[instruction.operands[0]]) &&
                     narrowing.fits(ends->high) && narrowing.fits(-1 - ends->low) &&
                     narrowing.fits(instruction.bound));
  }
  return narrow;
}

}  // namespace ixjit::cuda
