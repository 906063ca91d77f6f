#include "codegen/cpu/interpreter/tidy.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/arithmetic.hpp"

namespace ixjit::cpu {

TidyProcedure::TidyProcedure(Procedure procedure) : Procedure(std::move(procedure)) {
  using Kind = Action::Kind;
  const auto zero = static_cast<ValueId>(actions.size());
  actions.push_back({Kind::constant});
  order.insert(order.begin(), zero);
  picks.resize(actions.size());
  addressings.resize(actions.size());

  std::vector<ValueId> same(actions.size());
  std::iota(same.begin(), same.end(), 0);
  for (const ValueId id : order) {
    Action& action = actions[id];
    // An operand's lanes are known only until it gives way to what it reinterprets.
    if (action.kind == Kind::permute || action.kind == Kind::extract || action.kind == Kind::any ||
        action.kind == Kind::bit_mask || action.kind == Kind::select) {
      action.number = actions[action.operands[0]].lanes;
    }
    for (ValueId& operand : action.operands)
      operand = operand == no_value ? operand : same[operand];
    if (action.kind == Kind::join) {
      for (int& part : action.list) part = same[part];
    }
    if (action.kind == Kind::reinterpret || action.kind == Kind::argument)
      same[id] = action.operands[0];
    fuse(id, zero);
    trace_picks(id);
  }
  drop_unused();
}

bool TidyProcedure::comes_from(ValueId id, Op op) const {
  const Action& source = actions[id];
  return source.kind == Action::Kind::apply && source.op == op && source.from == DType::i64 &&
         source.lanes == 1;
}

/// If the value is another `op` a constant, it becomes that other, and this gives the constant.
std::optional<std::int64_t> TidyProcedure::peel(ValueId& id, Op op) const {
  if (!comes_from(id, op)) return std::nullopt;
  const Action& second = actions[actions[id].operands[1]];
  if (second.kind != Action::Kind::constant) return std::nullopt;
  id = actions[id].operands[0];
  return second.number;
}

void TidyProcedure::fuse(ValueId id, ValueId zero) {
  using Kind = Action::Kind;
  Action& action = actions[id];
  auto& [first, second, third] = action.operands;
  if (action.kind == Kind::when || action.kind == Kind::again) {
    if (comes_from(first, Op::less)) action.operands = actions[first].operands;
    return;
  }
  if (action.kind == Kind::load_pointer) action.kind = Kind::load;
  if (action.kind == Kind::stream) action.kind = Kind::store;
  if (action.kind != Kind::load && action.kind != Kind::store && action.kind != Kind::prefetch) {
    return;
  }
  Addressing& address = addressings[id];
  const auto peel_offsets = [&](ValueId& part) {
    while (const std::optional<std::int64_t> addend = peel(part, Op::add)) {
      address.offset = wrapping_add(address.offset, wrapping_multiply(*addend, address.scale));
    }
  };
  third = std::exchange(second, zero);
  peel_offsets(first);
  if (!comes_from(first, Op::add)) return;
  second = actions[first].operands[1];
  first = actions[first].operands[0];
  peel_offsets(first);
  peel_offsets(second);
  address.scale = peel(second, Op::multiply).value_or(1);
  peel_offsets(second);
}

void TidyProcedure::trace_picks(ValueId id) {
  using Kind = Action::Kind;
  Action& action = actions[id];
  const auto width = static_cast<int>(size_of(action.dtype));
  const auto take = [&](ValueId of, int lane) {
    for (int byte = lane * width; byte < (lane + 1) * width; ++byte) {
      picks[id].push_back(picks[of].empty() ? Pick{of, byte} : picks[of][byte]);
    }
  };
  const auto [a, b, c] = action.operands;
  const auto lanes = static_cast<int>(action.number);
  if (action.kind == Kind::join) {
    for (const ValueId part : action.list) take(part, 0);
  } else if (action.kind == Kind::permute) {
    for (const int lane : action.list) {
      take(lane < lanes || b == no_value ? a : b, std::max(lane, 0) % lanes);
    }
  } else if (action.kind == Kind::extract && actions[b].kind == Kind::constant) {
    take(a, static_cast<int>(std::clamp<std::int64_t>(actions[b].number, 0, lanes - 1)));
  }
  if (!picks[id].empty()) action.operands.fill(no_value);
}

void TidyProcedure::drop_unused() {
  std::vector<bool> is_used(actions.size());
  for (const ValueId id : std::views::reverse(order)) {
    const Action& action = actions[id];
    if (!action.gives_value() && action.kind < Action::Kind::call) is_used[id] = true;
    if (is_used[id]) for_each_operand(id, [&](ValueId operand) { is_used[operand] = true; });
  }
  std::erase_if(order, [&](ValueId id) { return !is_used[id]; });
}

}  // namespace ixjit::cpu
