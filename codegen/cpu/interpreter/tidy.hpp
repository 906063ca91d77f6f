#pragma once

// An interpreter pays for each step, so a Procedure is first rewritten to take fewer.

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/cpu/emit/procedure.hpp"

namespace ixjit::cpu {

/// One byte of a value.
struct Pick {
  ValueId of;
  int byte;
};

struct Addressing {
  std::int64_t scale = 1;
  std::int64_t offset = 0;
};

/// - No operand is a `reinterpret` or an `argument`, and calls are in line.
/// - A load, a store and a prefetch have the address `a + b * scale + offset`. A store's value is
/// `c`.
/// - A `when` or an `again` with two operands asks whether the first i64 is the less.
/// - An Action that only moves lanes about has `picks`, of values that have none.
/// - All in `order` are needed.
struct TidyProcedure : Procedure {
  std::vector<std::vector<Pick>> picks;  ///< by Action, one for each of its bytes
  std::vector<Addressing> addressings;

  explicit TidyProcedure(Procedure procedure);

  template <class Visit>
  void for_each_operand(ValueId id, Visit visit) const {
    for (const Pick& pick : picks[id]) visit(pick.of);
    for (const ValueId operand : actions[id].operands) {
      if (operand != no_value) visit(operand);
    }
  }

  int bytes_of(ValueId id) const {
    return actions[id].lanes * static_cast<int>(size_of(actions[id].dtype));
  }

 private:
  bool comes_from(ValueId id, Op op) const;
  std::optional<std::int64_t> peel(ValueId& id, Op op) const;
  void fuse(ValueId id, ValueId zero);
  void trace_picks(ValueId id);
  void drop_unused();
};

}  // namespace ixjit::cpu
