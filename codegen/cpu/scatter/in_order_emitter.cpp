#include <fmt/core.h>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/scatter/chunk.hpp"
#include "codegen/cpu/scatter/in_order.hpp"

namespace ixjit::cpu {
namespace {

/// After a negative index, more are likely. This many updates go one by one before groups are
/// tried.
constexpr std::int64_t updates_between_groups = 64;

class InOrderEmitter {
 public:
  InOrderEmitter(RoutineBuilder& b, const InOrderRoutine& routine)
      : b_(b), routine_(routine), sweep_(routine.sweep) {}

  void emit_from(const Cursor& cursor) {
    const auto& slabs = routine_.slabs;
    if (!slabs || cursor.depth() != slabs->cleared_at) return emit_loops(cursor);
    const Value first = steps_.front() * slabs->ways;
    b_.loop_at_least_once(first, first + slabs->ways, 1,
                          [&](Value slab) { clear_slab(b_, slabs->slab, sweep_.reducer, slab); });
    emit_loops(cursor);
    if (slabs->merge) emit_merge(b_, *slabs->merge, steps_);
  }

 private:
  void emit_loops(const Cursor& cursor) {
    const std::size_t depth = cursor.depth();
    if (depth == sweep_.first_row) return emit_update(cursor, std::nullopt, way_at(b_.number(0)));
    if (routine_.slabs && depth == routine_.slabs->first_chunked) start_chunk(*routine_.slabs);
    if (sweep_.loops[depth].kind == Sweep::Extent::single) return emit_step(cursor, b_.number(0));

    auto [begin, end] = steps_of(b_, sweep_, depth);
    if (chunk_ && chunk_->has_next_loop()) {
      begin = chunk_->begin();
      end = chunk_->end();
    }
    if (depth + 1 < sweep_.first_row) {
      return b_.loop_at_least_once(begin, end, 1, [&](Value step) { emit_step(cursor, step); });
    }
    const auto apply = [&](const UpdateRange& updates) { emit_updates(cursor, updates); };
    if (routine_.owners) {
      return routine_.owners->for_each_block(sweep_, cursor, steps_.front(), apply);
    }
    apply({begin, end, [](Value step) { return step; }});
  }

  void start_chunk(const InOrderRoutine::Slabs& slabs) {
    std::vector<Number> extents;
    for (std::size_t depth = slabs.first_chunked; depth < slabs.end_chunked; ++depth) {
      extents.push_back(sweep_.loops[depth].extent);
    }
    chunk_.emplace(b_, extents, steps_.front(), b_.value_of(slabs.chunk));
  }

  /// From a task's first slab to that of the update at this step of the next loop.
  Value way_at(Value step) {
    const auto& slabs = routine_.slabs;
    if (!slabs || !chunk_ || slabs->ways == 1) return b_.number(0);
    return (chunk_->enter(step).number() & (slabs->ways - 1)) * b_.value_of(slabs->slab.bytes);
  }

  void emit_step(const Cursor& cursor, Value step) {
    std::optional<Chunk> outer = chunk_;
    if (outer) chunk_ = outer->enter(step);
    steps_.push_back(step);
    emit_from(cursor.enter(step));
    steps_.pop_back();
    chunk_ = std::move(outer);
  }

  void emit_updates(const Cursor& cursor, const UpdateRange& updates) {
    const bool has_groups = routine_.updates_at_once > 1;
    const auto one = [&](Value k) {
      std::optional<Cursor> ahead;
      if (!has_groups && !sweep_.prefetched.empty()) {
        ahead = cursor.silent().enter(updates.step_at(ahead_of(k, updates)));
      }
      emit_update(cursor.enter(updates.step_at(k)), ahead, way_at(k));
    };
    const auto one_by_one = [&] { b_.loop_at_least_once(updates.begin, updates.end, 1, one); };
    if (!has_groups) return one_by_one();
    if (routine_.is_one_group) {
      const std::vector ways(routine_.updates_at_once, b_.number(0));
      return emit_group(cursor.silent(), updates, updates.begin, ways, [] {}, one_by_one);
    }

    const Variable next(updates.begin);
    b_.repeat([&] {
      emit_groups(cursor.silent(), updates, next);
      const Value first = next.get();
      next.set(min(first + updates_between_groups, updates.end));
      b_.loop(first, next.get(), 1, one);
      return next.get() < updates.end;
    });
  }

  Value ahead_of(Value k, const UpdateRange& updates) {
    return min(k + b_.value_of(sweep_.updates_ahead), updates.end - routine_.updates_at_once);
  }

