#pragma once

// Rewrites of a Nest that bring out a pattern for the choosers. Each keeps what it computes.

#include <cstdint>
#include <vector>

#include "codegen/ir/transfer.hpp"

namespace ixjit::cpu {

/// The traffic of one task: enough to hide the call, and small beside any L2 cache.
inline constexpr std::int64_t task_bytes = std::int64_t{64} << 10;

/// Gives pieces loops of their own where sharing them is no use: a step is larger than a task, or
/// a piece is a transpose across them. In a Move that `is_small`, a step that varies is not
/// measured.
std::vector<Nest> distribute(Nest root, bool is_small);

/// Every piece as a perfect nest, keeping the loops that lead to it.
std::vector<Nest> separate_pieces(const Nest& root);

/// Reads an innermost loop of contiguous copies as elements of another width, so that kernels for
/// all dtypes are one. False if it is not such a loop.
bool retype_run(Nest& run, std::size_t depth, std::int64_t width);

/// Turns each innermost row of 2, 4, 8 or 16 contiguous bytes into one element.
void fuse_short_rows(Nest& nest, std::size_t depth);

/// In the perfect nest that starts at `head`, exchanges loops so that the one at `from` is at `to`.
void sink_loop(Nest& head, std::size_t head_depth, std::size_t from, std::size_t to);

/// Replaces an innermost loop of `parent`, which is at `depth`, by a statement for each step.
void unroll_inner(Nest& parent, std::size_t depth, std::size_t which);

}  // namespace ixjit::cpu
