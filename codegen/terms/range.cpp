#include "codegen/terms/range.hpp"

#include <algorithm>
#include <optional>

#include "codegen/terms/cuts.hpp"
#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// No tensor is this large. Arithmetic between such a number and one that varies would leave a
/// narrow guard against overflow.
bool is_far(Size end) {
  constexpr std::int64_t far = std::int64_t{1} << 48;
  return !end.varies() && (end.hint() < -far || end.hint() > far);
}

bool has_far_end(const Range& range) { return is_far(range.low) || is_far(range.high); }

}  // namespace

bool Range::is_bounded() const { return !low.is(Range{}.low) && !high.is(Range{}.high); }

Range Range::plus(Size factor, const Range& other) const {
  if (factor.is(0)) return *this;
  const bool rises = surely_at_most(0, factor);
  if (!rises && !surely_at_most(factor, 0)) return {};
  if ((varies() || factor.varies() || other.varies()) &&
      (has_far_end(*this) || is_far(factor) || has_far_end(other))) {
    return {};
  }
  const std::optional<Size> first = multiply_add(low, factor, rises ? other.low : other.high);
  const std::optional<Size> last = multiply_add(high, factor, rises ? other.high : other.low);
  return first && last ? Range{*first, *last} : Range{};
}

Range Range::hull(const Range& other) const {
  if ((varies() || other.varies()) && (has_far_end(*this) || has_far_end(other))) return {};
  return {least(low, other.low), greatest(high, other.high)};
}

Range Range::over(Size divisor) const {
  if (divisor.varies() && has_far_end(*this)) return {};
  return {floor_over(low, divisor), floor_over(high, divisor)};
}

Range Range::clamped(Size extent) const {
  const Size last = extent - 1;
  if (surely_at_most(high, 0)) return {0, 0};
  if (surely_at_most(last, low)) return {last, last};
  const auto is_inside = [&](Size end) { return Range{end, end}.inside(extent); };
  return {is_inside(low) ? low : Size(0), is_inside(high) ? high : last};
}

/// A new quotient would hide what is known, so answers that can be proved come first.
Size Range::units_under(Size unit) const {
  if (!low.varies() && !unit.varies()) return floor_div(low, unit);
  if (has_far_end(*this)) return 0;
  if (const std::optional<Size> exact = exact_quotient(low, unit)) return *exact;
  const Supposition positive(unit);
  for (std::int64_t units = -1; units <= most_crossings && surely_at_most(units * unit, low);
       ++units) {
    const Size next = (units + 1) * unit;
    if (surely_less(low, next) || surely_less(high, next)) return units;
  }
  const Size top = floor_over(high, unit);
  return surely_at_most(top * unit, low) ? top : floor_over(low, unit);
}

}  // namespace ixjit
