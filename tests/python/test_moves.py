"""Moves and assembling, against NumPy."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from judge import (
    arrays,
    assert_agree,
    assert_like_numpy,
    assert_same,
    axes_of,
    keys,
    shapes,
    slices,
)

import ixjit

DATA = st.data()
SMALL = st.integers(0, 4)


def some_axes(rank):
    return st.none() | axes_of(rank) | st.lists(axes_of(rank), max_size=2)


@given(arrays())
def test_copy(x):
    assert_same(ixjit.copy(x), x)
    assert not np.shares_memory(ixjit.copy(x), x)


@given(arrays(), DATA)
def test_transpose(x, data):
    axes = st.none() | st.permutations(range(x.ndim)) | st.lists(axes_of(x.ndim), max_size=3)
    assert_like_numpy("transpose", x, data.draw(axes))
    assert_like_numpy("swapaxes", x, data.draw(axes_of(x.ndim)), data.draw(axes_of(x.ndim)))


@given(arrays(), DATA)
def test_reshape(x, data):
    shape = data.draw(st.permutations(x.shape))[data.draw(st.integers(0, 2)) :]
    shape.insert(data.draw(SMALL), data.draw(st.sampled_from([-1, -1, 1, 2])))
    assert_like_numpy("reshape", x, shape)


@given(arrays(), DATA)
def test_flip(x, data):
    assert_like_numpy("flip", x, data.draw(some_axes(x.ndim)))


@given(shapes(1).flatmap(arrays), DATA)
def test_roll(x, data):
    shifts = st.integers(-80, 80) | st.lists(st.integers(-9, 9), min_size=1, max_size=2)
    assert_like_numpy(
        "roll", x, data.draw(shifts), data.draw(some_axes(x.ndim).filter(lambda a: a != []))
    )


@given(shapes(), DATA)
def test_broadcast_to(shape, data):
    own = [data.draw(st.sampled_from([extent, extent, 1, 1, 2])) for extent in shape]
    assert_like_numpy("broadcast_to", data.draw(arrays(own[data.draw(SMALL) :])), shape)


@given(shapes(0, 3).flatmap(arrays), SMALL | st.lists(SMALL, max_size=3))
def test_tile(x, reps):
    assert_like_numpy("tile", x, reps)


@given(shapes(1).flatmap(arrays), SMALL, DATA)
def test_repeat(x, repeats, data):
    assert_like_numpy("repeat", x, repeats, data.draw(st.none() | axes_of(x.ndim)))


@given(shapes(1, 3).flatmap(arrays), DATA)
def test_sliding_window_view(x, data):
    axes = data.draw(st.lists(axes_of(x.ndim), min_size=1, max_size=2))
    window = [data.draw(SMALL) for _ in axes]
    assert_agree(
        lambda: ixjit.sliding_window_view(x, window, axes),
        lambda: np.lib.stride_tricks.sliding_window_view(x, window, axes),
    )


@given(arrays(), DATA)
def test_basic_subscripts(x, data):
    key = data.draw(keys(x.shape, advanced=False))
    assert_agree(lambda: ixjit.getitem(x, key), lambda: x[key])


@given(shapes(1).flatmap(arrays), DATA)
def test_slice_and_its_gradient(x, data):
    axes = data.draw(st.lists(st.integers(0, x.ndim - 1), min_size=1, unique=True))
    bounds = st.integers(-9, 9) | st.sampled_from([2**31 - 1, -(2**63), 2**70])
    options = {
        "axes": axes,
        "starts": [data.draw(bounds) for _ in axes],
        "ends": [data.draw(bounds) for _ in axes],
        "steps": [data.draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in axes],
    }
    key = [slice(None)] * x.ndim
    for axis, *parts in zip(*options.values(), strict=True):
        key[axis] = slice(*parts)
    placed = np.zeros_like(x)
    placed[tuple(key)] = g = x[tuple(key)]
    assert_same(ixjit.slice(x, **options), g)
    assert_same(ixjit.slice_grad(g, x.shape, **options), placed)


@given(arrays(), DATA)
def test_concat_and_stack(x, data):
    axis = data.draw(axes_of(x.ndim))
    pieces = [x]
    for _ in range(data.draw(SMALL)):
        shape = list(x.shape)
        if -x.ndim <= axis < x.ndim:
            shape[axis] = data.draw(SMALL)
        pieces.append(data.draw(arrays(shape, [x.dtype.name])))
    assert_agree(lambda: ixjit.concat(pieces, axis), lambda: np.concatenate(pieces, axis))
    assert_like_numpy("stack", pieces, data.draw(axes_of(x.ndim + 1)))


@given(shapes(1).flatmap(arrays), DATA)
def test_concat_and_stack_read_a_tensor_as_its_rows(x, data):
    axis = data.draw(st.none() | axes_of(x.ndim - 1))
    assert_agree(lambda: ixjit.concat(x, axis), lambda: np.concatenate(x, axis))
    assert_like_numpy("stack", x, data.draw(axes_of(x.ndim)))


@given(shapes(1).flatmap(arrays), DATA)
def test_split_and_concat_grad(x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assert_like_numpy("split", x, data.draw(st.integers(1, 4)), axis)
    cuts = sorted(data.draw(st.lists(st.integers(0, x.shape[axis]), max_size=3)))
    sizes = np.diff([0, *cuts, x.shape[axis]]).tolist()
    pieces = np.split(x, cuts, axis)
    assert_same(ixjit.split(x, [*sizes[:-1], -1], axis), pieces)
    wanted = [data.draw(st.booleans()) for _ in sizes]
    for got, want, flag in zip(
        ixjit.concat_grad(x, sizes, axis, wanted), pieces, wanted, strict=True
    ):
        assert (got is not None) == flag
        assert_same([got] if flag else [], [want] if flag else [])


@given(
    shapes(1, 3).flatmap(arrays),
    st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"]),
    DATA,
)
def test_pad(x, mode, data):
    widths = [[data.draw(st.integers(0, 9)) for _ in range(2)] for _ in x.shape]
    if mode == "constant":
        assert_same(ixjit.pad(x, widths, value=1), np.pad(x, widths, constant_values=1))
    else:
        assert_like_numpy("pad", x, widths, mode)


@given(shapes(), arrays(()))
def test_full(shape, value):
    assert_same(ixjit.full(shape, value, value.dtype), np.full(shape, value))
    assert_same(ixjit.full(shape, value[()], value.dtype), np.full(shape, value))


@given(st.integers(0, 120), st.sampled_from([np.int64, np.int8, np.uint16, np.float32]))
def test_arange(n, dtype):
    assert_same(ixjit.arange(n, dtype), np.arange(n, dtype=dtype))


@st.composite
def steps(draw, shape):
    """One move, which takes `ixjit` or `numpy` and a tensor."""
    axis = draw(st.integers(0, len(shape) - 1))
    before = (slice(None),) * axis
    part = draw(slices(shape[axis]))
    order = draw(st.permutations(range(len(shape))))
    count = draw(st.integers(1, 3))
    widths = [[count, 1] if at == axis else [0, 0] for at in range(len(shape))]
    picks = draw(st.lists(st.integers(0, max(shape[axis] - 1, 0)), min_size=1, max_size=5))
    join = {ixjit: ixjit.concat, np: np.concatenate}
    moves = {
        f"x[{before}, {part}]": lambda library, x: x[(*before, part)],
        f"transpose {order}": lambda library, x: library.transpose(x, order),
        f"reshape {shape[::-1]}": lambda library, x: library.reshape(x, shape[::-1]),
        f"roll {count} {axis}": lambda library, x: library.roll(x, count, axis),
        f"repeat {count} {axis}": lambda library, x: library.repeat(x, count, axis),
        f"pad {widths}": lambda library, x: library.pad(x, widths),
        f"join {axis} {part}": lambda library, x: join[library]([x, x[(*before, part)]], axis),
        "x + flip(x)": lambda library, x: x + library.flip(x),
    }
    if shape[axis] > 0:
        moves[f"reflect {widths}"] = lambda library, x: library.pad(x, widths, "reflect")
        moves[f"take {picks} {axis}"] = lambda library, x: library.take(x, picks, axis)
    return moves[draw(st.sampled_from(list(moves)))]


@given(shapes(1).flatmap(arrays), DATA)
def test_fused_chains(x, data):
    chain, want = [], x
    for _ in range(data.draw(st.integers(2, 5))):
        chain.append(data.draw(steps(want.shape)))
        want = chain[-1](np, want)
        assume(want.size < 200000)

    @ixjit.jit
    def fused(value):
        for step in chain:
            value = step(ixjit, value)
        return value

    assert_same(fused(x), want)
