#include "tools/workload/function.hpp"

#include <algorithm>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/table.hpp>
#include <span>
#include <vector>

#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

std::vector<std::string> tensors_of(const Formula& formula, const Workload& workload) {
  const auto refuse_strangers = [&](const auto& by_name) {
    for (const auto& entry : by_name) {
      if (std::ranges::count(formula.operands(), entry.first) != 0) continue;
      refuse("the expression has no operand {}", entry.first);
    }
  };
  refuse_strangers(workload.lists);
  refuse_strangers(workload.constants);

  std::vector<std::string> names;
  for (const std::string& name : formula.operands()) {
    if (const auto list = workload.lists.find(name); list != workload.lists.end()) {
      for (std::size_t item = 0; item < list->second; ++item) {
        names.push_back(name_of_item(name, item));
      }
    } else if (!workload.constants.contains(name)) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<Argument> arguments_of(const Formula& formula, const Workload& workload,
                                   std::span<const Expr> tensors) {
  std::vector<Argument> arguments;
  auto next = tensors.begin();
  for (const std::string& name : formula.operands()) {
    if (const auto list = workload.lists.find(name); list != workload.lists.end()) {
      const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(list->second));
      arguments.push_back(Argument::list({first, next}));
    } else if (const auto constant = workload.constants.find(name);
               constant != workload.constants.end()) {
      arguments.push_back(constant->second);
    } else {
      arguments.emplace_back(*next++);
    }
  }
  return arguments;
}

}  // namespace

Function function_of(const Runtime& runtime, const Workload& workload) {
  if (workload.lists.empty() && workload.constants.empty()) {
    return runtime.jit(workload.expr, workload.options);
  }
  const Formula formula(workload.expr);
  JitOptions options = workload.options;
  options.name = workload.expr;
  options.operands = tensors_of(formula, workload);
  const auto body = [formula, workload](std::span<const Expr> tensors) {
    return formula.evaluate(arguments_of(formula, workload, tensors),
                            workload.options.integers_first ? call_with_integers_first : call);
  };
  const Function function = runtime.jit(body, options);
  identify(function, {.code = workload.expr, .text = workload.expr});
  return function;
}

}  // namespace ixjit::tools
