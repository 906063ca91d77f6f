#include <doctest/doctest.h>

#include "tests/templates/types_only.hpp"

TEST_CASE("an unknown extent reaches only the extents that depend on it"){CHECK_TYPE_CASES({
    {"x[:, 1:3]", "f32[?,8]", "f32[?,2]"},
    {"x[1:3, 0]", "f32[?,?]", "f32[?]"},
    {"x[5]", "f32[?,8]", "f32[8]"},
    {"x.T", "f32[?,8]", "f32[8,?]"},
    {"flip(x)", "f32[?,8]", "f32[?,8]"},
    {"roll(x, 3)", "f32[?,8]", "f32[?,8]"},
    {"reshape(x, [-1, 4])", "f32[?,8]", "f32[?,4]"},
    {"reshape(x, [2, 4])", "f32[?,8]", "f32[2,4]"},
    {"reshape(x, [-1, 4])", "f32[?,0]", "f32[0,4]"},
    {"broadcast_to(x, [3, 5, 8])", "f32[?,8]", "f32[3,5,8]"},
    {"tile(x, [0, 2])", "f32[?,8]", "f32[0,16]"},
    {"repeat(x, 2, axis=1)", "f32[?,8]", "f32[?,16]"},
    {"sliding_window_view(x, [3, 3])", "f32[?,8]", "f32[?,6,3,3]"},
    {"concat([a, b], axis=1)", "f32[?,2] f32[7,3]", "f32[7,5]"},
    {"concat([a, b], axis=1)", "f32[?,2] f32[7,0]", "f32[7,2]"},
    {"concat([a, b])", "f32[?,2] f32[7,?]", "f32[?,2]"},
    {"stack([a, b], axis=1)", "f32[?,2] f32[7,?]", "f32[7,2,2]"},
    {"split(x, [2, -1])", "f32[?,8]", "f32[2,8] f32[?,8]"},
    {"split(x, 2, axis=1)", "f32[?,8]", "f32[?,4] f32[?,4]"},
    {"pad(x, 1, mode='reflect')", "f32[?,8]", "f32[?,10]"},
    {"take(x, i, axis=0)", "f32[?,8] i32[5,?]", "f32[5,?,8]"},
    {"x[i, :, j]", "f32[?,8,4] i32[?] i32[6]", "f32[6,8]"},
    {"take_along_axis(x, i, 1)", "f32[?,8,4] i64[3,?,1]", "f32[3,?,4]"},
    {"gather_nd(x, i, 1)", "f32[?,8,4] i64[3,?,1]", "f32[3,?,4]"},
    {"put_along_axis(x, i, v, 1)", "f32[?,8] i64[3,2] f32[?,1]", "f32[?,8]"},
    {"update(x, s_[m], 0)", "f32[?,8] bool[5]", "f32[?,8]"},
    {"a + b", "f32[?,1,?] f32[4,5,1]", "f32[4,5,?]"},
    {"slice_grad(g, [4, 8], starts=[1], ends=[3])", "f32[?,8]", "f32[4,8]"},
    {"vjp(x[i] * x[i], [x], g)", "f32[?,8] i64[?] f32[?,8]", "f32[?,8]"},
})}

TEST_CASE("a mask's count is unknown, unless the mask is empty or constant"){CHECK_TYPE_CASES({
    {"x[m]", "f32[4,8] bool[4]", "f32[?,8]"},
    {"x[x > 0]", "f32[4,8]", "f32[?]"},
    {"x[:, m]", "f32[4,0] bool[0]", "f32[4,0]"},
    {"x[[True, False, True]]", "f32[3,8]", "f32[2,8]"},
    {"x[False]", "f32[3]", "f32[0,3]"},
    {"x[m, i]", "f32[4,8] bool[4] i64[3]", "f32[3]"},
    {"nonzero(m)", "bool[4,8]", "i64[?] i64[?]"},
    {"compact(x, m, 5)", "f32[?,8] bool[?]", "f32[5,8] i64[]"},
})}

