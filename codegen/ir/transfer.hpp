#pragma once

// The Transfer IR: what a back end is asked to do, as plain values with no operation's name in
// them.

#include <array>
#include <cstdint>
#include <ixjit/operations.hpp>
#include <string>
#include <variant>
#include <vector>

#include "base/dtype.hpp"
#include "codegen/ir/op.hpp"
#include "sizes/shape.hpp"

namespace ixjit {

inline constexpr int no_slot = -1;

/// An extent, stride or other integer. It is baked into the code until `Spec::bind` gives it a
/// slot among the launch's arguments, and wipes its value so that no emitter can lean on it.
struct Number : Size {
  using Size::Size;
  Number(Size size) : Size(size) {}

  int slot = no_slot;

  bool baked() const { return slot == no_slot; }
  bool is(std::int64_t wanted) const { return baked() && Size::is(wanted); }
};

/// A Pointer, which `Spec::bind` replaces with a slot among the launch's pointers.
struct Address {
  Pointer pointer;
  int slot = no_slot;
};

/// An instruction's place in its Code.
using Ref = int;
inline constexpr Ref no_ref = -1;

struct Multiple {
  Number factor;
  Ref of = no_ref;
};

/// One step of straight-line code. Op says what it computes and which fields it uses.
struct Instruction {
  Op op = Op::sum;
  DType dtype = DType::i64;
  std::array<Ref, 3> operands = {no_ref, no_ref, no_ref};
  Number bound = {};

  /// A sum is `offset + Σ strides[d] * (loop d) + Σ addends`, with a stride for every enclosing
  /// loop, outermost first. Loop variables appear nowhere else. The offset of an address is 0:
  /// it has moved into the pointer, which may therefore lie outside its tensor.
  Number offset = {};
  std::vector<Number> strides = {};
  std::vector<Multiple> addends = {};

  std::array<Number, 2> bits = {};  ///< a constant's low and high words
  Address address = {};             ///< a load's
  bool is_address = false;          ///< of a sum that only loads, or a statement's `at`, use
  bool is_sorted = false;           ///< of a load of indices: a hint that they are in order
  bool always_baked = false;        ///< of a constant that is worth a kernel of its own: a divisor
  bool small_bound = false;         ///< `bound` is below 2^31
  bool nonnegative = false;         ///< a quotient's or remainder's operand is never below zero
};

/// Instructions, each after its operands.
using Code = std::vector<Instruction>;

/// `destination[at] = value`. One with no `at` writes nothing: it is there for its checks.
/// Its dtype is that of `value`; a plain move has an `opaque_dtype`.
struct Statement {
  Code code;
  Ref value = no_ref;
  Ref at = no_ref;  ///< a sum in bytes, with no addends
  Address destination = {};
  bool in_place = false;  ///< it loads the element that it writes, so it must not run twice there
};

/// A loop, whose body is its statements and its inner loops in any order. A piece is one statement
/// with the loops around it. Pieces share outer loops, so that a line of memory is visited once.
struct Nest {
  Number extent = 1;
  std::vector<Statement> statements = {};
  std::vector<Nest> inner = {};
};

/// Pieces that write each element at most once, in any order. A statement reads memory that is
/// written here only at its own element, so such a statement must not run twice on one element.
/// Loops are in the order of the destination's strides, which are positive. Only an outermost loop
/// has an extent of 1.
struct Move {
  std::vector<Nest> nests;
};

/// How a scatter's updates meet.
struct Reduction {
  Reduce reduce = Reduce::assign;
  bool include_self = true;
  bool unique = false;        ///< no element is hit twice; if one is, any value will do there
  bool deterministic = true;  ///< the bits may depend on shapes and data, never on threads
};

/// `if guard: destination[coordinates] combine= value`, as if one update at a time in row-major
/// order, on a destination that holds its start values. Nothing here reads the destination.
struct Scatter {
  struct Loop {
    Number extent;
    Number stride;  ///< bytes of the destination a step; 0 if ordered
    bool ordered;   ///< two steps of it may hit one element; steps of a free loop never do
  };
  /// A computed position on one axis of the destination, which no free loop moves along.
  struct Coordinate {
    Ref at;  ///< i64, in 0..extent-1
    Number extent;
    Number stride;
  };

