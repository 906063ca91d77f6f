#include "codegen/cuda/scatter/updates.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit::cuda {
namespace {

Ref append_instruction(Code& code, Instruction instruction) {
  code.push_back(std::move(instruction));
  return static_cast<Ref>(code.size() - 1);
}

std::ptrdiff_t count_checks(const Code& code) {
  return std::ranges::count(code, Op::check, &Instruction::op);
}

/// The loops that tell updates apart: those that are ordered, and those that an index depends on.
LoopSet row_loops(const Scatter& scatter) {
  LoopSet loops = indexed_loops(scatter);
  for (std::size_t loop = 0; loop < scatter.loops.size(); ++loop) {
    if (scatter.loops[loop].ordered) loops |= loop_bit(loop);
  }
  return loops;
}

std::vector<std::int64_t> joined(std::vector<std::int64_t> outer,
                                 const std::vector<std::int64_t>& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

std::vector<std::int64_t> with_items(const Updates& updates, std::int64_t items) {
  std::vector<std::int64_t> extents = updates.columns;
  extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(updates.outer_columns), items);
  return extents;
}

}  // namespace

Updates::Updates(const Scatter& scatter)
    : code(scatter.code),
      value(scatter.value),
      guard(scatter.guard),
      reducer{scatter.code[scatter.value].dtype, scatter.reduction.reduce,
              scatter.reduction.include_self} {
  const LoopSet in_rows = row_loops(scatter);
  Instruction at{.is_address = true};
  Instruction numbering{.strides = std::vector<Number>(scatter.loops.size())};
  for (const Scatter::Loop& loop : scatter.loops) at.strides.push_back(loop.stride);
  for (const Scatter::Coordinate& coordinate : scatter.coordinates) {
    at.addends.push_back({coordinate.stride, coordinate.at});
  }
  for (std::size_t axis = scatter.coordinates.size(); axis-- > 0;) {
    const Scatter::Coordinate& coordinate = scatter.coordinates[axis];
    numbering.addends.push_back({std::exchange(keys, keys * coordinate.extent), coordinate.at});
  }
  for (std::size_t loop = scatter.loops.size(); loop-- > 0;) {
    if ((in_rows & loop_bit(loop)) == 0 || scatter.loops[loop].ordered) continue;
    numbering.strides[loop] = std::exchange(keys, keys * scatter.loops[loop].extent);
  }
  key = append_instruction(code, std::move(numbering));
  place = append_place(code, reducer.dtype, scatter.destination,
                       append_instruction(code, std::move(at)));

  for (std::size_t loop = 0; loop < scatter.loops.size(); ++loop) {
    const bool is_row = (in_rows & loop_bit(loop)) != 0;
    if (is_row) move_loop(code, loop, rows.size());
    const bool steps_further =
        std::ranges::any_of(scatter.coordinates, [&](const auto& coordinate) {
          return std::abs(coordinate.stride.value) < std::abs(scatter.loops[loop].stride.value);
        });
    if (!is_row && steps_further && outer_columns == columns.size()) ++outer_columns;
    (is_row ? rows : columns).push_back(scatter.loops[loop].extent);
  }
  if (rows.empty()) {
    insert_loop(code, 0);
    rows.push_back(1);
  }
}

std::int64_t Updates::row_length() const { return Box(joined({1}, columns)).steps(); }

bool Updates::wide() const {
  return std::max(keys, count()) > std::numeric_limits<std::int32_t>::max();
}

bool Updates::keys_check_everything() const {
  std::array roots = {key, guard};
  return count_checks(needed_by(code, roots)) == count_checks(code);
}

KeyFinder::KeyFinder(const Updates& updates, const Alignments& alignments)
    : rows(updates.rows), key(updates.key), guard(updates.guard), no_key(updates.keys) {
  std::array roots = {key, guard};
  Code code = needed_by(updates.code, roots);
  std::tie(key, guard) = std::pair(roots[0], roots[1]);
  for (std::size_t column = 0; column < updates.columns.size(); ++column) {
    erase_loop(code, rows.rank());
  }
  routine = {std::move(code), updates.rows, std::vector<std::int64_t>(rows.rank(), 1), rows.rank(),
             alignments};
}

Text KeyFinder::emit(Source& source, const Text& update) const {
  Evaluation evaluation(source, routine, {rows.coordinates(source, update)});
  Text found = evaluation.value(key);
  if (guard == no_ref) return found;
  return source.let("i64",
                    fmt::format("{} ? {} : {}", evaluation.value(guard), found, text_of(no_key)));
}

void KeyFinder::list(Spec& spec) {
  spec.fix(key);
  spec.fix(guard);
  spec.pass(no_key);
  rows.list(spec);
  routine.list(spec);
}

RowMover::RowMover(const Updates& updates, std::int64_t items, std::int64_t word,
                   const Alignments& alignments)
    : rows(updates.rows),
      work(with_items(updates, items)),
      item_depth(updates.outer_columns),
      value(updates.value),
      guard(updates.guard),
      place(updates.place),
      key(updates.key),
      reducer(updates.reducer) {
  const std::vector<std::int64_t> extents = joined(updates.rows, updates.columns);
  std::vector<std::int64_t> tile(extents.size(), 1);
  for (const std::int64_t bytes : {widest_word, narrow_word}) {
    const std::int64_t wanted = std::min(bytes, word) / size_of(reducer.dtype);
    if (item_depth == updates.columns.size() || wanted <= 1 || extents.back() % wanted != 0) {
      continue;
    }
    tile.back() = wanted;
    routine = {updates.code, extents, tile, extents.size(), alignments};
    if (routine.accesses[place].word == bytes) return;
  }
  tile.back() = 1;
  routine = {updates.code, extents, tile, extents.size(), alignments};
}

Launch RowMover::launch(std::string schedule) const {
  std::string details =
      fmt::format("{} over {}: {} steps a thread\n", schedule, work.describe(), lanes());
  return {.schedule = std::move(schedule),
          .details = std::move(details),
          .checks = routine.checks(),
          .blocks = ceil_div(work.steps() / lanes(), block_threads)};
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

Evaluation RowMover::evaluate(Source& source, const Text& update, const Thread& thread) const {
  Coordinates origin = rows.coordinates(source, update);
  origin.insert(origin.end(), thread.columns.begin(), thread.columns.end());
  return {source, routine, {std::move(origin)}};
}

void RowMover::list(Spec& spec) {
  for (const Ref root : {value, guard, place, key}) spec.fix(root);
  reducer.list(spec);
  rows.list(spec);
  spec.fix(item_depth);
  work.list(spec, item_depth);
  routine.list(spec);
}

}  // namespace ixjit::cuda
