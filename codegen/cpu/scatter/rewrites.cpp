#include "codegen/cpu/scatter/rewrites.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "codegen/cpu/move/choice.hpp"
#include "codegen/cpu/move/packing.hpp"
#include "codegen/cpu/scatter/measures.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Each lane reads a stream of its own, and more of them would evict one another from the L1 cache.
constexpr std::int64_t most_batches_in_row = 8;
constexpr std::int64_t least_batches_in_row = 4;

/// Totals are written out one by one, which takes what two updates save.
constexpr std::int64_t least_updates_per_total = 2;

/// Copying the destination there and back must cost well under what reading the indices does.
constexpr std::int64_t least_checked_per_copied_byte = 8;

/// The processor follows so many columns at once, if updates are taken in their order.
constexpr std::int64_t most_followed_runs = 32;

bool has_dense_destination(const Scatter& scatter) {
  std::vector<std::pair<Size, Size>> axes;
  for (const auto& [extent, stride, ordered] : scatter.loops) {
    if (!ordered && !extent.is(1)) axes.emplace_back(stride, extent);
  }
  for (const auto& [at, extent, stride] : scatter.coordinates) {
    if (!extent.is(1)) axes.emplace_back(stride, extent);
  }
  std::ranges::sort(axes, {}, [](const auto& axis) { return typical(axis.first); });
  Size filled = size_of(scatter.code[scatter.value].dtype);
  for (const auto& [stride, extent] : axes) {
    if (!surely_equal(stride, filled)) return false;
    filled *= extent;
  }
  return true;
}

Move copy_of_bytes(Pointer to, Pointer from, Size bytes) {
  const Instruction each_byte{.strides = {1}, .is_address = true};
  const Instruction load{
      .op = Op::load, .dtype = DType::u8, .operands = {0, no_ref, no_ref}, .address = {from}};
  return {{{bytes, {{{each_byte, load, each_byte}, 1, 2, {to}}}}}};
}

}  // namespace

Scatter without_single_steps(Scatter scatter) {
  for (std::size_t depth = scatter.loops.size(); depth-- > 0 && scatter.loops.size() > 1;) {
    const Size extent = scatter.loops[depth].extent;
    if (!extent.varies() || extent > 1) continue;
    erase_loop(scatter.code, depth);
    scatter.loops.erase(scatter.loops.begin() + static_cast<std::ptrdiff_t>(depth));
  }
  return scatter;
}

void add_complex_rows_as_real(Bands& bands) {
  Scatter& scatter = bands.scatter;
  Instruction& value = scatter.code[scatter.value];
  if (!is_complex(value.dtype) || bands.reducer.reduce != Reduce::add || value.op != Op::load) {
    return;
  }

  Scatter::Loop& row = scatter.loops.back();
  Instruction& address = scatter.code[value.operands[0]];
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  const auto is_in_row = [&](LoopSet loops) { return loops >= loop_bit(scatter.loops.size() - 1); };
  const bool only_value_moves = std::ranges::count_if(needs, is_in_row) == 2;
  if (!row.stride.is(size_of(value.dtype)) || !address.strides.back().is(size_of(value.dtype)) ||
      !only_value_moves) {
    return;
  }
  bands.reducer.dtype = value.dtype = part_of(value.dtype);
  address.strides.back() = row.stride = size_of(value.dtype);
  row.extent *= 2;
}

std::optional<BatchesAsRows> take_batches_as_rows(const Bands& bands, const CpuTarget& target) {
  const DType total = bands.reducer.total_dtype();
  const std::int64_t lanes = std::min(target.vector_bytes / size_of(total), most_batches_in_row);
  if (bands.first_update == 0 || !bands.row_elements().is(1) || bands.scatter.reduction.unique ||
      lanes < least_batches_in_row) {
    return std::nullopt;
  }
  const Scatter& scatter = bands.scatter;
  const std::size_t depth = bands.first_update - 1;
  const Scatter::Loop batch = scatter.loops[depth];
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  LoopSet indexed = indexed_loops(scatter);
  // A check inside the row could hide behind the guard, or fail in both parts out of order.
  for (std::size_t ref = 0; ref < needs.size(); ++ref) {
    if (scatter.code[ref].op == Op::check) indexed |= needs[ref];
  }
  if ((indexed & loop_bit(depth)) != 0 || has_complex(scatter.code)) return std::nullopt;
  const Size totals = bands.targets(bands.first_update);
  if (work_of(bands) <= target.l1_bytes || batch.extent < lanes ||
      totals > target.l2_bytes / 4 / (lanes * size_of(total)) ||
      bands.steps(bands.first_update, bands.first_row) < least_updates_per_total * totals) {
    return std::nullopt;
  }

  BatchesAsRows split{bands, {}};
  Scatter& blocks = split.blocks.scatter;
  blocks.loops[depth] = {batch.extent / lanes, batch.stride * lanes, false};
  blocks.loops.back() = {lanes, batch.stride, false};
  for (Instruction& sum : blocks.code) {
    if (sum.op != Op::sum) continue;
    sum.strides.back() = sum.strides[depth];
    sum.strides[depth] *= lanes;
  }
  if (const Size left = batch.extent % lanes; !left.is(0)) {
    Statement advanced{scatter.code};
    advance_loop(advanced, depth, batch.extent - left);
    Scatter& rest = split.rest.emplace(scatter);
    rest.code = std::move(advanced.code);
    rest.destination.pointer.offset += (batch.extent - left) * batch.stride;
    rest.loops[depth].extent = left;
    rest.checks_first = false;
  }
  return split;
}

void pack_strided_rows(Bands& bands, bool is_read_in_order, Kernel& kernel) {
  PackingPolicy policy = packing_policy(/*is_small=*/false, kernel);
  policy.is_worthwhile = [&, pays = policy.is_worthwhile](const Table& table) {
    const bool is_followed =
        is_read_in_order && !table.is_looked_up &&
        typical(table.elements_of(table.first_in_row, table.first_in_run)) <= most_followed_runs;
    return !is_followed && pays(table);
  };
  schedule_move(pack_rows(bands, policy), kernel, Scale::large);
}

std::optional<Move> redirect_to_scratch(Bands& bands, Kernel& kernel) {
  Scatter& scatter = bands.scatter;
  if (!scatter.checks_first || scatter.guard != no_ref) return std::nullopt;
  const std::int64_t l2_bytes = kernel.target().l2_bytes;
  if (!has_dense_destination(scatter) || work_of(bands) <= l2_bytes) return std::nullopt;
  Size checked = 0;
  for (const Nest& nest : checks_of(scatter).nests) checked = greatest(checked, bytes_of(nest));
  const Size bytes = capped_product(bands.targets(0), bands.row_bytes());
  if (checked <= l2_bytes || checked < least_checked_per_copied_byte * bytes) return std::nullopt;
  const Pointer copy = kernel.scratch(bytes);
  const Pointer original = std::exchange(scatter.destination.pointer, copy);
  scatter.checks_first = false;
  schedule_move(copy_of_bytes(copy, original, bytes), kernel, Scale::large);
  return copy_of_bytes(original, copy, bytes);
}

}  // namespace ixjit::cpu
