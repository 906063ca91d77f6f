#include <charconv>
#include <fmt/core.h>
#include <unistd.h>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/npy.hpp"
#include "tools/workload/operands.hpp"

namespace ixjit::tools {
namespace {

TensorType type_of_binding(const Binding& operand) {
  const std::string& value = operand.value;
  if (value.ends_with(".npy") || ::access(value.c_str(), F_OK) == 0) return read_npy_type(value);
  return blaming_usage("operand " + operand.name, [&] { return parse_known_type(value); });
}

ExtentRange range_of(const std::string& argument) {
  const Binding binding = split_binding(argument, "b=1..32");
  const auto end_at = [&](std::string_view digits) {
    std::int64_t end = 0;
    const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), end);
    if (error == std::errc{} && rest == digits.data() + digits.size()) return end;
    throw UsageError(fmt::format("--extent: '{}' is not a range, such as b=1..32", argument));
  };
  const std::string_view ends = binding.value;
  const std::size_t dots = ends.find("..");
  return {binding.name, end_at(ends.substr(0, dots)),
          end_at(dots == std::string_view::npos ? ends : ends.substr(dots + 2))};
}

}  // namespace

void explain_command(const ExplainRequest& request) {
  const Invocation& invocation = request.invocation;
  const Runtime runtime(invocation.runtime);
  const Function function = runtime.jit(invocation.expression);
  blaming_usage("--out", [&] { return operand_places(function, request.in_place); });

  Workload workload{.expr = invocation.expression, .out = request.in_place};
  for (const Binding& operand : bind_operands(function, invocation.operands, "'x=f32[8,64]'")) {
    workload.operands.push_back({operand.name, type_of_binding(operand)});
  }
  for (const std::string& range : request.extents) workload.extents.push_back(range_of(range));
  const std::string text = make_plan(runtime, workload).explain(request.stage);
  fmt::print("{}{}", text, text.empty() || text.ends_with('\n') ? "" : "\n");
}

}  // namespace ixjit::tools
