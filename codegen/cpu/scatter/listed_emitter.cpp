#include <vector>

#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/scatter/listed.hpp"

namespace ixjit::cpu {
namespace {

class ListedEmitter {
 public:
  ListedEmitter(RoutineBuilder& b, const ListedRoutine& routine)
      : b_(b),
        routine_(routine),
        sweep_(routine.sweep),
        start_(b, sweep_.code, Checks::silent),
        entries_(b.pointer_to(routine.entries)),
        bounds_(b.pointer_to(routine.bounds)),
        task_(b.box_begin(0)),
        begin_(task_ * b.value_of(routine.piece)),
        end_(min(begin_ + b.value_of(routine.piece), b.value_of(routine.updates))) {}

  void emit_buckets() {
    const std::int64_t start_bytes = size_of(DType::u32);
    const Value chunk = b_.value_of(routine_.piece);
    const Variable starts(bounds_ + task_ * start_bytes);
    b_.loop_at_least_once(b_.number(0), b_.value_of(routine_.updates), chunk, [&](Value first) {
      const auto bound = [&](std::int64_t offset) {
        return first + convert(b_.load(starts.get() + offset, DType::u32), DType::i64);
      };
      const Value end = bound(start_bytes);
      b_.loop(bound(0), end, 1, [&](Value entry) { apply_entry(entry, end - 1); });
      starts.set(starts.get() + (b_.value_of(routine_.buckets) + 1) * start_bytes);
    });
  }

  void emit_groups() {
    const Value is_first_run = b_.value_of(routine_.is_first_run) != 0;
    const Variable next(begin_);
    const Variable starts_before(end_);
    b_.when(
        is_first_run,
        [&] {
          const Value has_head = (begin_ > 0) & (key_of(begin_) == key_of(max(begin_ - 1, 0)));
          starts_before.set(begin_ + convert(has_head, DType::i64));
        },
        [&] { next.set(b_.load(head_end_of(task_), DType::i64)); });

    const auto has_group = [&] {
      return (next.get() < starts_before.get()) &
             (key_of(next.get()) != b_.value_of(routine_.skipped_key));
    };
    repeat_while(has_group, [&] {
      const Value first = next.get();
      for_each_tile(b_, sweep_, [&](const Tile& tile) {
        next.set(first);
        emit_group(first, tile, next, is_first_run);
      });
    });
    b_.when(is_first_run, [&] { b_.store(head_end_of(task_), next.get()); });
  }

 private:
  void apply_entry(Value entry, Value last) {
    const Cursor row = row_of(entry);
    for_each_tile(b_, sweep_, [&](const Tile& tile) {
      prefetch_after(entry, tile, last);
      const TileCursor cursor(row, tile);
      for (const Span span : tile.spans) {
        update_in_place(sweep_.reducer, cursor.pointer(sweep_.place, span),
                        cursor.value(sweep_.value, span));
      }
    });
  }

  /// Totals a tile of the group that starts at `first`, and leaves `next` at the group's end.
  void emit_group(Value first, const Tile& tile, const Variable& next, Value is_first_run) {
    const Reducer& reducer = sweep_.reducer;
    const Value key = key_of(first);
    std::vector<Variable> totals;
    for (const Span span : tile.spans)
      totals.emplace_back(splat(identity(b_, reducer), span.lanes));
    const auto for_each_total = [&](const auto& visit) {
      for (std::size_t k = 0; k < totals.size(); ++k) visit(totals[k], tile.spans[k]);
    };

    b_.repeat([&] {
      const Value entry = next.get();
      prefetch_after(entry, tile);
      const TileCursor row(row_of(entry), tile);
      for_each_total([&](const Variable& total, Span span) {
        total.set(combine(reducer, total.get(), lift(reducer, row.value(sweep_.value, span))));
      });
      next.set(entry + 1);
      return (key_of(entry + 1) == key) & (entry + 1 < end_);
    });

    const TileCursor row(row_of(first), tile);
    const auto head_of = [&](Value piece, Span span) {
      return row.pointer(routine_.head, span) + piece * b_.value_of(routine_.head_bytes);
    };
    const auto store_head = [&](const Variable& total, Span span) {
      b_.store(head_of(task_, span), total.get());
    };
    const auto store_group = [&] {
      const Variable piece(task_);
      const auto goes_on = [&] { return key_of(next.get()) == key; };
      repeat_while(goes_on, [&] {
        piece.set(piece.get() + 1);
        for_each_total([&](const Variable& total, Span span) {
          const Value head = b_.load(head_of(piece.get(), span), reducer.total_dtype(), span.lanes);
          total.set(combine(reducer, total.get(), head));
        });
        next.set(b_.load(head_end_of(piece.get()), DType::i64));
      });
      for_each_total([&](const Variable& total, Span span) {
        const Value place = row.pointer(sweep_.place, span);
        const Value old = b_.load(place, reducer.dtype, span.lanes);
        b_.store(place, finish(reducer, old, total.get(), next.get() - first));
      });
    };
    b_.when(is_first_run, [&] { for_each_total(store_head); }, store_group);
  }

  void repeat_while(const std::function<Value()>& condition, const Builder::Body& body) {
    b_.when(condition(), [&] {
      b_.repeat([&] {
        body();
        return condition();
      });
    });
  }

  Value word_of(Value entry, std::int64_t field) {
    const std::int64_t size = size_of(routine_.word);
    return convert(b_.load(entries_ + entry * (2 * size) + field * size, routine_.word),
                   DType::i64);
  }
  Value key_of(Value entry) { return word_of(entry, 0); }
  Value head_end_of(Value piece) { return bounds_ + piece * size_of(DType::i64); }

  Cursor row_of(Value entry) {
    std::vector<Number> extents;
    for (std::size_t depth = 1; depth < sweep_.first_row; ++depth)
      extents.push_back(sweep_.loops[depth].extent);
    return start_.enter(key_of(entry)).enter(unravel(b_, word_of(entry, 1), extents));
  }

  /// Without a `last` entry to stop at, the listing is padded.
  void prefetch_after(Value entry, const Tile& tile, Value last = {}) {
    const auto row_ahead = [&](std::int64_t times) {
      const Value later = entry + b_.value_of(sweep_.updates_ahead) * times;
      return row_of(last ? min(later, last) : later);
    };
    TileCursor(row_ahead(1), tile).prefetch(sweep_);
    const Cursor further = row_ahead(2);
    for (const Ref load : routine_.looked_up) b_.prefetch(further.source(load));
  }

  RoutineBuilder& b_;
  const ListedRoutine& routine_;
  const Sweep& sweep_;
  Cursor start_;
  Value entries_;
  Value bounds_;
  Value task_;
  Value begin_;
  Value end_;
};

}  // namespace

void ListedRoutine::describe(Spec& spec) {
  spec.fix('l');
  sweep.describe(spec);
  spec.fix(looked_up, is_grouped, word, head);
  spec.pass(entries, bounds, updates, piece, buckets, skipped_key, is_first_run, head_bytes);
}

void ListedRoutine::emit(RoutineBuilder& b) const {
  ListedEmitter emitter(b, *this);
  is_grouped ? emitter.emit_groups() : emitter.emit_buckets();
}

std::vector<std::string_view> ListedRoutine::techniques() const {
  return {is_grouped ? "grouped updates" : "owned buckets"};
}

std::string ListedRoutine::to_string() const {
  return sweep.to_string("for each update that is listed with key i0");
}

}  // namespace ixjit::cpu
