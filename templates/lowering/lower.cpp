#include "templates/lower.hpp"

#include <fmt/core.h>

#include "templates/lowering/sequencer.hpp"

namespace ixjit {

Program lower(const Traced& traced) {
  std::vector<const Node*> roots;
  for (const Expr& check : traced.checks) roots.push_back(check.node().get());
  for (const Expr& result : traced.results) roots.push_back(result.node().get());
  const std::vector<const Node*> nodes = nodes_under(roots);

  const auto attempt = [&](Fusion fusion) {
    return Sequencer(traced, nodes, choose_cuts(nodes, fusion)).run();
  };
  for (const Fusion fusion : {Fusion::bold, Fusion::moderate}) {
    Program program = attempt(fusion);
    if (!is_unwieldy(program)) return program;
  }
  return attempt(Fusion::timid);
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
