"""Joining, repeating and padding."""

import operator
from typing import Any

import numpy as np

from ... import _compositions, _errors
from ..._terms import Term, ix
from ..._traced import Traced
from ..._tracing.numbers import hint
from ..steps import axis_of, moved
from .shapes import at_least, diagonal, expand_dims, ravel
from .table import array, cast, common_dtype, dtype_of, function, made, operand, ours, require

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


@function("concatenate")
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: Any = None) -> Any:
    pieces = list(map(array, arrays))
    common = common_dtype(*pieces) if dtype is None else dtype
    if not all(np.can_cast(dtype_of(piece), common, "same_kind") for piece in pieces):
        raise _errors.TypeError(
            f"np.concatenate: a piece cannot be cast to {common} by 'same_kind'"
        )
    return made(ix.concat([cast(piece, common) for piece in pieces], axis))


@function("stack")
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    return concatenate([expand_dims(array(a), axis) for a in arrays], axis, dtype=dtype)


@function("hstack")
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    pieces = [at_least(1, a) for a in tup]
    return concatenate(pieces, int(pieces[0].ndim > 1), dtype=dtype)


function("vstack")(
    lambda tup, *, dtype=None: concatenate([at_least(2, a) for a in tup], dtype=dtype)
)
function("dstack")(lambda tup: concatenate([at_least(3, a) for a in tup], 2))
function("append")(lambda arr, values, axis=None: concatenate([arr, values], axis))


@function("column_stack")
def column_stack(tup: Any) -> Any:
    return concatenate([a if a.ndim > 1 else at_least(2, a).T for a in map(array, tup)], 1)


@function("block")
def block(arrays: Any) -> Any:
    def depth_of(part: Any) -> int:
        depths = {depth_of(each) + 1 for each in part} if type(part) is list else {0}
        require(len(depths) == 1 and type(part) is not tuple, "block", "lists of unequal depths")
        return depths.pop()

    def rank_of(part: Any) -> int:
        return max(map(rank_of, part)) if type(part) is list else array(part).ndim

    def joined(part: Any, depth: int) -> Any:
        if depth == 0:
            return array(part)[(None,) * (rank - array(part).ndim) + (...,)]
        return concatenate([joined(each, depth - 1) for each in part], -depth)

    rank = max(depth_of(arrays), rank_of(arrays))
    return made(joined(arrays, depth_of(arrays)))


@function("kron")
def kron(a: Any, b: Any) -> Any:
    rank = max(array(a).ndim, array(b).ndim)
    x, y = (array(each)[(None,) * (rank - array(each).ndim) + (...,)] for each in (a, b))
    product = x[(slice(None), None) * rank] * y[(None, slice(None)) * rank]
    return made(product.reshape([m * n for m, n in zip(x.shape, y.shape, strict=True)]))


function("tile")(lambda A, reps: made(ix.tile(A, reps)))
function("roll")(lambda a, shift, axis=None: made(ix.roll(a, shift, axis)))


@function("repeat.")
def repeat(a: Traced, repeats: Any, axis: int | None = None) -> Any:
    counts = repeats if np.ndim(hint(repeats)) == 0 else array(repeats)
    return made(ix.repeat(a, counts, axis), [])


def pairs_of(given: Any, rank: int) -> list[list[Any]]:
    """NumPy broadcasts a number, a pair or pairs to one pair an axis."""
    rows = list(given) if np.iterable(given) else [given]
    rows = [list(row) for row in rows] if np.iterable(rows[0]) else [rows]
    if len(rows) not in (1, rank) or any(len(row) not in (1, 2) for row in rows):
        raise _errors.ValueError(f"np.pad: {given} does not give a pair for each of {rank} axes")
    return [row * (3 - len(row)) for row in (rows * rank if len(rows) == 1 else rows)]


@function("pad")
def pad(array: Traced, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    require(mode in PAD_MODES and not isinstance(pad_width, dict), "pad", f"the mode {mode!r}")
    widths = pairs_of(pad_width, array.ndim)
    if any(width < 0 for pair in widths for width in pair):
        raise _errors.ValueError("np.pad: a width is negative")
    if mode != "constant":
        return made(ix.pad(array, widths, mode))
    if not np.iterable(constant_values):
        return made(ix.pad(array, widths, value=operand(constant_values, dtype_of(array))))
    padded: Any = array
    for axis, values in enumerate(pairs_of(constant_values, array.ndim)):
        for side, value in enumerate(values):
            one = [[0, 0] for _ in widths]
            one[axis][side] = widths[axis][side]
            padded = ix.pad(padded, one, value=operand(value, dtype_of(array)))
    return made(padded)


def line_of(name: str, arr: Traced, axis: int | None, obj: Any) -> tuple[Traced, int, Any]:
    """The array and the axis, with the positions on it, on which NumPy can then do the work."""
    require(type(obj) is not Traced, name, "positions that are no constants")
    whole, axis = (ravel(arr), 0) if axis is None else (arr, axis_of(axis, arr.ndim))
    return whole, axis, np.arange(whole.shape[axis])


@function("delete")
def delete(arr: Traced, obj: Any, axis: int | None = None) -> Any:
    whole, axis, positions = line_of("delete", arr, axis, obj)
    return made(ix.take(whole, np.delete(positions, obj), axis))


@function("insert")
def insert(arr: Traced, obj: Any, values: Any, axis: int | None = None) -> Any:
    whole, axis, positions = line_of("insert", array(arr), axis, obj)
    new = array(values, dtype_of(whole))
    new = new[(None,) * (whole.ndim - new.ndim) + (...,)]
    count = len(np.insert(positions, obj, 0)) - len(positions)
    if count == 1:  # then all of the values go to that place
        if np.ndim(obj) == 0 and not isinstance(obj, slice):
            new = new.permute(moved(new.ndim, 0, axis))
        count = new.shape[axis]
    shape = [count if at == axis else extent for at, extent in enumerate(whole.shape)]
    order = np.insert(positions, obj, len(positions) + np.arange(count))
    return made(ix.take(ix.concat([whole, ix.broadcast_to(new, shape)], axis), order, axis))


def triangle(keeps: Any, m: Traced, k: int) -> Any:
    square = m if m.ndim > 1 else made(ix.broadcast_to(m, m.shape * 2))
    return made(_compositions.triangle(keeps, square, k))


function("tril")(lambda m, k=0: triangle(operator.le, m, k))
function("triu")(lambda m, k=0: triangle(operator.ge, m, k))


@function("diagflat")
def diagflat(v: Traced, k: int = 0) -> Any:
    zeros = made(ix.full([v.size + abs(k)] * 2, 0, ours(dtype_of(v))))
    key: tuple[Term, ...] = _compositions.diagonal_key(zeros, k, 0, 1)
    return made(ix.update(zeros, key, ravel(v)), [])


@function("diag")
def diag(v: Traced, k: int = 0) -> Any:
    require(v.ndim in (1, 2), "diag", "a rank other than 1 and 2")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)
