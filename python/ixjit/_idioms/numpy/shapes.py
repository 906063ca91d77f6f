"""Views, copies and new arrays."""

import itertools
import math
import operator
from typing import Any

import numpy as np

from ... import _compositions, _errors
from ..._terms import ix
from ..._traced import Traced
from ..._tracing.numbers import hint
from ..steps import axes_of, axis_of, contiguous, moved, on_axis, perhaps_view, read_only
from .table import (
    PROPERTIES,
    array,
    cast,
    dtype_of,
    function,
    is_weak,
    made,
    operand,
    ours,
    require,
)

BACKWARD = slice(None, None, -1)

PROPERTIES["mT"] = lambda a: a.swapaxes(-1, -2)
PROPERTIES["itemsize"] = lambda a: dtype_of(a).itemsize
PROPERTIES["nbytes"] = lambda a: dtype_of(a).itemsize * a.size

function("size")(lambda a, axis=None: a.size if axis is None else a.shape[axis])
function("swapaxes.")(lambda a, axis1, axis2: a.swapaxes(axis1, axis2))
function("matrix_transpose linalg.matrix_transpose")(PROPERTIES["mT"])
function("moveaxis")(lambda a, source, destination: a.permute(moved(a.ndim, source, destination)))
function("transpose")(lambda a, axes=None: a.T if axes is None else a.permute(axes))
function(".transpose")(lambda a, *axes: a.T if axes in ((), (None,)) else a.permute(*axes))


@function("rollaxis")
def rollaxis(a: Traced, axis: int, start: int = 0) -> Traced:
    axis, start = axis_of(axis, a.ndim), axis_of(start, a.ndim + (start >= 0))
    return a.permute(moved(a.ndim, axis, start - (axis < start)))


@function("reshape")
def reshape(a: Traced, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    require(order in ("C", "F") and copy is not False, "reshape", "that order, or copy=False")
    if order == "F":
        return reshape(a.T, shape[::-1] if isinstance(shape, list | tuple) else shape, copy=copy).T
    return (made(a, []) if copy else a).reshape(shape)


function(".reshape")(
    lambda a, *shape, **how: reshape(a, shape[0] if len(shape) == 1 else shape, **how)
)


@function("ravel.")
def ravel(a: Traced, order: str = "C") -> Traced:
    require(order in ("C", "F"), "ravel", "an order that depends on the layout")
    return contiguous(array(a).T if order == "F" else array(a)).reshape(-1)


function(".flatten")(lambda a, order="C": made(ravel(a, order)))


@function("squeeze.")
def squeeze(a: Traced, axis: Any = None) -> Traced:
    ones = [at for at in range(a.ndim) if axis is None and a.shape[at] == 1]
    dropped = ones if axis is None else axes_of(axis, a.ndim)
    if any(a.shape[at] != 1 for at in dropped):
        raise _errors.ValueError(f"np.squeeze: {a} has an extent other than 1 on the axis {axis}")
    return (
        a[(*(0 if at in dropped else slice(None) for at in range(a.ndim)), ...)] if dropped else a
    )


@function("expand_dims")
def expand_dims(a: Traced, axis: Any) -> Traced:
    rank = a.ndim + (len(axis) if isinstance(axis, list | tuple) else 1)
    added = axes_of(axis, rank)
    return a[(*(None if at in added else slice(None) for at in range(rank)), ...)]


def at_least(rank: int, value: Any) -> Traced:
    a = array(value)
    if a.ndim >= rank:
        return a
    return at_least(2, a)[..., None] if rank == 3 else a[(None,) * (rank - a.ndim)]


for least in (1, 2, 3):
    function(f"atleast_{least}d")(
        lambda *arys, _rank=least: (
            at_least(_rank, arys[0]) if len(arys) == 1 else tuple(at_least(_rank, a) for a in arys)
        )
    )


@function("flip")
def flip(m: Traced, axis: Any = None) -> Traced:
    flipped = range(m.ndim) if axis is None else axes_of(axis, m.ndim)
    return m[tuple(BACKWARD if at in flipped else slice(None) for at in range(m.ndim))]


function("flipud")(lambda m: flip(m, 0))
function("fliplr")(lambda m: flip(m, 1))


@function("rot90")
def rot90(m: Traced, k: int = 1, axes: Any = (0, 1)) -> Traced:
    a, b = axes_of(axes, m.ndim)
    turns = operator.index(k) % 4
    flipped = flip(m, [(), b, (a, b), a][turns])
    return flipped.swapaxes(a, b) if turns % 2 else flipped


@function("array_split")
def array_split(ary: Traced, indices_or_sections: Any, axis: int = 0) -> list[Traced]:
    axis = axis_of(axis, ary.ndim)
    if np.ndim(hint(indices_or_sections)) == 1:
        cuts = [0, *indices_or_sections, None]
    elif (count := operator.index(indices_or_sections)) > 0:
        each, longer = divmod(ary.shape[axis], count)
        cuts = [at * each + min(at, longer) for at in range(count + 1)]
    else:
        raise _errors.ValueError("np.split: the number of sections must be positive")
    return [ary[on_axis(axis, slice(*cut))] for cut in itertools.pairwise(cuts)]


@function("split")
def split(ary: Traced, indices_or_sections: Any, axis: int = 0) -> list[Traced]:
    pieces = array_split(ary, indices_or_sections, axis)
    if np.ndim(hint(indices_or_sections)) == 0 and ary.shape[axis] % len(pieces) != 0:
        raise _errors.ValueError(
            f"np.split: {ary} has no {len(pieces)} equal pieces on axis {axis}"
        )
    return pieces


function("vsplit")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 0))
function("hsplit")(
    lambda ary, indices_or_sections: split(ary, indices_or_sections, int(ary.ndim > 1))
)
function("dsplit")(lambda ary, indices_or_sections: split(ary, indices_or_sections, 2))


