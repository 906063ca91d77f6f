#include "codegen/ir/traffic.hpp"

#include <algorithm>
#include <bitset>
#include <span>

namespace ixjit {
namespace {

using LoopSet = std::bitset<256>;
using LoopExtents = std::vector<double>;

LoopExtents hints_of(std::span<const Number> extents) {
  LoopExtents hints;
  for (const Number& extent : extents) hints.push_back(static_cast<double>(extent.hint()));
  return hints;
}

double steps_of(const LoopExtents& extents, LoopSet loops = ~LoopSet()) {
  double steps = 1;
  for (std::size_t loop = 0; loop < extents.size(); ++loop) {
    if (loop >= loops.size() || loops[loop]) steps *= extents[loop];
  }
  return steps;
}

/// For each instruction, the loops that change its value.
std::vector<LoopSet> loops_that_move(const Code& code) {
  std::vector<LoopSet> found;
  for (const Instruction& instruction : code) {
    LoopSet loops;
    for (std::size_t loop = 0; loop < std::min(instruction.strides.size(), loops.size()); ++loop) {
      loops[loop] = instruction.strides[loop].hint() != 0;
    }
    for (const Multiple& addend : instruction.addends) loops |= found[addend.of];
    for (const Ref operand : instruction.operands) {
      if (operand != no_ref) loops |= found[operand];
    }
    found.push_back(loops);
  }
  return found;
}

/// `count` gives how often a load is made, from the loops that move it.
template <class Counter>
double loaded(const Code& code, const Counter& count) {
  const std::vector<LoopSet> loops = loops_that_move(code);
  double bytes = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].op != Op::load || code[at].address.pointer.same_tensor(total_of_fold)) continue;
    bytes += count(loops[at]) * size_of(code[at].dtype);
  }
  return bytes;
}

double loaded_in(const Code& code, const LoopExtents& extents) {
  return loaded(code, [&](LoopSet loops) { return steps_of(extents, loops); });
}

double traffic_of(const Statement& statement, const LoopExtents& extents) {
  const int written = statement.at == no_ref ? 0 : size_of(statement.code[statement.value].dtype);
  return loaded_in(statement.code, extents) + written * steps_of(extents);
}

double traffic_of(const Nest& nest, LoopExtents extents) {
  extents.push_back(static_cast<double>(nest.extent.hint()));
  double bytes = 0;
  for (const Statement& statement : nest.statements) bytes += traffic_of(statement, extents);
  for (const Nest& inner : nest.inner) bytes += traffic_of(inner, extents);
  return bytes;
}

double traffic_of(const Move& move) {
  double bytes = 0;
  for (const Nest& nest : move.nests) bytes += traffic_of(nest, {});
  return bytes;
}

double traffic_of(const Scatter& scatter) {
  LoopExtents extents;
  for (const auto& loop : scatter.loops) extents.push_back(static_cast<double>(loop.extent.hint()));
  const int accesses = scatter.reduction.reduce == Reduce::assign ? 1 : 2;
  return loaded_in(scatter.code, extents) +
         accesses * steps_of(extents) * size_of(scatter.code[scatter.value].dtype);
}

double traffic_of(const Count& count) { return loaded_in(count.code, hints_of(count.extents)); }

/// Its flags were counted with the Count, so each load is taken to be of the elements it keeps.
double traffic_of(const Compact& compact) {
  double bytes = 0;
  for (const Compact::Output& output : compact.outputs) {
    const Instruction& value = compact.code[output.value];
    bytes += (value.op == Op::load ? 2 : 1) * size_of(value.dtype);
  }
  return bytes * static_cast<double>(compact.limit.hint());
}

double traffic_of(const Fold& fold) {
  LoopExtents extents = hints_of(fold.extents);
  // Segments share the steps of the last loop among them.
  const auto count = [&](LoopSet loops) {
    const bool is_shared = fold.has_segments() && loops[fold.folded()];
    return steps_of(extents, is_shared ? loops.reset(0) : loops);
  };
  const double read = loaded(fold.code, count);
  if (!fold.grouping.is_running) {
    extents.pop_back();
  } else if (fold.has_segments()) {
    extents.front() = 1;
  }
  return read + traffic_of(fold.finish, extents);
}

double traffic_of(const Sort& sort) {
  const auto extent = static_cast<double>(sort.extent.hint());
  return loaded_in(sort.code, {extent}) + extent * sizeof(std::int64_t);
}

}  // namespace

std::int64_t bytes_moved_by(const Transfer& transfer) {
  const double bytes = std::visit([](const auto& kind) { return traffic_of(kind); }, transfer);
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

}  // namespace ixjit
