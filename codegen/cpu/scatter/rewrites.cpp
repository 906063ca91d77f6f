#include "codegen/cpu/scatter/rewrites.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "codegen/cpu/move/choice.hpp"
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

bool has_dense_destination(const Scatter& scatter) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (const auto& [extent, stride, ordered] : scatter.loops) {
    if (!ordered && extent > 1) axes.emplace_back(stride, extent);
  }
  for (const auto& [at, extent, stride] : scatter.coordinates) {
    if (extent > 1) axes.emplace_back(stride, extent);
  }
  std::ranges::sort(axes);
  std::int64_t filled = size_of(scatter.code[scatter.value].dtype);
  for (const auto& [stride, extent] : axes) {
    if (stride != filled) return false;
    filled *= extent;
  }
  return true;
}

Move copy_of_bytes(Pointer to, Pointer from, std::int64_t bytes) {
  const Instruction each_byte{.strides = {1}, .is_address = true};
  const Instruction load{
      .op = Op::load, .dtype = DType::u8, .operands = {0, no_ref, no_ref}, .address = {from}};
  return {{{bytes, {{{each_byte, load, each_byte}, 1, 2, {to}}}}}};
}

}  // namespace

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
  if (row.stride != size_of(value.dtype) || address.strides.back() != row.stride ||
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
  const std::int64_t totals = bands.targets(bands.first_update);
  if (bands.first_update == 0 || bands.row_elements() > 1 || bands.scatter.reduction.unique ||
      lanes < least_batches_in_row || totals > target.l2_bytes / 4 / (lanes * size_of(total)) ||
      bands.steps(bands.first_update, bands.first_row) / least_updates_per_total < totals) {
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
  if (batch.extent < lanes || (indexed & loop_bit(depth)) != 0 || has_complex(scatter.code)) {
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
  if (const std::int64_t left = batch.extent % lanes; left > 0) {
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

std::optional<Move> redirect_to_scratch(Bands& bands, Kernel& kernel) {
  Scatter& scatter = bands.scatter;
  if (!scatter.checks_first || scatter.guard != no_ref) return std::nullopt;
  std::int64_t checked = 0;
  for (const Nest& nest : checks_of(scatter).nests) checked = greatest(checked, bytes_of(nest));
  const std::int64_t bytes = capped_product(bands.targets(0), bands.row_bytes());
  if (checked <= kernel.target().l2_bytes || checked / least_checked_per_copied_byte < bytes ||
      !has_dense_destination(scatter)) {
    return std::nullopt;
  }
  const Pointer copy = kernel.scratch(bytes);
  const Pointer original = std::exchange(scatter.destination.pointer, copy);
  scatter.checks_first = false;
  schedule_move(copy_of_bytes(copy, original, bytes), kernel);
  return copy_of_bytes(original, copy, bytes);
}

}  // namespace ixjit::cpu
