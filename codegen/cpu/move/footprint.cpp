#include "codegen/cpu/move/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "base/cpu_target.hpp"
#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/move/pieces.hpp"

namespace ixjit::cpu {
namespace {

/// What is used of one tensor. Doubles are exact enough, and do not overflow.
struct Use {
  double lowest = std::numeric_limits<double>::max();
  double highest = std::numeric_limits<double>::lowest();
  double touched = 0;
  double moved = 0;
  bool is_written = false;

  /// `extents` has one for every loop.
  void add(const Pointer& start, const Instruction& sum, LoopSet needs,
           const std::vector<Size>& extents, std::int64_t size, std::int64_t table) {
    auto low = static_cast<double>(typical(start.offset));
    double high = low + static_cast<double>(size + table);
    double elements = 1;
    double apart = cache_line_bytes;
    for (std::size_t loop = 0; loop < extents.size(); ++loop) {
      const auto stride = static_cast<double>(typical(sum.strides[loop]));
      const auto extent = static_cast<double>(typical(extents[loop]));
      (stride < 0 ? low : high) += stride * (extent - 1);
      // A typical extent may overrun a fixed stride, which would then seem to be read again.
      if (stride != 0 && extents[loop].varies()) high = std::numeric_limits<double>::max();
      if ((needs & loop_bit(loop)) != 0) elements *= extent;
      if (stride != 0) apart = std::min(apart, std::abs(stride));
    }
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
    touched += elements * apart;
    moved += elements * static_cast<double>(size);
  }

  double bytes() const { return std::min(touched, highest - lowest); }
};

}  // namespace

CacheFootprint cache_footprint(const Move& move) {
  std::map<std::pair<Space, std::uint32_t>, Use> uses;
  const auto use_of = [&](const Pointer& start) -> Use& {
    return uses[{start.space, start.index}];
  };
  for (const Nest& root : move.nests) {
    for (auto [statement, extents] : pieces_of(root)) {
      extents.insert(extents.begin(), root.extent);
      const Code& code = statement->code;
      const std::vector<LoopSet> needs = dependencies(code);
      for (std::size_t ref = 0; ref < code.size(); ++ref) {
        const Instruction& load = code[ref];
        if (load.op != Op::load) continue;
        const Pointer& start = load.address.pointer;
        use_of(start).add(start, address_of(code, load), needs[ref], extents, size_of(load.dtype),
                          typical(lookup_span(code, load, needs, loops_from(0))));
      }
      if (statement->at == no_ref) continue;
      const Pointer& start = statement->destination.pointer;
      use_of(start).is_written = true;
      use_of(start).add(start, code[statement->at], loops_from(0), extents, width_of(*statement),
                        0);
    }
  }
  CacheFootprint footprint{};
  for (const auto& [tensor, use] : uses) {
    footprint.bytes += use.bytes();
    if (use.is_written) footprint.written += use.bytes();
    footprint.moved += use.moved;
  }
  return footprint;
}

}  // namespace ixjit::cpu
