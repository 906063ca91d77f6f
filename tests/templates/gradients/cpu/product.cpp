#include <limits>

#include "tests/templates/gradients/cpu/differences.hpp"

using namespace ixjit;
using namespace ixjit::testing;

TEST_CASE("the gradient of mul is right at zeros, infinities and NaN") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  const double nan = std::nan("");
  const Function gradient = gradient_runtime().jit(
      "put_along_axis_grad(full([1], 1, 'f64'), x, [0, 0, 0], v, 0, reduce='mul')");
  CHECK(same_numbers(run_on(gradient, {{2}, {3, 0, 5}}), {0, 0, 30, 0}));
  CHECK(same_numbers(run_on(gradient, {{2}, {0, 0, 5}}), {0, 0, 0, 0}));
  CHECK(same_numbers(run_on(gradient, {{0}, {3, 4, 5}}), {60, 0, 0, 0}));
  CHECK(same_numbers(run_on(gradient, {{2}, {3, -inf, 5}}), {-inf, -inf, 30, -inf}));
  CHECK(same_numbers(run_on(gradient, {{2}, {0, inf, 5}}), {nan, inf, 0, nan}));
  CHECK(same_numbers(run_on(gradient, {{2}, {3, nan, 5}}), {nan, nan, 30, nan}));
}

TEST_CASE("the gradient of mul is right where the result overflows or underflows") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double big = 0x1p700;
  constexpr double tiny = 0x1p-700;
  const Function gradient = gradient_runtime().jit(
      "put_along_axis_grad(full([1], 1, 'f64'), x, [0, 0, 0], v, 0, reduce='mul')");
  CHECK_EQ(run_on(gradient, {{2}, {big, -big, 4}}), Numbers{-inf, -8 * big, 8 * big, -inf});
  CHECK_EQ(run_on(gradient, {{2}, {tiny, 4, tiny / 2}}), Numbers{0, 4 * tiny, 0, 8 * tiny});
  CHECK_EQ(run_on(gradient, {{big}, {big, 0.5, 2}}), Numbers{big, big, inf, inf});
  CHECK_EQ(run_on(gradient, {{tiny}, {big, big, 4}}), Numbers{inf, 4, 4, big});
  CHECK_EQ(run_on(gradient, {{0}, {big, big, 4}}), Numbers{inf, 0, 0, 0});

  // Imaginary factors: each gradient is the conjugate of the other one.
  const std::string imaginary =
      "astype(1j * put_along_axis_grad(full([1], 1, 'c128'), full([1], 1, 'c128'), [0, 0], "
      "astype(v, 'c128') * 1j, 0, reduce='mul')[1], 'f64')";
  CHECK_EQ(run_text(imaginary, {{big, 2 * big}}), Numbers{2 * big, big});
}

TEST_CASE("a second gradient through the values of mul is refused") {
  const std::string first = "vjp(index_reduce(x, [0, 0], x, 0, reduce='mul'), x, x)[0]";
  CHECK_THROWS_WITH_AS(run_text("vjp(" + first + ", x, x)", {{1, 2}}),
                       doctest::Contains("cannot be differentiated again"), Error);
}

TEST_CASE("the gradient of mul is right where a partial product leaves the range and returns") {
  constexpr double big = 0x1p700;
  constexpr double tiny = 0x1p-700;
  const Function gradient = gradient_runtime().jit(
      "put_along_axis_grad(full([1], 1, 'f64'), x, [0, 0, 0, 0], v, 0, reduce='mul')");
  CHECK_EQ(run_on(gradient, {{3}, {big, big, tiny, -tiny}}),
           Numbers{-1, -3 * tiny, -3 * tiny, -3 * big, 3 * big});
  CHECK_EQ(run_on(gradient, {{3}, {tiny, tiny, big, 5 * big}}),
           Numbers{5, 15 * big, 15 * big, 15 * tiny, 3 * tiny});
  CHECK_EQ(run_on(gradient, {{1}, {0x1p-1074, 0x1p-26, 0x1p1023, 0x1p77}}),
           Numbers{1, std::numeric_limits<double>::infinity(), 0x1p26, 0x1p-1023, 0x1p-77});
}

TEST_CASE("the gradient of mul is right for thousands of factors on one element") {
  const Function gradient = gradient_runtime().jit(
      "put_along_axis_grad(full([1], 1, 'f64'), x, full(v.shape, 0, 'i64'), v, 0, reduce='mul')");
  // Scaled to lie near 1 these are 1.4, 1.4 and 1.02, so that product overflows.
  Numbers factors;
  for (int k = 0; k < 1500; ++k) factors.insert(factors.end(), {1.4, 1.4, 1 / (1.4 * 1.4)});
  const Numbers found = run_on(gradient, {{2}, factors});
  CHECK_EQ(found[0], doctest::Approx(1));
  CHECK_EQ(found[1], doctest::Approx(2 / 1.4));
  CHECK_EQ(found.back(), doctest::Approx(2 * 1.4 * 1.4));
}
