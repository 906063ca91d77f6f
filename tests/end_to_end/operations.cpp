// One random operation at a time, against the reference.

#include <doctest/doctest.h>

#include "tests/support/seeds.hpp"

namespace support {

TEST_CASE("random moves") { check_draws({{move_steps()}}, 300); }

TEST_CASE("random transposes") { check_draws({{transpose_steps()}}, 100); }

TEST_CASE("random assembles") { check_draws({{assemble_steps()}}, 200); }

TEST_CASE("random gathers") { check_draws({{gather_steps()}}, 250); }

TEST_CASE("random scatters") {
  check_draws(
      {.families = {scatter_steps()}, .flavours = {Flavour::wild, Flavour::whole, Flavour::ties}},
      350);
}

TEST_CASE("random masks") { check_draws({{mask_steps()}}, 150); }

TEST_CASE("random values") { check_draws({{value_steps()}}, 300); }

TEST_CASE("random exponentials") {
  check_draws({.families = {move_steps()},
               .finishes = {finish_with_exponentials},
               .dtypes = {DType::f32, DType::f64, DType::f16},
               .flavours = {Flavour::fractions, Flavour::whole}},
              20);
}

TEST_CASE("random folds") {
  check_draws(
      {.families = {fold_steps()}, .flavours = {Flavour::whole, Flavour::factors, Flavour::ties}},
      250);
}

TEST_CASE("random ragged moves") { check_draws({{ragged_steps()}}, 150); }

TEST_CASE("random settings in tensors") {
  check_draws(
      {.families = {move_steps(), assemble_steps(), move_steps(), gather_steps(), scatter_steps()},
       .settings_in_tensors = true},
      100);
}

TEST_CASE("random gradients of put_along_axis") {
  check_draws({.families = {scatter_steps()},
               .most_operations = 0,
               .finishes = {finish_with_put_along_axis_grad},
               .dtypes = {DType::f32, DType::f32, DType::f64, DType::f16, DType::bf16},
               .flavours = {Flavour::whole, Flavour::factors}},
              60);
}

}  // namespace support
