"""How a library rounds when a float tensor meets a number, or a scalar of another dtype.

NumPy rounds the number to the tensor's dtype. PyTorch keeps `f32` for a factor but not for a term,
and divides a number by way of a reciprocal. Each way is tried on a sample, beside the library.
"""

import enum
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._libraries.dialect import Dialect
from .._native import Expr
from .numbers import Changing, narrowed, pinned
from .strict import HALVES, apply, astype, differentiated_as, full, operation

SAMPLE_NUMBER = 1.37
SAMPLE_ELEMENTS = np.geomspace(0.003, 6000, 512).tolist()
LARGEST = {"f16": 65504.0, "bf16": 3.38e38, "f32": 3.4e38, "f64": 1.79e308}  # or nearly

Conversion = Callable[[Dialect, Any, str], Any]


class Way(enum.Enum):
    ROUNDED = enum.auto()
    WIDE = enum.auto()
    RECIPROCAL = enum.auto()


def computing_dtype(dtype: str) -> str:
    return "f32" if dtype in HALVES else dtype


def rounded(dialect: Dialect, number: Any, dtype: str) -> Any:
    """To a 16-bit float, as an operand."""
    return rounded_by(as_operand, dialect, number, dtype)


def as_operand(dialect: Dialect, number: Any, dtype: str) -> float:
    with np.errstate(all="ignore"):
        if dialect.has_scalars:  # `ml_dtypes` rounds an operand otherwise than an element
            return float((dialect.tensor([-0.0], dtype) + float(number))[0])
        return float(dialect.cast(dialect.tensor(float(number), dtype), "f32"))


def rounded_by(convert: Conversion, dialect: Dialect, number: Any, dtype: str) -> Any:
    """What `convert` asks of the library, but without pinning a number that the dtype can hold."""
    if isinstance(number, Changing) and is_ordinary(number, dtype):
        return narrowed(number, roundings_of(convert, dialect, dtype))
    return convert(dialect, pinned(number), dtype)


def is_ordinary(number: Any, dtype: str) -> bool:
    """Libraries differ on one that overflows, and on an integer that `f32` must round."""
    most = LARGEST[dtype] if isinstance(number, float) else min(int(LARGEST[dtype]), 2**24)
    return bool(-most <= number <= most)


@functools.cache
def roundings_of(convert: Conversion, dialect: Dialect, dtype: str) -> tuple[str, ...]:
    """Some libraries go to a 16-bit float by way of `f32`, and so round twice."""
    if dtype not in HALVES:
        return () if dtype == "f64" else (dtype,)
    just_past_a_tie = 1 + 2.0 ** (-11 if dtype == "f16" else -8) + 2.0**-40
    return ("f32", dtype) if convert(dialect, just_past_a_tie, dtype) == 1 else (dtype,)


@functools.cache
def way_of(
    dialect: Dialect, function: Callable[..., Any], dtype: str, is_tensor: bool, is_left: bool
) -> Way:
    inner = computing_dtype(dtype)

    def combined(x: Any, other: Any) -> Any:
        return function(other, x) if is_left else function(x, other)

    def through_dtype(x: Any) -> Any:
        return dialect.cast(dialect.cast(x, dtype), inner)

    x = dialect.tensor(SAMPLE_ELEMENTS, dtype)
    given = combined(x, dialect.tensor(SAMPLE_NUMBER, inner) if is_tensor else SAMPLE_NUMBER)
    wide, number = dialect.cast(x, inner), dialect.tensor([SAMPLE_NUMBER], inner)
    results = {
        Way.ROUNDED: combined(wide, through_dtype(number)),
        Way.WIDE: combined(wide, number),
        Way.RECIPROCAL: through_dtype(dialect.tensor([1], inner) / wide) * number,
    }
    wanted = through_dtype(given)
    return max(results, key=lambda way: int((through_dtype(results[way]) == wanted).sum()))


def with_scalar(
    dialect: Dialect, sign: str, function: Callable[..., Any], x: Expr, scalar: Any, is_left: bool
) -> Expr:
    """`x sign scalar`, or the reverse, in the dtype of `x`. `scalar` is a number or of rank 0."""
    dtype, inner = str(x.dtype), computing_dtype(x.dtype)
    is_tensor = isinstance(scalar, Expr)
    way = Way.ROUNDED
    if dtype in HALVES or (sign == "/" and is_left):
        way = way_of(dialect, function, dtype, is_tensor, is_left)

    if is_tensor:
        scalar = astype(astype(scalar, dtype) if way is Way.ROUNDED else scalar, inner)
    elif way is Way.ROUNDED and dtype in HALVES:
        scalar = rounded(dialect, scalar, dtype)
    if sign == "//" and dtype in HALVES and is_left:
        return floor_divided(
            dialect, astype(scalar, dtype) if is_tensor else full(scalar, dtype), x
        )
    if way is Way.RECIPROCAL:
        sign, x = "*", apply("/", 1, x)
    x = astype(x, inner) if is_tensor else x  # a number keeps f32 by our own rules
    return astype(apply(sign, scalar, x) if is_left else apply(sign, x, scalar), dtype)


@functools.cache
def rounds_each_step(dialect: Dialect, dtype: str) -> bool:
    """Whether `//` of 16-bit floats is not just `//` in `f32`, rounded once."""
    a = dialect.tensor([100] * len(SAMPLE_ELEMENTS), dtype)
    b = dialect.tensor(SAMPLE_ELEMENTS, dtype)
    once = dialect.cast(dialect.cast(a, "f32") // dialect.cast(b, "f32"), dtype)
    return bool((dialect.cast(a // b, "f32") != dialect.cast(once, "f32")).any())


def floor_divided(dialect: Dialect, a: Expr, b: Expr) -> Expr:
    """`a // b` for one dtype of 16-bit floats. PyTorch rounds each step, unless `b` is a scalar."""
    exact = apply("//", a, b)
    if not rounds_each_step(dialect, str(a.dtype)) or all(extent == 1 for extent in b.shape):
        return exact

    def negated_like(sign: Expr, x: Expr) -> Expr:
        return operation("where", apply("<", sign, 0), apply("-", x), x)

    rest = negated_like(a, apply("%", negated_like(a, a), negated_like(b, b)))
    quotient = apply("/", apply("-", a, rest), b)
    signs_differ = apply("!=", apply("<", rest, 0), apply("<", b, 0))
    is_above = apply("&", apply("!=", rest, 0), signs_differ)
    quotient = operation("where", is_above, apply("-", quotient, 1), quotient)
    whole = apply("//", quotient, 1)
    rounds_up = apply(">", apply("-", quotient, whole), 0.5)
    whole = operation("where", rounds_up, apply("+", whole, 1), whole)
    whole = operation("where", apply("==", whole, whole), whole, quotient)  # an overflow stays
    is_edge = apply("|", apply("==", quotient, 0), apply("==", b, 0))
    return differentiated_as(operation("where", is_edge, exact, whole), exact)
