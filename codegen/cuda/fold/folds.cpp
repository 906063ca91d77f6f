// A crew takes a whole range. If one may be long, a first launch totals its whole chunks, a crew
// for each.

#include "codegen/cuda/fold/folds.hpp"

#include <bit>

#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/emit/primitives.hpp"
#include "codegen/cuda/fold/crew.hpp"
#include "codegen/terms/reductions.hpp"

namespace ixjit::cuda {
namespace {

/// The steps that a thread loads before it adds them up.
constexpr std::int64_t steps_in_flight = 4;

/// The steps of a chunk, for each thread of its crew.
constexpr std::int64_t least_thread_steps = 256;

/// So many threads fill any GPU, with no chunks.
constexpr std::int64_t enough_threads = 1 << 16;

/// About the root of the steps, so that neither launch is long.
template <std::int64_t threads>
std::int64_t chunk_of(std::int64_t steps, std::int64_t lines) {
  const int bits = std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(steps, 1)));
  if (lines >= enough_threads / threads) return std::max<std::int64_t>(steps, 1);
  return std::max(least_thread_steps * threads, std::int64_t{1} << (bits / 2));
}

/// One for each column. A float sum keeps the error of each addition.
class Totals {
 public:
  Totals(Source& source, const Crew& crew, bool is_running) : source_(source), crew_(crew) {
    const Reducer& reducer = crew.reducer;
    const bool is_rounded = (reducer.reduce == Reduce::add || reducer.reduce == Reduce::mean) &&
                            (is_float(reducer.dtype) || is_complex(reducer.dtype));
    for (std::int64_t column = 0; column < crew.columns(); ++column) {
      values.push_back(source.variable(crew.total_type(), identity()));
      if (is_rounded && !is_running) errors_.push_back(source.variable(crew.total_type(), "{}"));
    }
  }

  Text identity() const { return evaluate(source_, identity_of(crew_.reducer), "", ""); }

  void add(std::size_t column, const Text& more) {
    if (!errors_.empty()) {
      const Text error = evaluate(source_, rounding_error_of(crew_.reducer.total_dtype()),
                                  source_.variable(crew_.total_type(), values[column]), more);
      source_.line("{} = {};", errors_[column], crew_.combined(source_, errors_[column], error));
    }
    source_.line("{} = {};", values[column], crew_.combined(source_, values[column], more));
  }

  /// Each lane takes its share of `from..to`.
  void add_steps(const Coordinates& free, const Text& from, const Text& to) {
    const std::int64_t stride = crew_.threads;
    source_.scope(
        fmt::format("for (i64 step = {} + lane; step < {}; step += {})", from, to,
                    stride * steps_in_flight),
        [&] {
          std::vector<Text> exists;
          std::vector<Text> steps;
          for (std::int64_t ahead = 0; ahead < stride * steps_in_flight; ahead += stride) {
            exists.push_back(fmt::format("step + {} < {}", ahead, to));
            steps.push_back(
                source_.let("i64", fmt::format("{} ? step + {} : step", exists.back(), ahead)));
          }
          const std::vector<Text> all = crew_.values_at(source_, free, steps);
          for (std::size_t column = 0; column < values.size(); ++column) {
            Text run = all[column];
            for (std::size_t k = 1; k < steps.size(); ++k) {
              const Text both = crew_.combined(source_, run, all[k * values.size() + column]);
              run = source_.let(crew_.total_type(),
                                fmt::format("{} ? {} : {}", exists[k], both, run));
            }
            add(column, run);
          }
        });
  }

  void add_chunks(const Text& from, const Text& to) {
    source_.scope(fmt::format("for (i64 k = {} + lane; k < {}; k += {})", from, to, crew_.threads),
                  [&] {
                    for (std::size_t column = 0; column < values.size(); ++column) {
                      add(column, source_.variable(crew_.total_type(), partial("k", column)));
                    }
                  });
  }

  Text partial(const Text& chunk, std::size_t column) const {
    return fmt::format("partials[({} * lines + line) * {} + {}]", chunk, values.size(), column);
  }

  void merge() {
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (!errors_.empty())
        source_.line("{} = {};", values[column],
                     crew_.combined(source_, values[column], errors_[column]));
      crew_.merge_lanes(source_, values[column]);
    }
  }

  std::vector<Text> values;

 private:
  Source& source_;
  const Crew& crew_;
  std::vector<Text> errors_;
};

