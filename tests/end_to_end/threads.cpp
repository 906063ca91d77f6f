// Work that is large enough to be split between threads.

#include <doctest/doctest.h>

#include "tests/support/seeds.hpp"
#include "tests/support/target.hpp"

namespace support {

TEST_CASE("random large moves") {
  check_draws({.families = {move_steps(), transpose_steps(), assemble_steps()}, .large = true}, 35);
}

TEST_CASE("random large lookups") {
  check_draws(
      {.families = {gather_steps(), scatter_steps(), scatter_steps(), mask_steps()}, .large = true},
      35);
}

TEST_CASE("random large folds") {
  check_draws({.families = {fold_steps(), fold_steps(), ragged_steps()},
               .flavours = {Flavour::whole, Flavour::factors},
               .large = true},
              30);
}

TEST_CASE("random large chains") {
  check_draws({.families = {move_steps(), assemble_steps(), gather_steps(), value_steps()},
               .most_operations = 3,
               .large = true},
              10);
}

TEST_CASE("random large bad indices") {
  check_draws({.families = {gather_steps(), scatter_steps()}, .large = true, .bad_index = true},
              10);
}

TEST_CASE("random float scatters and folds give the same bits on any number of threads") {
  const std::vector runtimes{fresh_runtime(1), fresh_runtime(2), fresh_runtime(7)};
  const Recipe recipe{.families = {scatter_steps(), fold_steps()},
                      .dtypes = {DType::f32, DType::f32, DType::f64, DType::bf16, DType::c64},
                      .flavours = {Flavour::fractions},
                      .large = true,
                      .any_grouping = true};
  for_each_draw(recipe, 25, [&](Draw& draw) -> Verdict {
    // Rounding depends on the grouping, so one thread's result takes the reference's place.
    std::vector<Array> on_one_thread;
    Verdict verdict = judge(runtimes[0], draw.trial, draw.arrangement, Route::call, &on_one_thread);
    if (on_one_thread.empty()) return verdict;
    draw.trial.expected = on_one_thread;
    draw.trial.match = Match::bits;
    verdict = judge(runtimes[1], draw.trial, draw.arrangement);
    return verdict ? verdict : judge(runtimes[2], draw.trial, draw.arrangement);
  });
}

}  // namespace support
