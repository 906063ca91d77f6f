// Calls that make no sense end in an error of the right kind, and harm nothing.

#include <doctest/doctest.h>

#include "tests/support/seeds.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

void check_refused(ixjit::ErrorKind kind, const std::vector<std::string>& expressions) {
  const std::vector<Operand> operands{
      {"x", {DType::f32, {3, 4}}},    {"h", {DType::f16, {3, 4}}},
      {"c", {DType::c64, {3, 4}}},    {"n", {DType::i8, {3, 4}}},
      {"u", {DType::u64, {3, 4}}},    {"m", {DType::boolean, {3, 4}}},
      {"i", {DType::i64, {2}}},       {"empty", {DType::f32, {0, 4}}},
      {"q", {DType::f8e5m2, {3, 4}}}, {"hollow", {DType::f32, {3, 0}}}};
  for (const std::string& expression : expressions) {
    INFO(expression);
    const Trial trial{.expression = expression, .operands = operands, .refusal = Refusal{kind}};
    CHECK_VERDICT(judge(targets()[0].runtime, trial, arrange_plainly(trial)));
  }
}

}  // namespace

TEST_CASE("a wrong dtype is a type error") {
  check_refused(ixjit::ErrorKind::type, {"x + h",
                                         "x + n",
                                         "n + u",
                                         "minimum(n, u)",
                                         "n < u",
                                         "m + n",
                                         "n / n",
                                         "x & x",
                                         "~x",
                                         "c < c",
                                         "maximum(c, c)",
                                         "c // c",
                                         "c % c",
                                         "m - m",
                                         "-m",
                                         "m // m",
                                         "m % m",
                                         "q + q",
                                         "astype(x, 'f33')",
                                         "where(m, x, h)",
                                         "stack([x, h])",
                                         "update(x, s_[:], h)",
                                         "take(x, x)",
                                         "index_reduce(c, i, 1, axis=0, reduce='amax')",
                                         "index_reduce(m, i, True, axis=0, reduce='mean')",
                                         "index_reduce(q, i, q[0], axis=0, reduce='add')"});
}

TEST_CASE("a wrong shape, axis, option or number is a value error") {
  check_refused(ixjit::ErrorKind::value, {"n + 300",
                                          "n < 1.5",
                                          "u + -1",
                                          "n < 128",
                                          "x + x.T",
                                          "transpose(x, [0, 0])",
                                          "transpose(x, [0])",
                                          "swapaxes(x, 0, 2)",
                                          "flip(x, [1, -1])",
                                          "reshape(x, [5, -1])",
                                          "reshape(x, [-1, -1])",
                                          "reshape(empty, [0, -1])",
                                          "broadcast_to(x, [3, 8])",
                                          "broadcast_to(x, [4])",
                                          "tile(x, [-1])",
                                          "repeat(x, -1)",
                                          "roll(x, [1, 2, 3], [0, 1])",
                                          "sliding_window_view(x, [4, 1])",
                                          "concat([])",
                                          "stack([x, x.T])",
                                          "split(x, 2)",
                                          "split(x, [-1, -1])",
                                          "split(x, 0)",
                                          "pad(x, [[-2, -2], [0, 0]])",
                                          "pad(x, 1, mode='mirror')",
                                          "full([-1], 0, 'f32')",
                                          "take(x, i, axis=2)",
                                          "take(x, i, mode='fold')",
                                          "take_along_axis(x, i, axis=0)",
                                          "compact(x, m, -1)",
                                          "index_reduce(x, i, x, axis=0)",
                                          "gather_nd(x, n)",
                                          "getitem_grad(x, [3, 4], s_[1:])",
                                          "vjp(x[1:], [x], x)",
                                          "tile(x, [4611686018427387904, 4])",
                                          "x[",
                                          "frobnicate(x)"});
}

TEST_CASE("a wrong index, key or mask is an index error") {
  check_refused(
      ixjit::ErrorKind::index,
      {"x[3]", "x[-4]", "x[..., 0, ...]", "x[m, 0]", "x[m.T]", "x[[0, 3]]", "x[i, n]",
       "x[18446744073709551616]", "empty[i]", "take(empty, i, axis=0, mode='clip')",
       "hollow[i + 3]", "x[i + 3][:0]", "x[:0, i - 5]", "index_reduce(empty, i, 1, axis=0)",
       "compact(x, m.T, 2)", "update(x, s_[i + 3], 1)[:0]", "where(m, x, x[i + 3][0])"});
}

TEST_CASE("random miswritten expressions are run or refused, and stay inside their operands") {
  const Recipe recipe{
      .families = {move_steps(), assemble_steps(), gather_steps(), scatter_steps(), mask_steps()},
      .most_operations = 2,
      .miswritten = true};
  for_each_draw(recipe, 150, [](Draw& draw) -> Verdict {
    draw.arrangement.outputs.clear();
    return judge_harmless(targets()[0].runtime, draw.trial, draw.arrangement);
  });
}

}  // namespace support
