#include <cmath>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <ixjit/ixjit.hpp>
#include <limits>
#include <string>
#include <vector>

using namespace ixjit;

namespace {

using Numbers = std::vector<double>;

const Runtime& gradient_runtime() {
  static const Runtime runtime;
  return runtime;
}

Tensor vector_tensor(const Numbers& data) {
  return {data.data(), {DType::f64, {std::ssize(data)}}};
}

/// The elements of all the results, one after another.
Numbers run_on(const Function& function, const std::vector<Numbers>& operands) {
  std::vector<Tensor> inputs;
  for (const Numbers& data : operands) inputs.push_back(vector_tensor(data));
  Numbers all;
  for (const Tensor& result : function(inputs)) {
    const auto* data = static_cast<const double*>(result.data());
    all.insert(all.end(), data, data + element_count(result.shape()));
  }
  return all;
}

Numbers run_text(const std::string& text, const std::vector<Numbers>& operands) {
  return run_on(gradient_runtime().jit(text), operands);
}

/// Distinct, of both signs, and well away from zero.
Numbers spread_numbers(std::size_t count, double phase) {
  Numbers numbers;
  for (std::size_t k = 0; k < count; ++k) {
    const double wave = std::sin(phase + 2.4 * static_cast<double>(k));
    numbers.push_back(wave + std::copysign(0.5, wave));
  }
  return numbers;
}

/// Compares `vjp` with central differences. `X` in the text is a 3 by 4 tensor, and `x` is it,
/// flat.
void check_differences(std::string y) {
  CAPTURE(y);
  for (std::size_t at = 0; (at = y.find('X')) != std::string::npos;) {
    y.replace(at, 1, "x.reshape(3, 4)");
  }
  const Function forward = gradient_runtime().jit(y);
  const Numbers x = spread_numbers(12, 0.3);
  const Numbers g = spread_numbers(run_on(forward, {x}).size(), 1.1);
  const Numbers gradient = run_text(fmt::format("vjp(({}).reshape(-1), x, g)", y), {x, g});

  constexpr double step = 1e-6;
  for (std::size_t k = 0; k < x.size(); ++k) {
    double slope = 0;
    for (const double side : {1.0, -1.0}) {
      Numbers moved = x;
      moved[k] += side * step;
      const Numbers result = run_on(forward, {moved});
      for (std::size_t j = 0; j < g.size(); ++j) slope += side * result[j] * g[j] / (2 * step);
    }
    CAPTURE(k);
    CHECK_EQ(gradient[k], doctest::Approx(slope).epsilon(1e-6));
  }
}

/// Both the gradient of `y`, and the gradient of a gradient in which `x` is also the seed.
void check_two_orders(const std::vector<std::string>& ys) {
  for (const std::string& y : ys) {
    check_differences(y);
    check_differences(fmt::format("vjp({0}, x, ({0}) * ({0}))[0]", y));
  }
}

bool same_numbers(const Numbers& a, const Numbers& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double p, double q) { return p == q || (std::isnan(p) && std::isnan(q)); });
}

}  // namespace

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

TEST_CASE("the gradients of slices that do not overlap are joined, never added") {
  const Function gradient =
      gradient_runtime().jit("vjp([x[5:], x[:2], x[3]], x, [g[:2], g[2:4], g[4]])");
  const Numbers joined = run_on(gradient, {Numbers(7), {1, -0.0, 3, 4, 5}});
  CHECK_EQ(joined, Numbers{3, 4, 0, 5, 0, 1, 0});
  CHECK(std::signbit(joined[6]));  // adding a zero would have cleared it
  CHECK_EQ(gradient.plan({{DType::f64, {7}}, {DType::f64, {5}}}).kernels(), 1);

  check_differences("concat([x[:3], x[2:6], x[7::2], x[8::2], x[6:6]])");
}
