// Spells out a MoveRoutine, loop by loop.

#include <algorithm>
#include <bit>

#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/prefetch.hpp"
#include "codegen/cpu/move/schedule.hpp"
#include "codegen/cpu/move/streaming.hpp"
#include "codegen/cpu/move/transpose.hpp"
#include "codegen/cpu/move/vectors.hpp"

namespace ixjit::cpu {
namespace {

using Share = LoopSchedule::Share;

/// A baked run of up to this many steps of its loop is written out without one.
constexpr std::int64_t most_unrolled_steps = 4;

/// From this many bytes, a run repays one more store to have none of the others straddle a line.
/// Where a vector is a line, every one of them would.
std::int64_t least_aligned_run(const CpuTarget& target) {
  return target.vector_bytes == cache_line_bytes ? 256 : 512;
}

/// Emits a loop, unless it or one that it holds alone has no steps. Those that tasks divide have.
void unless_empty(RoutineBuilder& b, const Nest& head, const LoopSchedule& schedule,
                  const Builder::Body& emit) {
  std::vector<Number> extents;
  const Nest* nest = &head;
  for (const LoopSchedule* loop = &schedule;; loop = &loop->inner.front()) {
    if (loop->share == Share::whole) extents.push_back(nest->extent);
    if (!holds_one_loop(*nest)) break;
    nest = &nest->inner.front();
  }
  b.unless_empty(extents, emit);
}

/// Emits one loop, given a cursor for each statement in it, none of which has entered it yet.
class LoopEmitter {
 public:
  LoopEmitter(const Nest& nest, const LoopSchedule& loop, std::span<const Cursor> cursors)
      : nest_(nest), loop_(loop), cursors_(cursors), b_(cursors.front().builder()) {}

  void emit() const {
    const std::size_t depth = cursors_.front().depth();
    if (loop_.share == Share::one_step) return step(b_.box_begin(depth));

    if (loop_.transposition) return transposition(*loop_.transposition);

    const auto [begin, end] = range_of(nest_, loop_, depth);
    if (loop_.streaming) {
      emit_streamed(nest_, *loop_.streaming, cursors_, begin, end,
                    [&](std::span<const Cursor> buffered, Value from, Value to) {
                      LoopEmitter(nest_, loop_, buffered).steps(from, to);
                    });
    } else if (loop_.vectors && loop_.vectors->by_memcpy) {
      const Statement& statement = nest_.statements.front();
      const Value skipped = begin * width_of(statement);
      b_.copy_bytes(cursors_.front().destination() + skipped,
                    cursors_.front().source(statement.value) + skipped,
                    (end - begin) * width_of(statement));
    } else if (loop_.vectors && is_short_and_baked(*loop_.vectors)) {
      unrolled_vectors(*loop_.vectors);
    } else {
      steps(begin, end);
    }
  }

 private:
  StepRange range_of(const Nest& nest, const LoopSchedule& loop, std::size_t depth) const {
    if (loop.share == Share::whole) return {b_.number(0), b_.value_of(nest.extent)};
    return {b_.box_begin(depth), b_.box_end(depth)};
  }

  void transposition(const Transposition& tile) const {
    std::vector<StepRange> ranges;
    const Nest* nest = &nest_;
    for (const LoopSchedule* loop = &loop_;; loop = &loop->inner.front()) {
      ranges.push_back(range_of(*nest, *loop, cursors_.front().depth() + ranges.size()));
      if (nest->inner.empty()) break;
      nest = &nest->inner.front();
    }
    emit_transposition(nest->statements.front(), tile, cursors_.front(), ranges);
  }

  /// Whether the last vector may overlap the one before it, in place of a scalar tail.
  bool may_repeat() const { return std::ranges::none_of(nest_.statements, &Statement::in_place); }

  bool is_short_and_baked(const Vectors& vectors) const {
    return nest_.extent.baked() && !vectors.is_tile() &&
           nest_.extent <= (are_plain() ? most_unrolled_steps : 1) * vectors.steps;
  }

  bool are_plain() const {
    return std::ranges::all_of(
        nest_.statements, [](const Statement& statement) { return is_straight_copy(statement); });
  }

  bool follows_later_row() const {
    return std::ranges::count(loop_.prefetches, Prefetch::Kind::follow, &Prefetch::kind) > 0;
  }

  void step(Value index) const {
    std::vector<Cursor> entered;
    for (const Cursor& cursor : cursors_) entered.push_back(cursor.enter(index));
    if (loop_.is_serial()) prefetch(index, entered);
    std::span<const Cursor> rest = entered;
    for (const Statement& statement : nest_.statements) {
      if (statement.at != no_ref) {
        b_.store(rest.front().destination(), rest.front().value(statement.value));
      }
      rest = rest.subspan(1);
    }
    for (std::size_t k = 0; k < nest_.inner.size(); ++k) {
      const std::size_t count = count_statements(nest_.inner[k]);
      const auto emit = [&] {
        LoopEmitter(nest_.inner[k], loop_.inner[k], rest.first(count)).emit();
      };
      holds_one_loop(nest_) ? emit() : unless_empty(b_, nest_.inner[k], loop_.inner[k], emit);
      rest = rest.subspan(count);
    }
  }

