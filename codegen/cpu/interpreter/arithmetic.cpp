// The handlers that compute. The lanes past a vector's last hold anything, so each is defined for
// all operands, even where compiled code gives poison or traps.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "base/fail.hpp"
#include "codegen/cpu/interpreter/frame.hpp"
#include "codegen/cpu/interpreter/handlers.hpp"

namespace ixjit::cpu {
namespace {

template <auto compute, std::size_t lanes, class... Operands>
const Opcode* each_lane(const Opcode* opcode, std::byte* frame) {
  using Result = decltype(compute(Operands{}...));
  const std::array places{frame + opcode->a, frame + opcode->b, frame + opcode->c};
  std::byte* to = frame + opcode->to;
  const auto count = lanes == 1 ? 1 : static_cast<std::size_t>(opcode->count);
  const auto run = [&]<std::size_t... k>(std::size_t first, std::index_sequence<k...>) {
    const std::tuple operands{
        read_register<std::array<Operands, lanes>>(places[k] + first * sizeof(Operands))...};
    std::array<Result, lanes> results;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      results[lane] = compute(std::get<k>(operands)[lane]...);
    }
    write_register(to + first * sizeof(Result), results);
  };
  for (std::size_t first = 0; first < count; first += lanes) {
    run(first, std::index_sequence_for<Operands...>{});
  }
  return go_on(opcode, frame);
}

template <auto compute, class... Operands>
Handler on_lanes(int lanes) {
  constexpr std::size_t together = std::max({sizeof(Operands)...}) > 2 ? 8 : lanes_at_once;
  if (lanes == 1) return each_lane<compute, 1, Operands...>;
  return each_lane<compute, together, Operands...>;
}

/// Calls `use` with a zero of the type that holds a lane of `dtype`.
template <class Use>
Handler with_unsigned(DType dtype, Use use) {
  if (size_of(dtype) == 1) return use(std::uint8_t{});
  if (size_of(dtype) == 2) return use(std::uint16_t{});
  return size_of(dtype) == 4 ? use(std::uint32_t{}) : use(std::uint64_t{});
}

template <class Use>
Handler with_type(DType dtype, Use use) {
  if (dtype == DType::f32) return use(float{});
  if (dtype == DType::f64) return use(double{});
  return with_unsigned(dtype, [&]<class T>(T zero) {
    return is_signed(dtype) ? use(std::make_signed_t<T>{}) : use(zero);
  });
}

/// Integers wrap, in a type that C++ does not promote to a signed one.
template <class T, class Compute>
T wrapped(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return Compute{}(a, b);
  } else {
    using Wide = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    return static_cast<T>(Compute{}(static_cast<Wide>(a), static_cast<Wide>(b)));
  }
}

template <class T, class Compare>
std::uint8_t compared(T a, T b) {
  return Compare{}(a, b) ? 1 : 0;
}

template <class T>
T quotient(T a, T b) {
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return wrapped<T, std::minus<>>(0, a);
  return b == 0 ? 0 : static_cast<T>(a / b);
}

template <class T>
T remainder(T a, T b) {
  return wrapped<T, std::minus<>>(a, wrapped<T, std::multiplies<>>(quotient(a, b), b));
}

template <class T>
constexpr int last_bit = 8 * sizeof(T) - 1;

template <class T>
T shifted_left(T a, T count) {
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) << (count & last_bit<T>));
}

template <class T>
T shifted_right(T a, T count) {
  return static_cast<T>(a >> (count & last_bit<T>));
}

template <class T>
Handler on_floats(Op op, int lanes) {
  switch (op) {
    case Op::divide:
      return on_lanes<wrapped<T, std::divides<>>, T, T>(lanes);
    case Op::fmod:
      return on_lanes<[](T a, T b) { return std::fmod(a, b); }, T, T>(lanes);
    case Op::copy_sign:
      return on_lanes<[](T a, T b) { return std::copysign(a, b); }, T, T>(lanes);
    case Op::negate:
      return on_lanes<[](T a) { return -a; }, T>(lanes);
    case Op::absolute:
      return on_lanes<[](T a) { return std::abs(a); }, T>(lanes);
    case Op::floor:
      return on_lanes<[](T a) { return std::floor(a); }, T>(lanes);
    default:
      ensure(op == Op::sqrt, "an operation that floats lack");
      return on_lanes<[](T a) { return std::sqrt(a); }, T>(lanes);
  }
}

template <class T>
Handler on_integers(Op op, int lanes) {
  using Word = std::make_unsigned_t<T>;
  switch (op) {
    case Op::divide:
      return on_lanes<quotient<T>, T, T>(lanes);
    case Op::fmod:
      return on_lanes<remainder<T>, T, T>(lanes);
    case Op::shift_right:
      return on_lanes<shifted_right<T>, T, T>(lanes);
    case Op::shift_left:
      return on_lanes<shifted_left<Word>, Word, Word>(lanes);
    case Op::bit_and:
      return on_lanes<wrapped<Word, std::bit_and<>>, Word, Word>(lanes);
    case Op::bit_or:
      return on_lanes<wrapped<Word, std::bit_or<>>, Word, Word>(lanes);
    case Op::bit_xor:
      return on_lanes<wrapped<Word, std::bit_xor<>>, Word, Word>(lanes);
    case Op::negate:
      return on_lanes<[](Word a) { return wrapped<Word, std::minus<>>(0, a); }, Word>(lanes);
    default:
      ensure(op == Op::invert, "an operation that integers lack");
      return on_lanes<[](Word a) { return static_cast<Word>(~a); }, Word>(lanes);
  }
}

