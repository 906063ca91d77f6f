#include <fmt/core.h>
#include <optional>
#include <vector>

#include "codegen/cpu/casts.hpp"
#include "codegen/cpu/lanes.hpp"
#include "codegen/cpu/scatter_in_order.hpp"

namespace ixjit::cpu {
namespace {

class InOrderEmitter {
 public:
  InOrderEmitter(RoutineBuilder& b, const InOrderRoutine& routine)
      : b_(b), routine_(routine), sweep_(routine.sweep) {}

  void emit_from(const Cursor& cursor) {
    const auto& slabs = routine_.slabs;
    if (!slabs || cursor.depth() != slabs->cleared_at) return emit_loops(cursor);
    clear_slab(b_, slabs->slab, sweep_.reducer, steps_.front());
    emit_loops(cursor);
    if (slabs->merge) emit_merge(b_, *slabs->merge, steps_);
  }

 private:
  void emit_loops(const Cursor& cursor) {
    const std::size_t depth = cursor.depth();
    if (depth == sweep_.first_row) return emit_update(cursor, std::nullopt);
    if (sweep_.loops[depth].kind == Sweep::Extent::single) return emit_step(cursor, b_.number(0));

    auto [begin, end] = steps_of(b_, sweep_, depth);
    if (routine_.slabs && depth == routine_.slabs->chunked_loop) {
      const Value chunk = b_.value_of(routine_.slabs->chunk);
      begin = steps_.front() * chunk;
      end = min(begin + chunk, end);
    }
    const auto body = [&](Value step) { emit_step(cursor, step); };
    const int at_once = routine_.updates_at_once;
    if (depth + 1 < sweep_.first_row || at_once == 1) {
      return b_.loop_at_least_once(begin, end, 1, body);
    }
    const Value rest = end - ((end - begin) & (at_once - 1));
    b_.loop(begin, rest, at_once, [&](Value step) { emit_elements(cursor, step); });
    b_.loop(rest, end, 1, body);
  }

  void emit_step(const Cursor& cursor, Value step) {
    if (cursor.depth() + 1 == sweep_.first_row && routine_.updates_at_once == 1 &&
        !sweep_.prefetched.empty()) {
      return emit_update(cursor.enter(step), cursor.silent().enter(ahead_of(step)));
    }
    steps_.push_back(step);
    emit_from(cursor.enter(step));
    steps_.pop_back();
  }

  Value ahead_of(Value step) {
    const Value extent = b_.value_of(sweep_.loops[sweep_.first_row - 1].extent);
    return min(step + b_.value_of(sweep_.updates_ahead), extent - routine_.updates_at_once);
  }

  void emit_update(const Cursor& row, const std::optional<Cursor>& ahead) {
    const Value guard = routine_.guard == no_ref ? Value{} : row.value(routine_.guard);
    if_guard_allows(guard, 0, [&] {
      for_each_tile(b_, sweep_, [&](const Tile& tile) {
        if (ahead) TileCursor(*ahead, tile).prefetch(sweep_);
        const TileCursor cursor(row, tile);
        for (const Span span : tile.spans) {
          update(cursor.pointer(sweep_.place, span), cursor.value(sweep_.value, span));
        }
      });
      if (sweep_.count != no_ref) tally(row.source(sweep_.count));
    });
  }

  void emit_elements(const Cursor& cursor, Value step) {
    const int count = routine_.updates_at_once;
    const LaneLoop row{b_.number(0), std::vector<std::int64_t>(count), 1};
    if (!sweep_.prefetched.empty()) {
      const Cursor silent = cursor.silent();
      Lanes ahead(silent, {LaneLoop::consecutive(ahead_of(step), count), row});
      for (const Ref load : sweep_.prefetched) {
        for (int lane = 0; lane < count; ++lane) b_.prefetch(ahead.source(load, lane));
      }
    }
    Lanes lanes(cursor, {LaneLoop::consecutive(step, count), row});
    const Value guards = routine_.guard == no_ref ? Value{} : lanes.vector(routine_.guard);
    const Value values = lanes.vector(sweep_.value);
    std::vector<Value> places;
    std::vector<Value> counts;
    for (int lane = 0; lane < count; ++lane) {
      places.push_back(lanes.source(sweep_.place, lane));
      if (sweep_.count != no_ref) counts.push_back(lanes.source(sweep_.count, lane));
    }
    for (int lane = 0; lane < count; ++lane) {
      if (routine_.next_batch) b_.prefetch(places[lane] + b_.value_of(*routine_.next_batch));
      if_guard_allows(guards, lane, [&] {
        update(places[lane], extract(values, lane));
        if (!counts.empty()) tally(counts[lane]);
      });
    }
  }

  void if_guard_allows(Value guards, int lane, const Builder::Body& body) {
    if (!guards) return body();
    b_.when(((bit_mask(truth(guards)) >> lane) & 1) != 0, body);
  }

  void update(Value place, Value value) {
    const Reducer& reducer = sweep_.reducer;
    if (!routine_.slabs) return reducer.update_in_place(place, value);
    const Value total = b_.load(place, reducer.total_dtype(), value.lanes);
    b_.store(place, reducer.combine(total, reducer.lift(value)));
  }

  void tally(Value count) { b_.store(count, b_.load(count, sweep_.code[sweep_.count].dtype) + 1); }

  RoutineBuilder& b_;
  const InOrderRoutine& routine_;
  const Sweep& sweep_;
  std::vector<Value> steps_;
};

}  // namespace

void InOrderRoutine::describe(Spec& spec) {
  spec.fix('o');
  sweep.describe(spec, updates_at_once > 1 ? 2 : 1);
  spec.fix(updates_at_once);
  spec.fix(next_batch.has_value());
  if (next_batch) spec.bake(*next_batch, "stride");
  spec.fix(guard);
  spec.fix(checks);
  spec.fix(slabs.has_value());
  if (!slabs) return;
  slabs->slab.describe(spec);
  spec.fix(slabs->chunked_loop);
  spec.pass(slabs->chunk);
  spec.fix(slabs->cleared_at);
  spec.fix(slabs->merge.has_value());
  if (slabs->merge) slabs->merge->describe(spec);
}

void InOrderRoutine::emit(RoutineBuilder& b) const {
  InOrderEmitter(b, *this).emit_from(Cursor(b, sweep.code, checks));
}

std::vector<std::string_view> InOrderRoutine::techniques() const {
  if (!slabs) return {"scatter in place"};
  return {slabs->merge ? "totals by batch" : "private copies"};
}

std::string InOrderRoutine::to_string() const {
  std::string action = guard == no_ref ? "in order" : fmt::format("in order, if %{}", guard);
  if (updates_at_once > 1) action += fmt::format(", worked out {} at once", updates_at_once);
  if (!slabs) return sweep.to_string(action);
  action += fmt::format("; i0 chooses a slab, and {} steps of i{}", ixjit::to_string(slabs->chunk),
                        slabs->chunked_loop);
  return sweep.to_string(action) + (slabs->merge ? slabs->merge->to_string("after each") : "");
}

}  // namespace ixjit::cpu
