// A range is taken a run at a time, and a run a tile of the row at a time, so that memory is read
// nearly in order however wide the row is. Only a range of several runs keeps totals in memory.

#include <numeric>
#include <optional>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/fold/ranges.hpp"
#include "codegen/terms/expansions.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t stream_bytes_ahead = 8192;

/// Hardware finds the rest of a longer one.
constexpr std::int64_t lines_of_segment = 4;

/// Short segments take this many masked vectors whatever their length, so that few branches depend
/// on it.
constexpr std::int64_t masked_vectors = 2;

/// One step of the outer loops.
struct Line {
  Cursor body;
  Cursor finish;
  Cursor later;  ///< the step that is prefetched for, if that is one of theirs
  Value partials;
};

struct Run {
  Value begin;
  Value end;
  Value leaps;  ///< it is a whole chunk, whose total is ready. None if it never is
  Value is_first;
  Value is_last;
};

/// The total of one Span of the row, or of all the ways.
struct Total {
  Span span;
  Variable value;
};

class FoldEmitter {
 public:
  FoldEmitter(RoutineBuilder& b, const FoldRoutine& routine)
      : b_(b),
        routine_(routine),
        sweep_(routine.sweep),
        reducer_(sweep_.reducer),
        ranges_(b, routine),
        steps_(b.value_of(sweep_.loops[routine.folded()].extent)),
        row_begin_(steps_of(b, sweep_, sweep_.first_row).first) {
    if (!routine.is_one_run) kept_ = b.buffer(2 * most_row_block_bytes);
  }

  void emit() {
    const Cursor body(b_, sweep_.code, Checks::reported_aside);
    const Line outside{body, Cursor(b_, routine_.finish), body.silent(routine_.checks_ahead),
                       routine_.has_chunks ? b_.pointer_to(routine_.partials) : Value{}};
    if (!routine_.has_segments()) return outer_loops(outside, ranges_.of_axis());
    const auto [first, last] = ranges_.segments();
    b_.loop(first, last, 1, [&](Value segment) {
      prefetch_segment(outside, segment);
      outer_loops(entered(outside, segment), ranges_.of_segment(segment));
    });
  }

 private:
  Value step_ahead(Value step, std::size_t depth) const {
    return min(step + b_.value_of(sweep_.updates_ahead),
               b_.value_of(sweep_.loops[depth].extent) - 1);
  }

  void prefetch_segment(const Line& outside, Value segment) const {
    if (routine_.segment_starts.empty()) return;
    const Value later = step_ahead(segment, 0);
    const Value row = min(ranges_.bounds_of(later).begin, steps_ - 1);
    const Cursor start = outside.later.enter(later).enter(row);
    for (const Ref load : routine_.segment_starts) {
      for (std::int64_t line = 0; line < lines_of_segment; ++line)
        b_.prefetch(start.source(load) + line * cache_line_bytes);
    }
  }

  Line entered(const Line& line, Value step) const {
    const std::size_t depth = line.body.depth();
    const Cursor body = line.body.enter(step);
    const bool looks_ahead = !sweep_.prefetched.empty() && depth == routine_.ahead_loop;
    return {body, line.finish.enter(step),
            looks_ahead ? line.body.silent(routine_.checks_ahead).enter(step_ahead(step, depth))
                        : body.silent(routine_.checks_ahead),
            line.partials ? line.partials + step * b_.value_of(routine_.partial_strides[depth])
                          : Value{}};
  }

  void outer_loops(const Line& line, StepRange range) {
    const std::size_t depth = line.body.depth();
    if (depth == routine_.folded()) return runs(line, range);
    emit_loop(b_, sweep_, depth, [&](Value step) { outer_loops(entered(line, step), range); });
  }

  void runs(const Line& line, StepRange range) {
    const auto tiles = [&](const Run& run) {
      for_each_tile(b_, sweep_, [&](const Tile& tile) { fold_tile(line, range, run, tile); });
    };
    if (routine_.is_one_run) return tiles({range.begin, range.end, {}, {}, {}});
    const Variable next(range.begin);
    b_.repeat([&] {
      const Run run = run_from(next.get(), range);
      tiles(run);
      next.set(run.end);
      return ~run.is_last;
    });
  }

