#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <utility>
#include <vector>

#include "codegen/terms/simplify.hpp"
#include "templates/lowering/checks.hpp"
#include "templates/lowering/memory.hpp"

namespace ixjit {

/// Builds the Transfer of one step. Fusion is substitution: reading a node that is not stored runs
/// its rule at the coordinates that were asked for.
class Fuser {
 public:
  /// What it throws when rules have run `most_rules` times: reuse has become exponential.
  struct Overgrown : std::exception {};

  Fuser(const Memory& memory, const CheckList& checks, std::size_t most_rules)
      : memory_(memory), checks_(checks), most_rules_(most_rules) {}

  /// `destination[...] = node[...]`
  Assignment assign(const Node& node, const Storage& destination);
  /// Every element of a Checked node that may be bad, written nowhere.
  std::vector<Assignment> evaluate(const Node& check);

  /// The updates of a Scattered node. Those that cannot meet or be masked are a plain Move.
  Transfer scatter(const Node& node, const Storage& destination, bool deterministic);
  Count count(const Node& node, const Storage& table);
  /// Nodes that share their mask, table and length.
  Compact compact(std::span<const std::pair<const Node*, Storage>> outputs);

  /// The Checked nodes that were fused, in whole or in part.
  const std::vector<const Node*>& checks_read() const { return checks_read_; }

 private:
  class Operands;

  Coordinates loops_over(const Dims& shape);
  Term offset(const Dims& strides, const Coordinates& at);
  Term element(const Node& node, const Coordinates& at);
  Term compute(const Node& node, const Coordinates& at);

  const Memory& memory_;
  const CheckList& checks_;
  std::size_t most_rules_;
  Graph graph_;
  std::map<std::pair<const Node*, std::vector<std::uint32_t>>, Term> computed_;
  std::vector<const Node*> checks_read_;
};

}  // namespace ixjit
