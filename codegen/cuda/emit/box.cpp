#include "codegen/cuda/emit/box.hpp"

#include <bit>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ixjit::cuda {
namespace {

/// Granlund and Montgomery's multiplier, with its shift in the high word. It is exact for
/// dividends below 2^31.
std::int64_t reciprocal_of(std::int64_t divisor) {
  const std::int64_t shift = std::bit_width(static_cast<std::uint64_t>(divisor - 1));
  const std::int64_t multiplier = (((std::int64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return shift << 32 | multiplier;
}

}  // namespace

Box::Box(std::span<const std::int64_t> extents) {
  for (const std::int64_t extent : extents) {
    const std::optional<std::int64_t> steps = checked_multiply(steps_, extent);
    if (!steps) fail(ErrorKind::value, "a CUDA kernel cannot take 2^63 steps or more");
    steps_ = *steps;
  }
  wide_ = steps_ > std::numeric_limits<std::int32_t>::max();
  for (const std::int64_t extent : extents.subspan(1)) {
    inner_.push_back({extent, wide_ ? 0 : reciprocal_of(extent)});
  }
}

Coordinates Box::coordinates(Source& source, const Text& step) const {
  Coordinates coordinates(rank());
  Text rest = source.let(step_type(), step);
  for (std::size_t depth = inner_.size(); depth > 0; --depth) {
    const auto& [extent, reciprocal] = inner_[depth - 1];
    const Text divisor = fmt::format("{}({})", step_type(), text_of(extent));
    const Text quotient = source.let(
        step_type(), extent.baked() || wide_
                         ? fmt::format("{} / {}", rest, divisor)
                         : fmt::format("by_reciprocal({}, {})", rest, text_of(reciprocal)));
    coordinates[depth] =
        source.let(step_type(), fmt::format("{} - {} * {}", rest, quotient, divisor));
    rest = quotient;
  }
  coordinates[0] = rest;
  return coordinates;
}

Text Box::step_without(std::size_t depth, const Coordinates& at) const {
  Text step = depth == 0 ? "0" : at.front();
  for (std::size_t loop = 1; loop < rank(); ++loop) {
    if (loop != depth) {
      step = fmt::format("({}) * {}({}) + {}", step, step_type(), text_of(inner_[loop - 1].extent),
                         at[loop]);
    }
  }
  return step;
}

void Box::describe(Spec& spec, std::size_t passed_depth) {
  spec.fix(wide_, inner_.size());
  spec.pass(steps_);
  for (std::size_t depth = 1; depth < rank(); ++depth) {
    Inner& inner = inner_[depth - 1];
    if (depth == passed_depth) {
      spec.pass(inner.extent, inner.reciprocal);
    } else {
      spec.bake(inner.extent, "extent");
      spec.bake(inner.reciprocal, "extent's reciprocal");
    }
  }
}

std::string Box::to_string() const {
  std::string text;
  std::int64_t outermost = steps_;
  for (const Inner& inner : inner_) {
    text += fmt::format("x{}", inner.extent.hint());
    outermost /= inner.extent;
  }
  return std::to_string(outermost) + text;
}

std::vector<std::int64_t> values_of(std::span<const Number> numbers) {
  return {numbers.begin(), numbers.end()};
}

}  // namespace ixjit::cuda
