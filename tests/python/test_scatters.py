"""Scatters, against updates applied one by one where NumPy's indexing says."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from judge import REALS, arrays, assert_agree, indices, keys, laid_out, shapes

import ixjit

DATA = st.data()
REDUCTIONS = ["assign", "add", "mul", "mean", "amin", "amax"]
DESTINATIONS = (
    shapes(1, 3).filter(lambda s: 0 < np.prod(s) < 3000).flatmap(lambda s: arrays(s, REALS))
)


def scattered(x, places, values, reduce, include_self):
    """`places` holds the flat position in `x` of each update."""
    hits = {}
    for place, value in zip(places.flat, np.broadcast_to(values, places.shape).flat, strict=True):
        hits.setdefault(place, [x.flat[place]] if include_self else []).append(value)
    result = x.copy()
    wide = np.float64 if x.dtype.kind == "f" else x.dtype
    for place, terms in hits.items():
        exact = sum(term.item() for term in terms)
        combine = {
            "assign": lambda terms: terms[-1],
            "add": lambda terms: np.sum(terms, dtype=wide),
            "mul": lambda terms: np.prod(terms, dtype=wide),
            "mean": lambda terms, exact=exact: mean(exact, len(terms), x.dtype),
            "amin": min,
            "amax": max,
        }
        result.flat[place] = combine[reduce](terms)
    return result


def mean(total, count, dtype):
    if dtype.kind != "f":
        return total // count
    return np.float32(total) / np.float32(count) if dtype == np.float16 else total / count


def check(data, x, reduce, select, scatter):
    """`select(x)` gathers what `scatter(x, values, **options)` updates."""
    try:
        places = np.asarray(select(np.arange(x.size).reshape(x.shape)))
    except IndexError:
        before = x.copy()
        with pytest.raises(IndexError):
            scatter(x, 1, reduce=reduce, out=x)
        np.testing.assert_array_equal(x, before)
        return
    assume(0 < places.size < 5000)
    bound = 1 if reduce == "mul" else 50
    values = data.draw(
        arrays(places.shape, [x.dtype.name], -bound, bound) | st.just(x.dtype.type(1))
    )
    options = {"reduce": reduce, "include_self": data.draw(st.booleans())}
    assert_agree(
        lambda: scatter(x, values, **options), lambda: scattered(x, places, values, **options)
    )

    want = scatter(x, values, **options)
    in_place = data.draw(laid_out(x.copy()))
    assert scatter(in_place, values, **options, out=in_place) is in_place
    np.testing.assert_array_equal(in_place, want)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@given(DESTINATIONS, DATA)
def test_update(reduce, x, data):
    key = data.draw(keys(x.shape))
    check(data, x, reduce, lambda x: x[key], lambda x, v, **o: ixjit.update(x, key, v, **o))


@given(DESTINATIONS, st.sampled_from(REDUCTIONS), st.sampled_from(["raise", "wrap", "clip"]), DATA)
def test_index_reduce(x, reduce, mode, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    i = data.draw(indices(data.draw(shapes(0, 2)), x.shape[axis]))
    check(
        data,
        x,
        reduce,
        lambda x: x.take(i, axis, mode=mode),
        lambda x, v, **options: ixjit.index_reduce(x, i, v, axis, mode=mode, **options),
    )


@given(DESTINATIONS, st.sampled_from(REDUCTIONS), DATA)
def test_put_along_axis(x, reduce, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    shape = [data.draw(st.sampled_from([extent, extent, 1])) for extent in x.shape]
    shape[axis] = data.draw(st.integers(1, 20))
    i = data.draw(indices(shape, x.shape[axis]))
    check(
        data,
        x,
        reduce,
        lambda x: np.take_along_axis(x, i, axis),
        lambda x, v, **options: ixjit.put_along_axis(x, i, v, axis, **options),
    )


@given(DESTINATIONS, st.sampled_from(REDUCTIONS), DATA)
def test_scatter_nd(x, reduce, data):
    shape = data.draw(shapes(0, 2))
    depth = data.draw(st.integers(1, x.ndim))
    columns = [data.draw(indices(shape, extent)).astype(int) for extent in x.shape[:depth]]
    check(
        data,
        x,
        reduce,
        lambda x: x[tuple(columns)],
        lambda x, v, **options: ixjit.scatter_nd(x, np.stack(columns, -1), v, **options),
    )


@pytest.mark.parametrize("columns", [4, 64])
def test_a_bad_index_in_its_values_leaves_a_masked_destination_unchanged(columns):
    x = np.zeros((2, columns))
    i = np.arange(columns)
    with pytest.raises(IndexError):
        ixjit.jit("update(x, m, t[i])")(x, np.ones(2, bool), np.ones(columns - 1), i, out=x)
    assert not x.any()


def test_a_scatter_that_the_next_one_reads_is_not_copied():
    @ixjit.jit
    def add_then_cap(x, i, steps):
        stepped = ixjit.index_reduce(x, i, steps, 0, reduce="add")
        return ixjit.update(stepped, i, ixjit.minimum(stepped[i], 10))

    x, i, steps = np.arange(100_000), np.array([1, 7, 1, 4]), np.array([2, 5, 3, 1])
    for out in (None, x):
        assert add_then_cap.plan(x, i, steps, out=out).workspace_bytes < x.nbytes // 100
        assert add_then_cap(x, i, steps, out=out)[:9].tolist() == [0, 6, 2, 3, 5, 5, 6, 10, 8]


def test_an_index_that_comes_from_an_earlier_scatter_is_checked_before_any_change():
    @ixjit.jit
    def twice(x, i):
        first = ixjit.update(x, i, 99)
        return ixjit.update(first, first[:2], 1)

    x = np.arange(4)
    with pytest.raises(IndexError, match="index 99"):
        twice(x, np.array([1]), out=x)
    assert x.tolist() == [0, 1, 2, 3]


def test_explain_says_why_a_scatter_is_stored():
    text = ixjit.jit("update(x, i, 1).T").plan("f32[8,4]", "i64[2]").explain("transfer")
    assert "# stores update f32[8,4]: only writing all of it" in text


@pytest.mark.parametrize(("values", "kept_rows"), [("x[i[::-1]]", 100), ("x[0]", 1)])
def test_values_from_the_destination_are_kept_where_they_are_fewest(values, kept_rows):
    x, i = np.arange(100 * 64).reshape(100, 64), np.arange(5000) % 100
    want = x.copy()
    np.add.at(want, i, eval(values))

    function = ixjit.jit(f"index_reduce(x, i, {values}, 0, reduce='add')")
    kept = function.plan(x, i, out=x).workspace_bytes - function.plan(x, i).workspace_bytes
    assert kept < (kept_rows + 1) * x[0].nbytes
    np.testing.assert_array_equal(function(x, i, out=x), want)


def test_a_scatter_that_is_returned_twice_leaves_its_destination_on_a_bad_index():
    twice = ixjit.jit("lambda x, i, t, j: [update(x, s_[i], 1)] * 2 + [t[j]]")
    x, t = np.zeros(4), np.arange(3.0)
    out = [np.empty(4), x, np.empty(1)]
    with pytest.raises(IndexError):
        twice(x, np.array([2]), t, np.array([3]), out=out)
    assert x.tolist() == [0, 0, 0, 0]

    twice(x, np.array([2]), t, np.array([1]), out=out)
    assert [each.tolist() for each in out] == [[0, 0, 1, 0], [0, 0, 1, 0], [1]]
