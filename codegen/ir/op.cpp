#include "codegen/ir/op.hpp"

#include <algorithm>
#include <array>

namespace ixjit {
namespace op_table {

using enum OpTraits::Kind;

enum Flag : std::uint8_t { divides = 1, confines = 2, is_bitwise = 4, needs_order = 8 };

constexpr OpTraits row(Op op, std::string_view name, int arity, OpTraits::Kind kind,
                       int flags = 0) {
  const auto has = [flags](Flag flag) { return (flags & flag) != 0; };
  return {op, name, arity, kind, has(divides), has(confines), has(is_bitwise), has(needs_order)};
}

constexpr std::array rows{
    row(Op::loop, "loop", 0, affine),
    row(Op::sum, "sum", 0, affine),
    row(Op::quotient, "quotient", 1, bounded, divides),
    row(Op::remainder, "remainder", 1, bounded, divides | confines),
    row(Op::clamp, "clamp", 1, bounded, confines),
    row(Op::wrap, "wrap", 1, bounded, divides | confines),
    row(Op::check, "check", 2, bounded, confines),
    row(Op::within, "within", 1, bounded),
    row(Op::constant, "constant", 0, move),
    row(Op::load, "load", 1, move),
    row(Op::cast, "cast", 1, move),
    row(Op::select, "select", 3, move),
    row(Op::reinterpret, "reinterpret", 1, move),
    row(Op::pair, "pair", 2, move),
    row(Op::low_half, "low_half", 1, move),
    row(Op::high_half, "high_half", 1, move),
    row(Op::negate, "negate", 1, arithmetic),
    row(Op::invert, "invert", 1, arithmetic, is_bitwise),
    row(Op::conjugate, "conjugate", 1, arithmetic),
    row(Op::add, "add", 2, arithmetic),
    row(Op::subtract, "subtract", 2, arithmetic),
    row(Op::multiply, "multiply", 2, arithmetic),
    row(Op::divide, "divide", 2, arithmetic, divides),
    row(Op::floor_divide, "floor_divide", 2, arithmetic, divides | needs_order),
    row(Op::modulo, "modulo", 2, arithmetic, divides | needs_order),
    row(Op::minimum, "minimum", 2, arithmetic, needs_order),
    row(Op::maximum, "maximum", 2, arithmetic, needs_order),
    row(Op::bit_and, "bit_and", 2, arithmetic, is_bitwise),
    row(Op::bit_or, "bit_or", 2, arithmetic, is_bitwise),
    row(Op::bit_xor, "bit_xor", 2, arithmetic, is_bitwise),
    row(Op::shift_left, "shift_left", 2, arithmetic, is_bitwise),
    row(Op::shift_right, "shift_right", 2, arithmetic, is_bitwise),
    row(Op::absolute, "absolute", 1, arithmetic, needs_order),
    row(Op::floor, "floor", 1, arithmetic, needs_order),
    row(Op::round, "round", 1, arithmetic, needs_order),
    row(Op::sqrt, "sqrt", 1, arithmetic, needs_order),
    row(Op::exp, "exp", 1, arithmetic, needs_order),
    row(Op::log, "log", 1, arithmetic, needs_order),
    row(Op::equal, "equal", 2, comparison),
    row(Op::not_equal, "not_equal", 2, comparison),
    row(Op::less, "less", 2, comparison, needs_order),
    row(Op::less_equal, "less_equal", 2, comparison, needs_order),
    row(Op::convert, "convert", 1, primitive),
    row(Op::copy_sign, "copy_sign", 2, primitive),
    row(Op::fmod, "fmod", 2, primitive),
    row(Op::divide_wide, "divide_wide", 3, primitive),
};
static_assert(std::ranges::is_sorted(rows, {}, &OpTraits::op) &&
              rows.size() == static_cast<std::size_t>(rows.back().op) + 1);

}  // namespace op_table

const OpTraits& traits_of(Op op) { return op_table::rows.at(static_cast<std::size_t>(op)); }

}  // namespace ixjit
