#pragma once

// What an emitter says, as plain data. LLVM compiles it and the interpreter runs it, so both give
// the same bits.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "codegen/ir/op.hpp"

namespace ixjit::cpu {

/// An Action's place in its Procedure, and so the value that it gives.
using ValueId = int;
inline constexpr ValueId no_value = -1;

/// One operation of `Builder` or `Value`, which say what it means.
struct Action {
  enum class Kind : std::uint8_t {
    parameter,  ///< the pointer of that `number`
    constant,
    table,   ///< of the bytes in `list`
    buffer,  ///< of `number` bytes
    variable,
    get,
    load,
    load_pointer,
    apply,  ///< `op`, on one operand or two
    select,
    convert,
    reinterpret,
    argument,  ///< what the body of a `call` knows its operand by
    splat,
    extract,
    permute,  ///< in the order of `list`
    join,     ///< the scalars in `list`
    bit_mask,
    any,
    count_ones,
    count_trailing_zeros,

    // These give no value.
    set,
    store,
    stream,
    prefetch,
    copy_bytes,
    when,  ///< up to its `otherwise` or its `after`. A `number` of 1 says that it is rare
    otherwise,
    after,
    repeat,  ///< up to its `again`, which goes back if its operand is true
    again,
    call,  ///< of the helper of that `number`. Its arguments follow, and its body up to `back`
    back,
  };

  Kind kind;
  DType dtype = DType::i64;
  int lanes = 1;
  std::array<ValueId, 3> operands = {no_value, no_value, no_value};
  DType from = DType::i64;  ///< of the first operand
  Op op = Op::constant;
  std::int64_t number = 0;
  std::vector<int> list = {};

  bool gives_value() const { return kind < Kind::set; }
};

/// A function that takes pointers and gives nothing. A value is used only where it has been given.
struct Procedure {
  static constexpr std::size_t parameters = 4;

  std::string name;
  std::int64_t vector_bytes = 16;
  std::vector<Action> actions = {};
  std::vector<ValueId> order = {};  ///< in which they run
  std::vector<std::string> helpers = {};
};

}  // namespace ixjit::cpu