template <class T>
Handler applying(Op op, int lanes) {
  switch (op) {
    case Op::add:
      return on_lanes<wrapped<T, std::plus<>>, T, T>(lanes);
    case Op::subtract:
      return on_lanes<wrapped<T, std::minus<>>, T, T>(lanes);
    case Op::multiply:
      return on_lanes<wrapped<T, std::multiplies<>>, T, T>(lanes);
    case Op::equal:
      return on_lanes<compared<T, std::equal_to<>>, T, T>(lanes);
    case Op::not_equal:
      return on_lanes<compared<T, std::not_equal_to<>>, T, T>(lanes);
    case Op::less:
      return on_lanes<compared<T, std::less<>>, T, T>(lanes);
    case Op::less_equal:
      return on_lanes<compared<T, std::less_equal<>>, T, T>(lanes);
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return on_floats<T>(op, lanes);
      } else {
        return on_integers<T>(op, lanes);
      }
  }
}

template <class From, class To>
To converted(From a) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Range = std::numeric_limits<To>;
    constexpr auto half_of_end = static_cast<From>(To{1} << (Range::digits - 1));
    const bool fits = a >= static_cast<From>(Range::min()) && a < 2 * half_of_end;
    return static_cast<To>(fits ? a : 0);
  } else {
    return static_cast<To>(a);  // NOLINT(*-signed-char-misuse): an i8 is a number
  }
}

float from_f16(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16;
  const std::uint32_t shifted = (half & 0x7fffU) << 13;
  const std::uint32_t quiet = shifted > 0x0f800000 ? 0x00400000 : 0;
  // Taking away the least normal f16 leaves a subnormal one's value.
  const float tiny = std::bit_cast<float>(shifted + 0x38800000) - 0x1p-14F;
  std::uint32_t size =
      shifted < 0x00800000 ? std::bit_cast<std::uint32_t>(tiny) : shifted + 0x38000000;
  size = shifted >= 0x0f800000 ? shifted | 0x7f800000 | quiet : size;
  return std::bit_cast<float>(sign | size);
}

std::uint16_t to_f16(float single) {
  const auto bits = std::bit_cast<std::uint32_t>(single);
  const std::uint32_t size = bits & 0x7fffffff;
  // Beside a half, the last bit of an f32 is worth the least f16.
  const auto tiny = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000;
  const std::uint32_t normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
  std::uint32_t half = size < 0x38800000 ? tiny : std::min(normal, 0x7c00U);
  half = size > 0x7f800000 ? 0x7e00 | (size >> 13 & 0x3ff) : half;
  return static_cast<std::uint16_t>(half | (bits >> 16 & 0x8000));
}

Handler converting(DType from, DType to, int lanes) {
  if (from == DType::f16) return on_lanes<from_f16, std::uint16_t>(lanes);
  if (to == DType::f16) return on_lanes<to_f16, float>(lanes);
  return with_type(from, [&]<class From>(From) {
    return with_type(to, [&]<class To>(To) { return on_lanes<converted<From, To>, From>(lanes); });
  });
}

template <class Word>
Word selected(std::uint8_t flag, Word a, Word b) {
  return static_cast<Word>(b ^ ((a ^ b) & (Word{0} - flag)));
}

template <class Word>
Word ones_in(Word a) {
  return static_cast<Word>(std::popcount(a));
}

template <class Word>
Word trailing_zeros_in(Word a) {
  return static_cast<Word>(std::countr_zero(a));
}

template <bool gives_any>
const Opcode* gather_flags(const Opcode* opcode, std::byte* frame) {
  constexpr std::uint64_t low_bits = 0x0101010101010101;
  constexpr std::uint64_t to_top_byte = 0x0102040810204080;
  std::uint64_t bits = 0;
  for (int first = 0; first < opcode->count; first += 8) {
    const auto flags = read_register<std::uint64_t>(frame + opcode->a + first) & low_bits;
    const std::uint64_t used = (1U << std::min(opcode->count - first, 8)) - 1;
    bits |= (flags * to_top_byte >> 56 & used) << (gives_any ? 0 : first);
  }
  write_register<std::uint64_t>(frame + opcode->to, gives_any ? bits != 0 : bits);
  return go_on(opcode, frame);
}

}  // namespace

Handler lanewise_handler(const Action& action) {
  const int lanes = action.lanes;
  switch (action.kind) {
    case Action::Kind::apply:
      if (action.op == Op::invert && action.from == DType::boolean) {
        return on_lanes<[](std::uint8_t a) -> std::uint8_t { return a ^ 1U; }, std::uint8_t>(lanes);
      }
      return with_type(action.from, [&]<class T>(T) { return applying<T>(action.op, lanes); });
    case Action::Kind::convert:
      return converting(action.from, action.dtype, lanes);
    case Action::Kind::bit_mask:
      return gather_flags<false>;
    case Action::Kind::any:
      return gather_flags<true>;
    default:
      return with_unsigned(action.dtype, [&]<class Word>(Word) {
        if (action.kind == Action::Kind::select) {
          return on_lanes<selected<Word>, std::uint8_t, Word, Word>(lanes);
        }
        if (action.kind == Action::Kind::count_ones) return on_lanes<ones_in<Word>, Word>(lanes);
        return on_lanes<trailing_zeros_in<Word>, Word>(lanes);
      });
  }
}

}  // namespace ixjit::cpu
