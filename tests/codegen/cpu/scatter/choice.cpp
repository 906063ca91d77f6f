// Each scatter schedule: when it is chosen, and that it is right on both sides of its thresholds.

#include <algorithm>
#include <array>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <limits>
#include <memory>
#include <string>

#include "runtime/cpu/back_end.hpp"
#include "runtime/runtime_state.hpp"
#include "tests/reference/scatter.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace cpu_scatter_tests {
namespace {

using reference::Array;
using reference::DType;
using reference::Int;
using reference::Mode;
using reference::Reduce;
using reference::Shape;
using support::Match;
using support::Route;
using support::Trial;

constexpr const char* in_place = "scatter in place";
constexpr const char* copies = "private copies";
constexpr const char* by_batch = "totals by batch";
constexpr const char* buckets = "owned buckets";
constexpr const char* owners = "owned runs";
constexpr const char* groups = "grouped updates";

/// With caches of 4 and 64 KiB, so that every threshold is near.
ixjit::Runtime small_machine(int threads) {
  ixjit::Runtime runtime({.threads = threads});
  ixjit::Runtime::State& state = ixjit::Runtime::State::of(runtime);
  state.back_end = ixjit::cpu::make_back_end(state.options, state.cache, [](ixjit::CpuTarget& cpu) {
    cpu.l2_bytes = 4096;
    cpu.last_cache_bytes = 65536;
  });
  return runtime;
}

const ixjit::Runtime& usual_machine() {
  static const ixjit::Runtime runtime = small_machine(16);
  return runtime;
}

/// `x[batches, rows, columns]` takes `updates` rows in each batch.
struct Problem {
  Int batches = 1;
  Int rows;
  Int updates;
  Int columns = 1;
  Reduce reduce = Reduce::add;
  DType dtype = DType::f32;
  bool include_self = true;
  Mode mode = Mode::raise;
  bool index_by_column = false;
};

/// Whole numbers that no grouping rounds; any bits, where nothing is rounded.
Array elements(const Problem& problem, const Shape& shape, support::Random& random) {
  Array array(problem.dtype, shape);
  if (problem.reduce == Reduce::assign || reference::is_integer(problem.dtype)) {
    for (unsigned char& byte : array.bytes) byte = static_cast<unsigned char>(random.bits());
    return array;
  }
  for (Int k = 0, size = array.size(); k < size; ++k) {
    const Int number = problem.reduce == Reduce::mul ? random.pick({-1, 1}) : random.between(-3, 3);
    array.set(k, {static_cast<long double>(number)});
  }
  return array;
}

/// Half of them hit one row, so that its group spans several pieces. The last row is never hit.
Array skewed_indices(const Problem& problem, support::Random& random) {
  Array i(DType::i32,
          {problem.batches, problem.updates, problem.index_by_column ? problem.columns : 1});
  for (Int k = 0, size = i.size(); k < size; ++k) {
    const Int row = random.one_in(2) ? problem.rows / 3 : random.below(problem.rows - 1);
    i.set_integer(k, problem.mode == Mode::skip && random.one_in(4) ? -1 : row);
  }
  return i;
}

Trial trial_of(const Problem& problem, const Array& x, const Array& i, const Array& v) {
  constexpr std::array names{"assign", "add", "mul", "mean", "amin", "amax"};
  const reference::Selection where = reference::along_axis(x.shape, i, 1, true, problem.mode);
  return {
      .expression = fmt::format(
          "put_along_axis(x, i, v, axis=1, reduce='{}', include_self={}, mode='{}')",
          names.at(std::size_t(problem.reduce)), problem.include_self ? "True" : "False",
          problem.mode == Mode::skip ? "skip" : "raise"),
      .operands = {{"x", x}, {"i", i}, {"v", v}},
      .expected = {reference::Scatter{x, where, v, problem.reduce, problem.include_self}.result()},
      .match = problem.reduce == Reduce::assign ? Match::bits : Match::any_zero,
      .destination = 0};
}

Trial trial_of(const Problem& problem) {
  support::Random random(problem.updates);
  const Array x = elements(problem, {problem.batches, problem.rows, problem.columns}, random);
  const Array v = elements(problem, {problem.batches, problem.updates, problem.columns}, random);
  return trial_of(problem, x, skewed_indices(problem, random), v);
}

support::Arrangement over_its_destination(const Trial& trial) {
  support::Arrangement arrangement = support::arrange_plainly(trial);
  arrangement.outputs = {arrangement.inputs.front()};
  arrangement.in_place = 0;
  return arrangement;
}

void check_choice(const Trial& trial, const std::string& technique,
                  const ixjit::Runtime& runtime = usual_machine()) {
  std::vector<ixjit::TensorType> types;
  for (const auto& [name, value, _] : trial.operands) types.push_back({value.dtype, value.shape});
  const std::string schedule = runtime.jit(trial.text()).plan(types).explain("schedule");
  CHECK_MESSAGE(schedule.find(technique) != std::string::npos, technique, " in ", schedule);
}

void check(const Trial& trial, const std::string& technique) {
  const support::Arrangement arrangement = over_its_destination(trial);
  INFO(support::describe(trial, arrangement));
  check_choice(trial, technique);
  CHECK_VERDICT(support::judge(usual_machine(), trial, arrangement, Route::plan));
}

struct Example {
  Problem problem;
  const char* technique;
};

constexpr std::array<Example, 6> one_of_each{{
    {{.rows = 50, .updates = 10, .columns = 21}, in_place},
    {{.rows = 9, .updates = 3000, .columns = 21}, copies},
    {{.batches = 40, .rows = 9, .updates = 30, .columns = 21, .reduce = Reduce::mean}, by_batch},
    {{.rows = 3000, .updates = 9000, .columns = 3}, buckets},
    {{.rows = 700, .updates = 1500, .columns = 37, .reduce = Reduce::assign}, groups},
    {{.rows = 700, .updates = 1500, .columns = 37}, groups},
}};

}  // namespace