/// Crews are numbered by a leading coordinate, and then by their *line*.
struct FoldKernel : Crew {
  bool has_chunks = false;
  Number chunk = {};
  Number lines = {};
  Address partials = {};

  void describe(Spec& spec) {
    Crew::describe(spec);
    spec.fix(has_chunks);
    if (has_chunks) spec.pass(chunk, lines, partials);
  }

  /// The leading coordinate, and then those of the free loops other than a segment's.
  std::pair<Text, Coordinates> start(Source& source) const {
    Coordinates at = find(source);
    const Text leading = source.let("i64", fmt::format("i64({})", at.front()));
    at.erase(at.begin());
    if (has_chunks) {
      source.name("i64", "chunk", chunk);
      source.name("i64", "lines", lines);
      source.name(total_type(), "partials", partials);
      source.line("const i64 line = crew - {} * lines;", leading);
    }
    return {leading, at};
  }

  std::pair<Text, Text> rows_of_chunk(Source& source, const Text& number) const {
    const Text first = source.let("i64", fmt::format("{} * chunk", number));
    return {first,
            source.let("i64", fmt::format("steps - {0} < chunk ? steps : {0} + chunk", first))};
  }
};

struct TotalChunks : FoldKernel {
  void emit(Source& source) const {
    auto [number, free] = start(source);
    const auto [from, to] = rows_of_chunk(source, number);
    if (has_segments()) {
      free.insert(free.begin(), segment_at(source, from));
      const auto [first, last] = bounds_of(source, free.front());
      // Lanes must leave together, even if the offsets change under them.
      const Text is_outside =
          fmt::format("{0} > {2} || {1} < {3} || {1} - {0} <= chunk", first, last, from, to);
      source.line("if ({}) return;",
                  threads == 1 ? is_outside : fmt::format("__ballot_sync(~0u, {})", is_outside));
    }
    Totals totals(source, *this, /*is_running=*/false);
    totals.add_steps(free, from, to);
    totals.merge();
    for (std::size_t column = 0; column < totals.values.size(); ++column) {
      source.line("if (lane == 0) {} = {};", totals.partial(number, column), totals.values[column]);
    }
  }
};

struct TotalRanges : FoldKernel {
  void emit(Source& source) const {
    auto [segment, free] = start(source);
    if (has_segments()) free.insert(free.begin(), segment);
    const auto [from, to] =
        has_segments() ? bounds_of(source, segment) : std::pair<Text, Text>("0", "steps");
    Totals totals(source, *this, /*is_running=*/false);
    has_chunks ? add_around_chunks(source, totals, free, from, to)
               : totals.add_steps(free, from, to);
    totals.merge();
    source.lines("if (lane != 0) return;");
    const Text count = source.let("i64", fmt::format("{1} > {0} ? {1} - {0} : 1", from, to));
    for (Text& total : totals.values) {
      total = evaluate(source, finish_of(reducer, DType::i64), source.variable(total_type(), total),
                       count);
      if (if_empty == no_ref) continue;
      const Text fill = Evaluation(source, tile, {free}).value(if_empty);
      total = source.let(type_of(reducer.dtype),
                         fmt::format("{} < {} ? {} : {}", from, to, total, fill));
    }
    write(source, free, "0", totals.values);
  }

  static void add_around_chunks(Source& source, Totals& totals, const Coordinates& free,
                                const Text& from, const Text& to) {
    source.line("const bool is_long = {} - {} > chunk;", to, from);
    source.line("const i64 first = is_long ? ({} + chunk - 1) / chunk : 0;", from);
    source.line("const i64 last = is_long ? ({0} + ({0} == steps ? chunk - 1 : 0)) / chunk : 0;",
                to);
    totals.add_chunks("first", "last");
    source.scope("for (int is_tail = 0; is_tail <= is_long; ++is_tail)", [&] {
      source.line("const i64 from = is_tail ? last * chunk : {};", from);
      source.line("const i64 to = is_long && !is_tail ? first * chunk : {};", to);
      totals.add_steps(free, "from", "to");
    });
  }
};

