#include "codegen/ir/loops.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "codegen/ir/analysis.hpp"
#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// Interleaved readers are close together in the list; looking further back would be quadratic.
constexpr std::size_t fusion_reach = 8;

template <class Edit>
void edit_strides(Code& code, const Edit& edit) {
  for (Instruction& instruction : code) {
    if (instruction.op == Op::sum) edit(instruction.strides);
  }
}

/// Where a loop starts reading, and how far a step takes it.
struct Walk {
  Pointer start;
  Size stride;
};

std::optional<Walk> first_walk(const Nest& nest, std::size_t depth) {
  if (nest.statements.empty()) return first_walk(nest.inner.front(), depth);
  const Code& code = nest.statements.front().code;
  for (const Instruction& load : code) {
    if (load.op != Op::load) continue;
    const Size stride = address_of(code, load).strides[depth];
    if (!stride.is(0)) return Walk{load.address.pointer, stride};
  }
  return std::nullopt;
}

bool take_turns(const Nest& a, const Nest& b, std::size_t depth) {
  if (!surely_equal(a.extent, b.extent)) return false;
  const std::optional<Walk> ours = first_walk(a, depth);
  const std::optional<Walk> theirs = first_walk(b, depth);
  if (!ours || !theirs || !ours->start.same_tensor(theirs->start) ||
      !surely_equal(ours->stride, theirs->stride)) {
    return false;
  }
  // Parts of a row whose lengths vary are a whole row apart when one is empty.
  const Size apart = ours->start.offset - theirs->start.offset;
  const Size step = surely_at_most(ours->stride, 0) ? -ours->stride : ours->stride;
  const Size reach = apart.varies() || step.varies() ? step : step - 1;
  return surely_at_most(apart, reach) && surely_at_most(-reach, apart);
}

}  // namespace

Size magnitude(Size stride) { return stride < 0 ? -stride : stride; }

bool is_coarser(Size a, Size b) {
  a = magnitude(a);
  b = magnitude(b);
  return !surely_at_most(a, b) && (surely_at_most(b, a) || a > b);
}

void erase_loop(Code& code, std::size_t depth) {
  edit_strides(code, [&](std::vector<Number>& strides) {
    strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(depth));
  });
}

void insert_loop(Code& code, std::size_t depth) {
  edit_strides(code, [&](std::vector<Number>& strides) {
    strides.insert(strides.begin() + static_cast<std::ptrdiff_t>(depth), 0);
  });
}

void move_loop(Code& code, std::size_t from, std::size_t to) {
  edit_strides(code, [&](std::vector<Number>& strides) {
    const Number moved = strides[from];
    strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(from));
    strides.insert(strides.begin() + static_cast<std::ptrdiff_t>(to), moved);
  });
}

void advance_loop(Statement& statement, std::size_t depth, Size steps) {
  const auto advance = [&](Size& start, const Instruction& sum) {
    start += sum.strides[depth] * steps;
  };
  Code& code = statement.code;
  for (Instruction& instruction : code) {
    if (instruction.op == Op::load) {
      advance(instruction.address.pointer.offset, address_of(code, instruction));
    } else if (instruction.op == Op::sum && !instruction.is_address) {
      advance(instruction.offset, instruction);
    }
  }
  if (statement.at != no_ref) advance(statement.destination.pointer.offset, code[statement.at]);
}

bool continues(const Code& code, std::size_t depth, Size inner_extent) {
  return std::ranges::all_of(code, [&](const Instruction& sum) {
    if (sum.op != Op::sum) return true;
    const std::optional<Size> whole = multiply_add(0, sum.strides[depth + 1], inner_extent);
    return whole && surely_equal(*whole, sum.strides[depth]);
  });
}

void merge_loops(Code& code, std::vector<Number>& extents) {
  const auto erase = [&](std::size_t depth) {
    erase_loop(code, depth);
    extents.erase(extents.begin() + static_cast<std::ptrdiff_t>(depth));
  };
  for (std::size_t depth = extents.size(); depth-- > 0;) {
    if (extents[depth].is(1)) {
      erase(depth);
    } else if (depth + 1 < extents.size() && continues(code, depth, extents[depth + 1])) {
      extents[depth + 1] *= extents[depth];
      erase(depth);
    }
  }
  if (extents.empty()) {
    insert_loop(code, 0);
    extents.emplace_back(1);
  }
}

void merge_loops(Nest& nest, std::size_t depth) {
  for (Nest& inner : nest.inner) merge_loops(inner, depth + 1);
  if (!nest.statements.empty() || nest.inner.size() != 1) return;

  Nest& only = nest.inner.front();
  bool mergeable = true;
  for_each_statement(only, [&](const Statement& statement) {
    mergeable = mergeable && continues(statement.code, depth, only.extent);
  });
  if (!mergeable) return;
  for_each_statement(only, [&](Statement& statement) { erase_loop(statement.code, depth); });
  Nest merged = std::move(only);
  merged.extent *= nest.extent;
  nest = std::move(merged);
}

void fuse_siblings(std::vector<Nest>& siblings, std::size_t depth) {
  std::vector<Nest> fused;
  for (Nest& nest : siblings) {
    const auto nearest =
        fused.end() - static_cast<std::ptrdiff_t>(std::min(fused.size(), fusion_reach));
    const auto partner = std::find_if(
        nearest, fused.end(), [&](const Nest& other) { return take_turns(other, nest, depth); });
    if (partner == fused.end()) {
      fused.push_back(std::move(nest));
      continue;
    }
    std::ranges::move(nest.statements, std::back_inserter(partner->statements));
    std::ranges::move(nest.inner, std::back_inserter(partner->inner));
  }
  for (Nest& nest : fused) fuse_siblings(nest.inner, depth + 1);
  siblings = std::move(fused);
}

Nest nest_around(Statement statement, std::span<const Number> extents) {
  Nest nest{.extent = extents.front()};
  if (extents.size() == 1) {
    nest.statements.push_back(std::move(statement));
  } else {
    nest.inner.push_back(nest_around(std::move(statement), extents.subspan(1)));
  }
  return nest;
}

Ref append(Code& code, Instruction instruction) {
  code.push_back(std::move(instruction));
  return static_cast<Ref>(code.size()) - 1;
}

Ref append_load(Code& code, DType dtype, Pointer base, Ref address) {
  return append(
      code,
      {.op = Op::load, .dtype = dtype, .operands = {address, no_ref, no_ref}, .address = {base}});
}

Code needed_by(const Code& code, std::span<Ref> roots) {
  std::vector<bool> used(code.size());
  for (const Ref root : roots) {
    if (root != no_ref) used[root] = true;
  }
  for (std::size_t ref = code.size(); ref-- > 0;) {
    if (used[ref]) for_each_operand(code[ref], [&](Ref operand) { used[operand] = true; });
  }

  std::vector<Ref> renumbered(code.size(), no_ref);
  const auto renumber = [&](Ref& ref) { ref = ref == no_ref ? no_ref : renumbered[ref]; };
  Code kept;
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    if (!used[ref]) continue;
    renumbered[ref] = static_cast<Ref>(kept.size());
    Instruction& instruction = kept.emplace_back(code[ref]);
    std::ranges::for_each(instruction.operands, renumber);
    for (Multiple& addend : instruction.addends) renumber(addend.of);
  }
  std::ranges::for_each(roots, renumber);
  return kept;
}

Statement pruned(const Statement& statement) {
  std::array roots{statement.value, statement.at};
  Code code = needed_by(statement.code, roots);
  return {std::move(code), roots[0], roots[1], statement.destination, statement.in_place};
}

}  // namespace ixjit
