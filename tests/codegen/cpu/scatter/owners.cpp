#include "tests/codegen/cpu/scatter/problems.hpp"

namespace cpu_scatter_tests {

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

}  // namespace cpu_scatter_tests
