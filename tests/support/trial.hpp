#pragma once

#include <ixjit/error.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tests/reference/array.hpp"

namespace support {

using reference::Array;
using reference::DType;
using reference::Int;
using reference::Shape;

/// How near a result must come to the reference. Each allows all that those before it allow.
enum class Match : std::uint8_t {
  bits,
  any_nan,   ///< a NaN may have any payload, and a true `bool` any byte
  any_zero,  ///< a zero may have either sign
  close,     ///< within rounding errors of the largest element
};

struct Operand {
  std::string name;
  Array value;
  bool extents_may_be_unknown = false;  ///< to `infer`: no result's rank depends on them
};

/// The error that a call must end in.
struct Refusal {
  ixjit::ErrorKind kind;
  std::vector<std::string> cpu_mentions = {};  ///< a GPU may name another of the bad indices
};

/// An expression, its operands, and what must come of them.
struct Trial {
  std::string expression;
  std::vector<Operand> operands;
  std::vector<Array> expected;  ///< with a refusal, only their types count
  Match match = Match::bits;
  std::optional<Refusal> refusal = {};

  /// A mask's count or a setting is read from a tensor, so there may be no Plan.
  bool reads_data = false;

  /// The operand that the outermost operation, a scatter, updates.
  std::optional<std::size_t> destination = {};

  /// The expression, with its operands named in order.
  std::string text() const;
};

/// What is wrong with a result, if anything.
std::optional<std::string> difference(const Array& actual, const Array& expected, Match match);

/// An element, or a list of integers, as the text form spells it.
std::string spell(const Array& array, Int position);
std::string spell(const Shape& integers);

}  // namespace support
