#pragma once

#include <ixjit/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/workload/survey.hpp"

namespace ixjit::tools {

/// One row of `ixjit bench`.
struct Point {
  Workload workload;                 ///< with its operands in the expression's order
  std::vector<Binding> values = {};  ///< the named ones
  std::optional<int> threads = {};
  std::vector<Binding> choices = {};  ///< one of each thing that is swept

  // Once it is timed.
  Survey survey = {};
  double seconds = 0;
  double copy_seconds = 0;
  std::optional<double> baseline_seconds = {};

  double gb_per_second() const { return static_cast<double>(survey.bytes) / seconds / 1e9; }
  double share_of_copy() const { return copy_seconds / seconds; }
};

/// Whether the request names a workload file in place of an expression.
bool is_workload_file(const BenchRequest& request);

/// The points of a sweep or a workload file, less those whose operands do not go together.
std::vector<Point> points_of(const Runtime& runtime, const BenchRequest& request);

}  // namespace ixjit::tools
