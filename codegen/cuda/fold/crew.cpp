#include "codegen/cuda/fold/crew.hpp"

#include "codegen/cuda/emit/per_call.hpp"
#include "codegen/cuda/emit/primitives.hpp"
#include "codegen/ir/loops.hpp"
#include "codegen/terms/reductions.hpp"

namespace ixjit::cuda {

Crew::Crew(const Fold& fold, const Extents& leading, Premises& premises)
    : threads(fold.grouping.ways > 1 ? warp_threads : 1),
      steps(fold.extents.back()),
      segments(fold.has_segments() ? fold.extents.front() : Number(0)),
      reducer{fold.grouping.reduce, false, fold.code[fold.value].dtype},
      value(fold.value),
      begin(fold.begin),
      end(fold.end),
      if_empty(fold.if_empty),
      has_initial(fold.grouping.has_initial),
      result(fold.finish.value) {
  const Extents extents(fold.extents.begin(), fold.extents.end());
  const std::size_t first_free = fold.has_segments() ? 1 : 0;
  const std::size_t row = fold.folded() - 1;
  std::vector<std::int64_t> tile_steps(extents.size(), 1);
  const std::int64_t word = widest_word / size_of(reducer.total_dtype());
  if (threads == 1 && fold.folded() > first_free && word > 1 && word <= 8 &&
      exact_quotient(extents[row], word) &&
      fold.finish.code[fold.finish.at].strides[row].is(width_of(fold.finish))) {
    tile_steps[row] = word;
  }
  tile = {fold.code, extents, tile_steps, extents.size(), premises};

  Code code = fold.finish.code;
  if (fold.folded() > 0) code[Fold::total - 1].strides[row] = size_of(reducer.dtype);
  place = append_load(code, code[result].dtype, fold.finish.destination.pointer, fold.finish.at);
  finish = {std::move(code), extents, tile_steps, extents.size(), premises};

  Extents all = leading;
  for (std::size_t depth = first_free; depth < fold.folded(); ++depth) {
    all.push_back(floor_div(extents[depth], tile_steps[depth]));
  }
  crews = Box(all, premises.narrowing);
}

Launch Crew::launch(std::string schedule) const {
  std::string details = fmt::format("{} over {}: {} thread(s) for {} total(s)\n", schedule,
                                    crews.to_string(), threads, columns());
  return {.schedule = std::move(schedule),
          .details = std::move(details),
          .checks = tile.checks() || finish.checks(),
          .loads_in_a_loop = true,
          .blocks = per_call::divide_up(crews.steps(), block_threads / threads)};
}

void Crew::describe(Spec& spec) {
  spec.fix(threads, value, begin, end, if_empty, has_initial, result, place);
  spec.pass(steps, segments);
  crews.describe(spec);
  reducer.describe(spec);
  tile.describe(spec);
  finish.describe(spec);
}

Coordinates Crew::find(Source& source) const {
  source.line("const {0} crew = {0}(blockIdx.x) * {1} + threadIdx.x / {2};", crews.step_type(),
              block_threads / threads, threads);
  source.line("if (crew >= {}({})) return;", crews.step_type(), text_of(crews.steps()));
  source.line("const u32 lane = threadIdx.x % {};", threads);
  source.name("i64", "steps", steps);
  Coordinates at = crews.coordinates(source, "crew");
  if (columns() > 1)
    at.back() = source.let("i64", fmt::format("i64({}) * {}", at.back(), columns()));
  return at;
}

std::pair<Text, Text> Crew::bounds_of(Source& source, const Text& segment) const {
  Evaluation evaluation(source, tile, {{segment}});
  return {source.let("i64", fmt::format("i64({})", evaluation.value(begin))),
          source.let("i64", fmt::format("i64({})", evaluation.value(end)))};
}

Text Crew::segment_at(Source& source, const Text& row) const {
  Text low = source.variable("i64", "0");
  const Text high = source.variable("i64", fmt::format("{} - 1", text_of(segments)));
  source.scope(fmt::format("while ({} < {})", low, high), [&] {
    const Text middle = source.variable("i64", fmt::format("({} + {}) / 2", low, high));
    source.line("if ({0} > {1}) {2} = {4}; else {3} = {4} + 1;", bounds_of(source, middle).second,
                row, high, low, middle);
  });
  return low;
}

std::vector<Text> Crew::values_at(Source& source, const Coordinates& free,
                                  const std::vector<Text>& folded_steps) const {
  std::vector<Coordinates> origins(folded_steps.size(), free);
  for (std::size_t k = 0; k < origins.size(); ++k) origins[k].push_back(folded_steps[k]);
  std::vector<Text> values = Evaluation(source, tile, std::move(origins)).values(value);
  for (Text& one : values) one = evaluate(source, lift_of(reducer), one);
  return values;
}

// What `Source::let` names must not change, and a total does.
Text Crew::combined(Source& source, const Text& earlier, const Text& later) const {
  return evaluate(source, combine_of(reducer), source.variable(total_type(), earlier),
                  source.variable(total_type(), later));
}

void Crew::merge_lanes(Source& source, const Text& total) const {
  if (threads == 1) return;
  source.scope(fmt::format("for (u32 distance = {}; distance > 0; distance /= 2)", threads / 2),
               [&] {
                 const Text other = fmt::format("__shfl_sync(~0u, {}, lane ^ distance)", total);
                 source.line("{} = {};", total, combined(source, total, other));
               });
}

void Crew::write(Source& source, Coordinates free, const Text& step,
                 std::vector<Text> elements) const {
  free.push_back(step);
  Evaluation evaluation(source, finish, {std::move(free)});
  evaluation.supply(Fold::total, std::move(elements));
  evaluation.store(place, evaluation.values_for(place, result));
}

}  // namespace ixjit::cuda
