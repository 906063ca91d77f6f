#include "templates/lowering/nodes.hpp"

#include <fmt/core.h>
#include <utility>

namespace ixjit {

std::vector<const Node*> operands_of(const Node& node) {
  std::vector<const Node*> operands(node.operands.size());
  for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = &operand_of(node, k);
  return operands;
}

std::vector<const Node*> nodes_under(std::span<const Node* const> roots,
                                     const std::function<bool(const Node&)>& stops) {
  std::vector<const Node*> order;
  NodeSet seen;
  std::vector<std::pair<const Node*, std::size_t>> path;
  const auto enter = [&](const Node& node) {
    if (seen.insert(&node).second && !(stops && stops(node))) path.emplace_back(&node, 0);
  };
  for (const Node* root : roots) {
    enter(*root);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next < node->operands.size()) {
        enter(operand_of(*node, next++));
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

std::string describe(const Node& node) {
  return fmt::format("{} {}", node.operation, to_string(TensorType{node.dtype, node.shape}));
}

}  // namespace ixjit