TEST_CASE("cpu scatters: each schedule is right on both sides of its thresholds") {
  const std::vector<Example> examples{
      // An update is worth as much as 24 bytes, so 170 of them fit in the cache.
      {{.rows = 4, .updates = 170}, in_place},
      {{.rows = 4, .updates = 171}, copies},
      {{.rows = 256, .updates = 9001}, "in 4 ways"},
      {{.rows = 5, .updates = 9001, .reduce = Reduce::mean, .include_self = false}, "in 4 ways"},
      {{.rows = 96, .updates = 511}, buckets},
      {{.rows = 96, .updates = 512}, copies},
      {{.rows = 1024, .updates = 22000}, copies},
      {{.rows = 1025, .updates = 22000}, buckets},
      {{.rows = 4096, .updates = 350000}, copies},
      {{.rows = 4097, .updates = 350000}, buckets},
      {{.rows = 500, .updates = 600, .columns = 31}, buckets},
      {{.rows = 500, .updates = 600, .columns = 32}, groups},
      {{.rows = 500, .updates = 124, .columns = 32}, buckets},
      {{.rows = 500, .updates = 124, .columns = 32, .dtype = DType::i32}, groups},
      {{.rows = 83, .updates = 20, .reduce = Reduce::mean}, by_batch},
      {{.rows = 84, .updates = 20, .reduce = Reduce::mean}, groups},
      {{.batches = 9, .rows = 2048, .updates = 600, .reduce = Reduce::mean}, by_batch},
      {{.batches = 9, .rows = 2049, .updates = 600, .reduce = Reduce::mean}, groups},
      {{.batches = 64, .rows = 100, .updates = 3000}, in_place},
      {{.rows = 500, .updates = 600, .columns = 16, .dtype = DType::c64}, "add.f32"},
      {{.rows = 9, .updates = 20, .columns = 7, .dtype = DType::c128, .include_self = false},
       "add.f64"},
      {{.batches = 3, .rows = 10, .updates = 3001, .mode = Mode::skip}, copies},
      {{.rows = 10, .updates = 3001, .reduce = Reduce::mean, .dtype = DType::i32}, copies},
      {{.rows = 30, .updates = 40, .columns = 8192}, in_place},
      {{.rows = 4, .updates = 70, .columns = 4100, .include_self = false}, groups},
      {{.rows = 300, .updates = 400, .columns = 20, .index_by_column = true}, buckets},
      // More keys than one counting pass tells apart.
      {{.rows = 200000, .updates = 5000, .reduce = Reduce::mean}, groups},
  };
  for (const auto& [problem, technique] : examples) check(trial_of(problem), technique);
}

