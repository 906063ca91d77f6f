#include "codegen/cpu/move/pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "base/cpu_target.hpp"

namespace ixjit::cpu {
namespace {

void collect_pieces(const Nest& nest, std::vector<std::int64_t>& extents,
                    std::vector<Piece>& pieces) {
  for (const Statement& statement : nest.statements) pieces.push_back({&statement, extents});
  for (const Nest& inner : nest.inner) {
    extents.push_back(inner.extent);
    collect_pieces(inner, extents, pieces);
    extents.pop_back();
  }
}

}  // namespace

std::int64_t Piece::elements() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

std::vector<Piece> pieces_of(const Nest& nest) {
  std::vector<Piece> pieces;
  std::vector<std::int64_t> extents;
  collect_pieces(nest, extents, pieces);
  return pieces;
}

Footprint footprint_of(const Piece& piece, const Instruction& sum, std::int64_t width) {
  Footprint footprint{0, width};
  const std::size_t first = sum.strides.size() - piece.extents.size();
  for (std::size_t k = 0; k < piece.extents.size(); ++k) {
    const std::int64_t reach = sum.strides[first + k] * (piece.extents[k] - 1);
    (reach < 0 ? footprint.begin : footprint.end) += reach;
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
    return std::tuple(start.space, start.index, start.offset);
  });

  // No element is written twice, so a step is dense once its pieces hold as many bytes as it spans.
  std::vector<DenseStream> streams;
  std::int64_t unfilled = 0;
  for (const std::size_t piece : order) {
    if (unfilled == 0) {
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
                   sum_of(first).strides.begin());
    const std::int64_t end = start_of(piece).offset - start_of(first).offset +
                             footprint_of(pieces[piece], sum_of(piece), width).end;
    if (!moves_alike || end > stream.bytes) return std::nullopt;
    unfilled -= pieces[piece].elements() * width;
  }
  return unfilled == 0 ? std::optional(std::move(streams)) : std::nullopt;
}

std::vector<Nest*> perfect_loops(Nest& head) {
  std::vector<Nest*> loops{&head};
  while (loops.back()->statements.empty() && loops.back()->inner.size() == 1) {
    loops.push_back(&loops.back()->inner.front());
  }
  return loops;
}

const Instruction* leading_load(const Code& code, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(code);
  const auto reach = [&](const Instruction& load) {
    return std::abs(address_of(code, load).strides[depth]);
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
    return std::abs(addend.factor) < cache_line_bytes;
  };
  return std::abs(address.strides.back()) > cache_line_bytes &&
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
  return stride.baked() && std::abs(stride) <= size_of(value.dtype);
}

bool has_varying_lookup(const Statement& statement) {
  const auto sum = std::ranges::find(statement.code, Op::sum, &Instruction::op);
  return sum != statement.code.end() &&
         lookup_loops(statement.code) >= loop_bit(sum->strides.size() - 1);
}

std::int64_t lookup_span(const Code& code, const Instruction& load,
                         const std::vector<LoopSet>& needs, LoopSet loops) {
  // What else a coordinate may be, such as a byte that needs no check, has few values.
  constexpr std::int64_t unbounded_guess = 256;
  double bytes = 0;
  for (const auto& [factor, of] : address_of(code, load).addends) {
    if ((needs[of] & loops) == 0) continue;
    const bool is_bounded = code[of].op != Op::quotient && code[of].bound > 0;
    bytes += std::abs(static_cast<double>(factor)) *
             static_cast<double>(is_bounded ? code[of].bound : Number(unbounded_guess));
  }
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

}  // namespace ixjit::cpu
