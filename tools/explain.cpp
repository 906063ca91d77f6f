#include <charconv>
#include <fmt/core.h>
#include <ixjit/internal/stages.hpp>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/files/tensor_files.hpp"
#include "tools/workload/operands.hpp"

namespace ixjit::tools {
namespace {

TensorType type_of_binding(const Binding& operand) {
  const std::string& value = operand.value;
  if (const TensorName name(value); name.is_likely()) return read_type(name);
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

std::string with_newline(const std::string& text) {
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

/// A shape that depends on a mask leaves no Plan, but a stage before each count and one after.
std::string explained(const Runtime& runtime, const Workload& workload, const std::string& which) {
  try {
    return make_plan(runtime, workload).explain(which);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::value) throw;
  }
  std::vector<std::string> stages;
  observe_stages(runtime,
                 [&](const CompiledStage& stage) { stages.push_back(stage.explain(which)); });
  precompile_workload(runtime, workload);
  observe_stages(runtime, {});

  std::string text =
      "## a shape depends on data; these stages suppose that half of a mask is true\n";
  for (std::size_t at = 0; at < stages.size(); ++at) {
    text += fmt::format("\n## stage {} of {}\n{}", at + 1, stages.size(), with_newline(stages[at]));
  }
  return text;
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
  fmt::print("{}", with_newline(explained(runtime, workload, request.stage)));
}

}  // namespace ixjit::tools
