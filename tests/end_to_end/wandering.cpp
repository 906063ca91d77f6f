// One Function, called again and again while its extents, strides and settings wander. A plan that
// is reused where it does not hold shows as a wrong result.

#include <algorithm>
#include <doctest/doctest.h>

#include "tests/support/seeds.hpp"

namespace support {
namespace {

bool fit_one_function(const Trial& a, const Trial& b) {
  const auto kind = [](const Operand& operand) {
    return std::pair(operand.value.dtype, operand.value.rank());
  };
  return a.expression == b.expression && std::ranges::equal(a.operands, b.operands, {}, kind, kind);
}

using CallJudge = std::function<Verdict(const ixjit::Runtime&, const ixjit::Function&, Trial&,
                                        const Arrangement&)>;

Verdict against_the_reference(const ixjit::Runtime& runtime, const ixjit::Function& function,
                              Trial& trial, const Arrangement& arrangement) {
  return judge(runtime, function, trial, arrangement);
}

void check_wandering(Recipe recipe, Int draws, Int calls,
                     const CallJudge& judge_call = against_the_reference,
                     const std::vector<Target>& on = targets()) {
  // A drift may also change the expression. Such a trial is passed over.
  constexpr Int tries_per_call = 4;
  recipe.settings_in_tensors = !recipe.any_grouping;  // whose yardstick is a Plan
  Int calls_made = 0;
  Int calls_wanted = 0;
  for_each_draw(recipe, draws, [&](Draw& draw) -> Verdict {
    const Target& target = on[draw.random.below(std::ssize(on))];
    const ixjit::Function function = target.runtime.jit(draw.trial.text());
    const bool is_plain = draw.random.one_in(3);
    calls_wanted += calls;
    for (Int call = 0, tries = 0; call < calls && tries < tries_per_call * calls; ++tries) {
      Random random = draw.start.drifting(draw.random.bits());
      Trial trial = draw_trial(recipe, random);
      if (!fit_one_function(trial, draw.trial)) continue;
      const Arrangement arrangement =
          is_plain ? arrange_plainly(trial) : arrange_randomly(trial, random);
      const std::string which =
          fmt::format("call {} on '{}': {}", ++call, target.name, describe(trial, arrangement));
      add_last_words(which);
      ++calls_made;
      if (const Verdict verdict = judge_call(target.runtime, function, trial, arrangement)) {
        return which + "\n" + *verdict;
      }
    }
    return {};
  });
  if (calls_wanted >= 10 * calls) CHECK(2 * calls_made > calls_wanted);
}

}  // namespace

TEST_CASE("single operations on wandering sizes") {
  check_wandering({.families = every_family()}, 60, 40);
}

TEST_CASE("chains on wandering sizes") {
  check_wandering({.families = every_family(), .most_operations = 3}, 30, 40);
}

TEST_CASE("lists of results on wandering sizes") {
  check_wandering({.families = every_family(), .finishes = list_finishes()}, 10, 40);
}

TEST_CASE("gradients on wandering sizes") {
  check_wandering({.families = every_family(),
                   .most_operations = 2,
                   .finishes = {finish_with_vjp},
                   .dtypes = {DType::f32, DType::f64},
                   .flavours = {Flavour::whole, Flavour::factors},
                   .differentiable = true},
                  10, 40);
}

TEST_CASE("bad indices on wandering sizes are named with that call's numbers") {
  check_wandering({.families = {gather_steps(), scatter_steps()}, .bad_index = true}, 10, 20);
}

TEST_CASE("sizes that wander between small and large") {
  check_wandering({.families = every_family(), .large = true}, 4, 10);
}

TEST_CASE("float scatters and folds give the same bits whatever came before") {
  const ixjit::Runtime without_history = fresh_runtime();
  const auto against_a_fixed_plan = [&](const ixjit::Runtime& runtime,
                                        const ixjit::Function& function, Trial& trial,
                                        const Arrangement& arrangement) -> Verdict {
    if (trial.reads_data) return {};
    // Rounding depends on the grouping, so the fixed plan takes the reference's place.
    std::vector<Array> fixed;
    Verdict verdict = judge(without_history, trial, arrangement, Route::plan, &fixed);
    if (fixed.empty()) return verdict;
    trial.expected = fixed;
    trial.match = Match::bits;
    return judge(runtime, function, trial, arrangement);
  };
  check_wandering({.families = {scatter_steps()},
                   .dtypes = {DType::f32, DType::f32, DType::f64, DType::bf16, DType::c64},
                   .flavours = {Flavour::fractions},
                   .large = true,
                   .any_grouping = true},
                  5, 10, against_a_fixed_plan, {targets().front()});
  check_wandering({.families = {fold_steps()},
                   .dtypes = {DType::f32, DType::f64},
                   .flavours = {Flavour::fractions},
                   .any_grouping = true},
                  10, 20, against_a_fixed_plan, {targets().front()});
}

}  // namespace support
