#include "codegen/cuda/emit/box.hpp"

#include <bit>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ixjit::cuda {
namespace {

/// Granlund and Montgomery's multiplier, with its shift in the high word. It is exact for
/// dividends below 2^31. It is 0 for an extent that leaves no such step to divide.
std::int64_t reciprocal_of(std::int64_t divisor, std::int64_t /*unused*/) {
  if (divisor < 1 || divisor > std::numeric_limits<std::int32_t>::max()) return 0;
  const std::int64_t shift = std::bit_width(static_cast<std::uint64_t>(divisor - 1));
  const std::int64_t multiplier = (((std::int64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return shift << 32 | multiplier;
}

}  // namespace

Size steps_in(std::span<const Size> extents) {
  Size steps = 1;
  for (const Size extent : extents) {
    const std::optional<Size> product = checked_multiply(steps, extent);
    if (!product) fail(ErrorKind::value, "a CUDA kernel cannot take 2^63 steps or more");
    steps = *product;
  }
  return steps;
}

Box::Box(std::span<const Size> extents, Narrowing& narrowing)
    : Box({extents.begin(), extents.end()}, !narrowing.fits(steps_in(extents))) {}

Box::Box(Extents extents, bool wide)
    : extents_(std::move(extents)), steps_(steps_in(extents_)), wide_(wide) {
  for (const Size extent : std::span(extents_).subspan(1)) {
    inner_.push_back({extent, wide_ ? Size(0) : applied(reciprocal_of, extent)});
  }
}

Box Box::shrunk(std::size_t depth, Size extent) const {
  Extents extents = extents_;
  extents[depth] = extent;
  return {std::move(extents), wide_};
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
      spec.bake(inner.extent);
      spec.bake(inner.reciprocal);
    }
  }
}

std::string Box::to_string() const {
  std::string text;
  for (const Size extent : extents_) text += fmt::format("{}{}", text.empty() ? "" : "x", extent);
  return text;
}

}  // namespace ixjit::cuda
