#include <doctest/doctest.h>

#include "tests/templates/types_only.hpp"

TEST_CASE("a bad shape, axis or option is a value error that names it"){CHECK_TYPE_CASES({
    {"concat([a, a, b], axis=1)", "f32[7,64] f32[8,5]",
     "ValueError: concat: operand 2 is f32[8,5], but operand 0 is f32[7,64]; extents must match "
     "on every axis except 1"},
    {"concat([])", "", "ValueError: concat: needs at least one tensor"},
    {"stack([a, b])", "f32[2] f32[2,1]", "ValueError: stack: operand 1 is f32[2,1]"},
    {"flip(x, 2)", "f32[2,3]", "ValueError: flip: axis 2 is out of range for rank 2"},
    {"transpose(x, [0, -2])", "f32[2,3]", "ValueError: transpose: axis 0 is repeated in axes"},
    {"transpose(x, [0])", "f32[2,3]", "ValueError: transpose: x is f32[2,3], so axes must"},
    {"reshape(x, [4, -1])", "f32[2,3]",
     "ValueError: reshape: x is f32[2,3], which cannot take the shape [4, -1]"},
    {"reshape(x, [-1, -1])", "f32[2,3]", "ValueError: reshape"},
    {"reshape(x, [0, -1])", "f32[0,3]", "ValueError: reshape"},
    {"broadcast_to(x, [3])", "f32[2,3]", "ValueError: broadcast_to: x is f32[2,3]"},
    {"repeat(x, -1)", "f32[2]", "ValueError: repeat: repeats holds -1"},
    {"repeat(x, [1, 2])", "f32[2]", "ValueError: repeat: repeats is one integer"},
    {"roll(x, [1, 2, 3], [0, 1])", "f32[2,3]", "ValueError: roll: there are 3 shifts for 2 axes"},
    {"sliding_window_view(x, 4, 1)", "f32[2,3]", "ValueError: sliding_window_view: a window of 4"},
    {"split(x, 4)", "f32[6]", "ValueError: split: an extent of 6 cannot be cut into 4 equal"},
    {"split(x, [-1, -1])", "f32[6]", "ValueError: split: sizes holds -1"},
    {"pad(x, [1, 2, 3])", "f32[6]", "ValueError: pad: widths has the shape [3]"},
    {"pad(x, [-4, -3])", "f32[6]", "ValueError: pad: the widths (-4, -3) crop more than"},
    {"pad(x, 1, 'mirror')", "f32[6]", "ValueError: pad: mode is the string 'mirror', but must"},
    {"pad(x, 1, value=v)", "f32[6] f32[2]", "ValueError: pad: value is f32[2]"},
    {"slice(x, starts=[0, 0], ends=[1, 1])", "f32[6]", "ValueError: slice: there are 2 starts"},
    {"slice(x, starts=[0], ends=[1], decrease_axes=[1])", "f32[6,1]",
     "ValueError: slice: axis 1 is in decrease_axes, but not in axes"},
    {"put_along_axis(x, i, 0, 0)", "f32[3,1] i64[2,4]", "ValueError: put_along_axis: i is"},
    {"put_along_axis(x, i, v, 0, broadcast=False)", "f32[3,3] i64[2,2] f32[1,2]",
     "ValueError: put_along_axis: values is f32[1,2]"},
    {"update(x, s_[1:], v)", "f32[4] f32[4]", "ValueError: update: values is f32[4]"},
    {"gather_nd(x, i)", "f32[4] i64[2,2]", "ValueError: gather_nd: i is i64[2,2], so it holds 2"},
    {"concat_grad(g, [1, 1], wanted=[True])", "f32[2]", "ValueError: concat_grad: wanted has 1"},
    {"vjp(x, [x], g)", "f32[2] f32[3]", "ValueError: vjp: g is f32[3]"},
    {"x + 300", "u8[2]", "ValueError: a + b: u8 cannot hold the number 300"},
    {"x < 1.5", "i32[2]", "ValueError: a < b: i32 cannot hold the number 1.5"},
    {"arange(300, 'u8')", "", "ValueError: arange: u8 cannot hold the number 299"},
})}

