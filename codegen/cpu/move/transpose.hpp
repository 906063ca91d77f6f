#pragma once

// Source and destination disagree on the fast axis: register tiles inside cache blocks.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/emit/kernel.hpp"
#include "codegen/cpu/move/circumstances.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

/// Interleaving within 16 bytes is one instruction on every vector unit.
inline constexpr std::int64_t tile_row_bytes = 16;

/// The room that a block has on the stack: for itself, and for each side's offsets.
inline constexpr std::int64_t transposition_buffer_bytes = std::int64_t{72} << 10;
inline constexpr std::int64_t most_tabled_offsets = 1024;

struct FoundTransposition {
  std::size_t level;  ///< of its loop, below the head of the nest
  Transposition tile;
};

/// Finds a transposition in the perfect nest at `head`, and moves its loops to the inside.
std::optional<FoundTransposition> find_transposition(Nest& head, std::size_t depth,
                                                     const CpuTarget& target);

/// If the source interleaves a few planes, as an image does its channels, makes each a statement of
/// the innermost loop, which shuffles pull apart.
void unroll_interleaved_planes(Nest& head, std::size_t depth);

/// The cache block of a transposition that tasks divide, which also gives it its buffer.
std::array<Blocking, 2> block_transposition(Nest& nest, std::size_t depth, Transposition& tile,
                                            const Circumstances& in);

/// The loads that a tile at `depth` reads along the source, and turns.
std::vector<Ref> turned_loads(const Code& code, const Transposition& tile, std::size_t depth);

struct StepRange {
  Value begin;
  Value end;
};

/// `ranges` has one for each loop that `cursor` has yet to enter.
void emit_transposition(const Statement& statement, const Transposition& tile, const Cursor& cursor,
                        std::span<const StepRange> ranges);

}  // namespace ixjit::cpu
