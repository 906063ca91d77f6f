// Which tensors a gradient reads, so that a framework saves no others for its backward pass.

#include <ixjit/internal/expressions.hpp>
#include <unordered_set>

#include "base/tensor_type.hpp"
#include "templates/core/node.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {

std::vector<bool> internal::reads(const std::vector<Expr>& results,
                                  const std::vector<Expr>& inputs) {
  const Trace& trace = Trace::current();
  std::vector<const Expr*> unvisited;
  for (const std::vector<Expr>* roots : {&results, &trace.checks(), &trace.questions()}) {
    for (const Expr& root : *roots) unvisited.push_back(&root);
  }
  std::unordered_set<const Node*> read;
  while (!unvisited.empty()) {
    const Expr& expr = *unvisited.back();
    unvisited.pop_back();
    if (is_empty(expr.shape()) || !read.insert(expr.node().get()).second) continue;
    for (const Expr& operand : expr.node()->operands) unvisited.push_back(&operand);
  }

  // A placeholder does not say what it would read.
  std::vector<bool> flags;
  for (const Expr& input : inputs) {
    flags.push_back(trace.has_unknowns() || read.contains(input.node().get()));
  }
  return flags;
}

}  // namespace ixjit
