// Random chains of operations, against the reference, which fuses nothing.

#include <doctest/doctest.h>

#include "tests/support/seeds.hpp"

namespace support {

TEST_CASE("random chains of moves") {
  check_draws({.families = {move_steps(), move_steps(), assemble_steps()}, .most_operations = 6},
              200);
}

TEST_CASE("random chains of anything") {
  check_draws({.families = every_family(), .most_operations = 6}, 180);
}

TEST_CASE("random chains that end in a list") {
  check_draws({.families = every_family(), .most_operations = 1, .finishes = list_finishes()}, 100);
}

TEST_CASE("random chains that branch") {
  check_draws({.families = every_family(), .most_operations = 1, .branches = true}, 80);
}

TEST_CASE("random chains under vjp") {
  check_draws({.families = every_family(),
               .most_operations = 3,
               .finishes = {finish_with_vjp},
               .dtypes = {DType::f32, DType::f64},
               .flavours = {Flavour::whole, Flavour::factors},
               .differentiable = true},
              120);
}

TEST_CASE("random bad indices are named, and spare a destination") {
  check_draws({.families = {gather_steps(), scatter_steps()}, .bad_index = true}, 120);
}

TEST_CASE("random bad indices survive fusion") {
  check_draws({.families = every_family(), .most_operations = 3, .bad_index = true}, 100);
}

}  // namespace support
