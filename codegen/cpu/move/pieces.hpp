#pragma once

// A loop's body as the choosers see it: a flat list of pieces, and the dense streams that they
// write.

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/ir/analysis.hpp"

namespace ixjit::cpu {

struct Piece {
  const Statement* statement;
  std::vector<Size> extents;  ///< of its loops inside the one in question

  const Code& code() const { return statement->code; }
  Size elements() const;
  bool varies() const;

  /// Whether all that it loads or computes is inside each of those loops that may have no steps.
  bool is_idle_when_empty() const;
};

/// In `for_each_statement` order.
std::vector<Piece> pieces_of(const Nest& nest);

/// The bytes around an access's start that a piece's inner loops reach. A stride that varies is
/// taken to be positive.
struct Footprint {
  Size begin;
  Size end;

  Size bytes() const { return end - begin; }
};

Footprint footprint_of(const Piece& piece, const Instruction& sum, std::int64_t width);

/// Pieces that together fill `bytes` of one destination at each step, and leave no gap to the next.
struct DenseStream {
  std::vector<std::size_t> pieces;  ///< the first starts at the lowest address
  Size bytes;
};

/// Divides all that the loop at `depth` writes into dense streams, if it can in every call.
std::optional<std::vector<DenseStream>> dense_streams(const std::vector<Piece>& pieces,
                                                      std::size_t depth);

/// The traffic of one step, on average. It varies only if an inner loop does.
Size step_bytes(const Nest& nest);

inline bool holds_one_loop(const Nest& nest) {
  return nest.statements.empty() && nest.inner.size() == 1;
}

/// From `head` down to the first loop that holds anything but one other loop.
std::vector<Nest*> perfect_loops(Nest& head);

/// Of the loads whose address is affine in the loop at `depth`, the one that moves furthest along
/// it. That load decides the order of a piece's loops.
const Instruction* leading_load(const Code& code, std::size_t depth);

/// Whether a load looks its row up in a table that lies by columns: each step of the innermost loop
/// reads a line of its own, which neighbouring rows share.
bool reads_by_columns(const Code& code, const Instruction& load);

/// Whether its value is a load or a constant, with nothing computed from it.
bool is_plain(const Statement& statement);

/// Whether it is plain, and its innermost loop reads neighbouring elements or only one.
bool is_straight_copy(const Statement& statement);

/// Whether it looks an address up anew at each step of its innermost loop.
bool has_varying_lookup(const Statement& statement);

/// How far an addend may range.
Size span_of(const Multiple& addend, const Code& code);

/// The bytes over which a load's look-ups along `loops` may range.
Size lookup_span(const Code& code, const Instruction& load, const std::vector<LoopSet>& needs,
                 LoopSet loops);

}  // namespace ixjit::cpu
