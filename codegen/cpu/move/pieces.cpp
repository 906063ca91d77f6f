#include "codegen/cpu/move/pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/cpu_target.hpp"
#include "codegen/cpu/emit/amount.hpp"

namespace ixjit::cpu {
namespace {

void collect_pieces(const Nest& nest, std::vector<Size>& extents, std::vector<Piece>& pieces) {
  for (const Statement& statement : nest.statements) pieces.push_back({&statement, extents});
  for (const Nest& inner : nest.inner) {
    extents.push_back(inner.extent);
    collect_pieces(inner, extents, pieces);
    extents.pop_back();
  }
}

}  // namespace

Size Piece::elements() const {
  Size count = 1;
  for (const Size extent : extents) count *= extent;
  return count;
}

bool Piece::varies() const { return std::ranges::any_of(extents, &Size::varies); }

bool Piece::is_idle_when_empty() const {
  if (statement->at == no_ref) return !varies();
  const std::size_t first = code()[statement->at].strides.size() - extents.size();
  LoopSet innermost = 0;
  for (std::size_t k = 0; k < extents.size(); ++k) {
    if (extents[k].varies()) innermost = loop_bit(first + k);
  }
  const std::vector<LoopSet> needs = dependencies(code());
  for (std::size_t ref = 0; ref < needs.size(); ++ref) {
    const Op op = code()[ref].op;
    if (op != Op::sum && op != Op::constant && needs[ref] < innermost) return false;
  }
  return true;
}

std::vector<Piece> pieces_of(const Nest& nest) {
  std::vector<Piece> pieces;
  std::vector<Size> extents;
  collect_pieces(nest, extents, pieces);
  return pieces;
}

Footprint footprint_of(const Piece& piece, const Instruction& sum, std::int64_t width) {
  Footprint footprint{0, width};
  const std::size_t first = sum.strides.size() - piece.extents.size();
  for (std::size_t k = 0; k < piece.extents.size(); ++k) {
    const Size stride = sum.strides[first + k];
    (typical(stride) < 0 ? footprint.begin : footprint.end) += stride * (piece.extents[k] - 1);
  }
  return footprint;
}

std::optional<std::vector<DenseStream>> dense_streams(const std::vector<Piece>& pieces,
                                                      std::size_t depth) {
  const auto start_of = [&](std::size_t piece) {
    return pieces[piece].statement->destination.pointer;
  };
  const auto sum_of = [&](std::size_t piece) -> const Instruction& {
    return pieces[piece].code()[pieces[piece].statement->at];
  };
  std::vector<std::size_t> order;
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    if (pieces[piece].statement->at != no_ref) order.push_back(piece);
  }
  std::ranges::sort(order, {}, [&](std::size_t piece) {
    const Pointer start = start_of(piece);
    return std::tuple(start.space, start.index, typical(start.offset));
  });

  // No element is written twice, so a step is dense once its pieces hold as many bytes as it spans.
  std::vector<DenseStream> streams;
  Size unfilled = 0;
  for (const std::size_t piece : order) {
    if (unfilled.is(0)) {
      unfilled = sum_of(piece).strides[depth];
      streams.push_back({{}, unfilled});
    }
    DenseStream& stream = streams.back();
    stream.pieces.push_back(piece);
    const std::size_t first = stream.pieces.front();
    const std::int64_t width = width_of(*pieces[piece].statement);
    const auto& strides = sum_of(piece).strides;
    const bool moves_alike =
        start_of(piece).same_tensor(start_of(first)) &&
        std::equal(strides.begin(), strides.begin() + static_cast<std::ptrdiff_t>(depth) + 1,
                   sum_of(first).strides.begin(),
                   [](Size a, Size b) { return surely_equal(a, b); });
    const auto ascends = [](Size stride) { return !stride.varies() || surely_at_most(0, stride); };
    if (!moves_alike || !std::ranges::all_of(strides, ascends)) return std::nullopt;
    const Size start = start_of(piece).offset - start_of(first).offset;
    const Size end = start + footprint_of(pieces[piece], sum_of(piece), width).end;
    if (!surely_at_most(0, start) || !surely_at_most(end, stream.bytes)) return std::nullopt;
    unfilled -= pieces[piece].elements() * width;
  }
  return unfilled.is(0) ? std::optional(std::move(streams)) : std::nullopt;
}

Size step_bytes(const Nest& nest) {
  if (!nest.extent.varies()) return bytes_per_step(nest);
  Nest typical_loop = nest;
  typical_loop.extent = typical(nest.extent);
  return bytes_per_step(typical_loop);
}

std::vector<Nest*> perfect_loops(Nest& head) {
  std::vector<Nest*> loops{&head};
  while (holds_one_loop(*loops.back())) {
    loops.push_back(&loops.back()->inner.front());
  }
  return loops;
}

const Instruction* leading_load(const Code& code, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(code);
  const auto reach = [&](const Instruction& load) {
    return std::abs(typical(address_of(code, load).strides[depth]));
  };
  const Instruction* leader = nullptr;
  for (const Instruction& load : code) {
    if (load.op != Op::load) continue;
    if ((lookup_dependencies(address_of(code, load), needs) & loop_bit(depth)) != 0) continue;
    if (leader == nullptr || reach(load) >= reach(*leader)) leader = &load;
  }
  return leader;
}

bool reads_by_columns(const Code& code, const Instruction& load) {
  if (load.op != Op::load) return false;
  const Instruction& address = address_of(code, load);
  const auto is_near = [](const Multiple& addend) {
    return std::abs(typical(addend.factor)) < cache_line_bytes;
  };
  return std::abs(typical(address.strides.back())) > cache_line_bytes &&
         std::ranges::any_of(address.addends, is_near) &&
         lookup_dependencies(address, dependencies(code)) < loop_bit(address.strides.size() - 1);
}

bool is_plain(const Statement& statement) {
  const Op op = statement.code[statement.value].op;
  return op == Op::load || op == Op::constant;
}

bool is_straight_copy(const Statement& statement) {
  if (!is_plain(statement) || has_varying_lookup(statement)) return false;
  const Instruction& value = statement.code[statement.value];
  if (value.op != Op::load) return true;
  const Number& stride = address_of(statement.code, value).strides.back();
  return stride.baked() && std::abs(typical(stride)) <= size_of(value.dtype);
}

bool has_varying_lookup(const Statement& statement) {
  const auto sum = std::ranges::find(statement.code, Op::sum, &Instruction::op);
  return sum != statement.code.end() &&
         lookup_loops(statement.code) >= loop_bit(sum->strides.size() - 1);
}

Size span_of(const Multiple& addend, const Code& code) {
  // What else a coordinate may be, such as a byte that needs no check, has few values.
  constexpr std::int64_t unbounded_guess = 256;
  const Instruction& coordinate = code[addend.of];
  const bool is_bounded = coordinate.op != Op::quotient && !coordinate.bound.is(0);
  return capped_product(greatest(addend.factor, -addend.factor),
                        is_bounded ? coordinate.bound : Number(unbounded_guess));
}

Size lookup_span(const Code& code, const Instruction& load, const std::vector<LoopSet>& needs,
                 LoopSet loops) {
  Size bytes = 0;
  for (const Multiple& addend : address_of(code, load).addends) {
    if ((needs[addend.of] & loops) != 0) bytes += span_of(addend, code);
  }
  return bytes;
}

}  // namespace ixjit::cpu
