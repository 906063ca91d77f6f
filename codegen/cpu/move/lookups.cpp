#include "codegen/cpu/move/lookups.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/vectors.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// With more traffic than this to a step, its index is a small part of the work.
constexpr std::int64_t widest_step_bytes = 112;

/// With fewer look-ups to a task than this, a second call costs more than it saves.
constexpr std::int64_t least_indices = 256;

/// Fewer indices than this stay in registers from row to row.
constexpr std::int64_t least_shared_indices = 16;

/// A block, and the remainder that it may take in.
constexpr std::int64_t block_steps = 2048;
constexpr std::int64_t least_block_steps = 64;
constexpr std::int64_t slice_bytes = (block_steps + least_block_steps) * task_buffer_stride;

Instruction buffer_address(std::size_t depth, std::size_t loops) {
  Instruction address{.strides = std::vector<Number>(loops), .is_address = true};
  address.strides[depth] = task_buffer_stride;
  return address;
}

/// The statement that writes a sum of `addends` to the buffer.
Statement resolving(Code code, std::vector<Multiple> addends, Address slice, std::size_t depth) {
  const std::size_t loops = std::ranges::find(code, Op::sum, &Instruction::op)->strides.size();
  const bool is_bare = addends.size() == 1 && addends.front().factor.is(1);
  const Ref sum =
      is_bare
          ? addends.front().of
          : append(code, {.strides = std::vector<Number>(loops), .addends = std::move(addends)});
  const Ref value =
      append(code, {.op = Op::cast, .dtype = DType::i32, .operands = {sum, no_ref, no_ref}});
  const Ref at = append(code, buffer_address(depth, loops));
  Statement statement = pruned({std::move(code), value, at, slice});
  for (std::size_t inner = loops; inner-- > depth + 1;) erase_loop(statement.code, inner);
  return statement;
}

/// A number of which every factor is a multiple, if one is known.
std::optional<Size> common_unit(const std::vector<Multiple>& addends) {
  std::int64_t fixed = 0;
  Size finest = addends.front().factor;
  for (const Multiple& addend : addends) {
    if (!addend.factor.varies()) fixed = std::gcd(fixed, addend.factor.hint());
    if (typical(addend.factor) < typical(finest)) finest = addend.factor;
  }
  const Size unit = fixed != 0 ? Size(fixed) : finest;
  const auto is_multiple = [&](const Multiple& addend) {
    return exact_quotient(addend.factor, unit).has_value();
  };
  return std::ranges::all_of(addends, is_multiple) ? std::optional(unit) : std::nullopt;
}

/// Makes the load at `ref` take the look-ups that vary at `depth` from the buffer. Gives the
/// statement that puts them there, unless they do not fit in 32 bits.
std::optional<Statement> divert(Statement& statement, Ref ref, Address slice, std::size_t depth) {
  Code& code = statement.code;
  const std::vector<LoopSet> needs = dependencies(code);
  const Ref address = code[ref].operands[0];
  std::vector<Multiple> varying;
  for (const Multiple& addend : code[address].addends) {
    if ((needs[addend.of] & loop_bit(depth)) == 0) continue;
    if (!traits_of(code[addend.of].op).confines) return std::nullopt;
    varying.push_back(addend);
  }
  const std::optional<Size> unit = varying.empty() ? std::nullopt : common_unit(varying);
  if (!unit) return std::nullopt;
  Size span = 0;
  for (Multiple& addend : varying) {
    addend.factor = *exact_quotient(addend.factor, *unit);
    span += span_of(addend, code);
  }
  if (span > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  Statement resolver = resolving(code, std::move(varying), slice, depth);

  // Three instructions go in front, so every reference moves down by three.
  std::erase_if(code[address].addends,
                [&](const Multiple& addend) { return (needs[addend.of] & loop_bit(depth)) != 0; });
  const Code fetch{
      buffer_address(depth, code[address].strides.size()),
      {.op = Op::load, .dtype = DType::i32, .operands = {0, no_ref, no_ref}, .address = slice},
      {.op = Op::cast, .operands = {1, no_ref, no_ref}, .bound = span}};
  const auto shift = [&](Ref& moved) {
    moved += moved == no_ref ? 0 : static_cast<Ref>(fetch.size());
  };
  for (Instruction& instruction : code) {
    std::ranges::for_each(instruction.operands, shift);
    for (Multiple& addend : instruction.addends) shift(addend.of);
  }
  code[address].addends.push_back({*unit, 2});
  code.insert(code.begin(), fetch.begin(), fetch.end());
  shift(statement.value);
  shift(statement.at);
  statement = pruned(statement);
  return resolver;
}

/// Whether a resolver reads more than it writes, and repeats no look-up of the move.
bool only_shrinks_indices(const Statement& resolver) {
  std::int64_t bytes = 0;
  for (const Instruction& load : resolver.code)
    bytes += load.op == Op::load ? size_of(load.dtype) : 0;
  return bytes > task_buffer_stride && lookup_loops(resolver.code) == 0;
}

/// Loops that the indices do not depend on may take several steps to a task, and share its buffer.
std::vector<Blocking> block_around_buffer(const std::vector<Nest*>& nests, LoopSet looked_up) {
  std::vector<Blocking> loops(nests.size());
  loops.back() = {.extent = nests.back()->extent, .least = least_block_steps};
  loops.back().cut_into(block_steps);
  Amount steps = 4 * task_bytes / (loops.back().taken() * step_bytes(*nests.back()));
  for (std::size_t depth = nests.size() - 1; depth-- > 0;) {
    loops[depth].extent = nests[depth]->extent;
    if ((looked_up & loop_bit(depth)) != 0) continue;
    loops[depth].cut_into(greatest(steps, 1));
    steps = steps / loops[depth].taken();
  }
  return loops;
}

}  // namespace