TEST_CASE("sizes past the limits are refused before they overflow"){CHECK_TYPE_CASES({
    {"tile(x, [2**62])", "u8[4]", "ValueError: tile: the size"},
    {"repeat(x, 2**61)", "f32[2]", "ValueError: repeat: the result is"},
    {"full([2**40, 2**40, 0], 0, 'u8')", "", "ValueError: full: the result is"},
    {"pad(x, [2**63 - 1, 1])", "u8[4]", "ValueError: pad: the extent"},
    {"pad(x, [-2**63, -2**63])", "u8[4]", "ValueError: pad: the widths"},
    {"concat([x, x])", "u8[4611686018427387904]", "ValueError: concat: the extent"},
    {"split(x, [2**63 - 1, 5])", "u8[4]", "ValueError: split: the extent"},
    {"split(x, 10**9)", "u8[0]", "ValueError: split: 1000000000 pieces are past the limit"},
    {"reshape(x, [2**64])", "u8[4]", "ValueError: reshape: shape holds 18446744073709551616"},
    {"reshape(x, [1] * 33)", "u8[]", "ValueError: reshape: the result has rank 33"},
    {"x[(None,) * 33]", "u8[]", "ValueError: getitem: the result has rank 33"},
    {"x[-10**30:10**30:10**30]", "u8[4]", "u8[1]"},
    {"x[::-2**63]", "u8[4]", "u8[1]"},
    {"roll(x, [2**63 - 1] * 3, 0)", "u8[4]", "u8[4]"},
    {"arange(-2**63)", "", "i64[0]"},
})}

TEST_CASE("a bad key or constant index is an index error"){CHECK_TYPE_CASES({
    {"x[:, -4]", "f32[2,3]",
     "IndexError: getitem: index -4 is out of range for axis 1 of extent 3"},
    {"take(x, [[0, 1], [7, 0]], 0)", "f32[2,3]",
     "IndexError: take: index 7 at [1, 0] of the list is out of range for axis 0 of extent 2"},
    {"x[2**64]", "f32[2]", "IndexError: getitem: index 18446744073709551616 is out of range"},
    {"x[[10**30]]", "f32[2]", "IndexError"},
    {"x[..., ...]", "f32[2]", "IndexError: getitem: a key may hold only one '...'"},
    {"x[1.0]", "f32[2]", "IndexError: getitem: 1.0 is no subscript"},
    {"x[[1.0]]", "f32[2]", "IndexError"},
    {"x['a']", "f32[2]", "IndexError"},
    {"x[:, m]", "f32[2,3] bool[2]", "IndexError: getitem: the mask is bool[2]"},
    {"compact(x, m, 1)", "f32[2] bool[2,1]", "IndexError: compact: the mask is bool[2,1]"},
    {"getitem(x, 0, mode='clip')", "f32[0]", "IndexError: getitem: axis 0 has extent 0"},
})}

TEST_CASE("a dtype that an operation cannot take is a type error"){CHECK_TYPE_CASES({
    {"update(x, 0, v)", "f32[2] f64[]",
     "TypeError: update: values is f64[], but must be f32; convert it with astype(..., 'f32')"},
    {"x[i]", "f32[2] f32[2]", "TypeError: getitem: the index i is f32[2]"},
    {"take(x, m)", "f32[2] bool[2]", "TypeError: take: the index m is bool[2]"},
    {"where(x, x, x)", "f32[2]", "TypeError: where: the mask is f32[2]"},
    {"x[:1.5]", "f32[2]", "TypeError: getitem: a slice's end takes integers, not 1.5"},
    {"x / 2", "i32[2]", "TypeError: a / b: cannot be applied to i32"},
    {"-x", "bool[2]", "TypeError: -x: cannot be applied to bool"},
    {"x & x", "f32[2]", "TypeError"},
    {"x > x", "c64[2]", "TypeError"},
    {"x * 1j", "f32[2]", "TypeError"},
    {"x + x", "f8e5m2[2]", "TypeError"},
    {"x ** 2", "f32[2]", "TypeError: tensors have no operator **"},
    {"astype(x, 'f32')", "f8e4m3fn[2]", "TypeError"},
    {"astype(x, 'float')", "f32[2]", "TypeError: astype: 'float' is not a dtype"},
    {"index_reduce(x, [0], x, 0, reduce='mean')", "bool[1]", "TypeError"},
    {"index_reduce(x, [0], x, 0, reduce='amax')", "c64[1]", "TypeError"},
    {"index_reduce(x, [0], x, 0, reduce='add')", "f8e5m2[1]", "TypeError"},
    {"put_along_axis_grad(x, x, [0], x, 0, reduce='mean')", "i32[1]", "TypeError"},
})}

TEST_CASE("a call that does not fit shows the signature") {
  CHECK_TYPE_CASES({
      {"take(x, [0], 0, 'clip')", "f32[2]",
       "TypeError: take: takes at most 3 arguments by position, not 4; it is called as "
       "take(x, i, axis=..., *, mode=..., fill=...)"},
      {"take(x)", "f32[2]", "TypeError: take: 'i' is missing"},
      {"flip(x, dim=0)", "f32[2]", "TypeError: flip: has no parameter 'dim'"},
      {"flip(x, 0, axis=0)", "f32[2]", "TypeError: flip: 'axis' is given twice"},
      {"concat(x.shape[0])", "f32[2]", "TypeError: concat: xs must be a list of tensors"},
      {"stack(x)", "f32[0,2]", "ValueError: stack: xs is f32[0,2], but must be a list of tensors"},
  })
}
