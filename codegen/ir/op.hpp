#pragma once

#include <cstdint>
#include <ixjit/internal/size.hpp>
#include <string_view>

namespace ixjit {

/// What one term of the Graph, or one Instruction of a Transfer, computes.
///
/// Every term is safe to evaluate anywhere in its loops, whatever the data: nothing traps, and no
/// address leaves its tensor. So a back end may hoist, repeat or speculate any of them.
enum class Op : std::uint8_t {
  // Coordinates, all i64.
  loop,       ///< a loop's variable. Only in the Graph: a Transfer keeps them inside sums
  sum,        ///< a constant plus multiples of loop variables and of other i64 terms; it wraps
  quotient,   ///< `a` divided by the positive number `bound`, rounded down
  remainder,  ///< `a` modulo the positive number `bound`, in 0..bound-1
  clamp,      ///< `a`, of any integer dtype, clamped by value to 0..bound-1
  wrap,       ///< `a`, of any integer dtype, by value modulo `bound`
  check,      ///< `a`, of any integer dtype, plus `bound` if negative. If that is outside
              ///< 0..bound-1, it reports `a` with the position `b`, and gives 0
  within,     ///< bool: whether `a`, of any integer dtype, is by value in 0..bound-1

  // Values. Operands share one dtype, never f16 or bf16 except in a cast, a load or a select.
  // A bool that is computed is 0 or 1; one that is loaded or selected is true if it is not zero.
  constant,
  load,         ///< from `a` bytes past a Pointer; `a` is a sum
  cast,         ///< as `astype`, rounding once. To bool: not zero. Complex to real: the real part
  select,       ///< `b` if the bool `a` is true, else `c`
  reinterpret,  ///< the same bits, to or from an unsigned integer
  pair,         ///< the complex number whose halves have the bits of `a` and `b`
  low_half,     ///< the bits of a complex number's real part
  high_half,
  negate,
  invert,     ///< of an integer's bits, or of a bool's truth
  conjugate,  ///< of a complex number
  add,        ///< never on bool: templates use bit_or and bit_and
  subtract,
  multiply,
  divide,        ///< floats and complex numbers, as NumPy does it
  floor_divide,  ///< integers and floats, as NumPy does it: by 0 an integer gives 0, MIN // -1
                 ///< wraps
  modulo,        ///< likewise
  minimum,       ///< NaN if either is; integers and floats
  maximum,
  bit_and,  ///< integers and bool
  bit_or,
  bit_xor,
  shift_left,  ///< of integers. A count outside the width shifts everything out
  shift_right,
  absolute,  ///< of integers and floats
  floor,     ///< these five are on floats
  round,     ///< to even
  sqrt,
  exp,
  log,
  equal,  ///< gives bool, as do the rest
  not_equal,
  less,  ///< not on complex numbers
  less_equal,

  // Primitives that only a Formula has. It also has `constant`, `select` to `high_half`, and on
  // real
  // numbers `negate` to `divide`, `bit_and` to `floor`, `sqrt` and the comparisons, all as in C.
  convert,    ///< as in C, and between f16 and f32. A float that does not fit gives any value
  copy_sign,  ///< these two are on floats, as in C
  fmod,
  divide_wide,  ///< `(a * 2^64 + b) / c`, all u64, where `a < c < 2^63`
};

struct OpTraits {
  enum class Kind : std::uint8_t {
    affine,      ///< `loop` and `sum`
    bounded,     ///< relates an integer to the `bound`
    move,        ///< brings a value, chooses one or changes its dtype
    arithmetic,  ///< gives its operands' dtype
    comparison,  ///< gives bool
    primitive,
  };

  Op op;
  std::string_view name;
  int arity;  ///< how many of `a`, `b` and `c` it takes. A sum's operands are its addends instead
  Kind kind;
  bool divides = false;
  bool confines = false;  ///< it gives a coordinate in 0..bound-1
  bool is_bitwise = false;
  bool needs_order = false;  ///< which complex numbers lack

  /// Whether `Graph::apply` takes it.
  bool computes() const { return kind == Kind::arithmetic || kind == Kind::comparison; }
};

const OpTraits& traits_of(Op op);

inline std::string_view name_of(Op op) { return traits_of(op).name; }
inline bool is_comparison(Op op) { return traits_of(op).kind == OpTraits::Kind::comparison; }

/// Of a coordinate, by its `bound`.
inline bool is_division(Op op) {
  return traits_of(op).kind == OpTraits::Kind::bounded && traits_of(op).divides;
}

/// The memory that a Pointer is into.
enum class Space : std::uint8_t {
  input,      ///< the call's input of that index
  result,     ///< the call's result of that index
  workspace,  ///< the one block of scratch memory, aligned to 256 bytes
  constant,   ///< the one block of data that the plan owns, aligned likewise
};

/// An address that is known when a plan runs.
struct Pointer {
  Space space = Space::input;
  std::uint32_t index = 0;  ///< in the two blocks it only tells tensors apart
  Size offset = 0;          ///< in bytes, from an operand's element zero or from a block's start

  bool same_tensor(const Pointer& other) const {
    return space == other.space && index == other.index;
  }
  friend bool operator==(const Pointer&, const Pointer&) = default;
};

}  // namespace ixjit