TEST_CASE("cpu scatters: every reduction survives being merged") {
  const std::vector<std::pair<Reduce, DType>> kinds{
      {Reduce::assign, DType::c128}, {Reduce::assign, DType::f8e5m2}, {Reduce::add, DType::f16},
      {Reduce::add, DType::boolean}, {Reduce::mul, DType::c64},       {Reduce::mul, DType::i16},
      {Reduce::mean, DType::i64},    {Reduce::mean, DType::u64},      {Reduce::mean, DType::i8},
      {Reduce::mean, DType::bf16},   {Reduce::amin, DType::u8},       {Reduce::amax, DType::f64}};
  for (bool include_self = true; const auto& [reduce, dtype] : kinds) {
    check(trial_of({1, 5, 2000, 11, reduce, dtype, include_self}), copies);
    check(trial_of({1, 80, 700, 131, reduce, dtype, !include_self}), groups);
    include_self = !include_self;
  }
}

TEST_CASE("cpu scatters: each schedule skips, takes any strides, and needs nothing baked") {
  ixjit::Runtime unbaked = small_machine(16);
  ixjit::Runtime::State::of(unbaked).forced_baking = std::make_shared<ixjit::NothingBaked>(false);
  support::Random random(1);
  for (auto [problem, technique] : one_of_each) {
    problem.mode = Mode::skip;
    const Trial trial = trial_of(problem);
    check(trial, technique);
    CHECK_VERDICT(support::judge(unbaked, trial, over_its_destination(trial)));
    const support::Arrangement odd = support::arrange_randomly(trial, random);
    INFO(support::describe(trial, odd));
    CHECK_VERDICT(support::judge(usual_machine(), trial, odd));
  }
}

TEST_CASE("cpu scatters: each schedule names the first bad index, and changes nothing") {
  for (const auto& [problem, technique] : one_of_each) {
    Trial trial = trial_of(problem);
    Array& i = trial.operands[1].value;
    i.set_integer(i.size() / 2, 123456);
    i.set_integer(i.size() - 1, -654321);
    trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
    INFO(technique);
    CHECK_VERDICT(
        support::judge(usual_machine(), trial, over_its_destination(trial), Route::backwards));
  }
}

TEST_CASE("cpu scatters: no schedule's rounding depends on the threads") {
  const ixjit::Runtime one_thread = small_machine(1);
  const ixjit::Runtime few_threads = small_machine(5);
  support::Random random(2);
  for (auto [problem, technique] : one_of_each) {
    if (technique != in_place) problem.updates *= 4;
    Trial trial = trial_of(problem);
    Array& v = trial.operands[2].value;
    for (Int k = 0, size = v.size(); k < size; ++k) v.set(k, {1.0L / random.between(1, 999)});
    trial = trial_of(problem, trial.operands[0].value, trial.operands[1].value, v);
    trial.match = Match::close;

    INFO(technique);
    const support::Arrangement arrangement = over_its_destination(trial);
    std::vector<Array> alone;
    CHECK_VERDICT(support::judge(one_thread, trial, arrangement, Route::call, &alone));
    trial.expected = alone;
    trial.match = Match::bits;
    CHECK_VERDICT(support::judge(few_threads, trial, arrangement));
    CHECK_VERDICT(support::judge(usual_machine(), trial, arrangement));
    CHECK_VERDICT(support::judge(usual_machine(), trial, arrangement, Route::backwards));
  }
}

TEST_CASE("cpu scatters: updates are dealt out only to enough threads") {
  const Trial near = trial_of({.rows = 2000, .updates = 9000});
  const Trial far = trial_of({.rows = 9000, .updates = 9000});
  check_choice(near, in_place, small_machine(2));
  check_choice(near, owners, small_machine(3));
  check_choice(far, owners, small_machine(2));
  check_choice(far, owners, small_machine(12));
  check_choice(far, buckets, small_machine(13));
  check_choice(far, in_place, small_machine(1));
  CHECK_VERDICT(support::judge(small_machine(1), far, over_its_destination(far)));
}

