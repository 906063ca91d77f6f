#include "codegen/cpu/move/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Costs are counted in half bytes of traffic. A packed byte is read, written and read again, and
/// one access on its own takes about as long as eight bytes do in a run.
constexpr std::int64_t byte_cost = 2;
constexpr std::int64_t packing_cost = 6;
constexpr std::int64_t access_cost = 16;

/// The same for a byte that a transposition writes, and for one of a table that it reads by
/// columns, which no prefetcher follows.
constexpr std::int64_t turning_cost = 3;
constexpr std::int64_t turned_packing_cost = 16;

/// A transposition needs this many rows and columns to fill its tiles.
constexpr std::int64_t least_turned = 16;

/// Scratch memory stays within a few times the last cache.
constexpr std::int64_t most_last_caches = 2;

/// One axis of a table: a looked-up coordinate, or a loop.
struct TableAxis {
  Size extent;
  Number* stride;
};

/// The load of the index that a coordinate confines, if that is all that it does.
const Instruction* loaded_index(const Code& code, const Instruction& coordinate) {
  if (!traits_of(coordinate.op).confines) return nullptr;
  const Instruction* index = &code[coordinate.operands[0]];
  if (index->op == Op::cast && index->dtype == DType::i64) index = &code[index->operands[0]];
  return index->op == Op::load && is_integer(index->dtype) ? index : nullptr;
}

/// Whether an index of the right value gives any coordinate below the bound. Only then is it
/// certain that the whole axis may be read.
bool spans_its_axis(const Code& code, const Instruction& coordinate) {
  const std::int64_t bits = 8 * size_of(loaded_index(code, coordinate)->dtype);
  return bits == 64 || coordinate.bound <= std::int64_t{1} << (bits - 1);
}

/// A load's table, as a piece reads it.
class Table {
 public:
  /// If the piece `is_alone` in its nest, a transposition can serve it.
  Table(Code& code, Ref load, const std::vector<Size>& extents, bool is_alone)
      : size_(size_of(code[load].dtype)) {
    Instruction& address = code[code[load].operands[0]];
    const LoopSet looked_up = lookup_dependencies(address, dependencies(code));
    const auto first_in_row = static_cast<std::size_t>(std::bit_width(looked_up));
    const auto add_loop = [&](std::size_t loop) {
      if (!address.strides[loop].is(0)) axes_.push_back({extents[loop], &address.strides[loop]});
    };

    // Where single elements are looked up, the row is a loop that shares their indices.
    std::optional<std::size_t> shared;
    const bool may_turn =
        is_alone && first_in_row == extents.size() && typical(extents.back()) >= least_turned;
    for (std::size_t loop = 0; loop < first_in_row && may_turn; ++loop) {
      const bool is_affine = (looked_up & loop_bit(loop)) == 0 && !address.strides[loop].is(0);
      if (is_affine && typical(extents[loop]) >= least_turned) shared = loop;
    }
    is_turned_ = shared.has_value();

    for (std::size_t loop = 0; loop < first_in_row; ++loop) {
      if (loop == shared) continue;
      add_loop(loop);
      rows_read_.push_back(extents[loop]);
    }
    for (Multiple& addend : address.addends) {
      const Instruction* index = loaded_index(code, code[addend.of]);
      is_whole_ = is_whole_ && index != nullptr;
      is_sorted_ = is_sorted_ && is_whole_ && index->is_sorted;
      axes_.push_back({code[addend.of].bound, &addend.factor});
    }
    row_ = axes_.size();
    if (shared) add_loop(*shared);
    for (std::size_t loop = first_in_row; loop < extents.size(); ++loop) add_loop(loop);
    is_whole_ = is_whole_ && looked_up != 0;
  }

