#pragma once

// The text form: a Python expression over named operands.

#include <cstddef>
#include <functional>
#include <ixjit/runtime.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit {

/// A function to trace, over any number of operands. It runs once for each new signature.
using Tracer = std::function<Argument(std::span<const Expr> operands)>;

struct TextFunction {
  /// In order of first appearance, or as an opening `lambda` lists them.
  std::vector<std::string> operands;
  /// Takes one Expr an operand. Any number of threads may call it at once.
  Tracer tracer;
};

/// A value error, which points at its column, for bad syntax, an unknown function or text past the
/// limits. `integers_first` applies to subscripts, and to calls that leave it unsaid.
/// The last few operands may be `numbers` that the call passes, and are then not listed.
TextFunction parse_text(std::string_view source, bool integers_first, std::size_t numbers = 0);

}  // namespace ixjit
