#include "codegen/analysis.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "codegen/loops.hpp"

namespace ixjit {
namespace {

/// Leaves room for the sums and small products that schedules make of byte counts.
constexpr std::int64_t most_bytes = std::int64_t{1} << 56;

}  // namespace

std::vector<LoopSet> dependencies(const Code& code) {
  std::vector<LoopSet> sets;
  sets.reserve(code.size());
  for (const Instruction& instruction : code) {
    LoopSet set = 0;
    for (std::size_t depth = 0; depth < instruction.strides.size(); ++depth) {
      if (!instruction.strides[depth].is(0)) set |= loop_bit(depth);
    }
    for_each_operand(instruction, [&](Ref operand) { set |= sets[operand]; });
    sets.push_back(set);
  }
  return sets;
}

LoopSet lookup_dependencies(const Instruction& sum, const std::vector<LoopSet>& dependencies) {
  LoopSet set = 0;
  for (const Multiple& addend : sum.addends) set |= dependencies[addend.of];
  return set;
}

std::int64_t width_of(const Statement& statement) {
  return size_of(statement.code[statement.value].dtype);
}

std::int64_t bytes_per_step(const Nest& nest) {
  std::int64_t bytes = 0;
  for (const Statement& statement : nest.statements) {
    if (statement.at != no_ref) bytes += width_of(statement);
    for (const Instruction& instruction : statement.code) {
      if (instruction.op == Op::load) bytes += size_of(instruction.dtype);
    }
  }
  for (const Nest& inner : nest.inner) bytes = std::min(bytes + bytes_of(inner), most_bytes);
  return std::max<std::int64_t>(bytes, 1);
}

std::int64_t bytes_of(const Nest& nest) {
  return std::min(checked_multiply(nest.extent, bytes_per_step(nest)).value_or(most_bytes),
                  most_bytes);
}

std::size_t count_statements(const Nest& nest) {
  std::size_t count = 0;
  for_each_statement(nest, [&](const Statement&) { ++count; });
  return count;
}

Move checks_of(const Scatter& scatter) {
  const std::vector<LoopSet> needs = dependencies(scatter.code);
  Move move;
  for (std::size_t ref = 0; ref < scatter.code.size(); ++ref) {
    if (scatter.code[ref].op != Op::check) continue;
    Statement statement{.value = static_cast<Ref>(ref)};
    statement.code = needed_by(scatter.code, {&statement.value, 1});
    std::vector<Number> extents;
    for (std::size_t depth = 0; depth < scatter.loops.size(); ++depth) {
      const bool needed = (needs[ref] & loop_bit(depth)) != 0;
      extents.push_back(needed ? scatter.loops[depth].extent : Number(1));
    }
    merge_loops(statement.code, extents);
    move.nests.push_back(nest_around(std::move(statement), extents));
  }
  return move;
}

}  // namespace ixjit
