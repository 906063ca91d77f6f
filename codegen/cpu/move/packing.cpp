#include "codegen/cpu/move/packing.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>
#include <utility>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Costs are counted in bytes of traffic. A packed byte is read, written and read again, and one
/// access on its own takes about as long as this many bytes do in a run.
constexpr double packing_cost = 3;
constexpr double access_cost = 8;

/// The same for a byte that a transposition writes, and for one of a table that it reads by
/// columns, which no prefetcher follows.
constexpr double turning_cost = 1.5;
constexpr double turned_packing_cost = 8;

/// A transposition needs this many rows and columns to fill its tiles.
constexpr std::int64_t least_turned = 16;

/// Scratch memory stays within a few times the last cache.
constexpr std::int64_t most_last_caches = 2;

/// One axis of a table: a looked-up coordinate, or a loop.
struct TableAxis {
  std::int64_t extent;
  Number* stride;
};

/// The load of the index that a coordinate confines, if an index of the right value gives any
/// coordinate below the bound. Only then is it certain that the whole axis may be read.
const Instruction* index_of_whole_axis(const Code& code, const Instruction& coordinate) {
  if (!traits_of(coordinate.op).confines) return nullptr;
  const Instruction* index = &code[coordinate.operands[0]];
  if (index->op == Op::cast && index->dtype == DType::i64) index = &code[index->operands[0]];
  const auto needed_bits = std::bit_width(static_cast<std::uint64_t>(coordinate.bound - 1));
  const bool spans = index->op == Op::load && is_integer(index->dtype) &&
                     std::cmp_less(needed_bits, 8 * size_of(index->dtype));
  return spans ? index : nullptr;
}

/// A load's table, as a piece reads it.
class Table {
 public:
  /// If the piece `is_alone` in its nest, a transposition can serve it.
  Table(Code& code, Ref load, const std::vector<std::int64_t>& extents, bool is_alone)
      : size_(size_of(code[load].dtype)) {
    Instruction& address = code[code[load].operands[0]];
    const LoopSet looked_up = lookup_dependencies(address, dependencies(code));
    const auto first_in_row = static_cast<std::size_t>(std::bit_width(looked_up));
    const auto add_loop = [&](std::size_t loop) {
      if (address.strides[loop] != 0) axes_.push_back({extents[loop], &address.strides[loop]});
      if (address.strides[loop] != 0 || loop < first_in_row) {
        reads_ *= static_cast<double>(extents[loop]);
      }
    };

    // Where single elements are looked up, the row is a loop that shares their indices.
    std::optional<std::size_t> shared;
    const bool may_turn =
        is_alone && first_in_row == extents.size() && extents.back() >= least_turned;
    for (std::size_t loop = 0; loop < first_in_row && may_turn; ++loop) {
      const bool is_affine = (looked_up & loop_bit(loop)) == 0 && address.strides[loop] != 0;
      if (is_affine && extents[loop] >= least_turned) shared = loop;
    }
    is_turned_ = shared.has_value();

    for (std::size_t loop = 0; loop < first_in_row; ++loop) {
      if (loop != shared) add_loop(loop);
    }
    for (Multiple& addend : address.addends) {
      const Instruction* index = index_of_whole_axis(code, code[addend.of]);
      is_whole_ = is_whole_ && index != nullptr;
      is_sorted_ = is_sorted_ && is_whole_ && index->is_sorted;
      axes_.push_back({code[addend.of].bound, &addend.factor});
    }
    row_ = axes_.size();
    if (shared) add_loop(*shared);
    for (std::size_t loop = first_in_row; loop < extents.size(); ++loop) add_loop(loop);
    is_whole_ = is_whole_ && looked_up != 0;
  }

