"""Ufuncs. NumPy is asked for the dtypes in which it would compute."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _compositions, _errors
from ..._libraries.dialect import NO_LIBRARY, NUMPY
from ..._terms import Term, ix
from ..._traced import Traced
from ..._tracing.numbers import hint
from ..steps import axis_of, call_as, refuse, write
from .table import (
    FUNCTIONS,
    array,
    call,
    cast,
    common_dtype,
    destination,
    dtype_of,
    is_weak,
    made,
    operand,
    ours,
    refuse_other_libraries,
    require,
    store,
)

SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//"}
SIGNS |= {"remainder": "%", "power": "**", "left_shift": "<<", "right_shift": ">>"}
SIGNS |= {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "equal": "==", "less": "<"}
SIGNS |= {"not_equal": "!=", "less_equal": "<=", "greater": ">", "greater_equal": ">="}

# By a ufunc's name: the function that reduces by it, and the scatter's word for it.
REDUCTIONS = {"add": ("sum", "add"), "multiply": ("prod", "mul")}
REDUCTIONS |= {"maximum": ("max", "amax"), "minimum": ("min", "amin")}
REDUCTIONS |= {"logical_or": ("any", "add"), "logical_and": ("all", "mul")}


def truth(x: Term) -> Term:
    return ix.astype(x, "bool")


def has_sign_bit(x: Term) -> Term:
    return ix.bitcast(ix.astype(x, "f64"), "i64") < 0


# Each takes Terms of the loop's dtypes, after the kinds of dtype for which it is right.
FORMULAS: dict[str, list[tuple[str, Callable[..., Any]]]] = {
    "maximum": [("biuf", ix.maximum)],
    "minimum": [("biuf", ix.minimum)],
    "fmax": [("biu", ix.maximum), ("f", lambda a, b: ix.where((a >= b) | (b != b), a, b))],
    "fmin": [("biu", ix.minimum), ("f", lambda a, b: ix.where((a <= b) | (b != b), a, b))],
    "negative": [("iufc", operator.neg)],
    "positive": [("iufc", ix.copy)],
    "conjugate": [("iuf", ix.copy)],
    "absolute": [("bu", ix.copy), ("ifc", ix.abs)],
    "fabs": [("f", ix.abs)],
    "square": [("iufc", lambda x: x * x)],
    "reciprocal": [("f", lambda x: 1 / x)],
    "invert": [("biu", operator.invert)],
    "sign": [("u", lambda x: ix.minimum(x, 1)), ("i", lambda x: ix.clip(x, -1, 1))],
    "signbit": [("f", has_sign_bit)],
    "copysign": [("f", lambda a, b: ix.where(has_sign_bit(b), -ix.abs(a), ix.abs(a)))],
    "isnan": [("biufc", lambda x: x != x)],
    "isinf": [("biu", lambda x: x != x), ("f", _compositions.is_infinite)],
    "isfinite": [("biu", lambda x: x == x), ("f", lambda x: ix.abs(x) < math.inf)],
    "logical_not": [("biufc", lambda x: ~truth(x))],
    "logical_and": [("biufc", lambda a, b: truth(a) & truth(b))],
    "logical_or": [("biufc", lambda a, b: truth(a) | truth(b))],
    "logical_xor": [("biufc", lambda a, b: truth(a) ^ truth(b))],
    "rint": [("f", ix.round)],
    "trunc": [("biu", ix.copy), ("f", _compositions.toward_zero)],
    **{name: [("biu", ix.copy), ("f", getattr(ix, name))] for name in ("floor", "ceil")},
    **{name: [("f", getattr(ix, name))] for name in ("exp", "log", "sqrt")},
}
FORMULAS["sign"] += [("f", lambda x: ix.where(x > 0, 1, ix.where(x < 0, -1, ix.abs(x))))]


def compute(ufunc: Any, *inputs: Any, dtype: Any = None) -> Any:
    name = ufunc.__name__
    if name == "divmod":
        return compute(np.floor_divide, *inputs), compute(np.remainder, *inputs)
    require(name in SIGNS or name in FORMULAS, name, "ixjit has no such operation")
    values = [x if is_weak(x) and not isinstance(x, bool) else array(x) for x in inputs]
    kinds = [dtype_of(x) if type(x) is Traced else type(hint(x)) for x in values]
    signature = (*[None] * len(values), dtype and np.dtype(dtype))
    try:
        *loop, _ = ufunc.resolve_dtypes((*kinds, None), signature=signature)
    except TypeError as error:
        raise _errors.TypeError(f"np.{name}: {error}") from None
    if name in SIGNS:
        if dtype is not None or name == "power":
            values = [
                cast(x, to) if type(x) is Traced else x for x, to in zip(values, loop, strict=True)
            ]
        return next(x for x in values if type(x) is Traced)._combine(SIGNS[name], *values)

    formula = next((body for fitting, body in FORMULAS[name] if kind_of(loop[0]) in fitting), None)
    if formula is None:
        refuse(f"np.{name}", f"ixjit lacks it for {loop[0]}")
    converted = map(operand, values, loop)
    terms = [
        Term("{}", x) if type(x) is Traced else ix.full([], x, ours(to))
        for x, to in zip(converted, loop, strict=True)
    ]
    return made(formula(*terms), values, is_scalar=True)


def kind_of(dtype: np.dtype[Any]) -> str:
    return "f" if dtype.name == "bfloat16" else dtype.kind


def elementwise(
    ufunc: Any,
    *inputs: Any,
    out: Any = (None,),
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Any:
    name = f"np.{ufunc.__name__}"
    result = compute(ufunc, *inputs, dtype=dtype)
    if out[0] is None and where is True:
        return result
    require(len(out) == 1 and out[0] is not None, ufunc.__name__, "where= without one out=")
    return store(name, out[0], result, casting, where)


def at(ufunc: Any, a: Traced, indices: Any, b: Any) -> None:
    name = f"{ufunc.__name__}.at"
    target = destination(f"np.{name}", a)
    own = dtype_of(target)
    is_exact = is_weak(b) and common_dtype(a, b) == own and operand(b, own) == b
    wide = own if is_exact else common_dtype(a, array(b))
    is_sum = ufunc in (np.add, np.subtract, np.multiply)
    # Integers wrap alike in any width.
    inner = own if is_sum and own.kind in "iu" and wide.kind in "iu" else wide
    require(ufunc is np.subtract or ufunc.__name__ in REDUCTIONS, name, "that reduction")
    require(
        inner == own or kind_of(own) == kind_of(inner) == "f", name, f"{wide} values into {own}"
    )
    require(own.kind == "b" or "logical" not in name, name, "a destination that is not bool")
    values = operand(b, inner) if is_exact else cast(array(b), inner)
    values = compute(np.negative, array(values, inner)) if ufunc is np.subtract else values
    reduce = REDUCTIONS.get(ufunc.__name__, REDUCTIONS["add"])[1]
    key, _ = target._subscript(indices)
    write(target, cast(made(ix.update(cast(target, inner), key, values, reduce=reduce)), own))


def reduce(ufunc: Any, a: Traced, axis: Any = 0, **options: Any) -> Any:
    require(ufunc.__name__ in REDUCTIONS, f"{ufunc.__name__}.reduce", "that reduction")
    given = {key: value for key, value in options.items() if value is not None}
    return call_as(
        f"np.{ufunc.__name__}.reduce", FUNCTIONS[REDUCTIONS[ufunc.__name__][0]], (a, axis), given
    )


def accumulate(ufunc: Any, a: Traced, axis: int = 0, dtype: Any = None) -> Any:
    require(ufunc is np.add, f"{ufunc.__name__}.accumulate", "ixjit has only running sums")
    return FUNCTIONS["cumsum"](a, axis, dtype)


def reduceat(ufunc: Any, a: Traced, indices: Any, axis: int = 0, dtype: Any = None) -> Any:
    """Indices that fall are an error here."""
    name = ufunc.__name__
    require(name in REDUCTIONS, f"{name}.reduceat", "that reduction")
    dtype = ufunc.reduce(np.ones(1, dtype_of(array(a))), dtype=dtype).dtype
    axis, starts = axis_of(axis, array(a).ndim), array(indices, np.intp)
    rows = array(a, dtype).swapaxes(0, axis)
    cuts = ix.concat([starts, ix.full([1], rows.shape[0], "i64")])
    is_empty = (cuts[:-1] == cuts[1:])[(slice(None), *[None] * (rows.ndim - 1))]
    totals = ix.segment_reduce(rows, cuts, REDUCTIONS[name][1])
    return made(ix.swapaxes(ix.where(is_empty, ix.take(rows, starts, 0), totals), 0, axis))


def outer(ufunc: Any, a: Any, b: Any) -> Any:
    return compute(ufunc, array(a)[(..., *[None] * array(b).ndim)], array(b))


WAYS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (at, reduce, accumulate, reduceat, outer)
}


def call_ufunc(x: Traced, ufunc: Any, way: str, inputs: tuple[Any, ...], kwargs: Any) -> Any:
    name = f"np.{ufunc.__name__}" + (f".{way}" if way != "__call__" else "")
    if way != "__call__":
        out = kwargs.pop("out", (None,))[0]
        return call(name, WAYS[way], ufunc, *inputs, out=out, **kwargs)
    # NumPy's arrays and scalars come here for their operators, which it would leave to a tensor.
    is_operator = ufunc.__name__ not in sys._getframe(2).f_code.co_names and inputs[-1] is x
    is_foreign = x._dialect not in (NUMPY, NO_LIBRARY)
    if is_foreign and is_operator and ufunc.__name__ in SIGNS and not kwargs:
        return x._combine(SIGNS[ufunc.__name__], *inputs)
    for out in kwargs.get("out", ()):
        destination(name, out)
    refuse_other_libraries(name, (inputs, kwargs))
    return call_as(name, elementwise, (ufunc, *inputs), kwargs)