  bool is_worth_packing(bool is_small, const CpuTarget& target) const {
    if (!is_whole_) return false;
    // The row's last axes may be a run that vectors read, and its others may stay within a line.
    Size run = 1;
    std::size_t apart = axes_.size();
    for (; apart > row_ && steps_over(axes_[apart - 1], run); --apart) {
      run = capped_product(run, axes_[apart - 1].extent);
    }
    if (apart == row_) return false;
    const TableAxis& last = axes_.back();
    if (!is_turned_ && std::abs(typical(*last.stride)) <= target.vector_bytes / 2 &&
        typical(last.extent) >= target.vector_bytes / size_) {
      return false;  // shuffles read such a row well enough
    }

    const Size elements = elements_of(0, axes_.size());
    const Size bytes = capped_product(elements, size_);
    Size accesses = elements_of(row_, apart);
    for (const Size extent : rows_read_) accesses = capped_product(accesses, extent);
    if (is_small && (bytes.varies() || accesses.varies())) return false;
    // Work that is small beside L1 does not repay a second phase and its compile.
    if (2 * accesses < target.l1_bytes || bytes > most_last_caches * target.last_cache_bytes) {
      return false;
    }
    const Size reads = capped_product(accesses, run);
    if (is_turned_) {
      return accesses * access_cost > reads * size_ * turning_cost + bytes * turned_packing_cost;
    }
    if (bytes <= target.l2_bytes) {
      return reads >= 2 * elements && accesses * access_cost > packing_cost * bytes;
    }
    // Rows that come in order use up the lines that they share.
    std::int64_t nearest = is_sorted_ ? 0 : cache_line_bytes;
    for (std::size_t k = row_; k < apart; ++k) {
      nearest = std::min(nearest, std::abs(typical(*axes_[k].stride)));
    }
    return capped_product(accesses, std::max(access_cost, byte_cost * nearest)) >
           packing_cost * bytes;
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
    load.address = copy.destination = {kernel.scratch(size_ * elements_of(0, axes_.size()))};

    std::vector<Number> extents;
    for (const TableAxis& axis : axes_) {
      extents.emplace_back(axis.extent);
      const Size bytes = size_ * elements_of(extents.size(), axes_.size());
      copy.code[0].strides.push_back(std::exchange(*axis.stride, bytes));
      copy.code[2].strides.emplace_back(bytes);
    }
    merge_loops(copy.code, extents);
    return nest_around(std::move(copy), extents);
  }

 private:
  bool steps_over(const TableAxis& axis, Size run) const {
    return surely_equal(*axis.stride, run * size_) || surely_equal(*axis.stride, run * -size_);
  }

  Size elements_of(std::size_t first, std::size_t end) const {
    Size elements = 1;
    for (std::size_t k = first; k < end; ++k) elements = capped_product(elements, axes_[k].extent);
    return elements;
  }

  std::int64_t size_;
  std::vector<TableAxis> axes_;  ///< in the packed order
  std::size_t row_ = 0;          ///< the first of them that is inside every look-up
  std::vector<Size> rows_read_;  ///< the extents of the loops around a row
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

/// Whether a copy of a load's whole table reads only what the piece itself might.
bool may_read_whole_table(const Code& code, Ref load, const std::vector<Size>& extents) {
  const auto spans = [&](const Multiple& addend) { return spans_its_axis(code, code[addend.of]); };
  return std::ranges::all_of(address_of(code, code[load]).addends, spans) &&
         std::ranges::all_of(extents, [](Size extent) { return extent > 0; });
}

struct TablePacker {
  Kernel& kernel;
  bool is_small;
  bool is_alone;
  std::vector<Nest> copies = {};

  void visit(Nest& nest, std::vector<Size> extents) {
    extents.push_back(nest.extent);
    for (Statement& statement : nest.statements) {
      Code& code = statement.code;
      for (Ref ref = 0; ref < std::ssize(code) && !statement.in_place; ++ref) {
        if (code[ref].op != Op::load || address_of(code, code[ref]).addends.empty()) continue;
        const Table table(code, ref, extents, is_alone);
        if (has_own_address(code, ref) && table.is_worth_packing(is_small, kernel.target()) &&
            may_read_whole_table(code, ref, extents)) {
          copies.push_back(table.pack(code[ref], kernel));
        }
      }
    }
    for (Nest& inner : nest.inner) visit(inner, extents);
  }
};

}  // namespace

std::vector<Nest> pack_tables(Nest& root, bool is_small, Kernel& kernel) {
  TablePacker packer{kernel, is_small, count_statements(root) == 1};
  packer.visit(root, {});
  if (!packer.copies.empty()) merge_loops(root, 0);
  return std::move(packer.copies);
}

}  // namespace ixjit::cpu