  void emit_update(const Cursor& row, const std::optional<Cursor>& ahead, Value way) {
    if_guard_allows(row, [&] {
      for_each_tile(b_, sweep_, [&](const Tile& tile) {
        if (ahead) TileCursor(*ahead, tile).prefetch(sweep_);
        const TileCursor cursor(row, tile);
        for (const Span span : tile.spans) {
          update(cursor.pointer(sweep_.place, span) + way, cursor.value(sweep_.value, span));
        }
      });
      if (sweep_.count != no_ref) tally(row.source(sweep_.count) + way);
    });
  }

  /// Applies whole groups of updates from `next` on, until one has an index that is negative or
  /// bad. A group thus pays one comparison for each index, and reports nothing.
  void emit_groups(const Cursor& outer, const UpdateRange& updates, const Variable& next) {
    const int at_once = routine_.updates_at_once;
    const Variable last(updates.end - at_once);
    // A group is as long as a turn of the ways, so each member keeps its own.
    std::vector<Value> ways;
    for (int k = 0; k < at_once; ++k) ways.push_back(way_at(next.get() + k));
    const auto next_group = [&] {
      const Value first = next.get();
      prefetch_for_group(outer, updates, first);
      emit_group(
          outer, updates, first, ways, [&] { next.set(first + at_once); },
          [&] { last.set(b_.number(-1)); });
      return next.get() <= last.get();
    };
    b_.when(next.get() <= last.get(), [&] { b_.repeat(next_group); });
  }

  /// Applies the group at `first` and goes on with `then`, if all its indices are plain.
  void emit_group(const Cursor& outer, const UpdateRange& updates, Value first,
                  std::span<const Value> ways, const Builder::Body& then,
                  const Builder::Body& otherwise) {
    const int at_once = routine_.updates_at_once;
    std::vector<Value> steps;
    std::vector<Cursor> rows;
    Value is_plain;
    for (int k = 0; k < at_once; ++k) {
      rows.push_back(outer.enter(steps.emplace_back(updates.step_at(first + k))));
      require_plain_indices(outer, rows.back(), is_plain);
    }
    const auto apply = [&] {
      for (int k = 0; k < at_once; ++k) apply_unchecked(outer, rows[k], steps[k], ways[k]);
      then();
    };
    if (!is_plain) return apply();  // there is no index to check
    b_.when(is_plain, apply, otherwise);
  }

  void require_plain_indices(const Cursor& outer, const Cursor& row, Value& condition) {
    for (Ref ref = 0; ref < std::ssize(sweep_.code); ++ref) {
      if (sweep_.code[ref].op != Op::check || outer.pending(ref) == 0) continue;
      const Value index = reinterpret(as_given(row, ref), DType::u64);
      const Value is_plain = index < b_.value_of(sweep_.code[ref].bound);
      condition = condition ? condition & is_plain : is_plain;
    }
  }

  /// A coordinate, without its check if it has one.
  Value as_given(const Cursor& row, Ref ref) const {
    const Instruction& instruction = sweep_.code[ref];
    if (instruction.op != Op::check) return row.value(ref);
    return convert(row.value(instruction.operands[0]), DType::i64);
  }

  /// Where a load reads at the start of a row, if the row's indices are plain.
  Value unchecked_source(const Cursor& outer, const Cursor& row, Value step, Ref load) {
    const Instruction& address = address_of(sweep_.code, sweep_.code[load]);
    Value pointer = outer.source(load) + step * b_.value_of(address.strides[outer.depth()]);
    for (const auto& [factor, of] : address.addends) {
      if (outer.pending(of) == 0 || row.pending(of) != 0) continue;
      pointer = pointer + as_given(row, of) * b_.value_of(factor);
    }
    return pointer;
  }

  void apply_unchecked(const Cursor& outer, const Cursor& row, Value step, Value way) {
    const Value place = unchecked_source(outer, row, step, sweep_.place) + way;
    const Number& stride = address_of(sweep_.code, sweep_.code[sweep_.place]).strides.back();
    if (routine_.next_batch) b_.prefetch(place + b_.value_of(*routine_.next_batch));
    const auto apply_at = [&](Value start) {
      for_each_tile(b_, sweep_, [&](const Tile& tile) {
        const TileCursor cursor(row, tile);
        for (const Span span : tile.spans) {
          update(start + span.start * b_.value_of(stride), cursor.value(sweep_.value, span));
        }
      });
    };
    if (routine_.discards)
      return apply_at(select(truth(row.value(routine_.guard)), place, new_bin()));
    if_guard_allows(row, [&] {
      apply_at(place);
      if (sweep_.count != no_ref) tally(unchecked_source(outer, row, step, sweep_.count) + way);
    });
  }