  std::vector<Loop> loops;  ///< at least one
  Code code;
  Ref value = no_ref;  ///< of the destination's dtype
  Ref guard = no_ref;  ///< bool, if there is one
  std::vector<Coordinate> coordinates;
  Address destination;
  Reduction reduction;

  /// No `check` in the code may fail after the destination has changed. A back end runs the checks
  /// first, unless its schedule writes only after all have passed.
  bool checks_first = false;
};

/// A mask is counted and compacted in chunks of this many elements, in row-major order.
inline constexpr std::int64_t mask_chunk = 4096;
inline constexpr std::int64_t words_of_mask_chunk = mask_chunk / 64;

/// Fills `table`, an i64 for each chunk and one more, with the number of true flags before it.
struct Count {
  std::vector<Number> extents;  ///< at least one, and none is zero
  Code code;
  Ref flag = no_ref;
  Address table;
  Address bits = {};  ///< room for the flags of whole chunks, in which a back end may keep them
};

/// Writes each output's value at the rank of each true flag, given the Count's table.
/// Nothing is written at `limit` or beyond, even if the flags have changed since they were counted.
struct Compact {
  struct Output {
    Ref value;
    Address destination;  ///< dense
  };

  std::vector<Number> extents;
  Code code;
  Ref flag = no_ref;
  Address table;
  Number limit;
  std::vector<Output> outputs;
  Address bits = {};  ///< the Count's
};

/// A Fold totals so many steps of each way in a row before it adds that *run* to the earlier ones,
/// keeping the error of that sum. So its accuracy does not fall with its length.
inline constexpr std::int64_t fold_run = 32;

/// How the steps of a Fold meet. Float totals depend on this and on the data, and on nothing else.
struct Grouping {
  Reduce reduce = Reduce::add;
  int ways = 1;              ///< totals that take neighbouring steps in turn; at most the extent
  bool is_running = false;   ///< each step gives a result, the total so far
  bool has_initial = false;  ///< so does a step of -1: zero

  /// A power of two. A range of more steps is cut at its multiples, and each whole chunk of it is
  /// totalled on its own, so that threads can share it.
  Size chunk = 1;
};

/// Totals `value` along the last loop, at each step of the others, which are *free*.
struct Fold {
  std::vector<Number> extents;  ///< the last is positive
  Code code;
  Ref value = no_ref;
  Grouping grouping;

  /// If given, each step of loop 0 is a *segment*, which takes only these steps of the last loop.
  /// They depend on no other loop, and are in 0..extent. Segments ascend, unless an index check has
  /// failed or their data is changing. A running Fold of segments is an `assign`.
  Ref begin = no_ref;
  Ref end = no_ref;
  Ref if_empty = no_ref;  ///< if given, the total of a segment with no steps. It depends on no loop

  /// What is done with a total, which it reads as the load `total`. That has an address sum of its
  /// own, and no memory.
  Statement finish;
  static constexpr Ref total = 1;

  bool has_segments() const { return begin != no_ref; }
  std::size_t folded() const { return extents.size() - 1; }
};

inline constexpr Pointer total_of_fold{Space::workspace, ~std::uint32_t{0} - 2};

/// Fills `order`, a dense i64 for each step of one loop, with those steps: by key, and then in
/// turn.
struct Sort {
  Number extent;
  Code code;
  Ref key = no_ref;  ///< i64, in 0..keys-1
  Number keys;
  Address order;
};

using Transfer = std::variant<Move, Scatter, Count, Compact, Fold, Sort>;

std::string to_string(const Transfer& transfer);

/// One line an instruction, each indented by `indent` spaces; a passed number shows as `$slot`.
std::string to_string(const Code& code, int indent);
std::string to_string(const Statement& statement, int indent);
std::string to_string(const Nest& nest, int indent, int depth);
std::string to_string(const Number& number);
std::string to_string(const Address& address);

}  // namespace ixjit
