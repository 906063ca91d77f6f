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

  /// Whether the result's bits depend on how a schedule groups the updates. It must then see the
  /// same loops and indices, whatever is fused and whichever extents vary.
  bool is_rounded() const;
  LoopSet cuttable_loops() const { return is_rounded() ? 0 : free_loops(); }

  /// Whether the updates can neither meet nor be masked.
  bool is_move() const;
  Assignment as_move(const Storage& destination) const;

  /// Loops are cut where the value's selects change, so a concat gives one a piece.
  std::vector<Scatter> as_scatters(const Storage& destination, bool deterministic) const;

  const Node* node;
  Coordinates loops;
};

}  // namespace ixjit