std::optional<ResolvedLookups> resolve_lookups(const Nest& original, const CpuTarget& target) {
  LoopSet looked_up = 0;
  for_each_statement(original,
                     [&](const Statement& each) { looked_up |= lookup_loops(each.code); });
  if (looked_up == 0) return std::nullopt;
  Nest root = original;
  std::vector<Nest*> nests = perfect_loops(root);
  const auto used = static_cast<std::size_t>(std::bit_width(looked_up));
  if (used > nests.size()) return std::nullopt;
  nests.resize(used);
  Nest& loop = *nests.back();
  const std::size_t depth = used - 1;
  if (typical(loop.extent) < least_shared_indices ||
      typical(step_bytes(loop)) > widest_step_bytes) {
    return std::nullopt;
  }

  const bool is_a_run = choose_run(loop, depth, target).has_value();
  Nest resolving_loop{.extent = loop.extent};
  for_each_statement(loop, [&](Statement& statement) {
    // Each diversion renumbers the code, so the search starts again. Outer look-ups come last.
    for (auto ref = static_cast<Ref>(statement.code.size()); ref-- > 0;) {
      const std::int64_t offset = slice_bytes * std::ssize(resolving_loop.statements);
      if (statement.code[ref].op != Op::load || offset + slice_bytes > task_buffer_bytes) continue;
      std::optional<Statement> resolver = divert(statement, ref, {task_buffer(offset)}, depth);
      if (!resolver) continue;
      resolving_loop.statements.push_back(std::move(*resolver));
      ref = static_cast<Ref>(statement.code.size());
    }
  });
  if (resolving_loop.statements.empty()) return std::nullopt;

  LoopSet indexed = 0;
  for (const Statement& resolver : resolving_loop.statements) {
    indexed |= dependencies(resolver.code)[resolver.value];
  }
  // A run checks in vectors as it is, so it gains only if its indices shrink or serve several rows.
  if (is_a_run && indexed == loop_bit(used) - 1 &&
      !std::ranges::all_of(resolving_loop.statements, only_shrinks_indices)) {
    return std::nullopt;
  }

  ResolvedLookups resolved{block_around_buffer(nests, indexed), std::make_unique<MoveRoutine>()};
  Amount uses = 1;
  for (const Blocking& blocking : resolved.loops) uses = uses * blocking.block;
  if (typical(uses.size()) < least_indices) return std::nullopt;
  const bool is_cut = depth == 0 || !resolved.loops.back().is_whole();
  LoopSchedule schedule{.share = is_cut ? LoopSchedule::Share::block : LoopSchedule::Share::whole,
                        .vectors = choose_run(resolving_loop, depth, target)};
  for (std::size_t outer = depth; outer-- > 0;) {
    resolving_loop = {.extent = nests[outer]->extent, .inner = {std::move(resolving_loop)}};
    schedule = {.share = LoopSchedule::Share::one_step, .inner = {std::move(schedule)}};
  }
  resolved.resolver->nest = std::move(resolving_loop);
  resolved.resolver->schedule = std::move(schedule);
  resolved.mover = std::move(root);
  return resolved;
}

}  // namespace ixjit::cpu
