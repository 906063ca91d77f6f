// The general scatter: sort the updates by key, then reduce each run of equal keys in order.
//
// The sorted entries are cut into chunks, and a thread reduces one run as far as its chunk goes.
// A run that crosses a cut is carried to the next level, where each chunk has two entries: one for
// the run that came in and one for the run that goes out. So a hot key is reduced as a tree, whose
// shape depends on the indices alone.
//
// A plan has the levels that its largest call can need. Each call runs those that a plan for its
// own count of updates would have, so the tree does not depend on the plan either.

#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/scatter/sort.hpp"
#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {
namespace {

/// The longest walk of a thread; each level is then 16 times shorter than the one before.
constexpr std::int64_t chunk_entries = 32;
/// A level this short is one chunk: a longer walk costs less than another launch.
constexpr std::int64_t last_level_entries = 128;

struct FindKeys {
  KeyFinder finder;
  Entries entries;

  void describe(Spec& spec) {
    finder.describe(spec);
    entries.describe(spec);
  }

  void emit(Source& source) const {
    const std::string_view type = entries.field_type();
    entries.declare(source, "entries");
    source.line("const {} update = {};", type, thread_number(type));
    source.lines("if (update >= entries_count) return;");
    source.line("entries[update] = {{{}({}), update}};", type, finder.emit(source, "update"));
  }
};

/// Sorted entries. After the first level, each stands for `weights` participants whose row of
/// `partials` is reduced so far. One of no weight only fills the gap in a run that spans a chunk.
struct Level {
  Entries entries;
  Address weights = {};
  Address partials = {};

  void describe(Spec& spec) {
    entries.describe(spec);
    spec.pass(weights, partials);
  }

  void declare(Source& source, std::string_view name, const Reducer& reducer) const {
    entries.declare(source, name);
    source.name("i64", fmt::format("{}_weights", name), weights);
    source.name(type_of(reducer.total_dtype()), fmt::format("{}_partials", name), partials);
  }
};

struct ReduceRuns {
  RowMover mover;
  bool first_level;
  Level from;
  Level to;
  Number chunk;
  Number row_length;

  void describe(Spec& spec) {
    spec.fix(first_level);
    spec.pass(chunk, row_length);
    mover.describe(spec);
    from.describe(spec);
    to.describe(spec);
  }

  void emit(Source& source) const {
    const RowMover::Thread thread = mover.find_thread(source);
    find_run(source, thread);
    const std::vector<Text> totals = reduce_run(source, thread);
    source.when("opens && closes", [&] {
      std::vector<Text> results;
      results.reserve(totals.size());
      for (const Text& total : totals) {
        results.push_back(evaluate(source, finish_of(mover.reducer, DType::i64), total, "weight"));
      }
      mover.evaluation_at(source, "head.update", thread).store(mover.place, std::move(results));
      source.lines("return;");
    });
    source.lines(R"(
const u64 carried = 2 * u64(begin / chunk) + opens;
if (column == 0) {
  to[carried].update = head.update;
  to_weights[carried] = weight;
  if (!opens && !closes) to_weights[carried + 1] = 0;
})");
    for (std::size_t lane = 0; lane < totals.size(); ++lane) {
      source.line("to_partials[carried * row_length + column + {}] = {};", lane, totals[lane]);
    }
  }

  /// Only a thread at the head of a run, or of a chunk, goes on.
  void find_run(Source& source, const RowMover::Thread& thread) const {
    const std::string_view type = from.entries.field_type();
    from.declare(source, "from", mover.reducer);
    to.declare(source, "to", mover.reducer);
    source.name(type, "chunk", chunk);
    source.name(type, "no_key", mover.numbering.keys);
    source.name("u64", "row_length", row_length);
    source.line("const {} begin = {};", type, thread.item);
    source.line("const {} column = {};", mover.work.step_type(), thread.column);
    source.lines(R"(
const auto head = from[begin];
const bool opens = begin == 0 || from[begin - 1].key != head.key;
const bool starts_chunk = (begin & (chunk - 1)) == 0;
const auto cut = (begin | (chunk - 1)) + 1;
if (starts_chunk && column == 0 && to_count > 0) {
  const bool goes_on = cut < from_count && from[cut - 1].key == from[cut].key;
  to[begin / chunk * 2].key = opens ? no_key : head.key;
  to[begin / chunk * 2 + 1].key = goes_on ? from[cut].key : no_key;
}
if (head.key == no_key || !(opens || starts_chunk)) return;
auto end = begin + 1;
while (end < cut && end < from_count && from[end].key == head.key) ++end;
const bool closes = end == from_count || from[end].key != head.key;)");
  }