  void prefetch(Value index, std::span<Cursor> entered = {}) const {
    const bool ends_with_task = loop_.reads_task_buffer && loop_.share == Share::block;
    const Value end =
        ends_with_task ? b_.box_end(cursors_.front().depth()) : b_.value_of(nest_.extent);
    emit_prefetches(loop_.prefetches, cursors_, index, end, entered);
  }

  /// The range is never empty.
  void steps(Value begin, Value end) const {
    if (!loop_.vectors) {
      return b_.loop_at_least_once(begin, end, 1, [&](Value index) { step(index); });
    }
    const Vectors& vectors = *loop_.vectors;
    const auto whole_vectors = [&](Value index) {
      prefetch(index);
      emit_vectors(nest_, vectors, cursors_, index, vectors.steps, vectors.lanes);
    };
    const auto long_loop = [&] {
      const Value last = end - vectors.steps;
      if (!vectors.is_tile() && are_plain()) {
        const Value from = align_run(vectors, begin, end);
        b_.loop(from, last, vectors.steps, whole_vectors);
        return finish_run(vectors, from, end);
      }
      // A longer body is emitted once, and its last step goes back to end with the range.
      b_.loop_at_least_once(begin, end, vectors.steps,
                            [&](Value index) { whole_vectors(min(index, last)); });
    };
    const auto short_loop = [&] {
      if (follows_later_row()) {
        for (const Value index : {begin, end - 1}) prefetch(index);
      }
      if (!vectors.is_tile() && are_plain())
        return short_run(vectors, begin, end, vectors.steps / 2);
      b_.loop_at_least_once(begin, end, 1, [&](Value index) { step(index); });
    };
    if (!may_repeat()) {
      const Value tail = end - ((end - begin) & (vectors.steps - 1));
      b_.loop(begin, tail, vectors.steps, whole_vectors);
      b_.loop(tail, end, 1, [&](Value index) { step(index); });
    } else if (vectors.long_enough) {
      long_loop();
    } else if (vectors.any_length) {
      b_.when(end - begin >= vectors.steps, long_loop, short_loop);
    } else {
      short_loop();
    }
  }

  /// Starts a long run with one vector, and gives the first step whose store is aligned.
  Value align_run(const Vectors& vectors, Value begin, Value end) const {
    const Statement& statement = nest_.statements.front();
    const std::int64_t width = width_of(statement);
    const std::int64_t least_steps = least_aligned_run(b_.target()) / width;
    const bool is_short = nest_.extent.baked() && nest_.extent < least_steps;
    if (statement.at == no_ref || is_short) return begin;  // which keeps a baked tail a constant
    const Variable first(begin);
    b_.when(end - begin >= least_steps, [&] {
      emit_vectors(nest_, vectors, cursors_, begin, vectors.lanes, vectors.lanes);
      const Value start = reinterpret(cursors_.front().destination() + begin * width, DType::i64);
      first.set(begin + (-start & (vectors.lanes * width - 1)) / width);
    });
    return first.get();
  }

  /// The last 1 to `steps` steps of a long run: only as many vectors as they need.
  void finish_run(const Vectors& vectors, Value begin, Value end) const {
    const Value left = ((end - begin - 1) & (vectors.steps - 1)) + 1;
    prefetch(end - left);
    for (int back = vectors.steps; back > 0; back -= vectors.lanes) {
      const auto vector = [&] {
        emit_vectors(nest_, vectors, cursors_, end - back, vectors.lanes, vectors.lanes);
      };
      back == vectors.lanes ? vector() : b_.when(left > back - vectors.lanes, vector);
    }
  }

  /// Fewer than twice `size` steps: one vector from each end, of the largest size that fits.
  void short_run(const Vectors& vectors, Value begin, Value end, int size) const {
    if (size == 1) return step(begin);
    const auto both_ends = [&] {
      for (const Value index : {begin, end - size}) {
        emit_vectors(nest_, vectors, cursors_, index, size, std::min(size, vectors.lanes));
      }
    };
    b_.when(end - begin >= size, both_ends, [&] { short_run(vectors, begin, end, size / 2); });
  }

  void unrolled_vectors(const Vectors& vectors) const {
    const std::int64_t extent = nest_.extent;
    for (std::int64_t done = 0; done < extent;) {
      const auto left = static_cast<std::uint64_t>(extent - done);
      const std::uint64_t covering = may_repeat() ? std::bit_ceil(left) : std::bit_floor(left);
      const auto lanes =
          static_cast<int>(std::min({covering, static_cast<std::uint64_t>(vectors.lanes),
                                     std::bit_floor(static_cast<std::uint64_t>(extent))}));
      const std::int64_t first = std::min(done, extent - lanes);
      emit_vectors(nest_, vectors, cursors_, b_.number(first), lanes, lanes);
      done = first + lanes;
    }
  }

  const Nest& nest_;
  const LoopSchedule& loop_;
  std::span<const Cursor> cursors_;
  RoutineBuilder& b_;
};

}  // namespace

void MoveRoutine::emit(RoutineBuilder& b) const {
  unless_empty(b, nest, schedule, [&] {
    std::vector<Cursor> cursors;
    for_each_statement(nest, [&](const Statement& each) { cursors.emplace_back(b, each); });
    LoopEmitter(nest, schedule, cursors).emit();
  });
}

}  // namespace ixjit::cpu
