"""Elementwise functions that are no ufuncs."""

import math
from typing import Any

import numpy as np

from ..._terms import Term, ix
from ..._traced import Traced
from ..._tracing.numbers import hint
from ..steps import perhaps_view, read_only
from .shapes import full_like, ravel
from .table import (
    PROPERTIES,
    array,
    cast,
    common_dtype,
    dtype_of,
    function,
    is_weak,
    made,
    operand,
    ours,
    require,
)
from .ufuncs import compute, kind_of

function("result_type")(
    lambda *given: np.result_type(*(dtype_of(x) if type(x) is Traced else hint(x) for x in given))
)
function("iscomplexobj")(lambda x: dtype_of(x).kind == "c")
function("isrealobj")(lambda x: dtype_of(x).kind != "c")
function("outer")(lambda a, b: ravel(a)[:, None] * ravel(b))
function("fix")(lambda x: compute(np.trunc, x))
function("isposinf")(lambda x: compute(np.isinf, x) & (x > 0))
function("isneginf")(lambda x: compute(np.isinf, x) & (x < 0))
function(".conj .conjugate")(lambda a: a if dtype_of(a).kind != "c" else compute(np.conjugate, a))


def part(val: Traced, at: int) -> Traced:
    dtype = dtype_of(val)
    if dtype.kind != "c":
        return full_like(val, 0) if at else val
    pairs = ix.bitcast(Term("{}[..., None]", val), ours(np.finfo(dtype).dtype))
    return read_only("real or imag", val, pairs[..., at])


PROPERTIES["real"] = function("real")(lambda val: part(val, 0))
PROPERTIES["imag"] = function("imag")(lambda val: part(val, 1))


@function("clip.")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = array(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if dtype_of(result).kind in "iu":  # a bound that the dtype cannot pass is none
        limits = np.iinfo(dtype_of(result))
        low = None if is_weak(low) and isinstance(low, int) and low <= limits.min else low
        high = None if is_weak(high) and isinstance(high, int) and high >= limits.max else high
    bounds = [(ufunc, x) for ufunc, x in ((np.maximum, low), (np.minimum, high)) if x is not None]
    result = cast(result, common_dtype(result, *(bound for _, bound in bounds)))
    for ufunc, bound in bounds:
        result = compute(ufunc, result, bound)
    return result if bounds else made(result, [result])


@function("round. around")
def round_(a: Traced, decimals: int = 0) -> Any:
    if dtype_of(a).kind in "iu" and decimals >= 0:
        return perhaps_view(a, a)
    if decimals == 0:
        return compute(np.rint, a)
    require(dtype_of(a).kind == "f" and abs(decimals) <= 22, "round", "those decimals")
    scale = 10.0 ** abs(decimals)
    return (
        compute(np.rint, a * scale) / scale if decimals > 0 else compute(np.rint, a / scale) * scale
    )


@function("nan_to_num")
def nan_to_num(x: Traced, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    dtype = dtype_of(x)
    require(dtype.kind in "biuf", "nan_to_num", f"ixjit lacks it for {dtype}")
    if kind_of(dtype) != "f":
        return made(x, [x])
    most = float(np.finfo(dtype).max)
    result: Any = x
    for is_it, given, default in (
        (x != x, nan, 0),
        (x == math.inf, posinf, most),
        (x == -math.inf, neginf, -most),
    ):
        result = ix.where(is_it, operand(default if given is None else given, dtype), result)
    return made(result, [x], is_scalar=True)


@function("isclose")
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    x = a if is_weak(a) else array(a)
    y = b * 1.0 if is_weak(b) else array(b, common_dtype(b, 1.0))
    is_near = (abs(x - y) <= atol + rtol * abs(y)) & (abs(y) < math.inf) | (x == y)
    return is_near | ((x != x) & (y != y)) if equal_nan else is_near
