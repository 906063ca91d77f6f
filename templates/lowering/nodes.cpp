#include "templates/lowering/nodes.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unordered_set>

#include "base/tensor_type.hpp"

namespace ixjit {

std::vector<const Node*> nodes_under(std::vector<const Node*> roots) {
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> seen;
  while (!roots.empty()) {
    const Node* node = roots.back();
    roots.pop_back();
    if (!seen.insert(node).second) continue;
    nodes.push_back(node);
    for (const Expr& operand : node->operands) roots.push_back(operand.node().get());
  }
  std::ranges::sort(nodes, {}, &Node::serial);
  return nodes;
}

double bytes_in(const Node& node) {
  return static_cast<double>(element_count(node.shape) * size_of(node.dtype));
}

std::string describe(const Node& node) {
  return fmt::format("{} {}", node.operation, to_string(TensorType{node.dtype, node.hints}));
}

Dims broadcast_strides(const Dims& shape, std::int64_t size) {
  Dims strides = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] *= shape[axis] == 1 ? 0 : size;
  }
  return strides;
}

Coordinates loops_over(Graph& graph, const Shape& shape) {
  Coordinates loops;
  for (const std::int64_t extent : shape) loops.push_back(graph.loop(extent));
  return loops;
}

Term offset_of(Graph& graph, const Dims& strides, const Coordinates& at) {
  std::vector<Addend> addends;
  for (std::size_t axis = 0; axis < at.size(); ++axis) addends.push_back({strides[axis], at[axis]});
  return graph.sum(0, addends);
}

ElementKey key_of(const Node& node, const Coordinates& at) {
  ElementKey key{&node, {}};
  for (const Term coordinate : at) key.second.push_back(coordinate.id);
  return key;
}

}  // namespace ixjit