TEST_CASE("cpu scatters: each update has one owner, however its index is written") {
  const ixjit::Runtime runtime = small_machine(3);
  support::Random random(3);
  for (const Problem& problem : std::vector<Problem>{
           {.rows = 9000, .updates = 9001},
           {.rows = 9000, .updates = 9001, .mode = Mode::skip},
           {.batches = 2, .rows = 5000, .updates = 4100, .columns = 3, .dtype = DType::c64},
           {.rows = 700, .updates = 1500, .columns = 37, .reduce = Reduce::assign},
           {.rows = 700, .updates = 1500, .columns = 37, .reduce = Reduce::amax}}) {
    Trial trial = trial_of(problem);
    Array& i = trial.operands[1].value;
    for (Int k = 0; problem.mode == Mode::raise && k < i.size(); k += random.between(1, 300)) {
      i.set_integer(k, i.integer_at(k) - problem.rows);
    }
    check_choice(trial, owners, runtime);
    CHECK_VERDICT(support::judge(runtime, trial, over_its_destination(trial)));
    CHECK_VERDICT(support::judge(runtime, trial, support::arrange_randomly(trial, random)));

    i.set_integer(i.size() - 9, 123456);
    if (problem.mode == Mode::skip) continue;
    trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
    CHECK_VERDICT(support::judge(runtime, trial, over_its_destination(trial), Route::backwards));
  }
}

TEST_CASE("cpu scatters: batches that share their indices are taken a vector at a time") {
  support::Random random(4);
  for (const auto& [problem, technique] : std::vector<Example>{
           {{.batches = 67, .rows = 9, .updates = 101}, by_batch},
           {{.batches = 9, .rows = 9, .updates = 3001, .dtype = DType::f16}, copies},
           {{64, 9, 101, 1, Reduce::amax, DType::u8, true, Mode::skip}, by_batch},
           {{65, 9, 101, 1, Reduce::assign, DType::i32}, by_batch},
           {{70, 9, 101, 1, Reduce::mean, DType::f32, false}, by_batch}}) {
    const Trial apart = trial_of(problem);
    Array i = skewed_indices(
        {.rows = problem.rows, .updates = problem.updates, .mode = problem.mode}, random);
    Trial trial = trial_of(problem, apart.operands[0].value, i, apart.operands[2].value);
    check(trial, technique);
    check_choice(trial, "in tiles of 1 vectors");
    CHECK_VERDICT(support::judge(usual_machine(), trial, support::arrange_randomly(trial, random)));

    if (problem.mode == Mode::skip) continue;
    trial.operands[1].value.set_integer(99, 123456);
    trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
    CHECK_VERDICT(support::judge(usual_machine(), trial, over_its_destination(trial)));
  }
}

TEST_CASE("cpu scatters: a bad index of the values is named even if its update is skipped") {
  constexpr Int batches = 64;
  constexpr Int updates = 200;
  std::vector<float> x(batches * 9);
  const std::vector<float> table(5);
  const std::vector<Int> skipped(updates, -1);
  std::vector<Int> j(batches * updates);
  j[777] = 123456;
  const ixjit::Function scatter =
      usual_machine().jit("index_reduce(x, i, take(table, j), axis=1, reduce='add', mode='skip')");
  CHECK_THROWS_WITH(scatter({{x.data(), {DType::f32, {batches, 9}}},
                             {skipped.data(), {DType::i64, {updates}}},
                             {table.data(), {DType::f32, {5}}},
                             {j.data(), {DType::i64, {batches, updates}}}}),
                    doctest::Contains("123456"));
}

TEST_CASE("cpu scatters: a destination that is updated in scratch survives a bad index") {
  Trial trial = trial_of({.batches = 64, .rows = 100, .updates = 3000});
  const ixjit::Function scatter = usual_machine().jit(trial.text());
  std::vector<ixjit::TensorType> types;
  for (const auto& [name, value, _] : trial.operands) types.push_back({value.dtype, value.shape});
  CHECK(scatter.plan(types, {.in_place = {0}}).workspace_bytes() >= 64 * 100 * 4);

  trial.operands[1].value.set_integer(100000, 123456);
  trial.refusal = {ixjit::ErrorKind::index, {"123456"}};
  CHECK_VERDICT(support::judge(usual_machine(), trial, over_its_destination(trial)));
}

