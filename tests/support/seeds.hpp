#pragma once

#include <functional>

#include "tests/support/generator/recipe.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {

/// One seed's trial.
struct Draw {
  Random random;
  Trial trial;
  Arrangement arrangement;
  Random start = random;  ///< as it was before the trial was drawn
};

/// Inside `for_each_draw`: one more text to print if the draw crashes.
void add_last_words(const std::string& text);

/// Judges `count` draws, and fails the running test for each verdict, with the way to rerun it.
/// IXJIT_TEST_SEED sets the first seed, and IXJIT_TEST_COUNT how many; a seed alone means one.
void for_each_draw(const Recipe& recipe, Int count, const std::function<Verdict(Draw&)>& check);

/// Judges each draw on one of the targets, by one of the routes, and through `infer`.
void check_draws(const Recipe& recipe, Int count, const std::vector<Target>& on = targets());

}  // namespace support
