#include "templates/lowering/lower.hpp"

#include <fmt/core.h>

#include "base/deep_stack.hpp"
#include "templates/lowering/sequencer.hpp"

namespace ixjit {
namespace {

Program lower_with_most_fusion(const Traced& traced) {
  std::vector<const Node*> roots;
  for (const Expr& check : traced.checks) roots.push_back(check.node().get());
  for (const Expr& result : traced.results) roots.push_back(result.node().get());
  const std::vector<const Node*> nodes = nodes_under(roots);

  for (const Fusion fusion : {Fusion::bold, Fusion::moderate}) {
    try {
      Program program = Sequencer(traced, nodes, fusion).run();
      if (!is_unwieldy(program)) return program;
    } catch (const Fuser::Overgrown&) {
      continue;
    }
  }
  return Sequencer(traced, nodes, Fusion::timid).run();
}

}  // namespace

Program lower(const Traced& traced) {
  return on_deep_stack([&] { return lower_with_most_fusion(traced); });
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
