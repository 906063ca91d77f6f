#include "runtime/call/carried_values.hpp"

#include <algorithm>
#include <utility>

#include "base/tensor_type.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

/// A carried value lasts until the call returns, so a few operations are rather repeated.
constexpr std::size_t most_repeated_nodes = 16;

/// Lowering has rules of its own for the readers of a check or a count.
bool can_be_carried(const Node& node, std::int64_t most_elements) {
  return !std::holds_alternative<Checked>(node.rule) &&
         !std::holds_alternative<Counted>(node.rule) && !is_surely_empty(node.shape) &&
         element_count(node.shape.hint()) <= most_elements;
}

}  // namespace

std::vector<Expr> CarriedValues::choose(const Expr& asked, std::int64_t most_elements) {
  asked_.push_back(asked);
  std::vector<Expr> chosen;
  std::size_t repeated = 0;
  std::unordered_set<const Node*> visited;
  const auto visit_below = [&](std::vector<const Node*> unvisited, bool chooses) {
    while (!unvisited.empty()) {
      const Node& reader = *unvisited.back();
      unvisited.pop_back();
      for (const Expr& operand : reader.operands) {
        const Node* node = operand.node().get();
        if (node->operands.empty() || inputs_.contains(node) || !visited.insert(node).second) {
          continue;
        }
        const bool is_repeated = !computed_.insert(node).second;
        if (is_repeated) ++repeated;
        if (chooses && is_repeated && can_be_carried(*node, most_elements)) {
          chosen.push_back(operand);
        } else {
          unvisited.push_back(node);
        }
      }
    }
  };
  visit_below({asked.node().get()}, /*chooses=*/true);
  for (const Expr& value : chosen) visit_below({value.node().get()}, /*chooses=*/false);
  if (repeated <= most_repeated_nodes) chosen.clear();
  return chosen;
}

void CarriedValues::substitute(std::span<Expr> roots) {
  if (inputs_.empty()) return;
  std::unordered_map<const Node*, Expr> done;
  const auto is_done = [&](const Expr& expr) { return done.contains(expr.node().get()); };
  const auto substitute_of = [&](const Expr& expr) { return done.at(expr.node().get()); };
  const auto stays = [&](const Expr& expr) { return substitute_of(expr).node() == expr.node(); };

  std::vector<Expr> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Expr expr = pending.back();
    const Node& node = *expr.node();
    if (const auto input = inputs_.find(&node); input != inputs_.end()) done.insert(*input);
    if (is_done(expr)) {
      pending.pop_back();
    } else if (!std::ranges::all_of(node.operands, is_done)) {
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    } else if (std::ranges::all_of(node.operands, stays)) {
      done.emplace(&node, expr);
    } else {
      Node copy = node;
      for (Expr& operand : copy.operands) operand = substitute_of(operand);
      const Expr& made = done.emplace(&node, make(std::move(copy))).first->second;
      if (std::holds_alternative<Checked>(node.rule)) copied_checks_.insert(made.node().get());
    }
  }
  for (Expr& root : roots) root = substitute_of(root);
}

}  // namespace ixjit
