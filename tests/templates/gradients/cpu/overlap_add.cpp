#include "tests/templates/gradients/cpu/differences.hpp"

using namespace ixjit;
using namespace ixjit::testing;

TEST_CASE("gradients of some of the windows match finite differences, twice over") {
  check_two_orders({
      "sliding_window_view(x, 5)[::2]",
      "sliding_window_view(x, 2)[1::4]",
      "sliding_window_view(x, 6)[5:0:-2, ::-3]",
      "sliding_window_view(x, 4)[3]",
      "sliding_window_view(X, [2, 2])[:, ::2].T",
      "sliding_window_view(x, 4)[[7, 0, 7]]",
      "sliding_window_view(x, 4).reshape(-1)[::5]",
      "sliding_window_view(sliding_window_view(x, 6)[::3], 2, 1)[:, ::3]",
      "broadcast_to(x, [5, 12])[1::2, 3:]",
  });
}

TEST_CASE("the gradient of a grid of windows is one pass, with nothing the size of them all") {
  struct Case {
    const char* windows;
    const char* x;
    const char* g;
  };
  for (const Case& one : {
           Case{"sliding_window_view(x, 400, 1)[:, ::160]", "f32[16,64000]", "f32[16,398,400]"},
           Case{"sliding_window_view(x, [16, 16], [1, 2])[:, ::16, ::16]", "f32[3,224,224]",
                "f32[3,14,14,16,16]"},
           Case{"sliding_window_view(x, [3, 3])", "f16[50,60]", "f16[48,58,3,3]"},
       }) {
    INFO(std::string(one.windows));
    const Plan plan = gradient_runtime()
                          .jit(fmt::format("vjp({}, x, g)", one.windows))
                          .plan({parse_type(one.x), parse_type(one.g)});
    CHECK_EQ(plan.kernels(), 1);
    CHECK_EQ(plan.workspace_bytes(), 0);
  }
}

TEST_CASE("the gradient of two windows out of a million visits only those") {
  // All of the windows have 2^40 elements.
  constexpr std::size_t half = 1 << 20;
  Numbers expected(2 * half, 1);
  std::fill_n(expected.begin() + 5, half - 5, 2);
  std::fill(expected.begin() + half + 5, expected.end(), 0);
  for (const char* key : {":6:5", "[0, 5]"}) {
    const std::string text = fmt::format("vjp(sliding_window_view(x, {})[{}], x, 1)", half, key);
    const bool is_right = run_text(text, {Numbers(2 * half)}) == expected;
    CHECK(is_right);
  }
}
