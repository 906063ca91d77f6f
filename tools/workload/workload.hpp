#pragma once

// A workload file holds one JSON object a line:
//   {"name": "lookup", "expr": "x[i]",
//    "operands": {"x": {"type": "f32[100,8]"}, "i": {"type": "i64[4]", "fill": "uniform:100"}}}

#include <cstddef>
#include <ixjit/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workload/fill.hpp"

namespace ixjit::tools {

/// An operand that is described, not given.
struct OperandSpec {
  std::string name;
  TensorType type;
  Fill fill = {};
};

/// An expression, and operands to run it on.
struct Workload {
  std::string name;  ///< the expression, where the file gives none
  std::string expr;
  std::vector<OperandSpec> operands;
  std::vector<std::string> out = {};  ///< the operands that it writes in place, one a result
  std::size_t line = 0;               ///< in its file, from 1
};

/// Reads a workload file's text. A BOM, CRLF and blank lines are fine. A bad line is a value
/// error that starts with `file_name` and the line's number.
std::vector<Workload> parse_workloads(std::string_view text, std::string_view file_name);

/// The same, from a file or a pipe.
std::vector<Workload> read_workloads(const std::string& path);

/// `parse_type`, for an operand that will be made: it refuses an unknown extent.
TensorType parse_concrete_type(std::string_view text);

}  // namespace ixjit::tools
