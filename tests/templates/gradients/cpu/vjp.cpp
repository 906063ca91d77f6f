#include "tests/templates/gradients/cpu/differences.hpp"

using namespace ixjit;
using namespace ixjit::testing;

TEST_CASE("gradients of moves and assembles match finite differences, twice over") {
  check_two_orders({
      "flip(roll(X.T, [1, -2], [0, 1]), 0)",
      "X[None, ::-2, 1::2]",
      "broadcast_to(X[:, None, :1], [2, 3, 2, 2])",
      "tile(repeat(X, 2, 0), [2, 1, 2])",
      "sliding_window_view(X, [2, 3])",
      "concat([X[:, 2:], X[:, :0], stack([x[:3], x[9:]], 1)], 1)",
      "split(x, 3)[1] * split(x, [4, -1])[0]",
      "pad(X, [[1, -1], [2, 1]], value=x[5])",
      "pad(X, [[4, 0], [1, 2]], 'reflect')",
      "pad(x, 2, 'edge') * pad(x, 2, 'wrap')",
      "full([2, 2], x[3], 'f64')",
      "slice_grad(X, [7, 4], starts=[5], ends=[0], steps=[-2])",
  });
}

TEST_CASE("gradients of gathers and masks match finite differences, twice over") {
  check_two_orders({
      "X[[[0], [2]], [1, 1, -1]]",
      "take(X, [5, 1, -1, 1], 1, mode='skip', fill=x[0])",
      "take_along_axis(X[:1], [[7, 0], [3, 3]], 1, mode='wrap')",
      "gather_nd(X, [[1], [3], [1]], 1)",
      "getitem_grad(X, [2, 4], s_[[1, 0, 1]])",
      "x[x > 0]",
      "X[:, x[:4] > 0]",
      "compact(x, x > 0, 9, fill=x[1])[0]",
      "compact(X, x[:3] > 0, 4)[0]",
      "update(X, s_[X > 0], x[2])",
      "update(x, x > 0, x[x > 0][::-1])",
  });
}

TEST_CASE("gradients of arithmetic match finite differences, twice over") {
  check_two_orders({
      "-X * x[:4] - X[:, :1] / X",
      "(x * 5) % x[::-1] + x // 0.3",
      "maximum(X, x[4:8] * 0.9) * minimum(0.75, X)",
      "where(X > 0, x[:4], X * X)",
      "(x * (astype(astype(x, 'c128') * (2 + 1j) / (astype(x, 'c128') + 1j), 'f64')))",
  });
}

TEST_CASE("gradients of each reduction match finite differences") {
  for (const std::string reduce : {"assign", "add", "mul", "mean", "amin", "amax"}) {
    for (const char* include_self : {"True", "False"}) {
      const std::string y = fmt::format(
          "index_reduce(x[:4], [0, 2, 0, 9, 2, 0, 3, -1], x[4:], 0, reduce='{}', include_self={}, "
          "mode='skip')",
          reduce, include_self);
      reduce == "mul" ? check_differences(y) : check_two_orders({y});
    }
    check_differences(
        fmt::format("update(X, s_[1:, x[:4] > 0], x[:2, None] * 0.9, reduce='{}')", reduce));
  }
}

TEST_CASE("ties and NaNs share a gradient evenly") {
  const double nan = std::nan("");
  const Function gradient = gradient_runtime().jit(
      "put_along_axis_grad(full([1], 6, 'f64'), x, [0, 0, 0], v, 0, reduce='amax')");
  CHECK_EQ(run_on(gradient, {{5}, {5, 1, 5}}), Numbers{2, 2, 0, 2});
  CHECK_EQ(run_on(gradient, {{9}, {nan, 1, nan}}), Numbers{0, 3, 0, 3});
  CHECK_EQ(run_text("put_along_axis_grad(full([1], 6, 'f64'), x, [0, 0, 0], v, 0, reduce='amax', "
                    "include_self=False)",
                    {{5}, {5, 1, 5}}),
           Numbers{0, 3, 0, 3});
  CHECK_EQ(run_text("vjp(minimum(a, b), [a, b], 4)", {{1, 2, nan}, {1, 3, 0}}),
           Numbers{2, 4, 4, 2, 0, 0});
}

TEST_CASE("a copy has a gradient of its own, and an unused tensor has zeros") {
  const Function gradients = gradient_runtime().jit([](const Expr& x, const Expr& unused) {
    const Expr same = copy(x);
    return vjp({same * 2 + x * 3, x}, {same, x, unused}, {x, 10});
  });
  CHECK_EQ(run_on(gradients, {{1}, {7}}), Numbers{2, 15, 0});
}

TEST_CASE("an outer gradient finds the seed and the result of an inner one") {
  const Function gradients = gradient_runtime().jit([](const Expr& x, const Expr& v) {
    const Expr seed = getitem_grad(v, {3}, Argument(std::vector<Argument>{2, 2}));
    const Expr first = vjp(x * x, x, seed)[0];
    const Expr twin = vjp(x * x, x, seed)[0];
    return vjp(first + twin * 10, {seed, first, twin}, 1);
  });
  CHECK_EQ(run_on(gradients, {{1, 2, 3}, {4, 5}}), Numbers{22, 44, 66, 1, 1, 1, 10, 10, 10});
}
