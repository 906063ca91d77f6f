// The general scatter: sort the updates by key, then reduce each group of equal keys.
//
// A tree stands over the sorted entries, with 16 children to a node. A first launch totals the
// nodes that lie within one group. In the second, a group's threads take its entries one by one at
// its two ends, and leap over the middle by the largest nodes. So a hot key is shared among many
// threads, in a way that depends on the indices alone.

#include <functional>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/scatter/sort.hpp"

namespace ixjit::cuda {
namespace {

/// A thread walks at most twice as many nodes of each level.
constexpr std::int64_t children = 16;
static_assert(children == 16, "the kernels' text spells it out");
/// With so few, a longer walk costs less than another launch.
constexpr std::int64_t most_entries_with_no_tree = 128;
constexpr std::int64_t rows_in_flight = 4;

/// A text for each lane of a thread's part of the row.
using Totals = std::vector<Text>;

struct Tree {
  RowMover mover;
  Entries sorted;
  Number leaves;     ///< the nodes whose children are entries
  Address partials;  ///< a row of totals for each node, level after level
  Number row_length;

  void describe(Spec& spec) {
    mover.describe(spec);
    sorted.describe(spec);
    spec.pass(leaves, partials, row_length);
  }

  /// `level` is where the nodes of the level at hand start, and `nodes` is their number.
  RowMover::Thread start(Source& source) const {
    RowMover::Thread thread = mover.find_thread(source);
    const std::string_view type = sorted.field_type();
    sorted.declare(source, "sorted");
    source.name(type, "no_key", mover.numbering.keys);
    source.name(type, "leaves", leaves);
    source.name(total_type(), "partials", partials);
    source.name("u64", "row_length", row_length);
    source.line("typedef {} Field;", type);
    source.line("const u64 column = {};", thread.column);
    source.lines("Field level = 0, nodes = leaves;");
    return thread;
  }

  std::string_view total_type() const { return type_of(mover.reducer.total_dtype()); }

  static Text partial(std::string_view node, std::size_t lane) {
    return fmt::format("partials[({}) * row_length + column + {}]", node, lane);
  }

  Totals of_entry(Source& source, std::string_view entry, const RowMover::Thread& thread) const {
    Totals parts = mover.evaluation_at(source, fmt::format("sorted[{}].update", entry), thread)
                       .values(mover.value);
    for (Text& part : parts) {
      part = source.variable(total_type(), evaluate(source, lift_of(mover.reducer), part));
    }
    return parts;
  }

  Totals of_node(Source& source, std::string_view node) const {
    Totals parts(mover.lanes());
    for (std::size_t lane = 0; lane < parts.size(); ++lane) {
      parts[lane] = source.variable(total_type(), partial(node, lane));
    }
    return parts;
  }

  /// What `Source::let` names must not change, so it is given a copy of each total.
  void add(Source& source, const Totals& totals, const Totals& parts,
           std::string_view counts = "true") const {
    for (std::size_t lane = 0; lane < totals.size(); ++lane) {
      const Text before = source.variable(total_type(), totals[lane]);
      const Text after = evaluate(source, combine_of(mover.reducer), before, parts[lane]);
      source.line("{} = {} ? {} : {};", totals[lane], counts, after, before);
    }
  }
};

/// A thread totals a leaf. The last of a node's children to arrive goes on to total that node.
struct TotalNodes : Tree {
  Address arrivals;  ///< a count for each thread's part of the row, of each node above the leaves

  void describe(Spec& spec) {
    Tree::describe(spec);
    spec.pass(arrivals);
  }

  void emit(Source& source) const {
    const RowMover::Thread thread = start(source);
    source.name("u32", "arrivals", arrivals);
    source.line("const Field leaf = {};", thread.item);
    source.lines(R"(
const Field key = sorted[leaf * 16].key;
if (key == no_key || sorted[leaf * 16 + 15].key != key) return;)");
    const Totals totals = of_entry(source, "leaf * 16", thread);
    for_other_children(source,
                       [&] { add(source, totals, of_entry(source, "leaf * 16 + k", thread)); });
    source.scope("for (u64 node = leaf, span = 16;;)", [&] {
      for (std::size_t lane = 0; lane < totals.size(); ++lane) {
        source.line("{} = {};", partial("level + node", lane), totals[lane]);
      }
      climb(source);
      for (std::size_t lane = 0; lane < totals.size(); ++lane) {
        source.line("{} = {};", totals[lane], partial("first_child", lane));
      }
      for_other_children(source, [&] { add(source, totals, of_node(source, "first_child + k")); });
    });
  }

  static void for_other_children(Source& source, const std::function<void()>& body) {
    source.lines("#pragma unroll 5");
    source.scope("for (u32 k = 1; k < 16; ++k)", body);
  }

