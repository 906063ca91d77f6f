// Each scatter schedule: when it is chosen, and that it is right on both sides of its thresholds.

#include "tests/codegen/cpu/scatter/problems.hpp"

namespace cpu_scatter_tests {
namespace {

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
      {{.batches = 900, .rows = 11, .updates = 7}, "worked out 7 at once"},
      {{.batches = 900, .rows = 2, .updates = 3, .columns = 2, .mode = Mode::skip},
       "worked out 3 at once"},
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
  ixjit::Runtime::State::of(unbaked).baking = ixjit::Baking::nothing;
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

TEST_CASE("cpu scatters: a broken promise of unique indices stays inside the rows that are hit") {
  const Problem problem{.rows = 50, .updates = 20000, .columns = 5, .reduce = Reduce::assign};
  const Trial plain = trial_of(problem);
  // Every update is the same, so any order of them gives one result.
  Trial trial = trial_of(problem, plain.operands[0].value, plain.operands[1].value,
                         Array(DType::f32, plain.operands[2].value.shape));
  trial.expression = "put_along_axis(x, i, v, axis=1, unique=True)";
  check(trial, in_place);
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

}  // namespace cpu_scatter_tests
