"""Reductions over axes, beside NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judge import arrays, assert_like_numpy, assert_same, shapes

import ixjit

RANDOM = np.random.default_rng(0)


def whole(shape, dtype="float32"):
    return RANDOM.integers(-4, 5, shape).astype(dtype)


@pytest.mark.filterwarnings("ignore")
@given(st.data(), st.sampled_from(["sum", "amax", "amin", "any", "all"]), st.booleans())
def test_reductions_are_numpys(data, name, keepdims):
    x = data.draw(arrays(data.draw(shapes()), ["bool", "uint8", "int16", "float32", "float64"]))
    some_axes = st.lists(st.integers(-x.ndim, max(x.ndim - 1, 0)), max_size=3).map(tuple)
    assert_like_numpy(name, x, data.draw(st.none() | some_axes), keepdims=keepdims)


LAYOUTS = {
    "dense": lambda x: x,
    "turned": np.asfortranarray,
    "gaps": lambda x: np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, 3)])[..., :-3],
}
LONG = [
    ((100_003,), 0),
    ((3, 70_001), 1),
    ((70_001, 3), 0),
    ((70_001, 3), 1),
    ((1100, 1301), 0),
    ((1100, 1301), None),
    ((5, 600, 70), 1),
    ((9, 20, 33, 17), (0, 2, 3)),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "axis"), LONG)
def test_long_axes_in_any_layout(shape, axis, layout):
    x = LAYOUTS[layout](whole(shape))
    for name in ("sum", "amax", *(["cumsum"] if not isinstance(axis, tuple) else [])):
        assert_same(getattr(ixjit, name)(x, axis), np.asarray(getattr(np, name)(x, axis)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("values", ["tenths", "uniform"])
def test_a_long_sum_is_as_accurate_as_a_pairwise_one(dtype, values):
    x = np.full(3_000_000, 0.1, dtype) if values == "tenths" else RANDOM.random(3_000_000, dtype)
    exact = math.fsum(x.tolist())
    columns = np.stack([x, x], 1)
    for got in (
        ixjit.sum(x),
        ixjit.sum(columns, 0)[1],
        ixjit.segment_reduce(x, np.array([0, 0, len(x)]))[1],
        ixjit.segment_reduce(columns, np.array([0, len(x)]))[0, 1],
    ):
        assert abs(float(got) - exact) <= 4 * np.finfo(dtype).eps * exact


def test_a_long_sum_keeps_infinities_and_the_sign_of_zero():
    x = np.zeros((4, 50_000), np.float32)
    x[0, 7], x[1, [7, 49_000]], x[2], x[3] = np.inf, [np.inf, -np.inf], -0.0, 3e38
    with np.errstate(all="ignore"):
        assert_same(ixjit.sum(x, 1), x.sum(1))
        assert_same(ixjit.sum(x.T.copy(), 0), x.sum(1))
    assert not np.signbit(ixjit.sum(x, 1)[2])


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("segment_reduce(t[i] * w[:, None], o)", "f32[9000,64] i64[80000] f32[80000] i32[2001]"),
        ("sum(t[i] * w[..., None], 1)", "f32[9000,64] i64[8000,4] f32[8000,4]"),
        ("sqrt(sum((r := x[a] - x[b]) * r, 1))", "f64[9000,3] i64[80000] i64[80000]"),
        ("mean(x, 1)", "f16[9000,64]"),
    ],
)
def test_a_look_up_its_sum_and_what_follows_are_one_kernel(text, types):
    plan = ixjit.jit(text).plan(*types.split())
    assert plan.kernels == 1
    assert plan.workspace_bytes < 100_000


def test_the_gradient_of_a_bag_stores_no_rows():
    gradient = ixjit.jit("vjp(segment_reduce(t[i] * w[:, None], o), [t, w], g)")
    plan = gradient.plan("f32[9000,64]", "i64[80000]", "f32[80000]", "i32[2001]", "f32[2000,64]")
    assert plan.workspace_bytes < 80_000 * 64


def test_names_of_operations_are_operands_unless_they_are_called():
    assert ixjit.jit("(x - mean) / sum")(np.ones(1), np.zeros(1), np.ones(1) * 2).tolist() == [0.5]
    scope = {}
    exec("from ixjit import *", scope)
    assert {"sum", "any", "all", "abs", "round"}.isdisjoint(scope)
    assert "cumsum" in scope


def test_a_named_value_is_no_operand():
    doubled = ixjit.jit("concat([(y := x * 2), y + (n := 3), y[:n - 2]])")
    assert doubled(np.arange(2)).tolist() == [0, 2, 3, 5, 0]
    with pytest.raises(ValueError, match="parentheses"):
        ixjit.jit("y := x")


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize("name", ["sum", "mean", "cumsum"])
def test_negative_zeros_total_as_in_numpy(name, dtype):
    for length in (1, 2):
        x = -np.zeros((3, length), dtype)
        assert getattr(ixjit, name)(x, 1).tobytes() == getattr(np, name)(x, 1).tobytes()


@pytest.mark.parametrize("most", [8, 100_000])
@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("sum(x, 0)", ["f32[n,64]"]),
        ("sum(x, 1)", ["f32[64,n]"]),
        ("sum(x, 0)", ["f32[5000,n]"]),
        ("cumsum(x, 0)", ["f32[n,64]"]),
        ("segment_reduce(x, o)", ["f32[n,64]", "i64[9]"]),
    ],
)
def test_the_workspace_for_a_range_is_far_less_than_its_largest_input(text, types, most):
    plan = ixjit.jit(text).plan(*types, extents={"n": (1, most)})
    largest = 4 * most * (5000 if "5000" in types[0] else 64)
    assert plan.workspace_bytes <= largest // 8 + 8192