TEST_CASE("a setting in a tensor makes unknown only what it sets"){CHECK_TYPE_CASES({
    {"x[:, a:]", "f32[4,8] i64[]", "f32[4,?]"},
    {"slice(x, starts=[1, s], ends=[3, 9])", "f32[4,8,2] i32[1]", "f32[2,?,2]"},
    {"slice(x, starts=s, ends=[3], decrease_axes=[0])", "f32[4,8] i32[1]", "f32[8]"},
    {"slice(x, axes=a, starts=[0], ends=[3])", "f32[4,8] i32[1]", "f32[?,?]"},
    {"reshape(x, s)", "f32[4,8] i64[3]", "f32[?,?,?]"},
    {"reshape(x, [n, 2, -1])", "f32[4,8] i64[]", "f32[?,2,?]"},
    {"pad(x, [[1, 1], [0, n]])", "f32[4,8] i64[]", "f32[6,?]"},
    {"roll(x, n, axis=a)", "f32[4,8] i64[] i64[]", "f32[4,8]"},
    {"flip(x, a)", "f32[4,8] i64[]", "f32[4,8]"},
    {"concat([x, x], axis=a)", "f32[4,8] i64[]", "f32[?,?]"},
    {"concat([x, x], axis=a)", "f32[4] i64[]", "f32[8]"},
    {"take(x, i, axis=a)", "f32[4,8] i64[2,2] i64[]", "f32[?,?,?]"},
    {"index_reduce(x, i, 1, axis=a)", "f32[4,8] i64[2] i64[]", "f32[4,8]"},
    {"split(x, s)", "f32[4,8] i64[2]", "f32[?,8] f32[?,8]"},
    {"full([n, 3], 0, 'u8')", "i64[]", "u8[?,3]"},
    {"arange(n)", "i64[]", "i64[?]"},
    {"split(x, n)", "f32[4,8] i64[]", "ValueError: split: infer cannot tell how many pieces"},
    {"reshape(x, s)", "f32[4,8] i64[?]", "ValueError: reshape: shape is i64[?], but infer needs"},
})}

TEST_CASE("an unknown extent passes through .shape"){CHECK_TYPE_CASES({
    {"reshape(x, [x.shape[0] // 2, 2, x.shape[1]])", "f32[?,8]", "f32[?,2,8]"},
    {"x[:x.shape[0] - 1, :x.shape[1] - 1]", "f32[?,8]", "f32[?,7]"},
    {"x / x.shape[0]", "f32[?,8]", "f32[?,8]"},
    {"full(x.shape, x.shape[0], x.dtype)", "f32[?,8]", "f32[?,8]"},
})}

TEST_CASE("arrays go where NumPy puts them, or where PyTorch does"){CHECK_TYPE_CASES({
    {"x[:, i, ..., j]", "f32[2,3,4] i64[7] i64[7]", "f32[7,2]"},
    {"x[:, i, 0]", "f32[2,3,4] i64[7]", "f32[2,7]"},
    {"x[:, 0, :, i]", "f32[2,3,4,5] i64[7]", "f32[7,2,4]"},
    {"x[:, True, 0]", "f32[2,3,4]", "f32[2,1,4]"},
    {"x[[]]", "f32[2,3]", "f32[0,3]"},
    {"x[()]", "f32[2,3]", "f32[2,3]"},
    {"x[(0, 1),]", "f32[2,3]", "f32[2,3]"},
    {"getitem(x, s_[:, i, ..., j], integers_first=True)", "f32[2,3,4] i64[7] i64[7]", "f32[2,7]"},
    {"getitem(x, s_[k, :, i], integers_first=True)", "f32[2,3,4] i64[] i64[7]", "f32[3,7]"},
})}

TEST_CASE("integers widen as in NumPy, and nothing else mixes") {
  CHECK_TYPE_CASES({
      {"a + b", "i8[2] u8[2]", "i16[2]"},
      {"a * b", "u32[2] i16[2]", "i64[2]"},
      {"a & b", "u8[2] u32[2]", "u32[2]"},
      {"minimum(a, b)", "i64[2] u16[2]", "i64[2]"},
      {"a < b", "i8[2] i64[]", "bool[2]"},
      {"where(m, 1, 2.5)", "bool[2]", "f64[2]"},
      {"a + b", "u64[2] i8[2]", "TypeError: a + b: the operands are u64[2] and i8[2]"},
      {"a + b", "bool[2] i8[2]", "TypeError"},
      {"where(m, a, b)", "bool[2] i8[2] i16[2]", "TypeError"},
  })
}
