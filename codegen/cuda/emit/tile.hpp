#pragma once

// What one thread does: a small tile of steps, whose neighbouring accesses merge into wide words.
// Contiguous runs, short rows, interleaves and casts all get their 16-byte accesses this way.

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/cuda/emit/premises.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cuda {

/// Accesses merge into the widest word, or else the narrow one. More sizes would cost more compiles
/// as shapes change.
inline constexpr std::int64_t widest_word = 16;
inline constexpr std::int64_t narrow_word = 4;

/// Memory moves in sectors, so a warp that uses less of one wastes the rest.
inline constexpr std::int64_t sector_bytes = 32;

/// Where a load's elements lie: at constant offsets from one address, as far as strides allow.
struct Access {
  /// The load whose pointer and sum give that address, the lowest that any of its followers reach.
  Ref anchor = no_ref;
  std::int64_t offset = 0;  ///< of the element at the tile's first step
  /// By loop, the bytes of a step within the tile; 0 where they vary, or are too many to fix.
  std::vector<std::int64_t> steps = {};

  std::int64_t alignment = 1;  ///< of each element, at most its size
  std::int64_t word = 0;       ///< the address is a multiple of it; 0 if elements go one by one
  std::int64_t span = 0;       ///< the bytes from the address that words may cover
};

/// Code, and what a schedule has learned of it. A store is described by its `place`: the load that
/// would read the element back.
struct Tile {
  Code code;
  std::vector<std::int64_t> steps;  ///< by loop, the consecutive steps that a thread takes
  std::vector<Access> accesses;     ///< by instruction, for loads
  std::vector<bool> narrow;         ///< by instruction: a coordinate that is computed in 32 bits

  Tile() = default;
  /// The first `shared_loops` are spread over threads, which start tiles at multiples of their
  /// sizes; the rest lie whole in the tile.
  Tile(Code instructions, std::span<const Size> extents, std::vector<std::int64_t> tile_steps,
       std::size_t shared_loops, Premises& premises);

  /// The same for one step of `loop`, which may be any.
  Tile with_one_step(std::size_t loop) const;

  bool checks() const { return count_checks(code) > 0; }
  void describe(Spec& spec);
};

/// The greatest power of two, up to `widest_word`, that the address is known to be a multiple of.
std::int64_t alignment_of(const Pointer& pointer, const Alignments& alignments);

}  // namespace ixjit::cuda
