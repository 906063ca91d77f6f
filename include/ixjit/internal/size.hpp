#pragma once

// Integers that may change from call to call. Code computes with them as with any others, and the
// Tape of the plan that is being made records what that plan then relies on.

#include <concepts>
#include <cstdint>
#include <ixjit/export.hpp>
#include <optional>
#include <string>
#include <utility>

namespace ixjit {
inline namespace internal {

class Size;

template <class T>
concept SizeOrInteger = std::derived_from<T, Size> || std::integral<T>;

/// Operands of which at least one is a Size. Taking both as they are beats the built-in operator,
/// which would pin.
template <class A, class B>
concept Sizes = SizeOrInteger<A> && SizeOrInteger<B> && !(std::integral<A> && std::integral<B>);

/// An i64 that is either fixed, or a formula over the inputs of the current Tape.
///
/// Arithmetic extends the formula. A comparison gives its answer in this call and leaves a guard,
/// unless it can be proved. A conversion to a plain integer *pins* it, by a guard of equality: code
/// that does so is right, but its plan serves that one value.
class IXJIT_API Size {
 public:
  /// A function that is defined on all values, and depends on nothing else.
  using Pure = std::int64_t (*)(std::int64_t, std::int64_t);

  /// Where a Tape keeps a Size that is not fixed.
  struct Place {
    std::uint32_t tape;
    std::uint32_t entry;
  };

  constexpr Size() = default;
  constexpr Size(std::integral auto fixed) : word_(static_cast<std::int64_t>(fixed)) {}
  explicit constexpr Size(Place place) : word_(place.entry), tape_(place.tape) {}

  operator std::int64_t() const { return tape_ == 0 ? word_ : pin(*this); }

  // None of these members leaves a guard.

  bool varies() const { return tape_ != 0 && resolve(*this).tape_ != 0; }

  /// Its value in this call: for a message, or for a choice that is right whatever the value.
  std::int64_t hint() const { return tape_ == 0 ? word_ : hint_of(*this); }

  /// Whether it is fixed at that value.
  bool is(std::int64_t wanted) const { return !varies() && hint() == wanted; }

  /// The same for all that are fixed at one value or have one formula, and for no others.
  std::pair<std::int64_t, bool> identity() const {
    const Size own = tape_ == 0 ? *this : resolve(*this);
    return {own.word_, own.tape_ != 0};
  }

  std::optional<Place> place() const {
    if (tape_ == 0) return std::nullopt;
    return Place{tape_, static_cast<std::uint32_t>(word_)};
  }

  /// Such as `40 * t + 1`.
  std::string formula() const;

  // Arithmetic, as on i64. One that overflows pins its operands.

  template <class A, Sizes<A> B>
  friend Size operator+(const A& a, const B& b) {
    return add(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size operator-(const A& a, const B& b) {
    return subtract(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size operator*(const A& a, const B& b) {
    return multiply(a, b);
  }
  /// As in C, so the signs are guarded.
  template <class A, Sizes<A> B>
  friend Size operator/(const A& a, const B& b) {
    return truncate(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size operator%(const A& a, const B& b) {
    return a - truncate(a, b) * b;
  }
  Size operator-() const { return subtract(0, *this); }
  Size& operator+=(Size other) { return *this = *this + other; }
  Size& operator-=(Size other) { return *this = *this - other; }
  Size& operator*=(Size other) { return *this = *this * other; }
  Size& operator/=(Size other) { return *this = *this / other; }
  Size& operator%=(Size other) { return *this = *this % other; }

  // The namesakes of base/arithmetic.hpp.

  template <class A, Sizes<A> B>
  friend Size wrapping_add(const A& a, const B& b) {
    return add(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size wrapping_multiply(const A& a, const B& b) {
    return multiply(a, b);
  }
  template <class A, Sizes<A> B>
  friend std::optional<Size> checked_add(const A& a, const B& b) {
    std::int64_t sum = 0;
    const Size made = add(a, b);
    if (__builtin_add_overflow(Size(a).hint(), Size(b).hint(), &sum)) return std::nullopt;
    return made;
  }
  template <class A, Sizes<A> B>
  friend std::optional<Size> checked_multiply(const A& a, const B& b) {
    std::int64_t product = 0;
    const Size made = multiply(a, b);
    if (__builtin_mul_overflow(Size(a).hint(), Size(b).hint(), &product)) return std::nullopt;
    return made;
  }
  template <class A, Sizes<A> B>
  friend Size floor_div(const A& a, const B& b) {
    return divide(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size floor_mod(const A& a, const B& b) {
    return a - divide(a, b) * b;
  }
  template <class A, Sizes<A> B>
  friend Size ceil_div(const A& a, const B& b) {
    return divide_up(a, b);
  }
  template <class A, Sizes<A> B>
  friend Size round_up(const A& a, const B& b) {
    return divide_up(a, b) * b;
  }

  // Comparisons. `a != b` is guarded as `a < b` or as `a > b`, whichever holds.

  template <class A, Sizes<A> B>
  friend bool operator==(const A& a, const B& b) {
    return equals(a, b);
  }
  template <class A, Sizes<A> B>
  friend bool operator<=(const A& a, const B& b) {
    return at_most(a, b);
  }
  template <class A, Sizes<A> B>
  friend bool operator>=(const A& a, const B& b) {
    return at_most(b, a);
  }
  template <class A, Sizes<A> B>
  friend bool operator<(const A& a, const B& b) {
    return !at_most(b, a);
  }
  template <class A, Sizes<A> B>
  friend bool operator>(const A& a, const B& b) {
    return !at_most(a, b);
  }

 private:
  static bool are_fixed(Size a, Size b) { return (a.tape_ | b.tape_) == 0; }
  std::uint64_t bits() const { return static_cast<std::uint64_t>(word_); }

  static Size add(Size a, Size b) {
    return are_fixed(a, b) ? Size(a.bits() + b.bits()) : record_sum(a, 1, b);
  }
  static Size subtract(Size a, Size b) {
    return are_fixed(a, b) ? Size(a.bits() - b.bits()) : record_sum(a, -1, b);
  }
  static Size multiply(Size a, Size b) {
    return are_fixed(a, b) ? Size(a.bits() * b.bits()) : record_product(a, b);
  }
  static bool equals(Size a, Size b) {
    return are_fixed(a, b) ? a.word_ == b.word_ : guard_equal(a, b);
  }
  static bool at_most(Size a, Size b) {
    return are_fixed(a, b) ? a.word_ <= b.word_ : guard_at_most(a, b);
  }

  static Size divide(Size a, Size b);
  static Size divide_up(Size a, Size b);
  static Size truncate(Size a, Size b);
  static Size record_sum(Size a, std::int64_t sign, Size b);
  static Size record_product(Size a, Size b);
  static bool guard_equal(Size a, Size b);
  static bool guard_at_most(Size a, Size b);
  static Size resolve(Size size);
  static std::int64_t hint_of(Size size);
  static std::int64_t pin(Size size);

  std::int64_t word_ = 0;  ///< its value, or its entry
  std::uint32_t tape_ = 0;
};

// What follows leaves no guard. On fixed Sizes, each is its plain namesake.

/// Whether it holds in every call that passes the guards so far. False may mean "cannot tell".
IXJIT_API bool surely_at_most(Size a, Size b);
IXJIT_API bool surely_less(Size a, Size b);
inline bool surely_equal(Size a, Size b) { return surely_at_most(a, b) && surely_at_most(b, a); }

/// `a / b`, if `a` is a multiple of `b` by their formulas. `b` is not zero.
IXJIT_API std::optional<Size> exact_quotient(Size a, Size b);

/// Bounds on its value in every such call.
IXJIT_API std::int64_t lowest(Size size);
IXJIT_API std::int64_t highest(Size size);

/// `std::min` and `std::max`, chosen at each call.
IXJIT_API Size least(Size a, Size b);
IXJIT_API Size greatest(Size a, Size b);

/// `function(a, b)` at each call, such as a float's bits in another dtype. Nothing is known of it.
IXJIT_API Size applied(Size::Pure function, Size a, Size b = 0);

}  // namespace internal
}  // namespace ixjit
