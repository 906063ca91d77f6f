#include <algorithm>
#include <ixjit/internal/size.hpp>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
inline namespace internal {
namespace {

bool is_plain(Size a, Size b = 0) { return !a.place() && !b.place(); }

Interval bounds_of(Size size) {
  if (is_plain(size)) return Interval::of(size.hint());
  Tape& tape = Tape::current();
  return tape.bounds(tape.formula_of(size)) & Interval::of_i64();
}

}  // namespace

Size Size::resolve(Size size) { return Tape::current().resolved(size); }
std::int64_t Size::hint_of(Size size) { return Tape::current().value_of(size); }
std::int64_t Size::pin(Size size) { return Tape::current().pin(size); }

std::string Size::formula() const {
  if (is_plain(*this)) return std::to_string(word_);
  Tape& tape = Tape::current();
  return tape.spell(tape.formula_of(*this));
}

Size Size::record_sum(Size a, std::int64_t sign, Size b) {
  Tape& tape = Tape::current();
  const std::optional<Size> sum = tape.size_of(tape.sum_of(a, sign, b));
  return sum ? *sum : Size(wrapping_add(pin(a), wrapping_multiply(sign, pin(b))));
}

Size Size::record_product(Size a, Size b) {
  Tape& tape = Tape::current();
  const std::optional<Size> product = tape.size_of(tape.formula_of(a) * tape.formula_of(b));
  return product ? *product : Size(wrapping_multiply(pin(a), pin(b)));
}

Size Size::divide(Size a, Size b) {
  ensure(surely_less(0, b) || b > 0, "a divisor that is not positive");
  return are_fixed(a, b) ? Size(floor_div(a.word_, b.word_)) : Tape::current().quotient(a, b);
}

Size Size::divide_up(Size a, Size b) {
  if (!are_fixed(a, b)) return divide(a + (b - 1), b);
  return ceil_div(a.word_, b.word_);
}

Size Size::truncate(Size a, Size b) {
  if (are_fixed(a, b)) return a.word_ / b.word_;
  if (b < 0) return -truncate(a, -b);
  if (const std::optional<Size> exact = exact_quotient(a, b); exact && b > 0) return *exact;
  return a >= 0 ? divide(a, b) : -divide(-a, b);
}

bool Size::guard_at_most(Size a, Size b) {
  Tape& tape = Tape::current();
  // What is supposed may be false in this call, and then outranks it.
  const bool holds = tape.is_example()
                         ? a.hint() <= b.hint()
                         : surely_at_most(a, b) || (!surely_less(b, a) && a.hint() <= b.hint());
  holds ? tape.guard_order(a, 0, b) : tape.guard_order(b, 1, a);
  return holds;
}

bool Size::guard_equal(Size a, Size b) {
  if (!Tape::current().is_example()) return guard_at_most(a, b) && guard_at_most(b, a);
  if (a.hint() != b.hint()) return a.hint() < b.hint() ? guard_at_most(b, a) : guard_at_most(a, b);
  Tape::current().guard_equal(a, b);
  return true;
}

bool surely_at_most(Size a, Size b) {
  return is_plain(a, b) ? a.hint() <= b.hint() : Tape::current().proves_order(a, 0, b);
}

bool surely_less(Size a, Size b) {
  return is_plain(a, b) ? a.hint() < b.hint() : Tape::current().proves_order(a, 1, b);
}

std::optional<Size> exact_quotient(Size a, Size b) {
  if (is_plain(a, b)) {
    if (b.is(-1)) return checked_multiply(a, -1);
    return a.hint() % b.hint() == 0 ? std::optional<Size>(a.hint() / b.hint()) : std::nullopt;
  }
  Tape& tape = Tape::current();
  const Polynomial divisor = tape.formula_of(b);
  if (divisor.is_constant() && divisor.constant() < 0) {
    const std::optional<Size> opposite = checked_multiply(b, -1);
    const std::optional<Size> turned = opposite ? exact_quotient(a, *opposite) : opposite;
    return turned ? checked_multiply(*turned, -1) : turned;
  }
  const auto [whole, rest] = tape.formula_of(a).divided(divisor);
  return rest == 0 ? tape.size_of(whole) : std::nullopt;
}

std::int64_t lowest(Size size) { return static_cast<std::int64_t>(bounds_of(size).low); }
std::int64_t highest(Size size) { return static_cast<std::int64_t>(bounds_of(size).high); }

Size least(Size a, Size b) {
  return is_plain(a, b) ? Size(std::min(a.hint(), b.hint())) : Tape::current().least(a, b);
}

Size greatest(Size a, Size b) {
  if (surely_at_most(a, b)) return b;
  if (surely_at_most(b, a)) return a;
  return -least(-a, -b);
}

Size applied(Size::Pure function, Size a, Size b) {
  return is_plain(a, b) ? Size(function(a.hint(), b.hint()))
                        : Tape::current().applied(function, a, b);
}

}  // namespace internal
}  // namespace ixjit