  void climb(Source& source) const {
    source.lines(R"(
node /= 16, span *= 16;
const u64 first_child = level + node * 16;
level += nodes, nodes /= 16;
if (node >= nodes || sorted[node * span].key != key || sorted[node * span + span - 1].key != key) return;
__threadfence();)");
    source.line(
        "if (atomicAdd(&arrivals[((level - leaves + node) * row_length + column) / {}], 1u) < 15) "
        "return;",
        mover.lanes());
    source.lines("__threadfence();");
  }
};

/// Only the threads of a group's first entry go on.
struct ReduceGroups : Tree {
  void emit(Source& source) const {
    const RowMover::Thread thread = start(source);
    find_group(source, thread);
    const Totals totals = of_entry(source, "begin", thread);
    const Reducer& reducer = mover.reducer;
    if (reducer.reads_destination()) {
      Totals own = mover.evaluation_at(source, "head.update", thread).values(mover.place);
      for (Text& element : own) element = evaluate(source, lift_of(reducer), element);
      add(source, totals, own);
    }
    source.lines("Field low = begin + 1, high = end;");
    take_ends(source, totals, [&](const Text& at) { return of_entry(source, at, thread); });
    source.scope("for (; low < high; level += nodes, nodes /= 16)", [&] {
      take_ends(source, totals, [&](const Text& at) { return of_node(source, "level + " + at); });
    });

    const Text count =
        source.let("i64", fmt::format("end - begin + {:d}", reducer.reads_destination()));
    Totals results;
    for (const Text& total : totals) {
      results.push_back(evaluate(source, finish_of(reducer, DType::i64), total, count));
    }
    mover.evaluation_at(source, "head.update", thread).store(mover.place, std::move(results));
  }

  /// Its end is found by steps that double, and then halve.
  static void find_group(Source& source, const RowMover::Thread& thread) {
    source.line("const Field begin = {};", thread.item);
    source.lines(R"(
const auto head = sorted[begin];
if (head.key == no_key || (begin > 0 && sorted[begin - 1].key == head.key)) return;
Field end = begin + 1, step = 1;
for (; end + step <= sorted_count && sorted[end + step - 1].key == head.key; step *= 2) end += step;
while (step /= 2) {
  if (end + step <= sorted_count && sorted[end + step - 1].key == head.key) end += step;
})");
  }

  /// Adds those of `low..high` that have no parent within it, and leaves the range at the parents.
  void take_ends(Source& source, const Totals& totals,
                 const std::function<Totals(const Text&)>& fetch) const {
    source.lines(R"(
const Field up = (low + 15) / 16, down = leaves > 0 ? high / 16 : 0;
const Field leap = up < down ? (down - up) * 16 : 0, stop = high - leap;)");
    source.scope(fmt::format("for (Field k = low; k < stop; k += {})", rows_in_flight), [&] {
      std::vector<Totals> rows;
      for (std::int64_t ahead = 0; ahead < rows_in_flight; ++ahead) {
        const Text next = source.let("Field", fmt::format("k + {0} < stop ? k + {0} : k", ahead));
        rows.push_back(
            fetch(source.let("Field", fmt::format("{0} < up * 16 ? {0} : {0} + leap", next))));
      }
      for (std::size_t ahead = 0; ahead < rows.size(); ++ahead) {
        add(source, totals, rows[ahead], fmt::format("k + {} < stop", ahead));
      }
    });
    source.lines("low = up, high = down;");
  }
};

}  // namespace

void schedule_groups(const Bands& bands, const KeyFinder& finder, Launches& launches) {
  const RowMover mover(bands, widest_word, launches.premises());
  const Size count = finder.numbering.updates.steps();
  const Size row_length = mover.numbering.column_count;
  const Size has_tree = per_call::less(most_entries_with_no_tree, count);
  const Size leaves = has_tree.is(0) ? Size(0) : floor_div(count, children);
  const Size upper_nodes = floor_div(leaves, children - 1);

  const Address arrivals = launches.zeroed_scratch(
      upper_nodes * floor_div(row_length, mover.lanes()), sizeof(std::uint32_t));
  const Entries sorted = schedule_sort(finder, launches);
  const Address partials =
      launches.scratch((leaves + upper_nodes) * row_length, size_of(mover.reducer.total_dtype()));
  const auto tree_for = [&](const RowMover& threads) {
    return Tree{threads, sorted, per_call::only_if(has_tree, leaves), partials, row_length};
  };

  launches.in_one_module([&] {
    if (!leaves.is(0)) {
      const RowMover over_leaves = mover.over(leaves);
      Launch launch = over_leaves.launch("total nodes");
      launch.blocks = per_call::only_if(has_tree, launch.blocks);
      launches.add(TotalNodes{tree_for(over_leaves), arrivals}, std::move(launch));
    }
    Launch launch = mover.launch("reduce groups");
    launch.loads_in_a_loop = true;
    launches.add(ReduceGroups{tree_for(mover)}, std::move(launch));
  });
}

}  // namespace ixjit::cuda
