#include "codegen/cpu/move/packing.hpp"

#include <algorithm>
#include <cstdlib>

#include "codegen/cpu/move/pieces.hpp"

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

/// Scratch memory stays within a few times the last cache. A table that is read whole, and that has
/// as much memory of its own, may take more.
constexpr std::int64_t most_last_caches = 4;
constexpr std::int64_t most_packed_bytes = std::int64_t{1} << 30;

bool is_affordable(const Table& table, Size reads, const CpuTarget& target) {
  const Size bytes = table.bytes();
  if (bytes <= most_last_caches * target.last_cache_bytes) return true;
  return bytes <= most_packed_bytes && reads >= table.elements() && bytes <= table.span();
}

bool is_worth_packing(const Table& table, bool is_small, const CpuTarget& target) {
  const Table::Axis& last = table.axes.back();
  if (!table.is_turned && std::abs(typical(*last.stride)) <= target.vector_bytes / 2 &&
      typical(last.extent) >= target.vector_bytes / table.element_bytes) {
    return false;  // shuffles read such a row well enough
  }

  const Size bytes = table.bytes();
  const Size accesses = table.accesses();
  if (is_small && (bytes.varies() || accesses.varies())) return false;
  // Work that is small beside L1 does not repay a second phase and its compile.
  if (2 * accesses < target.l1_bytes) return false;
  const Size reads = capped_product(accesses, table.run());
  if (!is_affordable(table, reads, target)) return false;
  if (table.is_turned) {
    return accesses * access_cost >
           reads * table.element_bytes * turning_cost + bytes * turned_packing_cost;
  }
  if (bytes <= target.l2_bytes) {
    return reads >= 2 * table.elements() && accesses * access_cost > packing_cost * bytes;
  }
  // Rows that come in order use up the lines that they share.
  std::int64_t nearest = table.is_sorted ? 0 : cache_line_bytes;
  for (std::size_t k = table.first_in_row; k < table.first_in_run; ++k) {
    const auto& [extent, stride] = table.axes[k];
    const std::int64_t share_of_line =
        cache_line_bytes / std::max<std::int64_t>(typical(extent), 1);
    nearest = std::min(nearest, std::max(std::abs(typical(*stride)), share_of_line));
  }
  return capped_product(accesses, std::max(access_cost, byte_cost * nearest)) >
         packing_cost * bytes;
}

}  // namespace

PackingPolicy packing_policy(bool is_small, Kernel& kernel) {
  return {.may_turn = [](Size extent) { return typical(extent) >= least_turned; },
          .is_worthwhile =
              [is_small, &kernel](const Table& table) {
                return is_worth_packing(table, is_small, kernel.target());
              },
          .scratch = [&kernel](Size bytes) { return kernel.scratch(bytes); }};
}

}  // namespace ixjit::cpu
