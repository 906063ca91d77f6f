#pragma once

// A workload file holds one JSON object a line:
//   {"name": "lookup", "expr": "x[i]",
//    "operands": {"x": {"type": "f32[100,8]"}, "i": {"type": "i64[4]", "fill": "uniform:100"}}}
//   {"expr": "concat(xs, axis)", "extents": {"n": [1, 64]},
//    "operands": {"xs": ["f32[n,8]", "f32[4,8]"], "axis": {"value": 0}}}

#include <cstddef>
#include <ixjit/runtime.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workload/fill.hpp"

namespace ixjit::tools {

struct OperandSpec {
  std::string name;
  TensorType type;
  Fill fill = {};
  std::optional<Tensor> data = {};  ///< in place of the fill
};

/// An expression, and operands to run it on.
struct Workload {
  std::string name;  ///< the expression, where the file gives none
  std::string expr;
  std::vector<OperandSpec> operands;  ///< its tensors; the items of a list are `xs[0]` and so on
  std::vector<std::string> out =
      {};                ///< the operands that it writes in place, one a result; "" for none
  std::size_t line = 0;  ///< in its file, from 1

  std::map<std::string, std::size_t> lists = {};  ///< the length of each
  std::map<std::string, Argument> constants = {};
  std::vector<ExtentRange> extents = {};
  bool skips_invalid = false;  ///< the ranges may include extents that are an error
  JitOptions options = {};
};

/// What one item of a list is called.
std::string name_of_item(std::string_view list, std::size_t item);

/// Reads a workload file's text. A BOM, CRLF and blank lines are fine. A bad line is a value
/// error that starts with `file_name` and the line's number.
std::vector<Workload> parse_workloads(std::string_view text, std::string_view file_name);

/// The same, from a file or a pipe.
std::vector<Workload> read_workloads(const std::string& path);
std::string read_workload_text(const std::string& path);

/// `parse_type`, for an operand that will be compiled for: it refuses an unknown extent.
TensorType parse_known_type(std::string_view text);

/// The same for one that will be made, so it refuses names too.
TensorType parse_concrete_type(std::string_view text);
void refuse_names(const TensorType& type);

}  // namespace ixjit::tools
