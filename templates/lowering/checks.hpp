#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "templates/lowering/fates.hpp"

namespace ixjit {

/// The Checked nodes that may have elements, numbered in turn. Elements that only repeat another,
/// as those of an expanded index do, share its position.
class CheckList {
 public:
  CheckList(std::span<const Node* const> nodes, const Fates& fates, Program& program);

  /// Null if it never has elements.
  const IndexCheck* find(const Node& check) const;

  /// The one that a position belongs to, if any element has it.
  const IndexCheck& near(Size position) const;

  Term position(Graph& graph, const Node& check, const Coordinates& at) const;

 private:
  const Program& program_;
  std::unordered_map<const Node*, std::size_t> numbers_;
  std::vector<std::int64_t> borders_;  ///< where the room of each begins
};

}  // namespace ixjit
