#pragma once

// Walks over Nodes. None recurses, since an expression may be any number of operations deep.

#include <functional>
#include <span>
#include <unordered_set>
#include <variant>
#include <vector>

#include "templates/core/node.hpp"

namespace ixjit {

using NodeSet = std::unordered_set<const Node*>;

inline const Node& operand_of(const Node& node, std::size_t operand) {
  return *node.operands[operand].node();
}

std::vector<const Node*> operands_of(const Node& node);

template <class Kind>
bool is(const Node& node) {
  return std::holds_alternative<Kind>(node.rule);
}

/// `roots` and what they need, each after its operands. Nodes that `stops` names are left out,
/// with whatever only they need.
std::vector<const Node*> nodes_under(std::span<const Node* const> roots,
                                     const std::function<bool(const Node&)>& stops = {});

/// Such as `concat f32[8,64]`.
std::string describe(const Node& node);

}  // namespace ixjit