  bool is_worth_packing(const CpuTarget& target) const {
    if (!is_whole_ || row_ == axes_.size()) return false;
    double elements = 1;
    for (const TableAxis& axis : axes_) elements *= static_cast<double>(axis.extent);
    const auto size = static_cast<double>(size_);
    const double bytes = elements * size;
    if (bytes > static_cast<double>(most_last_caches * target.last_cache_bytes)) return false;

    // The row's last axes may be a run that vectors read, and its others may stay within a line.
    std::int64_t run = 1;
    std::size_t apart = axes_.size();
    for (; apart > row_ && std::abs(*axes_[apart - 1].stride) == run * size_; --apart) {
      run *= axes_[apart - 1].extent;
    }
    const double accesses = reads_ / static_cast<double>(run);
    // Work that is small beside L1 does not repay a second phase and its compile.
    if (apart == row_ || 2 * accesses < static_cast<double>(target.l1_bytes)) return false;
    if (is_turned_) {
      return accesses * access_cost > reads_ * size * turning_cost + bytes * turned_packing_cost;
    }

    const TableAxis& last = axes_.back();
    if (std::abs(*last.stride) * 2 <= target.vector_bytes &&
        last.extent * size_ >= target.vector_bytes) {
      return false;  // shuffles read such a row well enough
    }
    if (bytes <= static_cast<double>(target.l2_bytes)) {
      return reads_ >= 2 * elements && accesses * access_cost > packing_cost * bytes;
    }
    // Rows that come in order use up the lines that they share.
    std::int64_t nearest = is_sorted_ ? 0 : cache_line_bytes;
    for (std::size_t k = row_; k < apart; ++k) {
      nearest = std::min(nearest, std::abs(*axes_[k].stride));
    }
    return accesses * std::max(access_cost, static_cast<double>(nearest)) > packing_cost * bytes;
  }

  /// Gives the copy, and turns the load to read what that writes.
  Nest pack(Instruction& load, Kernel& kernel) const {
    const DType opaque = opaque_dtype(size_);
    Statement copy{{{.is_address = true},
                    {.op = Op::load,
                     .dtype = opaque,
                     .operands = {0, no_ref, no_ref},
                     .address = load.address},
                    {.is_address = true}},
                   1,
                   2};
    std::int64_t bytes = size_;
    for (const TableAxis& axis : axes_) bytes *= axis.extent;
    load.address = copy.destination = {kernel.scratch(bytes)};

    std::vector<Number> extents;
    for (const TableAxis& axis : axes_) {
      bytes /= axis.extent;
      extents.emplace_back(axis.extent);
      copy.code[0].strides.push_back(std::exchange(*axis.stride, bytes));
      copy.code[2].strides.emplace_back(bytes);
    }
    merge_loops(copy.code, extents);
    return nest_around(std::move(copy), extents);
  }

 private:
  std::int64_t size_;
  std::vector<TableAxis> axes_;  ///< in the packed order
  std::size_t row_ = 0;          ///< the first of them that is inside every look-up
  double reads_ = 1;
  bool is_whole_ = true;
  bool is_sorted_ = true;
  bool is_turned_ = false;
};

/// Loads may share an address, and packing edits it.
bool has_own_address(const Code& code, Ref load) {
  const Ref address = code[load].operands[0];
  return std::ranges::count_if(code, [&](const Instruction& other) {
           return other.op == Op::load && other.operands[0] == address;
         }) == 1;
}

void pack_within(Nest& nest, std::vector<std::int64_t> extents, bool is_alone, Kernel& kernel,
                 std::vector<Nest>& copies) {
  extents.push_back(nest.extent);
  for (Statement& statement : nest.statements) {
    Code& code = statement.code;
    for (Ref ref = 0; ref < std::ssize(code) && !statement.in_place; ++ref) {
      if (code[ref].op != Op::load || address_of(code, code[ref]).addends.empty()) continue;
      const Table table(code, ref, extents, is_alone);
      if (table.is_worth_packing(kernel.target()) && has_own_address(code, ref)) {
        copies.push_back(table.pack(code[ref], kernel));
      }
    }
  }
  for (Nest& inner : nest.inner) pack_within(inner, extents, is_alone, kernel, copies);
}

}  // namespace

std::vector<Nest> pack_tables(Nest& root, Kernel& kernel) {
  std::vector<Nest> copies;
  pack_within(root, {}, count_statements(root) == 1, kernel, copies);
  if (!copies.empty()) merge_loops(root, 0);
  return copies;
}

}  // namespace ixjit::cpu
