#pragma once

// Walks over Nodes, and what running their rules takes.

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

inline const Node& operand_of(const Node& node, std::size_t operand) {
  return *node.operands[operand].node();
}

template <class Kind>
bool is(const Node& node) {
  return std::holds_alternative<Kind>(node.rule);
}

/// `roots` and what they need, in the order that they were traced. It does not recurse, since an
/// expression may be any number of operations deep.
std::vector<const Node*> nodes_under(std::vector<const Node*> roots);

/// Whether it has no element in any call that passes the guards. Others may have none in some.
bool is_always_empty(const Shape& shape);

/// Nominal, for prices.
double bytes_in(const Node& node);

/// Such as `concat f32[8,64]`.
std::string describe(const Node& node);

/// Row-major, in units of `size`, but 0 on each axis of extent 1, where any coordinate will do.
Shape broadcast_strides(const Shape& shape, std::int64_t size = 1);

Coordinates loops_over(Graph& graph, const Shape& shape);

/// Of a term from `Graph::loop`.
Size steps_of(Term loop);

Term offset_of(Graph& graph, const Shape& strides, const Coordinates& at);

/// Tells one element of one node from all others that a Graph speaks of.
using ElementKey = std::pair<const Node*, std::vector<std::uint32_t>>;
ElementKey key_of(const Node& node, const Coordinates& at);

/// Answers the rule of one node from a function that gives any node's elements.
class OperandReader final : public Reader {
 public:
  using Element = std::function<Term(const Node&, const Coordinates&)>;

  OperandReader(Graph& graph, const Node& node, Element element)
      : graph_(graph), node_(node), element_(std::move(element)) {}

  Graph& graph() override { return graph_; }
  Term read(std::size_t operand, const Coordinates& at) override {
    return element_(operand_of(node_, operand), at);
  }

 private:
  Graph& graph_;
  const Node& node_;
  Element element_;
};

}  // namespace ixjit
