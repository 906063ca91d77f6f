#pragma once

#include <map>
#include <utility>
#include <vector>

#include "templates/lowering/checks.hpp"
#include "templates/lowering/fates.hpp"
#include "templates/lowering/updates.hpp"

namespace ixjit {

/// Builds the terms of one step. Fusion is substitution: reading a node that is not stored runs
/// its rule at the coordinates that were asked for.
class Fuser {
 public:
  Fuser(const Fates& fates, const Memory& memory, const CheckList& checks)
      : fates_(fates), memory_(memory), checks_(checks) {}

  /// `destination[...] = node[...]`
  Assignment assign(const Node& node, const Storage& destination);
  /// Every element of a Checked node that may be bad, written nowhere.
  std::vector<Assignment> evaluate(const Node& check);

  Updates updates(const Node& scattered);
  /// `outlet` is `folded`, or an elementwise function of it.
  Fold fold(const Node& folded, const Node& outlet, const Storage& destination);
  Sort sort(const Node& node, const Storage& order);
  Count count(const Node& node, const Storage& table);
  /// Nodes that share their mask, table and length.
  Compact compact(std::span<const std::pair<const Node*, Storage>> outputs);

  /// The Checked nodes that were fused, in whole or in part.
  const std::vector<const Node*>& checks_read() const { return checks_read_; }
  const Graph& graph() const { return graph_; }

 private:
  OperandReader reader_for(const Node& node);
  Term element(const Node& node, const Coordinates& at);
  Term compute(const Node& node, const Coordinates& at);

  const Fates& fates_;
  const Memory& memory_;
  const CheckList& checks_;
  Graph graph_;
  std::map<ElementKey, Term> computed_;
  std::vector<const Node*> checks_read_;
  const Node* folded_ = nullptr;  ///< whose element is `total_`
  Term total_;
};

}  // namespace ixjit
