#include "codegen/cpu/emit/value.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/emit/builder.hpp"

namespace ixjit::cpu {
namespace {

Action action_on(Action::Kind kind, DType dtype, int lanes, Value a, Value b = {}, Value c = {}) {
  return {kind, dtype, lanes, {a.id, b.id, c.id}, a.dtype};
}

Value made(Action::Kind kind, DType dtype, int lanes, Value a, Value b = {}, Value c = {}) {
  return a.builder->add(action_on(kind, dtype, lanes, a, b, c));
}

Value computed(Op op, Value a, Value b = {}) {
  const DType dtype = is_comparison(op) ? DType::boolean : a.dtype;
  Action action = action_on(Action::Kind::apply, dtype, a.lanes, a, b);
  action.op = op;
  return a.builder->add(action);
}

std::optional<std::int64_t> known(Value value) { return value.builder->known(value); }

/// Enough to leave out the loops and branches that baked extents never take.
std::optional<std::int64_t> folded(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Op::add:
      return wrapping_add(a, b);
    case Op::subtract:
      return wrapping_add(a, wrapping_multiply(b, -1));
    case Op::multiply:
      return wrapping_multiply(a, b);
    case Op::divide:
      return b > 0 ? std::optional(a / b) : std::nullopt;
    case Op::fmod:
      return b > 0 ? std::optional(a % b) : std::nullopt;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::equal:
      return a == b;
    case Op::not_equal:
      return a != b;
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    default:
      return std::nullopt;
  }
}

std::pair<Value, Value> matched(Value a, ValueOrNumber operand) {
  const Value b = operand.like(a);
  const int lanes = std::max(a.lanes, b.lanes);
  return {splat(a, lanes), splat(b, lanes)};
}

}  // namespace

Value ValueOrNumber::like(Value other) const {
  return value ? value : other.builder->number(number, other.dtype);
}

Value apply(Op op, Value first, ValueOrNumber second) {
  const auto [a, b] = matched(first, second);
  const std::optional<std::int64_t> left = known(a);
  const std::optional<std::int64_t> right = known(b);
  if (left && right && (a.dtype == DType::i64 || a.dtype == DType::boolean)) {
    if (const std::optional<std::int64_t> result = folded(op, *left, *right)) {
      return a.builder->number(*result, is_comparison(op) ? DType::boolean : a.dtype);
    }
  }
  return computed(op, a, b);
}

Value operator+(Value a, ValueOrNumber b) {
  const Value addend = b.like(a);
  if (known(addend) == 0) return a;
  return known(a) == 0 ? addend : apply(Op::add, a, addend);
}

Value operator*(Value a, ValueOrNumber b) {
  const Value factor = b.like(a);
  if (known(factor) == 1) return a;
  return known(factor) == 0 ? factor : apply(Op::multiply, a, factor);
}

Value operator-(Value a) { return computed(Op::negate, a); }
Value operator~(Value a) { return computed(Op::invert, a); }

// The first operand keeps its say on the sign.
Value operator>(Value a, ValueOrNumber b) { return reinterpret(b.like(a), a.dtype) < a; }
Value operator>=(Value a, ValueOrNumber b) { return reinterpret(b.like(a), a.dtype) <= a; }

Value select(Value condition, Value if_true, ValueOrNumber if_false) {
  const auto [a, b] = matched(splat(if_true, std::max(condition.lanes, if_true.lanes)), if_false);
  if (const std::optional<std::int64_t> holds = known(condition)) {
    return {a.builder, *holds != 0 ? a.id : b.id, a.dtype, a.lanes};
  }
  return made(Action::Kind::select, a.dtype, a.lanes, condition, a, b);
}

Value min(Value a, ValueOrNumber b) { return select(a < b, a, b); }
Value max(Value a, ValueOrNumber b) { return select(a > b, a, b); }
Value floor(Value a) { return computed(Op::floor, a); }
Value sqrt(Value a) { return computed(Op::sqrt, a); }
Value abs(Value a) { return computed(Op::absolute, a); }
Value copy_sign(Value magnitude, Value sign) { return apply(Op::copy_sign, magnitude, sign); }

Value convert(Value a, DType dtype) {
  return dtype == a.dtype ? a : made(Action::Kind::convert, dtype, a.lanes, a);
}

Value reinterpret(Value a, DType dtype) {
  // A pointer's dtype is i64 too, but only a constant is known not to be one.
  if (dtype == a.dtype && (dtype != DType::i64 || known(a))) return a;
  const auto lanes = static_cast<int>(a.lanes * size_of(a.dtype) / size_of(dtype));
  return made(Action::Kind::reinterpret, dtype, lanes, a);
}

Value splat(Value scalar, int lanes) {
  if (scalar.lanes == lanes) return scalar;
  return made(Action::Kind::splat, scalar.dtype, lanes, scalar);
}

Value extract(Value vector, ValueOrNumber lane) {
  if (vector.lanes == 1) return vector;
  const Value index = lane.value ? lane.value : vector.builder->number(lane.number);
  return made(Action::Kind::extract, vector.dtype, 1, vector, index);
}

Value permute(Value a, Value b, std::span<const int> order) {
  Action action = action_on(Action::Kind::permute, a.dtype, static_cast<int>(order.size()), a, b);
  action.list.assign(order.begin(), order.end());
  return a.builder->add(std::move(action));
}

Value permute(Value a, std::span<const int> order) {
  if (order.size() == 1) return extract(a, std::max(order[0], 0));
  if (a.lanes == 1) return splat(a, static_cast<int>(order.size()));
  return permute(a, Value{}, order);
}

Value join(std::span<const Value> parts) {
  const Value first = parts.front();
  if (parts.size() == 1) return first;
  const int lanes = first.lanes * static_cast<int>(parts.size());
  if (first.lanes > 1) {
    std::vector<int> order(static_cast<std::size_t>(lanes));
    std::iota(order.begin(), order.end(), 0);
    const Value low = join(parts.first(parts.size() / 2));
    return permute(low, join(parts.last(parts.size() / 2)), order);
  }
  Action action{Action::Kind::join, first.dtype, lanes};
  for (const Value& part : parts) action.list.push_back(part.id);
  return first.builder->add(std::move(action));
}

Value bit_mask(Value flags) { return made(Action::Kind::bit_mask, DType::u64, 1, flags); }

Value any(Value flags) {
  return flags.lanes == 1 ? flags : made(Action::Kind::any, DType::boolean, 1, flags);
}

Value count_ones(Value a) { return made(Action::Kind::count_ones, a.dtype, a.lanes, a); }

Value count_trailing_zeros(Value a) {
  return made(Action::Kind::count_trailing_zeros, a.dtype, a.lanes, a);
}

}  // namespace ixjit::cpu
