"""Arithmetic, comparisons and conversions, against NumPy."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judge import (
    DTYPES,
    FLOATS,
    INTEGERS,
    REALS,
    arrays,
    assert_agree,
    assert_like_numpy,
    assert_same,
)

import ixjit

DATA = st.data()
OPERATORS = [
    *(
        (op, [*REALS, "bool"])
        for op in (operator.add, operator.mul, operator.lt, operator.le, operator.gt, operator.ge)
    ),
    *((op, REALS) for op in (operator.sub, operator.floordiv, operator.mod)),
    *((op, DTYPES) for op in (operator.eq, operator.ne)),
    *((op, [*REALS, "bool"]) for op in (operator.and_, operator.or_)),
    (operator.truediv, FLOATS),
]


@pytest.mark.parametrize(
    "group", [OPERATORS[:6], OPERATORS[6:9], OPERATORS[9:]], ids=["ring", "division", "logic"]
)
@given(DATA)
def test_binary_operators(group, data):
    apply, dtypes = data.draw(st.sampled_from(group))
    a = data.draw(arrays(dtypes=dtypes))
    shape = [data.draw(st.sampled_from([extent] * 3 + [1, 1, 2])) for extent in a.shape]
    widens = a.dtype.name in INTEGERS[:-1]
    b = data.draw(arrays(shape, INTEGERS[:-1] if widens else [a.dtype.name]))
    dtype_is_refused = a.dtype.kind == "f" and apply in (operator.and_, operator.or_)
    b = a if dtype_is_refused else b  # one fault at a time
    assert_agree(lambda: ixjit.jit(apply)(a, b), lambda: apply(a, b))
    three = a.dtype.type(3)
    assert_agree(lambda: ixjit.jit(apply)(three, a), lambda: apply(three, a))


@given(arrays(), st.sampled_from([operator.neg, operator.invert]))
def test_unary_operators(x, apply):
    assert_agree(lambda: ixjit.jit(apply)(x), lambda: apply(x))


@given(arrays(dtypes=REALS), st.sampled_from(["minimum", "maximum"]), DATA)
def test_minimum_and_maximum(a, name, data):
    b = data.draw(arrays(a.shape, [a.dtype.name]))
    if a.dtype.kind == "f" and a.size > 0:
        a.flat[0] = b.flat[-1] = np.nan
    assert_like_numpy(name, a, b)


@given(arrays(dtypes=[*REALS, "bool"], low=0), st.sampled_from(DTYPES))
def test_astype(x, dtype):
    assert_same(ixjit.astype(x, np.dtype(dtype)), x.astype(dtype))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("u8 + 300", ValueError),
        ("u8 * 1.5", TypeError),
        ("u8 < 1.5", ValueError),
        ("u8 + f32", TypeError),
        ("u8 / u8", TypeError),
    ],
)
def test_where_numpy_would_convert_we_refuse(text, kind):
    function = ixjit.jit(f"lambda u8, f32: {text}")
    with pytest.raises(kind):
        function(np.ones(2, np.uint8), np.ones(2, np.float32))
