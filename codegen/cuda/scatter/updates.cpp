#include "codegen/cuda/scatter/updates.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cuda {

Extents extents_of(const Scatter& scatter, LoopSet loops) {
  Extents extents;
  for (std::size_t depth = 0; depth < scatter.loops.size(); ++depth) {
    if ((loops & loop_bit(depth)) != 0) extents.push_back(scatter.loops[depth].extent);
  }
  return extents;
}

Numbering::Numbering(const Bands& bands, Narrowing& narrowing) {
  const Scatter& scatter = bands.scatter;
  const LoopSet indexed = indexed_loops(scatter);
  Size count = 1;
  key.strides.resize(scatter.loops.size());
  for (std::size_t axis = scatter.coordinates.size(); axis-- > 0;) {
    const Scatter::Coordinate& coordinate = scatter.coordinates[axis];
    key.addends.push_back({std::exchange(count, count * coordinate.extent), coordinate.at});
  }
  for (std::size_t depth = scatter.loops.size(); depth-- > 0;) {
    const auto& [extent, stride, ordered] = scatter.loops[depth];
    if (depth + 1 == bands.first_update) keys_a_batch = count;
    if (extent.is(1)) continue;
    if (!ordered && (indexed & loop_bit(depth)) == 0) {
      columns |= loop_bit(depth);
      column_count *= extent;
      continue;
    }
    loops |= loop_bit(depth);
    if (!ordered) key.strides[depth] = std::exchange(count, count * extent);
  }
  keys = count;
  if (bands.first_update == 0) keys_a_batch = count;
  if (loops != 0) updates = Box(extents_of(scatter, loops), narrowing);
  wide = updates.wide() || !narrowing.fits(keys);
}

Coordinates Numbering::origin(Source& source, const Text& update,
                              const Coordinates& at_columns) const {
  const Coordinates at_update = updates.coordinates(source, update);
  auto next = at_update.begin();
  auto next_column = at_columns.begin();
  Coordinates origin(std::bit_width(loops | columns), "0");
  for (std::size_t depth = 0; depth < origin.size(); ++depth) {
    if ((loops & loop_bit(depth)) != 0) origin[depth] = *next++;
    if ((columns & loop_bit(depth)) != 0 && !at_columns.empty()) origin[depth] = *next_column++;
  }
  return origin;
}

void Numbering::describe(Spec& spec) {
  spec.fix(loops, columns);
  spec.pass(keys);
  updates.describe(spec);
}

KeyFinder::KeyFinder(const Bands& bands, Premises& premises)
    : numbering(bands, premises.narrowing) {
  Code code = bands.scatter.code;
  std::vector<Ref> roots = {append(code, numbering.key), bands.scatter.guard};
  const std::vector<LoopSet> needs = dependencies(code);
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op == Op::check && (needs[ref] & numbering.columns) == 0) roots.push_back(ref);
  }
  code = needed_by(code, roots);
  key = roots[0];
  guard = roots[1];
  const Extents extents = extents_of(bands.scatter);
  tile = {std::move(code), extents, std::vector<std::int64_t>(extents.size(), 1), extents.size(),
          premises};
}

Text KeyFinder::emit(Source& source, const Text& update) const {
  Evaluation evaluation(source, tile, {numbering.origin(source, update)});
  for (Ref ref = 0; ref < std::ssize(tile.code); ++ref) {
    if (tile.code[ref].op == Op::check) evaluation.value(ref);
  }
  Text found = evaluation.value(key);
  if (guard == no_ref) return found;
  return source.let(
      "i64", fmt::format("{} ? {} : {}", evaluation.value(guard), found, text_of(numbering.keys)));
}

void KeyFinder::describe(Spec& spec) {
  spec.fix(key, guard);
  numbering.describe(spec);
  tile.describe(spec);
}

RowMover::RowMover(const Bands& bands, std::int64_t word, Premises& premises)
    : numbering(bands, premises.narrowing),
      value(bands.scatter.value),
      guard(bands.scatter.guard),
      reducer(bands.reducer) {
  const Scatter& scatter = bands.scatter;
  // With no index, few items are at work at once, so a warp fills only across batches.
  if (!scatter.coordinates.empty())
    item_depth = std::popcount(numbering.columns & ~loops_from(bands.first_update));
  Extents threads = extents_of(scatter, numbering.columns);
  threads.insert(threads.begin() + static_cast<std::ptrdiff_t>(item_depth),
                 numbering.updates.steps());
  work = Box(threads, premises.narrowing);

  Code code = scatter.code;
  key = append(code, numbering.key);
  place = append_load(code, reducer.dtype, scatter.destination.pointer,
                      append(code, destination_sum(scatter)));
  const Extents extents = extents_of(scatter);
  std::vector<std::int64_t> steps(extents.size(), 1);
  for (const std::int64_t bytes : {widest_word, narrow_word}) {
    const std::int64_t wanted = std::min(bytes, word) / size_of(reducer.dtype);
    if (wanted <= 1 || !exact_quotient(extents.back(), wanted)) continue;
    steps.back() = wanted;
    tile = {code, extents, steps, extents.size(), premises};
    if (tile.accesses[place].word == bytes) return;
  }
  steps.back() = 1;
  tile = {code, extents, steps, extents.size(), premises};
}

RowMover RowMover::over(Size items) const {
  RowMover fewer = *this;
  fewer.work = work.shrunk(item_depth, items);
  return fewer;
}

Launch RowMover::launch(std::string schedule) const {
  std::string details =
      fmt::format("{} over {}: {} steps a thread\n", schedule, work.to_string(), lanes());
  return {.schedule = std::move(schedule),
          .details = std::move(details),
          .checks = tile.checks(),
          .blocks = per_call::divide_up(work.steps(), lanes() * block_threads)};
}

RowMover::Thread RowMover::thread_at(Source& source, const Text& step) const {
  Coordinates at = work.coordinates(source, step);
  Thread thread{work.step_without(item_depth, at), at[item_depth]};
  at.erase(at.begin() + static_cast<std::ptrdiff_t>(item_depth));
  thread.columns = std::move(at);
  return thread;
}

RowMover::Thread RowMover::find_thread(Source& source) const {
  const std::string_view type = work.step_type();
  const Text step = source.let(type, fmt::format("{} * {}", thread_number(type), lanes()));
  source.line("if ({} >= {}({})) return;", step, type, text_of(work.steps()));
  return thread_at(source, step);
}

Evaluation RowMover::evaluation_at(Source& source, const Text& update, const Thread& thread) const {
  return {source, tile, {numbering.origin(source, update, thread.columns)}};
}

void RowMover::describe(Spec& spec) {
  spec.fix(value, guard, place, key);
  reducer.describe(spec);
  numbering.describe(spec);
  spec.fix(item_depth);
  work.describe(spec, item_depth);
  tile.describe(spec);
}

}  // namespace ixjit::cuda
