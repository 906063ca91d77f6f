#include "tests/codegen/cpu/scatter/problems.hpp"

namespace cpu_scatter_tests {
namespace {

/// In `eighths` of the updates the index is that of the last row, counted from either end.
Trial with_hot_row(const Problem& problem, Int eighths) {
  const Trial plain = trial_of(problem);
  Array i = plain.operands[1].value;
  support::Random random(eighths);
  for (Int k = 0; k < i.size(); ++k) {
    const Int hot = random.pick<Int>({-1, problem.rows - 1});
    i.set_integer(k, random.below(8) < eighths ? hot : random.below(problem.rows));
  }
  return trial_of(problem, plain.operands[0].value, i, plain.operands[2].value);
}

}  // namespace

TEST_CASE("cpu scatters: a hot row is totalled apart, beside every schedule of the others") {
  const std::vector<Problem> problems{
      {.rows = 9000, .updates = 9000},
      {.rows = 9000, .updates = 9000, .mode = Mode::skip},
      {.rows = 900, .updates = 3001, .columns = 5, .reduce = Reduce::assign, .dtype = DType::c64},
      {.rows = 900, .updates = 1500, .columns = 37, .reduce = Reduce::amax},
      {.rows = 900, .updates = 3001, .columns = 9, .reduce = Reduce::mul, .dtype = DType::i16}};
  for (const int threads : {1, 3, 16}) {
    const ixjit::Runtime machine = small_machine(threads);
    for (const Problem& problem : problems) {
      check_choice(trial_of(problem), "hot row", machine);
      for (const Int eighths : {0, 3, 8}) {
        const Trial trial = with_hot_row(problem, eighths);
        INFO(trial.expression, " on ", threads, " threads, with ", eighths, " eighths");
        CHECK_VERDICT(support::judge(machine, trial, over_its_destination(trial)));
      }
    }
  }
}

TEST_CASE("cpu scatters: a hot row's updates are shared out, and no other row's are regrouped") {
  // One at a time, each 1 is lost beside 2^24. Only partial sums of them can count.
  const Problem problem{.rows = 9000, .updates = 8192};
  Array x(DType::f32, {1, problem.rows, 1});
  Array v(DType::f32, {1, problem.updates, 1});
  x.set(5, {0x1p24L});
  for (Int k = 0; k < problem.updates; ++k) v.set(k, {1});
  for (const auto& [period, added] : {std::pair<Int, Int>{2, 4096}, {32, 0}}) {
    Array i(DType::i32, {1, problem.updates, 1});
    for (Int k = 0; k < problem.updates; ++k) i.set_integer(k, k % period == 0 ? 5 : 6 + k);
    Trial trial = trial_of(problem, x, i, v);
    trial.expected[0].set(5, {0x1p24L + added});
    CHECK_VERDICT(support::judge(small_machine(3), trial, over_its_destination(trial)));
  }
}

TEST_CASE("cpu scatters: the first bad index of the values is named, though it is the hot row's") {
  const Array x(DType::f32, {3000, 4});
  const Array i(DType::i32, {2000});
  Array j(DType::i32, {2000, 4});
  j.set_integer(41, 777);
  j.set_integer(7999, 888);
  const Trial trial{.expression = "index_reduce(x, i, t[j], axis=0, reduce='add')",
                    .operands = {{"x", x}, {"i", i}, {"t", Array(DType::f32, {9})}, {"j", j}},
                    .expected = {x},
                    .refusal = {{ixjit::ErrorKind::index, {"777"}}}};
  check_choice(trial, "hot row");
  CHECK_VERDICT(support::judge(usual_machine(), trial, support::arrange_plainly(trial)));
}

}  // namespace cpu_scatter_tests
