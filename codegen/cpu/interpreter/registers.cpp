#include "codegen/cpu/interpreter/registers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/cpu/interpreter/handlers.hpp"

namespace ixjit::cpu {
namespace {

/// Each value's first and last place in the Procedure's order.
struct Life {
  std::size_t first = 0;
  std::size_t last = 0;
};

std::vector<Life> lives_in(const TidyProcedure& procedure) {
  std::vector<Life> lives(procedure.actions.size());
  struct Loop {
    std::size_t start;
    std::vector<ValueId> from_outside = {};
  };
  std::vector<Loop> loops;
  for (std::size_t at = 0; at < procedure.order.size(); ++at) {
    const ValueId id = procedure.order[at];
    lives[id] = {at, at};
    procedure.for_each_operand(id, [&](ValueId operand) {
      if (std::exchange(lives[operand].last, at) == at) return;
      const auto entered = std::ranges::upper_bound(loops, lives[operand].first, {}, &Loop::start);
      if (entered != loops.end()) entered->from_outside.push_back(operand);
    });
    if (procedure.actions[id].kind == Action::Kind::repeat) loops.push_back({at});
    if (procedure.actions[id].kind == Action::Kind::again) {
      for (const ValueId needed_again : loops.back().from_outside) lives[needed_again].last = at;
      loops.pop_back();
    }
  }
  return lives;
}

/// The variable in whose place each value can lie, if any: one that it is taken from or at once
/// given to, and that then stays as it is. The variable lives as long as they do.
std::vector<ValueId> share_variables(const TidyProcedure& procedure, std::vector<Life>& lives) {
  std::vector<ValueId> hosts(lives.size(), no_value);
  std::vector<std::size_t> next_set(lives.size(), procedure.order.size());
  const auto share = [&](ValueId id, ValueId variable) {
    if (next_set[variable] < lives[id].last) return;
    hosts[id] = variable;
    lives[variable].last = std::max(lives[variable].last, lives[id].last);
  };
  for (std::size_t at = procedure.order.size(); at-- > 0;) {
    const ValueId id = procedure.order[at];
    const auto [variable, value, unused] = procedure.actions[id].operands;
    if (procedure.actions[id].kind == Action::Kind::get) share(id, variable);
    if (procedure.actions[id].kind != Action::Kind::set) continue;
    const Action& given = procedure.actions[value];
    const bool runs_in_place = given.kind == Action::Kind::apply && given.dtype == given.from &&
                               given.dtype == procedure.actions[variable].dtype;
    if (procedure.order[at - 1] == value && runs_in_place) share(value, variable);
    next_set[variable] = at;
  }
  return hosts;
}

std::size_t room_for(const Action& action) {
  const auto lanes = static_cast<std::size_t>(action.lanes + lanes_at_once - 1);
  if (action.lanes == 1) return sizeof(Bits);
  return lanes / lanes_at_once * lanes_at_once * static_cast<std::size_t>(size_of(action.dtype));
}

bool follows_from_operands(const Action& action) {
  using Kind = Action::Kind;
  return action.kind == Kind::constant || action.kind == Kind::table ||
         (action.gives_value() && action.kind >= Kind::apply);
}

}  // namespace

Registers::Registers(const TidyProcedure& procedure)
    : places(procedure.actions.size()),
      is_constant(procedure.actions.size()),
      bytes(Procedure::parameters * sizeof(void*)) {
  const auto fresh_place = [&](std::size_t room) {
    return static_cast<std::uint32_t>(std::exchange(bytes, bytes + room));
  };
  for (const ValueId id : procedure.order) {
    bool is_known = follows_from_operands(procedure.actions[id]);
    procedure.for_each_operand(id, [&](ValueId operand) { is_known &= is_constant[operand]; });
    is_constant[id] = is_known;
    if (is_known) places[id] = fresh_place(room_for(procedure.actions[id]));
  }
  constant_bytes = bytes;

  std::vector<Life> lives = lives_in(procedure);
  const std::vector<ValueId> hosts = share_variables(procedure, lives);
  std::map<std::size_t, std::vector<std::uint32_t>> unused;  // by their room
  std::vector<std::vector<ValueId>> ending(procedure.order.size());
  for (std::size_t at = 0; at < procedure.order.size(); ++at) {
    const ValueId id = procedure.order[at];
    const Action& action = procedure.actions[id];
    if (action.kind == Action::Kind::parameter) {
      places[id] = static_cast<std::uint32_t>(action.number) * sizeof(void*);
    } else if (hosts[id] != no_value && !is_constant[id]) {
      places[id] = places[hosts[id]];
    } else if (action.gives_value() && !is_constant[id]) {
      std::vector<std::uint32_t>& spare = unused[room_for(action)];
      if (spare.empty()) spare.push_back(fresh_place(room_for(action)));
      places[id] = spare.back();
      spare.pop_back();
      ending[lives[id].last].push_back(id);
    }
    // Only now, so that no result lies where its operands do.
    for (const ValueId ended : ending[at]) {
      unused[room_for(procedure.actions[ended])].push_back(places[ended]);
    }
  }
}

}  // namespace ixjit::cpu
