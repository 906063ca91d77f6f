#pragma once

// From the rule of a Scattered node to a Move's assignment, or to Scatters.

#include <vector>

#include "codegen/ir/analysis.hpp"
#include "codegen/terms/simplify.hpp"
#include "templates/lowering/memory.hpp"

namespace ixjit {

/// Each piece of a scatter reads the indices again, and may be a kernel of its own.
inline constexpr std::size_t most_scatter_pieces = 16;

/// One update, over the loops that give all of them.
struct Updates : Scattered::Update {
  Updates(const Node& scattered, Coordinates over, Reader& operands);

  /// Those along which no two updates meet.
  LoopSet free_loops() const;

  /// Whether the updates can neither meet nor be masked.
  bool is_move() const;
  Assignment as_move(const Storage& destination) const;

  /// Free loops are cut where the value's selects change, so a concat gives one a piece.
  std::vector<Scatter> as_scatters(const Storage& destination, bool deterministic) const;

  const Node* node;
  Coordinates loops;
};

}  // namespace ixjit