  Run run_from(Value begin, StepRange range) const {
    // A running total of single elements has no use for runs.
    const bool is_bounded = !routine_.is_running || !sweep_.loops.back().extent.is(1);
    const Value end = is_bounded ? min(begin + fold_run * routine_.ways, range.end) : range.end;
    if (!routine_.has_chunks) return {begin, end, {}, begin == range.begin, end >= range.end};

    const Variable cut(end);
    const Variable leaps(b_.number(0));
    b_.rarely(ranges_.has_whole_chunks(range), [&] {
      const Value within = b_.value_of(routine_.chunk) - 1;
      const Value border = min((begin | within) + 1, steps_);
      const Value is_whole = ((begin & within) == 0) & (border <= ranges_.end_of_leaps(range));
      leaps.set(convert(is_whole, DType::i64));
      cut.set(select(is_whole, border, min(end, border)));
    });
    return {begin, cut.get(), leaps.get() != 0, begin == range.begin, cut.get() >= range.end};
  }

  void fold_tile(const Line& line, StepRange range, const Run& run, const Tile& tile) {
    std::vector<Total> totals;
    for (const Span span :
         routine_.ways > 1 ? std::vector{Span{b_.number(0), routine_.ways}} : tile.spans) {
      totals.push_back({span, Variable(splat(start(), span.lanes))});
    }
    if (routine_.is_running && carries()) {
      b_.when(~run.is_first, [&] {
        for (const Total& total : totals) total.value.set(load_total(kept_of(total), total));
      });
    }

    const auto take_steps = [&] {
      routine_.ways > 1 ? steps_in_lanes(line, run, totals.front())
                        : steps_in_turn(line, run, tile, totals);
    };
    const auto leap = [&] {
      for (const Total& total : totals)
        add(total, load_total(partial_of(line, run.begin, total), total));
    };
    run.leaps ? b_.when(~run.leaps, take_steps, leap) : take_steps();

    if (carries()) b_.rarely(~(run.is_first & run.is_last), [&] { join_runs(run, totals); });
    const auto conclude = [&] { this->conclude(line, range, totals); };
    routine_.is_one_run ? conclude() : b_.when(run.is_last, conclude);
  }

  /// Whether one run must leave something for the next.
  bool carries() const { return !routine_.is_one_run && reducer_.reduce != Reduce::assign; }

  /// NumPy's sums start at +0, unlike its running ones.
  Value start() const { return routine_.is_compensated() ? zero() : identity(b_, reducer_); }

  Value zero() const {
    const Formula cast = formula_of({.op = Op::cast, .dtype = reducer_.total_dtype()}, DType::i64);
    return evaluate(b_, cast, b_.number(0));
  }

  Value bytes_before(const Total& total) const {
    return total.span.start * size_of(reducer_.total_dtype());
  }
  Value kept_of(const Total& total) const {
    return kept_ + (bytes_before(total) - row_begin_ * size_of(reducer_.total_dtype()));
  }
  Value partial_of(const Line& line, Value step, const Total& total) const {
    const Value chunk = step >> count_trailing_zeros(b_.value_of(routine_.chunk));
    return line.partials + chunk * b_.value_of(routine_.partial_strides.back()) +
           bytes_before(total);
  }
  Value load_total(Value pointer, const Total& total) const {
    return b_.load(pointer, reducer_.total_dtype(), total.span.lanes);
  }

  void add(const Total& total, Value more) const {
    // A minimum or maximum tests its first operand for NaN, and the next step need not wait for
    // that.
    const bool swaps = reducer_.reduce == Reduce::amin || reducer_.reduce == Reduce::amax;
    const Value total_so_far = total.value.get();
    total.value.set(swaps ? combine(reducer_, more, total_so_far)
                          : combine(reducer_, total_so_far, more));
  }

