// Cuts a Move into pieces, and sends each to the schedule of its pattern.

#include "codegen/cuda/piece.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "codegen/analysis.hpp"
#include "codegen/loops.hpp"

namespace ixjit::cuda {
namespace {

/// More would crowd a thread's registers.
constexpr std::size_t statements_a_thread = 8;
/// A row that one thread writes whole. Beyond these, a warp's stores would lie too far apart.
constexpr std::int64_t packed_row_bytes = 64;
constexpr std::int64_t packed_row_elements = 16;
/// With fewer rows, threads are plentiful and a step each is quickest.
constexpr std::int64_t fewest_packed_rows = 1024;
/// A shorter side would not fill the 32-byte sectors that a transposed tile is there to fill.
constexpr std::int64_t shortest_transposed_side = 8;

using Extents = std::vector<std::int64_t>;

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
    store.place = append_place(body.code, body.code[store.value].dtype, statement.destination,
                               statement.at + shift);
  }
  body.stores.push_back(store);
}

bool has_many_steps(const Extents& extents) { return Box(extents).steps() >= fewest_packed_rows; }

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
    if (!inner.inner.empty() || inner.extent > packed_row_elements) return false;
    count(inner, inner.extent);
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

/// The loop along which most of the bytes that are read are contiguous, if that is not the
/// innermost, along which they are written.
std::optional<std::size_t> source_fast_loop(const Body& body) {
  const std::size_t innermost = body.extents.size() - 1;
  const Body::Store& store = body.stores.front();
  if (body.stores.size() != 1 || store.place == no_ref) return std::nullopt;
  const std::vector<LoopSet> needs = dependencies(body.code);
  std::vector<std::int64_t> bytes(body.extents.size());
  for (Ref ref = 0; ref < store.place; ++ref) {
    const Instruction& load = body.code[ref];
    if (load.op != Op::load || (needs[ref] & loop_bit(innermost)) == 0) continue;
    const std::vector<Number>& strides = address_of(body.code, load).strides;
    for (std::size_t loop = strides.size(); loop-- > 0;) {
      if (std::abs(strides[loop].value) != size_of(load.dtype)) continue;
      // An index that only the innermost loop walks is read once, and then hits the cache.
      if (needs[ref] != loop_bit(innermost)) bytes[loop] += size_of(load.dtype);
      break;
    }
  }
  const auto most = std::ranges::max_element(bytes);
  if (*most == 0 || most == bytes.end() - 1) return std::nullopt;
  return most - bytes.begin();
}

Piece choose_piece(Body body, std::int64_t alignment) {
  const std::optional<std::size_t> across = source_fast_loop(body);
  if (!across || !has_many_steps(body.extents)) return choose_runs(body, alignment);

  if (body.extents[*across] < shortest_transposed_side) {
    move_loop(body.code, *across, --body.shared_loops);
    const auto moved = body.extents.begin() + static_cast<std::ptrdiff_t>(*across);
    std::rotate(moved, moved + 1, body.extents.end());
  } else if (body.extents.back() >= shortest_transposed_side) {
    if (auto tiled = choose_transposition(body, *across, alignment)) return std::move(*tiled);
  }
  return choose_runs(body, alignment);
}

void add_pieces(const Nest& nest, Extents extents, std::int64_t alignment,
                std::vector<Piece>& pieces) {
  extents.push_back(nest.extent);
  if (is_packed_row(nest) && has_many_steps(extents)) {
    pieces.emplace_back(choose_runs(packed_row(nest, extents), alignment));
    return;
  }
  for (std::size_t first = 0; first < nest.statements.size(); first += statements_a_thread) {
    Body body{.extents = extents, .shared_loops = extents.size()};
    const std::size_t last = std::min(first + statements_a_thread, nest.statements.size());
    for (std::size_t k = first; k < last; ++k) append_statement(body, nest.statements[k], 0, 0);
    pieces.push_back(choose_piece(std::move(body), alignment));
  }
  for (const Nest& inner : nest.inner) add_pieces(inner, extents, alignment, pieces);
}

}  // namespace

std::vector<Piece> choose_pieces(const Move& move, std::int64_t alignment) {
  std::vector<Piece> pieces;
  for (const Nest& nest : move.nests) add_pieces(nest, {}, alignment, pieces);
  return pieces;
}

}  // namespace ixjit::cuda
