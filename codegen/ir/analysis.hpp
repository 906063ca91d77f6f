#pragma once

// Questions that schedules ask of Code and Nests.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// Calls `visit(Ref)` for each operand and addend.
template <class Visit>
void for_each_operand(const Instruction& instruction, const Visit& visit) {
  for (const Ref operand : instruction.operands) {
    if (operand != no_ref) visit(operand);
  }
  for (const Multiple& addend : instruction.addends) visit(addend.of);
}

/// Calls `visit(statement)` for each statement of a Nest, const or not, and of its inner loops.
template <class AnyNest, class Visit>
void for_each_statement(AnyNest& nest, const Visit& visit) {
  for (auto& statement : nest.statements) visit(statement);
  for (auto& inner : nest.inner) for_each_statement(inner, visit);
}

/// A bit a loop, by depth. Ranks are limited, and so is splitting, so 64 bits are enough.
using LoopSet = std::uint64_t;

constexpr LoopSet loop_bit(std::size_t depth) { return LoopSet{1} << depth; }

/// The loops from `depth` inward.
constexpr LoopSet loops_from(std::size_t depth) { return ~(loop_bit(depth) - 1); }

/// For each instruction, the loops that it depends on. A passed stride counts as one that does.
std::vector<LoopSet> dependencies(const Code& code);

/// The loops that the addends of a sum depend on: those along which an address is looked up.
LoopSet lookup_dependencies(const Instruction& sum, const std::vector<LoopSet>& dependencies);

/// The loops along which any address is looked up.
LoopSet lookup_loops(const Code& code);

/// The sum that a load reads at.
inline const Instruction& address_of(const Code& code, const Instruction& load) {
  return code[static_cast<std::size_t>(load.operands[0])];
}

/// The size of the element that it writes, or of the index that it checks.
std::int64_t width_of(const Statement& statement);

/// The bytes that a loop loads and stores. A load counts once a step of the innermost loop that it
/// depends on, and at least once. Saturates.
Size bytes_of(const Nest& nest);

/// The same for one step, on average.
Size bytes_per_step(const Nest& nest);

std::size_t count_statements(const Nest& nest);

std::int64_t count_checks(const Code& code);
bool has_complex(const Code& code);

/// `a * b`, or a bound that leaves room for the sums and small products that schedules make of it.
Size capped_product(Size a, Size b);

}  // namespace ixjit