@function("unstack")
def unstack(x: Traced, /, *, axis: int = 0) -> tuple[Traced, ...]:
    return tuple(x.permute(moved(x.ndim, axis, 0)))


@function("broadcast_to")
def broadcast_to(array: Traced, shape: Any, subok: bool = False) -> Traced:
    return read_only("np.broadcast_to", array, ix.broadcast_to(array, shape))


@function("broadcast_arrays")
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Traced, ...]:
    arrays = list(map(array, args))
    rank = max(a.ndim for a in arrays)
    columns = zip(*((1,) * (rank - a.ndim) + tuple(a.shape) for a in arrays), strict=True)
    shape = [next((n for n in extents if n != 1), 1) for extents in columns]
    return tuple(broadcast_to(a, shape) for a in arrays)


@function("sliding_window_view")
def sliding_window_view(x: Traced, window_shape: Any, axis: Any = None) -> Traced:
    return read_only("np.sliding_window_view", x, ix.sliding_window_view(x, window_shape, axis))


@function("diagonal.")
def diagonal(a: Traced, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Traced:
    axes = axes_of([axis1, axis2], a.ndim)
    return read_only("np.diagonal", a, _compositions.diagonal(a, offset, *axes))


@function(".view")
def view(a: Traced, dtype: Any = None) -> Traced:
    require(dtype is None or ours(dtype) != "bool", "ndarray.view", "bools other than 0 and 1")
    return a[...] if dtype is None else read_only("view(dtype)", a, ix.bitcast(a, ours(dtype)))


@function("meshgrid")
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    require(indexing in ("xy", "ij"), "meshgrid", "that indexing")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    shapes = ([-1 if at == axis else 1 for at in range(len(xi))] for axis in axes)
    lines = tuple(array(x).reshape(shape) for x, shape in zip(xi, shapes, strict=True))
    grids = lines if sparse else broadcast_arrays(*lines)
    return tuple(made(grid, []) for grid in grids) if copy else grids


def laid_out(term: Any, source: Any, order: str | None) -> Traced:
    result: Traced = made(term, {"C": [], "K": [source], None: [source]}.get(order))
    return result


function("copy")(lambda a, order="K", subok=False: laid_out(a, a, order))
function(".copy")(lambda a, order="C": laid_out(a, a, order))


@function("astype.")
def astype(x: Traced, dtype: Any, /, order: str = "K", *, copy: bool = True) -> Traced:
    converted = x.astype(dtype)
    if copy or converted.dtype != x.dtype:
        return converted if order == "K" else laid_out(converted, x, order)
    return x if order == "K" else perhaps_view(x, x)


@function("full_like")
def full_like(
    a: Traced,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
) -> Traced:
    dtype = dtype_of(array(a)) if dtype is None else dtype
    shape = array(a).shape if shape is None else shape
    value = operand(fill_value, dtype)
    is_number = is_weak(fill_value)
    term = ix.full(shape, value, ours(dtype)) if is_number else ix.broadcast_to(value, shape)
    is_alike = (len(shape) if isinstance(shape, list | tuple) else 1) == array(a).ndim
    return laid_out(term, a, order if is_alike or order != "K" else "C")


@function("full")
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Traced:
    """This and its kin come here with `like=x`."""
    return full_like(
        array(hint(fill_value)) if dtype is None else array(0),
        fill_value,
        dtype,
        order,
        shape=shape,
    )


for name, element in (("zeros", 0), ("ones", 1), ("empty", 0)):
    function(f"{name}_like")(lambda a, *how, _is=element, **named: full_like(a, _is, *how, **named))
    function(name)(
        lambda shape, dtype=None, order="C", _is=element: full(shape, _is, dtype or float, order)
    )

function("asarray asanyarray")(lambda a, dtype=None: array(a, dtype))
function("ascontiguousarray")(lambda a, dtype=None: contiguous(at_least(1, array(a, dtype))))
function("array")(
    lambda a, dtype=None: laid_out(array(a, dtype), a, "K" if type(a) is Traced else "A")
)


@function("arange")
def arange(*ends: Any, dtype: Any = None) -> Traced:
    require(all(isinstance(n, int | np.integer) for n in ends), "arange", "fractional steps")
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    return cast(made(ix.arange(max(-((start - stop) // step), 0)) * step + start), dtype or int)


@function("resize")
def resize(a: Traced, new_shape: Any) -> Any:
    count = math.prod(new_shape) if isinstance(new_shape, list | tuple) else new_shape
    if a.size == 0:
        return full_like(a, 0, shape=new_shape)
    return made(ix.take(a, ix.arange(count), mode="wrap").reshape(new_shape))