  /// A line that nobody reads. Each member of a group has its own, so that none waits for another.
  Value new_bin() {
    return b_.at_entry([&] {
      const Value bin = b_.buffer(cache_line_bytes);
      b_.store(bin, splat(b_.number(0), cache_line_bytes / size_of(DType::i64)));
      return bin;
    });
  }

  void prefetch_for_group(const Cursor& outer, const UpdateRange& updates, Value first) {
    for (const auto& [load, pace, ahead] : routine_.streams) {
      const Value start = outer.source(load) + b_.value_of(ahead) + updates.step_at(first) * pace;
      for (std::int64_t at = 0; at < pace * routine_.updates_at_once; at += cache_line_bytes) {
        b_.prefetch(start + at);
      }
    }
    if (sweep_.prefetched.empty()) return;
    const Value ahead = ahead_of(first, updates);
    for (int k = 0; k < routine_.updates_at_once; ++k) {
      const Value step = updates.step_at(ahead + k);
      const Cursor row = outer.enter(step);
      for (const Ref load : sweep_.prefetched) {
        b_.prefetch(unchecked_source(outer, row, step, load));
      }
    }
  }

  void if_guard_allows(const Cursor& row, const Builder::Body& body) {
    if (routine_.guard == no_ref) return body();
    b_.when(truth(row.value(routine_.guard)), body);
  }

  void update(Value place, Value value) {
    const Reducer& reducer = sweep_.reducer;
    if (!routine_.slabs) return update_in_place(reducer, place, value);
    const Value total = b_.load(place, reducer.total_dtype(), value.lanes);
    b_.store(place, combine(reducer, total, lift(reducer, value)));
  }

  void tally(Value count) { b_.store(count, b_.load(count, sweep_.code[sweep_.count].dtype) + 1); }

  RoutineBuilder& b_;
  const InOrderRoutine& routine_;
  const Sweep& sweep_;
  std::vector<Value> steps_;
  std::optional<Chunk> chunk_;
};

}  // namespace

void InOrderRoutine::describe(Spec& spec) {
  spec.fix('o');
  sweep.describe(spec, owners ? sweep.loops.size() - sweep.first_row + 1 : 1);
  spec.fix(updates_at_once, is_one_group, streams.size());
  for (Stream& stream : streams) {
    spec.fix(stream.load, stream.pace);
    spec.bake(stream.ahead);
  }
  spec.fix(next_batch.has_value());
  if (next_batch) spec.bake(*next_batch);
  spec.fix(owners.has_value());
  if (owners) {
    spec.fix(owners->coordinate, owners->guard);
    spec.pass(owners->run_bits);
  }
  spec.fix(guard, discards, checks, slabs.has_value());
  if (!slabs) return;
  slabs->slab.describe(spec);
  spec.fix(slabs->first_chunked, slabs->end_chunked);
  spec.pass(slabs->chunk);
  spec.fix(slabs->ways, slabs->cleared_at, slabs->merge.has_value());
  if (slabs->merge) slabs->merge->describe(spec);
}

void InOrderRoutine::emit(RoutineBuilder& b) const {
  std::vector<Number> extents;
  for (const Sweep::Loop& loop : sweep.loops) {
    if (loop.kind != Sweep::Extent::from_box) extents.push_back(loop.extent);
  }
  b.unless_empty(extents,
                 [&] { InOrderEmitter(b, *this).emit_from(Cursor(b, sweep.code, checks)); });
}

std::vector<std::string_view> InOrderRoutine::techniques() const {
  if (owners) return {"owned runs"};
  if (!slabs) return {"scatter in place"};
  return {slabs->merge ? "totals by batch" : "private copies"};
}

std::string InOrderRoutine::to_string() const {
  std::string action = guard == no_ref ? "in order" : fmt::format("in order, if %{}", guard);
  if (updates_at_once > 1) action += fmt::format(", worked out {} at once", updates_at_once);
  if (owners) action += fmt::format("; i0 owns some runs of %{}", owners->coordinate);
  if (owners && owners->guard != no_ref) action += fmt::format(", where %{}", owners->guard);
  if (!slabs) return sweep.to_string(action);
  action += fmt::format("; i0 chooses a slab, and {} steps from i{}",
                        ixjit::to_string(slabs->chunk), slabs->first_chunked);
  if (slabs->ways > 1) action += fmt::format(", in {} ways", slabs->ways);
  return sweep.to_string(action) + (slabs->merge ? slabs->merge->to_string("after each") : "");
}

}  // namespace ixjit::cpu
