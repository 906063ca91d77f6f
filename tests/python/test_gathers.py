"""Gathers and masks, against NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from judge import (
    arrays,
    assert_agree,
    assert_like_numpy,
    assert_same,
    axes_of,
    indices,
    keys,
    shapes,
)

import ixjit

DATA = st.data()
NOT_EMPTY = shapes(1).filter(all).flatmap(arrays)


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
@given(DATA)
def test_advanced_subscripts(rank, data):
    x = data.draw(shapes(rank, rank).flatmap(arrays))
    key = data.draw(keys(x.shape))
    try:
        want = x[key]
    except IndexError:
        assert_agree(lambda: ixjit.getitem(x, key), lambda: x[key])
        return
    try:
        assert_same(ixjit.getitem(x, key), want)
    except IndexError:
        # NumPy may not look at the indices of an empty result; we always do.
        assert want.size == 0


@given(NOT_EMPTY, st.sampled_from(["raise", "wrap", "clip"]), DATA)
def test_take(x, mode, data):
    axis = data.draw(st.none() | axes_of(x.ndim))
    extent = x.size if axis is None else x.shape[axis % x.ndim]
    i = data.draw(
        indices(
            data.draw(shapes(0, 2).filter(lambda s: x.size * np.prod(s) < 1e6)),
            extent * (1 if mode == "raise" else 3),
        )
    )
    assert_like_numpy("take", x, i, axis, mode=mode)


@given(NOT_EMPTY, DATA)
def test_skip_reads_fill(x, data):
    i = data.draw(indices(data.draw(shapes(1, 1)), 2 * len(x)))
    want = x.take(i, 0, mode="clip")
    want[(i < 0) | (i.astype(int) >= len(x))] = 1
    assert_same(ixjit.take(x, i, 0, mode="skip", fill=1), want)


@given(NOT_EMPTY, DATA)
def test_take_along_axis(x, data):
    axis = data.draw(axes_of(x.ndim))
    shape = [data.draw(st.sampled_from([extent, extent, 1])) for extent in x.shape]
    shape[axis % x.ndim] = data.draw(st.integers(1, 20))
    i = data.draw(indices(shape, x.shape[axis % x.ndim]))
    assert_like_numpy("take_along_axis", x, i, axis)


@given(NOT_EMPTY, DATA)
def test_gather_nd(x, data):
    batch = data.draw(st.integers(0, min(1, x.ndim - 1)))
    depth = data.draw(st.integers(1, x.ndim - batch))
    shape = (*x.shape[:batch], data.draw(st.integers(0, 9)))
    columns = [data.draw(indices(shape, n)).astype(int) for n in x.shape[batch : batch + depth]]
    samples = [np.arange(len(x))[:, None]] * batch
    assert_agree(
        lambda: ixjit.gather_nd(x, np.stack(columns, -1), batch), lambda: x[(*samples, *columns)]
    )


@given(shapes(1).flatmap(arrays), DATA)
def test_masks(x, data):
    m = data.draw(arrays(x.shape[: data.draw(st.integers(1, x.ndim))], ["bool"]))
    assert_same(ixjit.getitem(x, m), x[m])
    assert_same(ixjit.nonzero(m), np.nonzero(m))
    assert type(ixjit.nonzero(m)) is tuple

    size = data.draw(st.integers(0, 40))
    rows = np.ones((size, *x.shape[m.ndim :]), x.dtype)
    rows[: m.sum()] = x[m][:size]
    assert_same(ixjit.compact(x, m, size, fill=1), (rows, np.int64(m.sum())))


@given(arrays(), DATA)
def test_where(x, data):
    shape = [data.draw(st.sampled_from([extent, extent, 1, 2])) for extent in x.shape]
    m = data.draw(arrays(shape[data.draw(st.integers(0, 2)) :], ["bool"]))
    assert_like_numpy("where", m, x, x[(np.s_[::-1],) * x.ndim + (...,)])
    assert_like_numpy("where", m, x.dtype.type(1), x)


@given(shapes(1, 3).flatmap(lambda shape: arrays(shape, ["float32", "float64"])), DATA)
def test_getitem_grad(x, data):
    key = data.draw(keys(x.shape))
    try:
        g = np.asarray(x[key])
    except IndexError:
        assume(False)
    assume(g.size > 0)
    want = np.zeros_like(x)
    np.add.at(want, key, g)
    assert_same(ixjit.getitem_grad(g, x.shape, key), want)


@pytest.mark.parametrize(
    "text", ["gather_nd(x, i)", "gather_nd(x, i)[2:]", "scatter_nd(x, i, 1)", "gather_nd(x, L)"]
)
def test_the_first_bad_coordinate_is_named(text):
    tuples = [[1, -3], [0, 3], [2, 0]]
    function = ixjit.jit("lambda x, i: " + text.replace("L", str(tuples)))
    with pytest.raises(IndexError, match=r"index 3 at i?\[1, 1\].* axis 1 of extent 3"):
        function(np.zeros((2, 3)), np.array(tuples))


def test_coordinates_are_checked_as_they_are_read():
    text = ixjit.jit("gather_nd(x, i)").plan("f32[8,9,4]", "i64[5,6,2]").explain("transfer")
    assert "# checks" not in text