TEST_CASE("cpu scatters: a broken promise of unique indices stays inside the rows that are hit") {
  const Problem problem{.rows = 50, .updates = 20000, .columns = 5, .reduce = Reduce::assign};
  const Trial plain = trial_of(problem);
  // Every update is the same, so any order of them gives one result.
  Trial trial = trial_of(problem, plain.operands[0].value, plain.operands[1].value,
                         Array(DType::f32, plain.operands[2].value.shape));
  trial.expression = "put_along_axis(x, i, v, axis=1, unique=True)";
  check(trial, in_place);
}

TEST_CASE("cpu scatters: what lies between strided indices is not checked") {
  // Two planes of indices, which the keys interleave. Every other word is a gap.
  constexpr Int pairs = 600;
  std::vector<Int> words(4 * pairs, 1 << 30);
  for (Int k = 0; k < 2 * pairs; ++k) words[2 * k] = k;
  std::vector<float> x(8 * pairs);
  const ixjit::Tensor table(x.data(), {DType::f32, {8 * pairs}});
  const ixjit::Tensor i(words.data(), {DType::i64, {pairs, 2}, {2, 2 * pairs}});
  usual_machine().jit("update(x, s_[i], 3, reduce='add')")({table, i}, {table});
  std::vector<float> expected(8 * pairs);
  std::fill_n(expected.begin(), 2 * pairs, 3.0F);
  CHECK(x == expected);
}

TEST_CASE("cpu scatters: keys may need more than 32 bits") {
  const Int edge = Int{1} << 32;
  const auto pages = support::map_guarded_pages(2 * edge);
  unsigned char* data = pages.get();
  data[edge + 5] = 30;
  const std::array<Int, 4> rows{edge + 5, 5, -1, edge + 5};
  const std::array<unsigned char, 4> values{200, 8, 21, 250};
  const ixjit::Tensor x(data, {DType::u8, {2 * edge}});
  usual_machine().jit("index_reduce(x, i, v, axis=0, reduce='mean')")(
      {x, {rows.data(), {DType::i64, {4}}}, {values.data(), {DType::u8, {4}}}}, {x});
  CHECK(std::vector<int>{data[5], data[edge + 5], data[2 * edge - 1]} == std::vector{4, 160, 10});
}

TEST_CASE("cpu scatters: a NaN reaches its element from any chunk or piece") {
  for (const Reduce reduce : {Reduce::amin, Reduce::amax}) {
    for (const auto& [rows, technique] : {std::pair(9, copies), std::pair(700, groups)}) {
      const Problem problem{1, rows, 3000, 32, reduce};
      const Trial plain = trial_of(problem);
      Array v = plain.operands[2].value;
      for (Int k = 0; k < v.size(); k += 4099) v.set(k, {std::numeric_limits<float>::quiet_NaN()});
      check(trial_of(problem, plain.operands[0].value, plain.operands[1].value, v), technique);
    }
  }
}

TEST_CASE("cpu scatters: a complex product starts from its first factor, not from 1") {
  for (const DType dtype : {DType::c64, DType::c128}) {
    for (const auto& [rows, technique] : {std::pair(9, copies), std::pair(700, groups)}) {
      const Problem problem{1, rows, 3000, 4, Reduce::mul, dtype, false};
      const Trial plain = trial_of(problem);
      Array i = plain.operands[1].value;
      Array v = plain.operands[2].value;
      i.set_integer(5, rows - 1);
      v.set(5 * problem.columns, {std::numeric_limits<float>::infinity(), 2});
      check(trial_of(problem, plain.operands[0].value, i, v), technique);
    }
  }
}

TEST_CASE("cpu scatters: scratch grows with the updates, not with the destination") {
  const ixjit::Runtime runtime({.threads = 64});
  for (const char* reduce : {"assign", "add", "mean", "amax"}) {
    const ixjit::Function scatter = runtime.jit(
        fmt::format("index_reduce(x, i, v, axis=0, reduce='{}', include_self=False)", reduce));
    const std::vector<ixjit::TensorType> types{
        {DType::f32, {1 << 22, 64}}, {DType::i64, {1000}}, {DType::f32, {1000, 64}}};
    CHECK(scatter.plan(types).workspace_bytes() < 32 * 1000);
  }
}

}  // namespace cpu_scatter_tests