  /// Leaves in each total that of the range so far.
  void join_runs(const Run& run, std::span<const Total> totals) const {
    const auto errors_of = [&](const Total& total) {
      return kept_of(total) + most_row_block_bytes;
    };
    const auto begin_anew = [&] {
      for (const Total& total : totals) {
        b_.store(kept_of(total), total.value.get());
        if (routine_.is_compensated()) b_.store(errors_of(total), splat(start(), total.span.lanes));
      }
    };
    if (routine_.is_running) return begin_anew();
    b_.when(run.is_first, begin_anew, [&] {
      for (const Total& total : totals) {
        const Value earlier = load_total(kept_of(total), total);
        const Value own = total.value.get();
        total.value.set(combine(reducer_, earlier, own));
        b_.store(kept_of(total), total.value.get());
        if (!routine_.is_compensated()) continue;
        const Value error = evaluate(b_, rounding_error_of(own.dtype), earlier, own);
        const Value errors = combine(reducer_, load_total(errors_of(total), total), error);
        b_.store(errors_of(total), errors);
        add(total, errors);
      }
    });
  }

  void steps_in_turn(const Line& line, const Run& run, const Tile& tile,
                     std::span<const Total> totals) {
    const bool looks_along = routine_.ahead_loop == routine_.folded();
    const Value ahead =
        looks_along ? min(steps_ - run.end, b_.value_of(sweep_.updates_ahead)) : b_.number(0);
    const auto take_all = [&](bool writes) {
      const auto take = [&](Value step) {
        const Cursor at = line.body.enter(step);
        if (routine_.asks_for_next_tile) {
          TileCursor(at, next_to(tile)).prefetch(sweep_);
        } else if (!sweep_.prefetched.empty()) {
          TileCursor(line.later.enter(step + ahead), tile).prefetch(sweep_);
        }
        const TileCursor row(at, tile);
        for (const Total& total : totals)
          add(total, lift(reducer_, row.value(sweep_.value, total.span)));
        if (writes) write_step(line, step, totals);
      };
      if (routine_.unrolled_steps == 0) return b_.loop(run.begin, run.end, 1, take);
      for (std::int64_t step = 0; step < routine_.unrolled_steps; ++step) take(b_.number(step));
    };
    if (!routine_.is_running) return take_all(false);
    unless_first_pass(
        [&] {
          if (routine_.has_initial) b_.when(run.begin == 0, [&] { write_initial(line, totals); });
          take_all(true);
        },
        [&] { take_all(false); });
  }

  Tile next_to(Tile tile) const {
    for (Span& span : tile.spans)
      span.start = span.start + std::int64_t{sweep_.lanes} * sweep_.tile_vectors;
    return tile;
  }

  void write_step(const Line& line, Value step, std::span<const Total> totals) const {
    const Cursor finish = line.finish.enter(step);
    for (const Total& total : totals) write(finish, total.span, total.value.get());
  }

  void write_initial(const Line& line, std::span<const Total> totals) const {
    const Cursor finish = line.finish.enter(b_.number(-1));
    for (const Total& total : totals) write(finish, total.span, splat(zero(), total.span.lanes));
  }

  /// A last vector may start early, so that all its steps exist. Lanes outside the run are masked.
  void steps_in_lanes(const Line& line, const Run& run, const Total& total) {
    const int ways = routine_.ways;
    const auto masked = [&](Value step) {
      const Value first = min(step, steps_ - ways);
      const Value lanes = b_.numbers(LaneLoop::consecutive({}, ways).steps, DType::i32);
      const Value is_wanted = (lanes >= convert(step - first, DType::i32)) &
                              (lanes < convert(run.end - first, DType::i32));
      add(total, select(is_wanted, values_from(line, first), splat(start(), ways)));
    };
    if (routine_.has_segments()) {
      return b_.loop_at_least_once(run.begin, run.end, masked_vectors * ways, [&](Value step) {
        for (std::int64_t vector = 0; vector < masked_vectors; ++vector)
          masked(step + vector * ways);
      });
    }

    const Value whole = run.end - ((run.end - run.begin) & (ways - 1));
    b_.loop(run.begin, whole, ways, [&](Value step) { add(total, values_from(line, step)); });
    const Number& extent = sweep_.loops[routine_.folded()].extent;
    if (!extent.baked() || extent % ways != 0) b_.when(whole < run.end, [&] { masked(whole); });
  }