/// A crew takes one chunk, and starts from the totals of those before it.
struct RunAlong : FoldKernel {
  void emit(Source& source) const {
    const auto [number, at] = start(source);
    const Coordinates& free = at;
    const auto [from, to] =
        has_chunks ? rows_of_chunk(source, number) : std::pair<Text, Text>("0", "steps");
    const Text& last = to;
    Totals totals(source, *this, /*is_running=*/true);
    if (has_initial) {
      const std::vector<Text> zeros(totals.values.size(), fmt::format("{}{{}}", total_type()));
      source.when(fmt::format("{} == 0 && lane == 0", number),
                  [&] { write(source, free, "-1", zeros); });
    }
    if (has_chunks) totals.add_chunks("0", number);
    totals.merge();
    source.scope(fmt::format("for (i64 base = {}; base < {}; base += {})", from, to, threads), [&] {
      const Text step =
          source.let("i64", fmt::format("base + lane < {} ? base + lane : base", last));
      std::vector<Text> sums = values_at(source, free, {step});
      for (std::size_t column = 0; column < sums.size(); ++column) {
        sums[column] = combined(source, totals.values[column], up_the_lanes(source, sums[column]));
        source.line("{} = {};", totals.values[column],
                    threads == 1
                        ? sums[column]
                        : fmt::format("__shfl_sync(~0u, {}, {})", sums[column], threads - 1));
      }
      source.when(fmt::format("base + lane < {}", last), [&] { write(source, free, step, sums); });
    });
  }

  Text up_the_lanes(Source& source, const Text& own) const {
    if (threads == 1) return own;
    Text sum = source.variable(total_type(), own);
    source.scope(fmt::format("for (u32 distance = 1; distance < {}; distance *= 2)", threads), [&] {
      const Text both =
          combined(source, fmt::format("__shfl_up_sync(~0u, {}, distance)", sum), sum);
      source.line("if (lane >= distance) {} = {};", sum, both);
    });
    return sum;
  }
};

/// A thread for each row, which searches for its segment.
struct SpreadRows : FoldKernel {
  void emit(Source& source) const {
    auto [row, free] = start(source);
    free.insert(free.begin(), segment_at(source, row));
    write(source, free, row, values_at(source, free, {row}));
  }
};

}  // namespace

void schedule_fold(const Fold& fold, Launches& launches) {
  const Size steps = fold.extents.back();
  const auto kernel_over = [&](Size leading) {
    return FoldKernel{Crew(fold, {leading}, launches.premises())};
  };
  const auto launch = [&]<class Kernel>(Kernel kernel, std::string schedule) {
    Launch made = kernel.launch(std::move(schedule));
    launches.add(std::move(kernel), std::move(made));
  };
  const bool is_running = fold.grouping.is_running;
  if (is_running && fold.has_segments()) return launch(SpreadRows{kernel_over(steps)}, "spread");

  const FoldKernel one_line = kernel_over(1);
  Size width = 1;
  for (std::size_t depth = 0; depth < fold.folded() && !fold.has_segments(); ++depth)
    width *= fold.extents[depth];
  const Size chunk =
      applied(one_line.threads == 1 ? chunk_of<1> : chunk_of<warp_threads>, steps, width);
  const std::int64_t least_chunk = least_thread_steps * one_line.threads;
  const bool has_chunks = !surely_at_most(steps, least_chunk) && !surely_at_most(steps, chunk);
  // The Tape knows nothing of `chunk`, so this is what bounds the workspace of a plan for a range.
  const Size most_chunks = floor_div(steps - 1, least_chunk) + 1;
  const Size chunks =
      has_chunks ? least(greatest(per_call::divide_up(steps, chunk), 1), most_chunks) : Size(1);
  const Size long_chunks =
      least(greatest(per_call::only_if(per_call::less(chunk, steps), chunks), 0), chunks);
  const Size lines = one_line.crews.steps();
  const Address partials = has_chunks ? launches.scratch(long_chunks * lines * one_line.columns(),
                                                         size_of(one_line.reducer.total_dtype()))
                                      : Address{};
  const auto kernel_with_chunks = [&](Size leading) {
    return FoldKernel{Crew(fold, {leading}, launches.premises()), has_chunks, chunk, lines,
                      partials};
  };

  launches.in_one_module([&] {
    if (has_chunks) launch(TotalChunks{kernel_with_chunks(long_chunks)}, "fold chunks");
    if (is_running) return launch(RunAlong{kernel_with_chunks(chunks)}, "running fold");
    launch(
        TotalRanges{kernel_with_chunks(fold.has_segments() ? Size(fold.extents.front()) : Size(1))},
        "fold");
  });
}

}  // namespace ixjit::cuda
