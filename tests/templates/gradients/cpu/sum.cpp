#include "tests/templates/gradients/cpu/differences.hpp"

using namespace ixjit;
using namespace ixjit::testing;

namespace {

/// The gradient of running sums, taken a row at a time.
Function running_sums_gradient() {
  return gradient_runtime().jit([](const Expr& flat, const Expr& g) {
    const Expr start = reshape(flat, {-1, 64});
    Expr x = start;
    for (std::int64_t k = 0; k + 1 < x.extent(0); ++k) x = update(x, k + 1, x[k] + x[k + 1]);
    return vjp(x, start, reshape(g, {-1, 64}));
  });
}

}  // namespace

TEST_CASE("the gradients of slices that do not overlap are joined, never added") {
  const Function gradient =
      gradient_runtime().jit("vjp([x[5:], x[:2], x[3]], x, [g[:2], g[2:4], g[4]])");
  const Numbers joined = run_on(gradient, {Numbers(7), {1, -0.0, 3, 4, 5}});
  CHECK_EQ(joined, Numbers{3, 4, 0, 5, 0, 1, 0});
  CHECK(std::signbit(joined[6]));  // adding a zero would have cleared it
  CHECK_EQ(gradient.plan({{DType::f64, {7}}, {DType::f64, {5}}}).kernels(), 1);

  check_differences("concat([x[:3], x[2:6], x[7::2], x[8::2], x[6:6]])");
}

TEST_CASE("gradients of many overlapping reads match finite differences, twice over") {
  check_two_orders({
      "x[:2] * x[1:3] + x[2:4] * x[3:5] + x[4:6] * x[5:7] + x[6:8] * x[7:9] + x[8:10] * x[9:11]",
      "x[[1, 1]] * x[[4, 1]] + x[:2] * (x * x)[3:5]",
      "update(update(x, 1, x[0] * x[1]), [2, 2], x[1:3], reduce='add')",
      "update(X.reshape(-1), [5, 1, 5], x[:3] * x[3:6]).reshape(3, 4)",
      "update(X, 1, update(X[1], [2, 2], x[:2], reduce='add'))",
  });
}

TEST_CASE("the gradient of a chain of row updates keeps rows, not a tensor for each") {
  constexpr std::int64_t rows = 100;
  const Function gradient = running_sums_gradient();
  Numbers expected;
  for (std::int64_t row = 0; row < rows; ++row) {
    expected.insert(expected.end(), 64, static_cast<double>(rows - row));
  }
  CHECK_EQ(run_on(gradient, {Numbers(rows * 64), Numbers(rows * 64, 1)}), expected);

  const TensorType type{DType::f64, {rows * 64}};
  const Plan plan = gradient.plan({type, type});
  CHECK_LE(plan.workspace_bytes(), 3 * sizeof(double) * rows * 64);
  CHECK_LE(plan.kernels(), 4 * rows);
}