  Value values_from(const Line& line, Value first) const {
    const int ways = routine_.ways;
    const auto ask_for = [&](const Cursor& cursor, Ref load, std::int64_t ahead) {
      const std::int64_t size = size_of(sweep_.code[load].dtype);
      for (std::int64_t bytes = 0; bytes < ways * size; bytes += cache_line_bytes) {
        b_.prefetch(cursor.source(load) + (first * size + (ahead + bytes)));
      }
    };
    for (const Ref load : sweep_.prefetched) ask_for(line.later, load, 0);
    for (const Ref load : routine_.streams) ask_for(line.body, load, stream_bytes_ahead);
    if (!has_complex(sweep_.code)) {
      return lift(reducer_,
                  Lanes(line.body, {LaneLoop::consecutive(first, ways)}).vector(sweep_.value));
    }
    std::vector<Value> lanes;
    for (int lane = 0; lane < ways; ++lane) {
      lanes.push_back(lift(reducer_, line.body.enter(first + lane).value(sweep_.value)));
    }
    return join(lanes);
  }

  void unless_first_pass(const Builder::Body& body, const Builder::Body& otherwise = {}) const {
    routine_.has_chunks ? b_.when(~ranges_.is_first_pass(), body, otherwise) : body();
  }

  void conclude(const Line& line, StepRange range, std::span<const Total> totals) const {
    const auto write_results = [&] {
      if (routine_.is_running) return;
      const Cursor finish = line.finish.enter(b_.number(0));
      const Value count = max(range.end - range.begin, 1);
      for (const Total& total : totals) {
        const bool has_ways = routine_.ways > 1;
        const Value all = has_ways ? across_lanes(total.value.get()) : total.value.get();
        Value result = evaluate(b_, finish_of(reducer_, DType::i64), all, count);
        if (routine_.if_empty != no_ref)
          result = emit_select(range.begin < range.end, result, ranges_.if_empty());
        write(finish, has_ways ? Span{row_begin_, 1} : total.span, result);
      }
    };
    unless_first_pass(write_results, [&] {
      for (const Total& total : totals)
        b_.store(partial_of(line, range.begin, total), total.value.get());
    });
  }

  Value across_lanes(Value totals) const {
    while (totals.lanes > 2) {
      std::vector<int> lanes(static_cast<std::size_t>(totals.lanes));
      std::iota(lanes.begin(), lanes.end(), 0);
      const std::span<const int> all = lanes;
      totals = combine(reducer_, permute(totals, all.first(all.size() / 2)),
                       permute(totals, all.last(all.size() / 2)));
    }
    return combine(reducer_, extract(totals, 0), extract(totals, 1));
  }

  /// `finish` has entered every loop but the row's.
  void write(const Cursor& finish, Span span, Value total) const {
    const auto result = [&] {
      if (span.lanes == 1)
        return finish.supplied(Fold::total, total).enter(span.start).value(routine_.result);
      Lanes lanes(finish, {LaneLoop::consecutive(span.start, span.lanes)});
      lanes.supply(Fold::total, total);
      return lanes.vector(routine_.result);
    };
    TileCursor(finish, Tile{}).store(routine_.place, span, result());
  }

  RoutineBuilder& b_;
  const FoldRoutine& routine_;
  const Sweep& sweep_;
  const Reducer& reducer_;
  Ranges ranges_;
  Value steps_;
  Value row_begin_;
  Value kept_;  ///< the totals of earlier runs, and then their errors
};

}  // namespace

void FoldRoutine::emit(RoutineBuilder& b) const { FoldEmitter(b, *this).emit(); }

}  // namespace ixjit::cpu
