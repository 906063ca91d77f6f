#include "codegen/ir/packing.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit {
namespace {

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

/// Gives the copy, and turns the load to read what that writes.
Nest pack(const Table& table, Instruction& load, Pointer scratch) {
  Statement copy{{{.is_address = true},
                  {.op = Op::load,
                   .dtype = opaque_dtype(table.element_bytes),
                   .operands = {0, no_ref, no_ref},
                   .address = load.address},
                  {.is_address = true}},
                 1,
                 2};
  load.address = copy.destination = {scratch};

  std::vector<Number> extents;
  for (const Table::Axis& axis : table.axes) {
    extents.emplace_back(axis.extent);
    const Size bytes = table.element_bytes * table.elements_of(extents.size(), table.axes.size());
    copy.code[0].strides.push_back(std::exchange(*axis.stride, bytes));
    copy.code[2].strides.emplace_back(bytes);
  }
  merge_loops(copy.code, extents);
  return nest_around(std::move(copy), extents);
}

void pack_if_worthwhile(const Table& table, Code& code, Ref load, const std::vector<Size>& extents,
                        const PackingPolicy& policy, Move& packing) {
  const bool is_strided = table.is_whole && table.first_in_run > table.first_in_row;
  if (is_strided && has_own_address(code, load) && policy.is_worthwhile(table) &&
      may_read_whole_table(code, load, extents)) {
    packing.nests.push_back(pack(table, code[load], policy.scratch(table.bytes())));
  }
}

LoopSet looked_up_loops(const Code& code, Ref load) {
  return lookup_dependencies(address_of(code, code[load]), dependencies(code));
}

struct TablePacker {
  const PackingPolicy& policy;
  bool is_alone;
  Move& packing;

  void visit(Nest& nest, std::vector<Size> extents) {
    extents.push_back(nest.extent);
    for (Statement& statement : nest.statements) {
      Code& code = statement.code;
      for (Ref ref = 0; ref < std::ssize(code) && !statement.in_place; ++ref) {
        if (code[ref].op != Op::load || address_of(code, code[ref]).addends.empty()) continue;
        const LoopSet looked_up = looked_up_loops(code, ref);
        if (looked_up == 0) continue;
        const Table table(code, ref, extents, std::bit_width(looked_up),
                          sharing_loop(code, ref, extents));
        pack_if_worthwhile(table, code, ref, extents, policy, packing);
      }
    }
    for (Nest& inner : nest.inner) visit(inner, extents);
  }

  /// Where single elements are looked up, a loop that shares their indices.
  std::optional<std::size_t> sharing_loop(const Code& code, Ref load,
                                          const std::vector<Size>& extents) const {
    const Instruction& address = address_of(code, code[load]);
    const LoopSet looked_up = looked_up_loops(code, load);
    const bool takes_elements = (looked_up & loop_bit(extents.size() - 1)) != 0;
    if (!is_alone || !takes_elements || !policy.may_turn(extents.back())) return std::nullopt;
    for (std::size_t loop = extents.size(); loop-- > 0;) {
      const bool is_affine = (looked_up & loop_bit(loop)) == 0 && !address.strides[loop].is(0);
      if (is_affine && policy.may_turn(extents[loop])) return loop;
    }
    return std::nullopt;
  }
};

}  // namespace

Table::Table(Code& code, Ref load, const std::vector<Size>& extents, std::size_t first_row_loop,
             std::optional<std::size_t> shares)
    : element_bytes(size_of(code[load].dtype)),
      is_looked_up(!address_of(code, code[load]).addends.empty()),
      is_sorted(is_looked_up),
      is_turned(shares.has_value()) {
  Instruction& address = code[code[load].operands[0]];
  const auto add_loop = [&](std::size_t loop) {
    if (!address.strides[loop].is(0)) axes.push_back({extents[loop], &address.strides[loop]});
  };
  for (std::size_t loop = 0; loop < first_row_loop; ++loop) {
    if (loop == shares) continue;
    add_loop(loop);
    around_row.push_back(extents[loop]);
  }
  for (Multiple& addend : address.addends) {
    const Instruction* index = loaded_index(code, code[addend.of]);
    is_whole = is_whole && index != nullptr;
    is_sorted = is_sorted && is_whole && index->is_sorted;
    axes.push_back({code[addend.of].bound, &addend.factor});
  }
  first_in_row = axes.size();
  if (shares) add_loop(*shares);
  for (std::size_t loop = first_row_loop; loop < extents.size(); ++loop) add_loop(loop);

  for (first_in_run = axes.size(); first_in_run > first_in_row; --first_in_run) {
    const Size stride = *axes[first_in_run - 1].stride;
    const Size bytes = run() * element_bytes;
    if (!surely_equal(stride, bytes) && !surely_equal(stride, -bytes)) break;
  }
}

Size Table::elements_of(std::size_t first, std::size_t end) const {
  Size elements = 1;
  for (std::size_t k = first; k < end; ++k) elements = capped_product(elements, axes[k].extent);
  return elements;
}

Size Table::bytes() const { return capped_product(elements(), element_bytes); }

Size Table::span() const {
  Size span = element_bytes;
  for (const auto& [extent, stride] : axes) span += magnitude(*stride) * (extent - 1);
  return span;
}

Size Table::accesses() const {
  Size accesses = elements_of(first_in_row, first_in_run);
  for (const Size extent : around_row) accesses = capped_product(accesses, extent);
  return accesses;
}

Move pack_tables(Move& move, const PackingPolicy& policy) {
  Move packing;
  for (Nest& root : move.nests) {
    const std::size_t before = packing.nests.size();
    TablePacker{policy, count_statements(root) == 1, packing}.visit(root, {});
    if (packing.nests.size() > before) merge_loops(root, 0);
  }
  return packing;
}

Move pack_rows(Bands& bands, const PackingPolicy& policy) {
  Code& code = bands.scatter.code;
  std::vector<Size> extents;
  for (const Scatter::Loop& loop : bands.scatter.loops) extents.push_back(loop.extent);
  Move packing;
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op != Op::load || looked_up_loops(code, ref) >= loop_bit(bands.first_row))
      continue;
    pack_if_worthwhile(Table(code, ref, extents, bands.first_row), code, ref, extents, policy,
                       packing);
  }
  return packing;
}

}  // namespace ixjit
