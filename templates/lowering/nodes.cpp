#include "templates/lowering/nodes.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unordered_set>

#include "templates/lowering/nominal.hpp"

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

bool is_always_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](Size extent) { return surely_at_most(extent, 0); });
}

double bytes_in(const Node& node) {
  return nominal_count(node.shape) * static_cast<double>(size_of(node.dtype));
}

std::string describe(const Node& node) {
  std::string extents;
  for (const Size extent : node.shape) extents += (extents.empty() ? "" : ",") + extent.formula();
  return fmt::format("{} {}[{}]", node.operation, name_of(node.dtype), extents);
}

Shape broadcast_strides(const Shape& shape, std::int64_t size) {
  Shape strides = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] *= shape[axis].is(1) ? 0 : size;
  }
  return strides;
}

Coordinates loops_over(Graph& graph, const Shape& shape) {
  Coordinates loops;
  for (const Size extent : shape) loops.push_back(graph.loop(extent));
  return loops;
}

Size steps_of(Term loop) {
  const TermData& data = (*loop.graph)[loop];
  return data.op == Op::loop ? data.bound : Size(1);
}

Term offset_of(Graph& graph, const Shape& strides, const Coordinates& at) {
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
