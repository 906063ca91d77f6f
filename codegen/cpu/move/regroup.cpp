#include "codegen/cpu/move/regroup.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// A transpose with shorter rows than this has too few lines in flight to need blocking.
constexpr std::int64_t least_transposed_row = 8;

/// Whether a piece strides through its source, which one of the loops up to `depth` walks along.
bool is_transposed_across(const Piece& piece, std::size_t depth) {
  if (piece.extents.empty() || typical(piece.extents.back()) < least_transposed_row) return false;
  const Instruction* load = leading_load(piece.code(), depth + piece.extents.size());
  if (load == nullptr) return false;
  const std::vector<Number>& strides = address_of(piece.code(), *load).strides;
  return std::abs(typical(strides.back())) > widest_shuffled_stride &&
         std::any_of(
             strides.begin(), strides.begin() + static_cast<std::ptrdiff_t>(depth) + 1,
             [&](Size stride) { return std::abs(typical(stride)) == size_of(load->dtype); });
}

Nest inside_loops(Nest body, std::span<const Number> extents) {
  if (extents.empty()) return body;
  Nest outer{.extent = extents.front()};
  outer.inner.push_back(inside_loops(std::move(body), extents.subspan(1)));
  return outer;
}

/// Appends the value at `ref` in elements of `dtype`, if it is contiguous along the innermost loop,
/// zero, or a choice among such values that the loop does not change.
Ref append_retyped(Code& code, Ref ref, DType dtype, const std::vector<LoopSet>& needs,
                   std::size_t depth) {
  Instruction value = code[ref];
  const std::int64_t width = size_of(value.dtype);
  if (value.op == Op::load) {
    Instruction address = address_of(code, value);
    if (!address.strides[depth].is(width) ||
        lookup_dependencies(address, needs) >= loop_bit(depth)) {
      return no_ref;
    }
    address.strides[depth] = size_of(dtype);
    value.operands[0] = append(code, std::move(address));
  } else if (value.op == Op::constant) {
    if (!value.bits[0].is(0) || !value.bits[1].is(0)) return no_ref;
  } else if (value.op == Op::select && needs[value.operands[0]] < loop_bit(depth)) {
    for (Ref& side : std::span(value.operands).subspan(1)) {
      side = append_retyped(code, side, dtype, needs, depth);
      if (side == no_ref) return no_ref;
    }
  } else {
    return no_ref;
  }
  value.dtype = dtype;
  return append(code, std::move(value));
}

}  // namespace

std::vector<Nest> distribute(Nest root, bool is_small) {
  const std::vector<Nest*> loops = perfect_loops(root);
  Nest& body = *loops.back();
  if (body.inner.empty()) return {std::move(root)};
  const bool has_transpose = std::ranges::any_of(pieces_of(body), [&](const Piece& piece) {
    return is_transposed_across(piece, loops.size() - 1);
  });
  const Size step = step_bytes(body);
  if (!has_transpose && ((is_small && step.varies()) || step <= task_bytes)) {
    return {std::move(root)};
  }

  // Small neighbours stay together, up to a task's worth.
  std::vector<Nest> groups;
  if (!body.statements.empty()) groups.push_back({body.extent, std::move(body.statements)});
  std::int64_t room = 0;
  for (Nest& inner : body.inner) {
    const Size traffic = bytes_of(inner);
    const std::int64_t bytes = traffic.varies() ? task_bytes + 1 : traffic.hint();
    if (bytes > room || has_transpose) {
      groups.push_back({body.extent});
      room = task_bytes;
    }
    room -= bytes;
    groups.back().inner.push_back(std::move(inner));
  }

  std::vector<Number> extents;
  for (std::size_t k = 0; k + 1 < loops.size(); ++k) extents.push_back(loops[k]->extent);
  std::vector<Nest> nests;
  for (Nest& group : groups) {
    Nest whole = inside_loops(std::move(group), extents);
    merge_loops(whole, 0);
    for (Nest& part : distribute(std::move(whole), is_small)) nests.push_back(std::move(part));
  }
  return nests;
}

std::vector<Nest> separate_pieces(const Nest& root) {
  std::vector<Nest> pieces;
  for (const auto& [statement, inner] : pieces_of(root)) {
    std::vector<Number> extents{root.extent};
    extents.insert(extents.end(), inner.begin(), inner.end());
    pieces.push_back(nest_around(*statement, extents));
  }
  return pieces;
}

bool retype_run(Nest& run, std::size_t depth, std::int64_t width) {
  if (!run.inner.empty()) return false;
  const std::int64_t old_width = width_of(run.statements.front());
  std::vector<Statement> retyped = run.statements;
  for (Statement& statement : retyped) {
    Code& code = statement.code;
    if (statement.at == no_ref || width_of(statement) != old_width ||
        !code[statement.at].strides[depth].is(old_width)) {
      return false;
    }
    const Ref value =
        append_retyped(code, statement.value, opaque_dtype(width), dependencies(code), depth);
    if (value == no_ref) return false;
    statement.value = value;
    statement.at = append(code, code[statement.at]);
    code.back().strides[depth] = width;
    statement = pruned(statement);
  }
  run.statements = std::move(retyped);
  run.extent = *exact_quotient(run.extent * old_width, width);
  return true;
}

void fuse_short_rows(Nest& nest, std::size_t depth) {
  if (!holds_one_loop(nest)) return;
  Nest& row = nest.inner.front();
  if (!row.inner.empty()) return fuse_short_rows(row, depth + 1);

  const std::int64_t bytes = typical(row.extent) * width_of(row.statements.front());
  if (bytes <= size_of(DType::c128) && std::has_single_bit(static_cast<std::uint64_t>(bytes)) &&
      retype_run(row, depth + 1, bytes)) {
    unroll_inner(nest, depth, 0);
  }
}

void sink_loop(Nest& head, std::size_t head_depth, std::size_t from, std::size_t to) {
  const std::vector<Nest*> loops = perfect_loops(head);
  for (std::size_t depth = from; depth < to; ++depth) {
    std::swap(loops[depth - head_depth]->extent, loops[depth - head_depth + 1]->extent);
  }
  for_each_statement(head, [&](Statement& statement) { move_loop(statement.code, from, to); });
}

void unroll_inner(Nest& parent, std::size_t depth, std::size_t which) {
  const auto loop = parent.inner.begin() + static_cast<std::ptrdiff_t>(which);
  for (std::int64_t step = 0; step < loop->extent; ++step) {
    for (Statement statement : loop->statements) {
      advance_loop(statement, depth + 1, step);
      erase_loop(statement.code, depth + 1);
      parent.statements.push_back(std::move(statement));
    }
  }
  parent.inner.erase(loop);
}

}  // namespace ixjit::cpu
