#pragma once

// The values of a Procedure, which read like C++ expressions.

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/cpu/emit/procedure.hpp"

namespace ixjit::cpu {

class Builder;

/// A scalar, a vector or a pointer. In a register a `boolean` is one bit, the 8- and 16-bit floats
/// and `c64` are integers, and a `c128` is a pair of words that never has more than one lane.
struct Value {
  Builder* builder = nullptr;
  ValueId id = no_value;
  DType dtype = DType::i64;
  int lanes = 1;

  explicit operator bool() const { return id != no_value; }
};

/// The second operand: a Value, or a number that takes the first one's dtype.
struct ValueOrNumber {
  Value value;
  std::int64_t number = 0;

  ValueOrNumber(Value given) : value(given) {}
  ValueOrNumber(std::int64_t given) : number(given) {}

  Value like(Value other) const;
};

// A scalar beside a vector is splatted. The first operand's dtype says signed, unsigned or float.

/// A primitive that C has an operator for. `Op::fmod` is `%`, on integers too.
Value apply(Op op, Value a, ValueOrNumber b);

/// Also a pointer plus bytes.
Value operator+(Value a, ValueOrNumber b);
Value operator*(Value a, ValueOrNumber b);
Value operator-(Value a);
Value operator~(Value a);
inline Value operator-(Value a, ValueOrNumber b) { return apply(Op::subtract, a, b); }
/// As in C: they truncate, and an integer divisor must not be zero.
inline Value operator/(Value a, ValueOrNumber b) { return apply(Op::divide, a, b); }
inline Value operator%(Value a, ValueOrNumber b) { return apply(Op::fmod, a, b); }
inline Value operator&(Value a, ValueOrNumber b) { return apply(Op::bit_and, a, b); }
inline Value operator|(Value a, ValueOrNumber b) { return apply(Op::bit_or, a, b); }
inline Value operator<<(Value a, ValueOrNumber b) { return apply(Op::shift_left, a, b); }
inline Value operator>>(Value a, ValueOrNumber b) { return apply(Op::shift_right, a, b); }
inline Value operator==(Value a, ValueOrNumber b) { return apply(Op::equal, a, b); }
inline Value operator!=(Value a, ValueOrNumber b) { return apply(Op::not_equal, a, b); }
inline Value operator<(Value a, ValueOrNumber b) { return apply(Op::less, a, b); }
inline Value operator<=(Value a, ValueOrNumber b) { return apply(Op::less_equal, a, b); }
Value operator>(Value a, ValueOrNumber b);
Value operator>=(Value a, ValueOrNumber b);

Value select(Value condition, Value if_true, ValueOrNumber if_false);
Value min(Value a, ValueOrNumber b);
Value max(Value a, ValueOrNumber b);
Value floor(Value a);
Value sqrt(Value a);
Value abs(Value a);
Value copy_sign(Value magnitude, Value sign);

/// As a C cast, among integers, `f32` and `f64`, from a `boolean`, and between `f16` and `f32`
/// where the target `converts_f16`. A float that the integer cannot hold gives poison.
Value convert(Value a, DType dtype);
/// The same bits, in as many lanes as they make. A pointer gives its address.
Value reinterpret(Value a, DType dtype);

Value splat(Value scalar, int lanes);
Value extract(Value vector, ValueOrNumber lane);
/// Lane `k` is lane `order[k]` of `a` followed by `b`, or anything if that is -1.
Value permute(Value a, Value b, std::span<const int> order);
Value permute(Value a, std::span<const int> order);
/// End to end: scalars, or a power of two of vectors of one size.
Value join(std::span<const Value> parts);

/// The lanes of a `boolean` as the low bits of a `u64`.
Value bit_mask(Value flags);
Value any(Value flags);
Value count_ones(Value a);
/// The dtype's width, for zero.
Value count_trailing_zeros(Value a);

}  // namespace ixjit::cpu
