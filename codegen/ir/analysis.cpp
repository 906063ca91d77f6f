#include "codegen/ir/analysis.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"

namespace ixjit {
namespace {

constexpr std::int64_t most_bytes = std::int64_t{1} << 56;

std::int64_t saturated_product(std::int64_t a, std::int64_t b) {
  return std::min(checked_multiply(a, b).value_or(most_bytes), most_bytes);
}

/// `visits` says how often the body of each loop runs, from the one around that in question down to
/// `nest`.
Size bytes_inside(const Nest& nest, std::vector<Size>& visits) {
  Size bytes = 0;
  const auto add = [&](Size more) { bytes = capped_product(bytes + more, 1); };
  for (const Statement& statement : nest.statements) {
    const Code& code = statement.code;
    if (statement.at != no_ref) add(width_of(statement) * visits.back());
    const std::vector<LoopSet> needs = dependencies(code);
    for (std::size_t ref = 0; ref < code.size(); ++ref) {
      if (code[ref].op != Op::load) continue;
      const std::size_t loops = address_of(code, code[ref]).strides.size();
      const std::size_t hoisted = loops - static_cast<std::size_t>(std::bit_width(needs[ref]));
      add(size_of(code[ref].dtype) *
          visits[visits.size() - 1 - std::min(hoisted, visits.size() - 1)]);
    }
  }
  for (const Nest& inner : nest.inner) {
    visits.push_back(capped_product(visits.back(), inner.extent));
    add(bytes_inside(inner, visits));
    visits.pop_back();
  }
  return bytes;
}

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

LoopSet lookup_loops(const Code& code) {
  const std::vector<LoopSet> needs = dependencies(code);
  LoopSet loops = 0;
  for (const Instruction& sum : code) {
    if (sum.is_address) loops |= lookup_dependencies(sum, needs);
  }
  return loops;
}

std::int64_t width_of(const Statement& statement) {
  return size_of(statement.code[statement.value].dtype);
}

Size bytes_of(const Nest& nest) {
  std::vector<Size> visits{1, capped_product(nest.extent, 1)};
  return greatest(bytes_inside(nest, visits), 1);
}

Size bytes_per_step(const Nest& nest) { return ceil_div(bytes_of(nest), greatest(nest.extent, 1)); }

std::size_t count_statements(const Nest& nest) {
  std::size_t count = 0;
  for_each_statement(nest, [&](const Statement&) { ++count; });
  return count;
}

std::int64_t count_checks(const Code& code) {
  return std::ranges::count(code, Op::check, &Instruction::op);
}

bool has_complex(const Code& code) {
  return std::ranges::any_of(code, is_complex, &Instruction::dtype);
}

Size capped_product(Size a, Size b) {
  // Below the bound, which one wide guard sees to, the product keeps its formula.
  if (saturated_product(a.hint(), b.hint()) < most_bytes && a * b < most_bytes) return a * b;
  return least(greatest(applied(saturated_product, a, b), 0), most_bytes);
}

}  // namespace ixjit
