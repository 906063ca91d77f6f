"""NumPy as the judge: random operands, and comparisons of results and of refusals."""

import math
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import strategies as st

import ixjit

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
REALS = INTEGERS + FLOATS
DTYPES = ["float32", "bool", "complex64", "complex128", *REALS]

# Mostly small, with a few on either side of a vector's width.
EXTENTS = st.sampled_from([2, 3, 1, 4, 5, 2, 3, 0, 7, 8, 17, 33, 70])
MOST_ELEMENTS = 20000


def shapes(min_rank=0, max_rank=4):
    lists = st.lists(EXTENTS, min_size=min_rank, max_size=max_rank)
    return lists.map(tuple).filter(lambda shape: math.prod(shape) <= MOST_ELEMENTS)


def axes_of(rank):
    """Mostly valid."""
    return st.sampled_from([*range(-rank, rank)] * 4 + [rank, -rank - 1])


@st.composite
def laid_out(draw, values):
    """The same values under random strides, at any address."""
    if draw(st.booleans()):
        return values
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in order]
    whole = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = draw(st.sampled_from([0, 0, 1]))
    block = np.zeros(math.prod(whole) * values.itemsize + offset, np.uint8)[offset:]
    view = block.view(values.dtype).reshape(whole)[(*(np.s_[::step] for step in steps), ...)]
    view = view.transpose(np.argsort(order))
    view[...] = values
    return view


@st.composite
def arrays(draw, shape=None, dtypes=DTYPES, low=-50, high=50):
    """Whole numbers, so that sums are exact in any order."""
    shape = draw(shapes()) if shape is None else shape
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    values = np.asarray(random.integers(low, high, shape, endpoint=True))
    if dtype.kind == "b":
        values = values % 2
    if dtype.kind == "c":
        values = values + 1j * random.integers(low, high, shape, endpoint=True)
    return draw(laid_out(np.array(values).astype(dtype)))


@st.composite
def indices(draw, shape, extent):
    """Mostly within the axis."""
    dtype = draw(st.sampled_from(["int64", "int32", "int16", "int8", "uint8", "uint32"]))
    extent = min(extent, 100) + draw(st.sampled_from([0] * 9 + [2]))
    low = 0 if dtype.startswith("u") else -extent
    return draw(arrays(shape, [dtype], low, max(extent - 1, 0)))


def slices(extent):
    bound = st.none() | st.integers(-extent - 2, extent + 2)
    return st.builds(slice, bound, bound, st.sampled_from([None, None, 1, 2, 3, -1, -2]))


@st.composite
def keys(draw, shape, advanced=True):
    """A subscript for this shape, which is mostly valid."""
    common = draw(shapes(0, 2).filter(lambda common: math.prod(common) < 300))
    kinds = ["slice", "slice", "integer", "new", "rest"]
    kinds += ["index", "index", "list", "mask"] if advanced else []
    key, axis = [], 0
    while axis < len(shape) and draw(st.integers(0, 6)) < 6:
        extent, used = shape[axis], 1
        match draw(st.sampled_from(kinds)):
            case "slice":
                key.append(draw(slices(extent)))
            case "integer":
                key.append(draw(axes_of(extent)))
            case "index":
                own = tuple(draw(st.sampled_from([n, 1])) for n in common)
                key.append(draw(indices(own[draw(st.integers(0, len(own))) :], extent)))
            case "list":
                key.append([draw(axes_of(extent))] * (common[-1] if common else 1))
            case "mask":
                used = draw(st.integers(0, 2))
                key.append(draw(arrays(shape[axis : axis + used], ["bool"])))
            case "new":
                key.append(None)
                used = 0
            case "rest":
                used = (
                    0
                    if any(item is ... for item in key)
                    else draw(st.integers(0, len(shape) - axis))
                )
                key.append(...)
        axis += used
    return tuple(key)


def assert_same(got, want):
    """The same nesting, dtypes, shapes and values, in fresh row-major arrays."""
    if isinstance(want, list | tuple):
        assert len(got) == len(want)
        for each in zip(got, want, strict=True):
            assert_same(*each)
        return
    assert type(got) is np.ndarray
    assert got.flags.c_contiguous
    assert got.size == 0 or got.ctypes.data % 64 == 0
    np.testing.assert_array_equal(got, np.asarray(want), strict=True)


def assert_agree(ours, numpys):
    """Both give the same result, or both refuse with the same built-in exception."""
    try:
        with np.errstate(all="ignore"):
            want = numpys()
    except (IndexError, ValueError, TypeError) as refusal:
        kinds = tuple(
            kind for kind in (IndexError, ValueError, TypeError) if isinstance(refusal, kind)
        )
        with pytest.raises(kinds) as ours_refused:
            ours()
        assert isinstance(ours_refused.value, ixjit.Error)
    else:
        assert_same(ours(), want)


def assert_like_numpy(name, *args, **kwargs):
    assert_agree(
        lambda: getattr(ixjit, name)(*args, **kwargs), lambda: getattr(np, name)(*args, **kwargs)
    )


def run_python(source, **options):
    """Runs a program in a process of its own, and gives what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
