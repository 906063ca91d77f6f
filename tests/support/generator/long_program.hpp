#pragma once

// Long programs on small data: rounds of a few operations, as a loop in Python would trace them.
// They are too deep for the text form, so they are written with Exprs.

#include <functional>
#include <ixjit/expr.hpp>
#include <string>
#include <vector>

#include "tests/reference/array.hpp"
#include "tests/support/random.hpp"

namespace support {

struct LongProgram {
  /// The first has the type of the first result, which may therefore be written over it.
  std::vector<reference::Array> inputs;
  std::function<std::vector<ixjit::Expr>(const std::vector<ixjit::Expr>&)> trace;
  std::vector<reference::Array> expected;
  std::string description;
};

/// The kinds of round, by name.
std::vector<std::string> round_kinds();

/// Draws rounds of the given `kinds` until there are that many operations, on `side` by `side`
/// values. A round reads the last value, and also an older one if the program `looks_back`.
LongProgram draw_long_program(Random& random, const std::vector<std::string>& kinds,
                              reference::Int operations, bool looks_back, reference::Int side = 12);

}  // namespace support
