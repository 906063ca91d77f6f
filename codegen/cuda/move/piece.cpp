// Cuts a Move into pieces, and sends each to the schedule of its pattern.

#include "codegen/cuda/move/piece.hpp"

#include <algorithm>
#include <utility>

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cuda {
namespace {

/// More would crowd a thread's registers.
constexpr std::size_t statements_a_thread = 8;
/// A row that one thread writes whole. Beyond these, a warp's stores would lie too far apart.
constexpr std::int64_t packed_row_bytes = 64;
constexpr std::int64_t packed_row_elements = 16;
/// With fewer rows, threads are plentiful and a step each is quickest.
constexpr std::int64_t fewest_packed_rows = 1024;

/// Appends a statement whose own loops, beyond the shared ones, are `body`'s from `first_own` on.
void append_statement(Body& body, Statement statement, std::size_t own_loops,
                      std::size_t first_own) {
  Code& code = statement.code;
  for (std::size_t loop = body.shared_loops; loop < body.extents.size(); ++loop) {
    if (loop < first_own || loop >= first_own + own_loops) insert_loop(code, loop);
  }
  const auto shift = static_cast<Ref>(body.code.size());
  for (Instruction& instruction : code) {
    for (Ref& operand : instruction.operands) operand += operand == no_ref ? 0 : shift;
    for (Multiple& addend : instruction.addends) addend.of += shift;
    body.code.push_back(std::move(instruction));
  }
  Body::Store store{statement.value + shift, no_ref};
  if (statement.at != no_ref) {
    store.place = append_load(body.code, body.code[store.value].dtype,
                              statement.destination.pointer, statement.at + shift);
  }
  body.stores.push_back(store);
}

bool has_many_steps(const Extents& extents) {
  return !is_below(steps_in(extents), fewest_packed_rows);
}

/// Whether a step of `nest` is a short row that is best written by one thread: several pieces
/// take turns in it, or its elements are too narrow to be moved one by one.
bool is_packed_row(const Nest& nest) {
  if (nest.inner.empty() || count_statements(nest) > statements_a_thread) return false;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  const auto count = [&](const Nest& part, std::int64_t steps) {
    for (const Statement& statement : part.statements) {
      elements += steps;
      bytes += steps * width_of(statement);
    }
  };
  count(nest, 1);
  for (const Nest& inner : nest.inner) {
    if (!inner.inner.empty() || !is_below(inner.extent, packed_row_elements + 1)) return false;
    count(inner, inner.extent.hint());
  }
  const bool takes_turns = nest.statements.size() + nest.inner.size() > 1;
  const bool is_narrow = bytes < 4 * elements && bytes % widest_word != 0;
  return elements <= packed_row_elements && bytes <= packed_row_bytes && (takes_turns || is_narrow);
}

Body packed_row(const Nest& nest, const Extents& extents) {
  Body body{.extents = extents, .shared_loops = extents.size()};
  for (const Nest& inner : nest.inner) body.extents.push_back(inner.extent);
  for (const Statement& statement : nest.statements) append_statement(body, statement, 0, 0);
  for (std::size_t k = 0; k < nest.inner.size(); ++k) {
    for (const Statement& statement : nest.inner[k].statements) {
      append_statement(body, statement, 1, extents.size() + k);
    }
  }
  return body;
}

Piece choose_piece(Body body, Premises& premises) {
  if (!has_many_steps(body.extents)) return choose_runs(body, premises);
  if (auto tiled = choose_transposition(body, premises)) return std::move(*tiled);

  // With no tile to stage, the source's fast loop still goes where its sectors are used at once:
  // into each thread if it is short, and else just outside the destination's.
  const std::size_t innermost = body.extents.size() - 1;
  if (const std::optional<std::size_t> across = source_fast_loop(body, innermost)) {
    const bool is_short = is_below(body.extents[*across], shortest_transposed_side);
    const std::size_t to = is_short ? --body.shared_loops : innermost - 1;
    move_loop(body.code, *across, to);
    const auto moved = body.extents.begin() + static_cast<std::ptrdiff_t>(*across);
    std::rotate(moved, moved + 1, body.extents.begin() + static_cast<std::ptrdiff_t>(to) + 1);
  }
  Runs runs = choose_runs(body, premises);
  if (auto odd = choose_odd_runs(body, runs, premises)) return std::move(*odd);
  return runs;
}

void add_pieces(const Nest& nest, Extents extents, Premises& premises, std::vector<Piece>& pieces) {
  extents.push_back(nest.extent);
  if (is_packed_row(nest) && has_many_steps(extents)) {
    const Body row = packed_row(nest, extents);
    std::optional<Transposition> tiled = choose_transposition(row, premises);
    pieces.push_back(tiled ? Piece(std::move(*tiled)) : Piece(choose_runs(row, premises)));
    return;
  }
  for (std::size_t first = 0; first < nest.statements.size(); first += statements_a_thread) {
    Body body{.extents = extents, .shared_loops = extents.size()};
    const std::size_t last = std::min(first + statements_a_thread, nest.statements.size());
    for (std::size_t k = first; k < last; ++k) append_statement(body, nest.statements[k], 0, 0);
    pieces.push_back(choose_piece(std::move(body), premises));
  }
  for (const Nest& inner : nest.inner) add_pieces(inner, extents, premises, pieces);
}

}  // namespace

std::vector<Piece> choose_pieces(const Move& move, Premises& premises) {
  std::vector<Piece> pieces;
  for (const Nest& nest : move.nests) add_pieces(nest, {}, premises, pieces);
  return pieces;
}

}  // namespace ixjit::cuda
