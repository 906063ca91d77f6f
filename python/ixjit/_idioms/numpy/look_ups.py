"""Gathers, masks, and the functions that write."""

import functools
import math
import operator
from typing import Any

import numpy as np

from ... import _compositions, _errors
from ..._compositions import not_negative
from ..._terms import ix
from ..._traced import Traced
from ..steps import write
from .shapes import broadcast_arrays, expand_dims, ravel
from .table import (
    PROPERTIES,
    array,
    cast,
    common_dtype,
    destination,
    dtype_of,
    function,
    is_weak,
    made,
    operand,
    ours,
    require,
    store,
)

# `isin` compares each element with each of these, where NumPy would sort them.
MOST_COMPARED = 64


def positions(given: Any) -> Any:
    if type(given) is int or (
        is_weak(given) and isinstance(given, int) and type(given) is not bool
    ):
        return given
    index = array(given)
    return cast(index, np.intp) if dtype_of(index).kind == "b" or index.size == 0 else index


@function("take.")
def take(a: Traced, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    require(mode in ("raise", "wrap", "clip"), "take", f"the mode {mode!r}")
    return made(ix.take(array(a), positions(indices), axis, mode=mode), [], is_scalar=True)


@function("take_along_axis")
def take_along_axis(arr: Traced, indices: Traced, axis: int | None = -1) -> Any:
    return made(ix.take_along_axis(array(arr), array(indices), axis))


@function("choose.")
def choose(a: Traced, choices: Any, *, mode: str = "raise") -> Any:
    require(mode in ("raise", "wrap", "clip"), "choose", f"the mode {mode!r}")
    dtype = common_dtype(*choices)
    index, *options = broadcast_arrays(positions(a), *(array(each, dtype) for each in choices))
    chosen = not_negative(index[None]) if mode == "raise" else index[None]
    return made(ix.take_along_axis(ix.stack(options), chosen, 0, mode=mode)[0], is_scalar=True)


def true_ones(condition: Any) -> Any:
    return ix.nonzero(ravel(condition))[0]


@function("compress")
def compress(condition: Any, a: Traced, axis: int | None = None) -> Any:
    require(array(condition).ndim == 1, "compress", "a condition that is no vector")
    return made(ix.take(array(a), true_ones(condition), axis), [])


function(".compress")(lambda a, condition, axis=None: compress(condition, a, axis))
function("extract")(lambda condition, arr: compress(ravel(condition), arr))
function("flatnonzero")(lambda a: made(true_ones(a)))
function("nonzero.")(lambda a: tuple(made(ix.nonzero(a))))
function("argwhere")(lambda a: made(ix.stack(ix.nonzero(a), 1)))


@function("where")
def where(condition: Any, /, *sides: Any) -> Any:
    if not sides:
        return tuple(made(ix.nonzero(condition)))
    dtype = common_dtype(*sides)
    x, y = (operand(side, dtype) for side in sides)
    x = ix.full([], x, ours(dtype)) if all(map(is_weak, sides)) else x
    return made(ix.where(cast(array(condition), bool), x, y), [condition, *sides])


@function("select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    dtype = common_dtype(*choicelist, default)
    chosen: Any = cast(array(default), dtype)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        chosen = ix.where(array(condition), operand(choice, dtype), chosen)
    return made(chosen)


@function("searchsorted.")
def searchsorted(a: Traced, v: Any, side: str = "left") -> Any:
    dtype = common_dtype(array(a), array(v))
    return made(ix.searchsorted(array(a, dtype), cast(array(v), dtype), side), [], is_scalar=True)


@function("digitize")
def digitize(x: Traced, bins: Any, right: bool = False) -> Any:
    rises = type(bins) is not Traced and (np.diff(np.asarray(bins, float)) >= 0).all()
    require(rises, "digitize", "bins that are not known to rise, which np.searchsorted takes")
    return searchsorted(array(bins), x, "left" if right else "right")


@function("isin")
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> Any:
    tested = ravel(test_elements)
    require(tested.size <= MOST_COMPARED, "isin", f"more than {MOST_COMPARED} test elements")
    found = ix.any(array(element)[..., None] == tested, -1)
    return made(~found if invert else found)


@function("bincount")
def bincount(x: Traced, /, weights: Any = None, minlength: int = 0) -> Any:
    index = positions(array(x))
    fits = weights is None or array(weights).shape == index.shape
    require(index.ndim == 1 and dtype_of(index).kind in "iu" and fits, "bincount", "such arguments")
    require(minlength >= 0, "bincount", "a negative minlength")
    if weights is None:
        return made(_compositions.tally(index, 1, minlength, "i64"))
    return made(_compositions.tally(index, array(weights, float), minlength, "f64"))


@function("ix_")
def mesh_of(*args: Any) -> tuple[Traced, ...]:
    lines = [made(true_ones(a)) if dtype_of(a).kind == "b" else a for a in map(array, args)]
    others = ([each for each in range(len(args)) if each != axis] for axis in range(len(args)))
    return tuple(map(expand_dims, lines, others))


def checked(index: Any, extent: Any, mode: str = "raise") -> Any:
    """As `i64`, with an error for one that is outside."""
    index = positions(array(index))
    return ix.take(ix.arange(extent), not_negative(index) if mode == "raise" else index, mode=mode)


@function("unravel_index")
def unravel_index(indices: Traced, shape: Any) -> tuple[Traced, ...]:
    flat = made(checked(indices, math.prod(shape)), is_scalar=True)
    return tuple(flat // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))


@function("ravel_multi_index")
def ravel_multi_index(multi_index: Any, dims: Any, mode: str = "raise") -> Any:
    pairs = enumerate(zip(multi_index, dims, strict=True))
    steps = (checked(i, n, mode) * math.prod(dims[axis + 1 :]) for axis, (i, n) in pairs)
    return made(functools.reduce(operator.add, steps), is_scalar=True)


def repeated(values: Any, count: Any, target: Traced) -> Any:
    """The first `count` of the values, over and over."""
    flat = ravel(array(values, dtype_of(target)))
    return flat if flat.size == count else ix.take(flat, ix.arange(count), mode="wrap")


@function("put.")
def put(a: Traced, ind: Any, v: Any, mode: str = "raise") -> None:
    target, index = destination("np.put", a), ravel(positions(array(ind)))
    require(mode in ("raise", "wrap", "clip"), "put", f"the mode {mode!r}")
    flat = ix.update(ix.reshape(a, -1), index, repeated(v, index.size, target), mode=mode)
    write(target, flat.reshape(a.shape))


@function("putmask")
def putmask(a: Traced, /, mask: Any, values: Any) -> None:
    target = destination("np.putmask", a)
    new = ix.reshape(repeated(values, a.size, target), a.shape)
    write(target, ix.where(ix.reshape(array(mask, bool), a.shape), new, a))


@function("place")
def place(arr: Traced, mask: Any, vals: Any) -> None:
    target, flags = destination("np.place", arr), ix.reshape(array(mask, bool), arr.shape)
    new = ix.take(array(vals, dtype_of(target)), ix.cumsum(flags) - 1, mode="wrap")
    write(target, ix.where(flags, new.reshape(arr.shape), arr))


@function("put_along_axis")
def put_along_axis(arr: Traced, indices: Traced, values: Any, axis: int) -> None:
    target = destination("np.put_along_axis", arr)
    require(axis is not None, "put_along_axis", "axis=None, for which there is np.put")
    write(target, ix.put_along_axis(arr, array(indices), operand(values, dtype_of(arr)), axis))


@function("copyto")
def copyto(dst: Traced, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    target = destination("np.copyto", dst)
    store(
        "np.copyto",
        target,
        array(src, common_dtype(dst, src) if is_weak(src) else None),
        casting,
        where,
    )


@function("fill_diagonal")
def fill_diagonal(a: Traced, val: Any) -> None:
    target = destination("np.fill_diagonal", a)
    if a.ndim != 2:
        raise _errors.ValueError(f"np.fill_diagonal: ixjit takes a matrix, and not {a}")
    values = repeated(val, min(a.shape), target)
    write(target, ix.update(a, _compositions.diagonal_key(a, 0, 0, 1), values))


function(".fill")(lambda a, value: a.__setitem__(..., value))


class Flat:
    """`x.flat`, to subscript."""

    def __init__(self, a: Traced) -> None:
        self._array = a

    def __getitem__(self, key: Any) -> Any:
        return made(self._array.reshape(-1)[key], is_scalar=True)

    def __setitem__(self, key: Any, values: Any) -> None:
        put(self._array, made(ix.arange(self._array.size))[key], values)

    def __len__(self) -> int:
        return int(self._array.size)

    def __iter__(self) -> Any:
        return (self[at] for at in range(len(self)))

    def __eq__(self, other: object) -> Any:
        return self[:] == other

    def __ne__(self, other: object) -> Any:
        return self[:] != other


PROPERTIES["flat"] = Flat
