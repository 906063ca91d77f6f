"""Reductions."""

import functools
import math
from typing import Any

import numpy as np

from ... import _compositions, _errors
from ..._terms import ix
from ..._traced import Traced
from ..steps import axis_of, count_over, on_axis
from .joins import concatenate
from .shapes import broadcast_to, diagonal
from .table import array, cast, common_dtype, dtype_of, function, made, operand, require
from .ufuncs import compute, kind_of

# By ixjit's name: the ufunc, and the element that changes no total.
FOLDS: dict[str, tuple[Any, Any]] = {"sum": (np.add, 0), "prod": (np.multiply, 1)}
FOLDS |= {"amax": (np.maximum, None), "amin": (np.minimum, None)}
FOLDS |= {"any": (np.logical_or, False), "all": (np.logical_and, True)}


def fold(
    name: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    ufunc, identity = FOLDS[name]
    dtype = ufunc.reduce(np.ones(1, dtype_of(array(a))), dtype=dtype).dtype
    x: Any = array(a, dtype)
    if where is not True:
        identity = initial if identity is None else identity
        require(identity is not None, name, "where= without initial=")
        x = ix.where(ix.broadcast_to(array(where), x.shape), x, operand(identity, dtype))
    total = cast(made(getattr(ix, name)(x, axis, bool(keepdims)), is_scalar=True), dtype)
    return total if initial is None else compute(ufunc, total, array(initial, dtype))


total = function("sum.")(functools.partial(fold, "sum"))
function("prod.")(functools.partial(fold, "prod"))
for name, names in {"amax": "max. amax", "amin": "min. amin", "any": "any.", "all": "all."}.items():
    function(names)(lambda a, axis=None, *, _is=name, **how: fold(_is, a, axis, None, **how))


@function("ptp")
def ptp(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    return fold("amax", a, axis, keepdims=keepdims) - fold("amin", a, axis, keepdims=keepdims)


@function("count_nonzero")
def count_nonzero(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    return total(cast(a, bool), axis, keepdims=keepdims)


def inexact(a: Traced, dtype: Any) -> Traced:
    x = array(a, float if dtype is None and dtype_of(a).kind in "biu" else dtype)
    require(kind_of(dtype_of(x)) in "fc", "mean", "a mean in an integer dtype")
    return x


@function("mean.")
def mean(
    a: Traced, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    x = inexact(a, dtype)
    if where is True:
        return made(ix.mean(x, axis, bool(keepdims)), is_scalar=True)
    counts = total(broadcast_to(array(where), x.shape), axis, keepdims=keepdims)
    wide = np.float32 if dtype_of(x) == np.float16 else None
    return cast(total(x, axis, wide, keepdims=keepdims, where=where) / counts, dtype_of(x))


def squares_of(x: Traced) -> Any:
    return compute(np.square, abs(x) if dtype_of(x).kind == "c" else x)


@function("var.")
def var(
    a: Traced, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False
) -> Any:
    x = inexact(a, dtype)
    require(dtype is None or common_dtype(a, x) == dtype_of(x), "var", "a narrower dtype")
    squares = squares_of(x - mean(x, axis, keepdims=True))
    sums = total(squares, axis, keepdims=keepdims)
    return cast(cast(sums, float) / max(count_over(a, axis) - ddof, 0), dtype_of(sums))


function("std.")(lambda a, *how, **named: compute(np.sqrt, var(a, *how, **named)))


@function("average")
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    x, w = array(a), array(weights)
    dtype = common_dtype(x, w, *[np.float64(0)] * (dtype_of(x).kind in "biu"))
    if w.shape != x.shape:
        is_line = isinstance(axis, int) and w.shape == (x.shape[axis],)
        require(is_line, "average", "weights that are neither of its shape nor along one axis")
        w = w[(slice(None), *[None] * (x.ndim - 1 - axis_of(axis, x.ndim)))]
    weighted = total(cast(x, dtype) * cast(w, dtype), axis, keepdims=keepdims)
    return weighted / total(broadcast_to(w, x.shape), axis, dtype, keepdims=keepdims)


@function("dot. inner")
def dot(a: Any, b: Any) -> Any:
    x, y = array(a), array(b)
    is_taken = x.ndim > 0 and y.ndim == 1 and x.shape[-1] == y.shape[0]
    require(is_taken, "dot", "ixjit has no matrix product, but only that with a vector")
    dtype = common_dtype(x, y)
    inner = np.float32 if dtype == np.float16 else dtype
    return cast(total(cast(x, inner) * cast(y, inner), -1, inner), dtype)


@function("linalg.norm")
def norm(x: Traced, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = inexact(x, None)
    is_vector = x.ndim == 1 if axis is None else not isinstance(axis, tuple)
    if ord is None or ord == (2 if is_vector else "fro"):
        return compute(np.sqrt, total(squares_of(x), axis, keepdims=keepdims))
    require(is_vector and ord in (1, math.inf), "linalg.norm", f"the order {ord!r}")
    return fold("sum" if ord == 1 else "amax", abs(x), axis, keepdims=keepdims)


def without_nan(a: Traced, instead: Any) -> Any:
    return made(ix.where(a != a, instead, a)) if kind_of(dtype_of(a)) in "fc" else a


def extreme_without_nan(name: str, a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    found = fold(
        name, without_nan(a, math.inf if name == "amin" else -math.inf), axis, keepdims=keepdims
    )
    if kind_of(dtype_of(a)) != "f":
        return found
    return made(
        ix.where(fold("all", a != a, axis, keepdims=keepdims), math.nan, found), is_scalar=True
    )


function("nansum")(lambda a, *how, **named: total(without_nan(a, 0), *how, **named))
function("nanprod")(lambda a, *how, **named: fold("prod", without_nan(a, 1), *how, **named))
function("nanmax")(functools.partial(extreme_without_nan, "amax"))
function("nanmin")(functools.partial(extreme_without_nan, "amin"))


@function("nanmean")
def nanmean(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    sums = total(without_nan(inexact(a, None), 0), axis, keepdims=keepdims)
    return cast(sums / total(a == a, axis, keepdims=keepdims), dtype_of(sums))


def position(name: str, a: Traced, axis: int | None = None, *, keepdims: bool = False) -> Any:
    axis = None if axis is None else axis_of(axis, a.ndim)
    return made(_compositions.first_extreme(name, a, axis, keepdims), is_scalar=True)


function("argmax.")(functools.partial(position, "amax"))
function("argmin.")(functools.partial(position, "amin"))


@function("cumulative_sum")
def cumulative_sum(
    x: Traced, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Any:
    require(axis is not None or x.ndim < 2, "cumulative_sum", "a matrix needs an axis")
    dtype = np.cumsum(np.ones(1, dtype_of(x)), dtype=dtype).dtype
    return cast(made(ix.cumsum(cast(x, dtype), axis, include_initial)), dtype)


@function("cumsum.")
def cumsum(a: Traced, axis: int | None = None, dtype: Any = None) -> Any:
    return cumulative_sum(a.reshape(-1) if axis is None else a, axis=axis, dtype=dtype)


function("nancumsum")(lambda a, *how, **named: cumsum(without_nan(a, 0), *how, **named))


@function("trace.")
def trace(a: Traced, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return total(diagonal(a, offset, axis1, axis2), -1, dtype)


@function("diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    x = array(a)
    if n < 0:
        raise _errors.ValueError(f"np.diff: the order {n} is negative")
    axis = axis_of(axis, x.ndim)
    if n and not (prepend is None and append is None):
        edge = [1 if at == axis else extent for at, extent in enumerate(x.shape)]
        parts = [array(part) for part in (prepend, x, append) if part is not None]
        x = concatenate([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = x[on_axis(axis, slice(1, None))], x[on_axis(axis, slice(-1))]
        x = later != earlier if dtype_of(x).kind == "b" else later - earlier
    return x


function("ediff1d")(lambda ary: (flat := ary.reshape(-1))[1:] - flat[:-1])
