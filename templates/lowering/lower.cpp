#include "templates/lowering/lower.hpp"

#include <fmt/core.h>

#include "base/deep_stack.hpp"
#include "templates/lowering/decide.hpp"
#include "templates/lowering/sequencer.hpp"

namespace ixjit {
namespace {

Program lower_here(const Traced& traced) {
  std::vector<const Node*> roots;
  for (const Expr& check : traced.checks) roots.push_back(check.node().get());
  for (const Expr& result : traced.results) roots.push_back(result.node().get());
  const std::vector<const Node*> nodes = nodes_under(std::move(roots));

  Program program;
  Memory memory(traced, nodes, program);
  Fates fates(traced, nodes, memory);
  decide(traced, memory, fates, program);
  const CheckList checks(nodes, fates, program);
  sequence(traced, fates, checks, memory, program);
  memory.place_shelves();
  return program;
}

}  // namespace

Program lower(const Traced& traced) {
  return on_deep_stack([&] { return lower_here(traced); });
}

std::string to_string(const Program& program) {
  std::string text;
  for (const Step& step : program.steps) {
    if (!step.purpose.empty()) text += fmt::format("# {}\n", step.purpose);
    text += to_string(step.transfer);
  }
  return text.empty() ? "nothing to do\n" : text;
}

}  // namespace ixjit
