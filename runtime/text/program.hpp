#pragma once

// Parsed text, as steps for a stack machine. Unlike a tree, they can be run and freed without
// recursion, however long a chain of operators or subscripts is.

#include <cstddef>
#include <ixjit/internal/table.hpp>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/text/python_number.hpp"

namespace ixjit::text {

struct PushOperand {
  std::size_t index;
};
struct PushNumber {
  PythonNumber number;
};
struct PushConstant {
  Argument value;
};
/// `(name := value)`, which leaves the value where it is. Names are numbered as they first appear.
struct Name {
  std::size_t index;
};

struct PushNamed {
  std::size_t index;
};

/// A list, a tuple or a slice of the last `count` values.
struct Collect {
  Argument::Kind kind;
  std::size_t count;
};
struct ApplyOperator {
  std::string symbol;
  std::size_t count;
};
/// The positional arguments, then a value for each keyword.
struct CallOperation {
  const Operation* operation;
  std::size_t positional;
  std::vector<std::string> keywords = {};
};
/// A value, then its key.
struct ApplySubscript {};
/// `shape`, `ndim`, `dtype` or `T`.
struct ReadAttribute {
  std::string name;
};

using ProgramStep = std::variant<PushOperand, PushNumber, PushConstant, Name, PushNamed, Collect,
                                 ApplyOperator, CallOperation, ApplySubscript, ReadAttribute>;

/// A value error for bad syntax, an unknown operation, or text past the limits.
Formula::Program parse_program(std::string_view text);

}  // namespace ixjit::text

struct ixjit::Formula::Program {
  std::vector<std::string> operands;
  std::vector<text::ProgramStep> steps;
};
