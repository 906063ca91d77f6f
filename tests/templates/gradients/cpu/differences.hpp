#pragma once

// Runs gradients on vectors of f64, and compares them with finite differences.

#include <cmath>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <ixjit/ixjit.hpp>
#include <string>
#include <vector>

namespace ixjit::testing {

using Numbers = std::vector<double>;

inline const Runtime& gradient_runtime() {
  static const Runtime runtime;
  return runtime;
}

inline Tensor vector_tensor(const Numbers& data) {
  return {data.data(), {DType::f64, {std::ssize(data)}}};
}

/// The elements of all the results, one after another.
inline Numbers run_on(const Function& function, const std::vector<Numbers>& operands) {
  std::vector<Tensor> inputs;
  for (const Numbers& data : operands) inputs.push_back(vector_tensor(data));
  Numbers all;
  for (const Tensor& result : function(inputs)) {
    const auto* data = static_cast<const double*>(result.data());
    all.insert(all.end(), data, data + element_count(result.shape()));
  }
  return all;
}

inline Numbers run_text(const std::string& text, const std::vector<Numbers>& operands) {
  return run_on(gradient_runtime().jit(text), operands);
}

/// Distinct, of both signs, and well away from zero.
inline Numbers spread_numbers(std::size_t count, double phase) {
  Numbers numbers;
  for (std::size_t k = 0; k < count; ++k) {
    const double wave = std::sin(phase + 2.4 * static_cast<double>(k));
    numbers.push_back(wave + std::copysign(0.5, wave));
  }
  return numbers;
}

/// Compares `vjp` with central differences. `X` in the text is a 3 by 4 tensor, and `x` is it,
/// flat.
inline void check_differences(std::string y) {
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
inline void check_two_orders(const std::vector<std::string>& ys) {
  for (const std::string& y : ys) {
    check_differences(y);
    check_differences(fmt::format("vjp({0}, x, ({0}) * ({0}))[0]", y));
  }
}

inline bool same_numbers(const Numbers& a, const Numbers& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double p, double q) { return p == q || (std::isnan(p) && std::isnan(q)); });
}

}  // namespace ixjit::testing
