#pragma once

// Loop transformations. Variables appear only as strides of sums, so each is an edit of those.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// Its distance from zero. A sign that cannot be proved is guarded.
Size magnitude(Size stride);

/// Whether a loop of stride `a` takes longer steps than one of stride `b`. Strides such as `m * n`
/// and `n`, which can only meet, are told apart with no guard.
bool is_coarser(Size a, Size b);

void erase_loop(Code& code, std::size_t depth);

/// Adds a loop at `depth` that nothing depends on.
void insert_loop(Code& code, std::size_t depth);

/// Moves the loop at `from` to `to`; those between shift by one.
void move_loop(Code& code, std::size_t from, std::size_t to);

/// Makes the loop at `depth` start `steps` later.
void advance_loop(Statement& statement, std::size_t depth, Size steps);

/// Whether one step of the loop at `depth` goes as far as the whole of the next loop.
bool continues(const Code& code, std::size_t depth, Size inner_extent);

/// In a box of loops, drops extents of 1 and merges neighbours that continue each other. One loop
/// always stays, and the order of the steps is kept.
void merge_loops(Code& code, std::vector<Number>& extents);

/// The same through a Nest whose loop is at `depth`.
void merge_loops(Nest& nest, std::size_t depth);

/// Joins sibling loops that take turns in one tensor, so that each line of it is read once.
void fuse_siblings(std::vector<Nest>& siblings, std::size_t depth);

/// A perfect nest of one or more loops.
Nest nest_around(Statement statement, std::span<const Number> extents);

Ref append(Code& code, Instruction instruction);
/// Also how a schedule notes where it stores: by the load that would read the element back.
Ref append_load(Code& code, DType dtype, Pointer base, Ref address);

/// Only what `roots` need, with them renumbered to match. A root may be `no_ref`.
Code needed_by(const Code& code, std::span<Ref> roots);

/// With only the code that it needs.
Statement pruned(const Statement& statement);

}  // namespace ixjit