  /// Gives a variable a lane, and leaves the number of participants in `weight`.
  std::vector<Text> reduce_run(Source& source, const RowMover::Thread& thread) const {
    const Reducer& reducer = mover.reducer;
    std::vector<Text> totals = fetch(source, "begin", thread);
    for (Text& total : totals) total = source.variable(type_of(reducer.total_dtype()), total);
    source.line("i64 weight = {};", first_level ? "end - begin" : "from_weights[begin]");
    if (first_level && reducer.reads_destination()) {
      source.when("opens", [&] {
        const std::vector<Text> own =
            mover.evaluation_at(source, "head.update", thread).values(mover.place);
        for (std::size_t lane = 0; lane < totals.size(); ++lane) {
          const Text first = evaluate(source, lift_of(reducer), own[lane]);
          source.line("{} = {};", totals[lane],
                      evaluate(source, combine_of(reducer), first, totals[lane]));
        }
        source.lines("++weight;");
      });
    }
    source.line("#pragma unroll {}", first_level ? 4 : 1);
    source.scope("for (auto next = begin + 1; next < end; ++next)", [&] {
      if (!first_level) {
        source.lines("if (from_weights[next] == 0) continue;\nweight += from_weights[next];");
      }
      const std::vector<Text> parts = fetch(source, "next", thread);
      for (std::size_t lane = 0; lane < totals.size(); ++lane) {
        source.line("{} = {};", totals[lane],
                    evaluate(source, combine_of(reducer), totals[lane], parts[lane]));
      }
    });
    return totals;
  }

  /// What one entry brings to each lane.
  std::vector<Text> fetch(Source& source, std::string_view entry,
                          const RowMover::Thread& thread) const {
    std::vector<Text> parts;
    if (first_level) {
      parts = mover.evaluation_at(source, fmt::format("from[{}].update", entry), thread)
                  .values(mover.value);
      for (Text& part : parts) part = evaluate(source, lift_of(mover.reducer), part);
      return parts;
    }
    for (std::int64_t lane = 0; lane < mover.lanes(); ++lane) {
      parts.push_back(
          source.let(type_of(mover.reducer.total_dtype()),
                     fmt::format("from_partials[{} * row_length + column + {}]", entry, lane)));
    }
    return parts;
  }
};

Entries group_by_key(const KeyFinder& finder, Launches& launches) {
  const Numbering& numbering = finder.numbering;
  const Entries entries =
      Entries{.wide = numbering.wide}.another(numbering.updates.steps(), launches);
  launches.add(FindKeys{finder, entries},
               {.schedule = "find keys",
                .checks = finder.tile.checks(),
                .blocks = per_call::divide_up(entries.count, block_threads)});
  return schedule_sort(entries, numbering.keys - (finder.guard == no_ref ? 1 : 0), launches);
}

Size entries_carried_from(Size count) {
  return is_below(count, last_level_entries + 1) ? Size(0) : 2 * ceil_div(count, chunk_entries);
}

std::int64_t chunk_for(std::int64_t count, std::int64_t /*unused*/) {
  return count <= last_level_entries ? last_level_entries : chunk_entries;
}

/// For the largest call that there can be.
std::int64_t count_levels(const Entries& sorted) {
  std::int64_t levels = 0;
  for (Size count = sorted.most(sorted.count); count > 0; count = entries_carried_from(count)) {
    ++levels;
  }
  return levels;
}

void schedule_levels(const RowMover& mover, const Entries& sorted, Launches& launches) {
  const Size row_length = mover.numbering.column_count;
  const std::int64_t levels = count_levels(sorted);
  Level from{sorted};
  Size count = sorted.count;  // of this level's entries, in a call that reaches it
  for (std::int64_t level = 0; level < levels; ++level) {
    const Size carried = level + 1 < levels ? entries_carried_from(count) : Size(0);
    Level to{sorted.another(carried, launches), launches.scratch(carried, sizeof(std::int64_t)),
             launches.scratch(carried * row_length, size_of(mover.reducer.total_dtype()))};
    to.entries.count = per_call::only_if(per_call::less(last_level_entries, count), carried);
    if (level == 0) from.weights = from.partials = to.weights;  // unused, but a real address

    const RowMover fewer = mover.over(count);
    Launch launch = fewer.launch(level == 0 ? "reduce groups" : "merge groups");
    launch.blocks = per_call::only_if(from.entries.count, launch.blocks);
    launches.add(ReduceRuns{fewer, level == 0, from, to, applied(chunk_for, count), row_length},
                 std::move(launch));
    from = to;
    count = carried;
  }
}

}  // namespace

void schedule_groups(const Bands& bands, const KeyFinder& finder, Launches& launches) {
  const Entries sorted = group_by_key(finder, launches);
  const RowMover mover(bands, widest_word, launches.premises());
  launches.in_one_module([&] { schedule_levels(mover, sorted, launches); });
}

}  // namespace ixjit::cuda
