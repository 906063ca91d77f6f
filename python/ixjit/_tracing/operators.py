"""Python's operators by a library's rules. It is asked on tiny tensors; no table is kept here."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _errors, _native
from .._constants import dtype_name
from .._libraries.dialect import NUMPY, Dialect
from .._native import Expr
from . import precision
from .numbers import Changing, builtin, hint, pinned
from .strict import (
    HALVES,
    apply,
    astype,
    differentiated_as,
    fits,
    is_integer,
    is_real,
    limits_of,
    operation,
)

NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"}
NAMES |= {"&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift", "**": "pow"}
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{sign: getattr(operator, f"__{name}__") for sign, name in (NAMES | COMPARISONS).items()},
    **{f"{sign}=": getattr(operator, f"__i{name}__") for sign, name in NAMES.items()},
}


class Sample(NamedTuple):
    """All that a library's choice of dtype may take from a tensor."""

    dtype: str
    has_axes: bool


def sample_of(operand: Any) -> Any:
    """A number becomes 1 of its class, which no library refuses for its value."""
    if isinstance(operand, Expr):
        return Sample(str(operand.dtype), operand.ndim > 0)
    number = hint(operand)
    return type(number if isinstance(number, np.generic) else builtin(number))(1)


def made_from(dialect: Dialect, sample: Any) -> Any:
    if isinstance(sample, Sample):
        return dialect.tensor([1] if sample.has_axes else 1, sample.dtype)
    return sample


@functools.lru_cache(maxsize=4096, typed=True)
def ask(dialect: Dialect, defaults: Any, sign: str, a: Any, b: Any) -> str | Exception:
    """The library's name for the dtype of `a sign b`, or what it raises."""
    try:
        with np.errstate(all="ignore"):
            return str(
                dtype_name(FUNCTIONS[sign](made_from(dialect, a), made_from(dialect, b)).dtype)
            )
    except Exception as error:
        return error.with_traceback(None)


def answer(dialect: Dialect, sign: str, a: Any, b: Any) -> str | Exception:
    return ask(dialect, dialect.defaults and dialect.defaults(), sign, a, b)


def binary(dialect: Dialect, sign: str, a: Any, b: Any) -> Expr:
    """Each operand is an Expr, a number or a NumPy scalar, and one is an Expr."""
    if sign == "**":
        return power(dialect, a, b)
    result = promoted(dialect, sign, a, b)
    if sign == "%" and is_real(result.dtype) and keeps_sign_of_zero(dialect):
        is_tensor = isinstance(a, Expr)
        zero = apply("*", astype(a, result.dtype), 0) if is_tensor else math.copysign(0, builtin(a))
        signed = operation("where", apply("==", result, 0), zero, result)
        return differentiated_as(signed, result)
    return result


def power(dialect: Dialect, a: Any, b: Any) -> Expr:
    if isinstance(b, Expr) or not isinstance(a, Expr):
        return apply("**", a, b)
    exponent = pinned(b)
    # Paddle never returns if the exponent is negative once it is cut to the tensor's integer dtype.
    is_safe = not is_whole(a) or (is_whole(exponent) and 0 <= exponent <= limits_of("i8")[1])
    found = answer(dialect, "**", sample_of(a), exponent if is_safe else sample_of(exponent))
    if isinstance(found, Exception):
        raise _errors.ValueError(f"a ** b: {found}")
    dtype = _native.dtype_name(found)
    if dtype != a.dtype:
        depend_on_defaults(dialect)
    if is_integer(dtype) and not is_whole(exponent):
        raise _errors.TypeError("a ** b: the library would cut the power to an integer; use astype")
    if is_integer(dtype) and exponent > limits_of(dtype)[1]:
        raise _errors.ValueError(
            f"a ** b: the exponent {exponent} does not fit {dtype}; use astype"
        )
    return apply("**", astype(a, dtype), builtin(exponent))


@functools.cache
def keeps_sign_of_zero(dialect: Dialect) -> bool:
    """Whether a remainder of zero has the dividend's sign, and not the divisor's."""
    return math.copysign(1, float((dialect.tensor([-1], "f32") % 1)[0])) < 0


def promoted(dialect: Dialect, sign: str, a: Any, b: Any) -> Expr:
    samples = sample_of(a), sample_of(b)
    found = answer(dialect, sign, *samples)
    if sign in COMPARISONS and isinstance(found, str):
        found = answer(dialect, "*", *samples)
        if isinstance(found, Exception):  # Paddle compares more pairs than it multiplies
            found = answer(NUMPY, "*", *samples)
    if isinstance(found, Exception):  # what the library lacks keeps our own meaning
        return apply(sign, a, b)
    dtype = _native.dtype_name(found)
    if all(dtype != sample.dtype for sample in samples if isinstance(sample, Sample)):
        depend_on_defaults(dialect)
    if sign in COMPARISONS and all(map(is_whole, (a, b))):
        return compare_whole(dialect, sign, a, b, dtype)

    if any(map(is_whole, (a, b))) and truncates(dialect, sign, *samples):
        raise _errors.TypeError(
            f"a {sign} b: the library would cut the NumPy scalar to an integer; write float(n)"
        )
    if is_integer(dtype) and not is_surely_taken(sign, a, b, dtype):
        refuse_as_library(dialect, sign, a, b)
    if sign not in COMPARISONS and is_real(dtype):
        for x, scalar in ((a, b), (b, a)):
            if isinstance(x, Expr) and is_scalar_beside(scalar, dtype):
                number = scalar if isinstance(scalar, Expr) else builtin(scalar)
                return precision.with_scalar(
                    dialect, sign, FUNCTIONS[sign], astype(x, dtype), number, is_left=scalar is a
                )
    a, b = converted(dialect, a, dtype), converted(dialect, b, dtype)
    if sign == "//" and dtype in HALVES:
        return precision.floor_divided(dialect, a, b)
    return apply(sign, a, b)


@functools.lru_cache(maxsize=4096, typed=True)
def truncates(dialect: Dialect, sign: str, a: Any, b: Any) -> bool:
    """Whether it gives the same for a NumPy scalar of 1.5 as for one of 1."""
    if sign in ("//", "%", *COMPARISONS) or np.floating not in (*type(a).mro(), *type(b).mro()):
        return False

    def result(value: float) -> Any:
        operands = (type(x)(value) if isinstance(x, np.floating) else x for x in (a, b))
        return FUNCTIONS[sign](*(made_from(dialect, x) for x in operands))

    return bool(result(1.5) == result(1))


def augmented(dialect: Dialect, sign: str, a: Expr, b: Any) -> Expr:
    """What `a sign= b` leaves in `a`."""
    samples = sample_of(a), sample_of(b)
    refusal = answer(dialect, f"{sign}=", *samples)
    result = binary(dialect, sign, a, b)
    if result.dtype != a.dtype and isinstance(refusal, Exception):
        raise _errors.TypeError(f"a {sign}= b: {refusal}")
    if result.shape != a.shape and None not in (*result.shape, *a.shape):
        raise _errors.ValueError(
            f"a {sign}= b: the result has the shape {result.shape}, but a has {a.shape}"
        )
    return astype(result, a.dtype)


@functools.cache
def augments_in_place(dialect: Dialect) -> bool:
    tensor = dialect.tensor([1], "f32")
    return FUNCTIONS["+="](tensor, tensor) is tensor


def depend_on_defaults(dialect: Dialect) -> None:
    if dialect.defaults is not None:
        _native.watch(_native.Way.call, dialect.defaults, None, dialect.defaults())


def depend_on_modes(dialect: Dialect) -> None:
    """On all that decides what the library's own functions give."""
    depend_on_defaults(dialect)
    for mode in dialect.building_modes():
        _native.watch(_native.Way.call, mode, None, mode())


def is_whole(operand: Any) -> bool:
    if isinstance(operand, Expr):
        return is_integer(operand.dtype) or operand.dtype == "bool"
    return isinstance(builtin(operand), int)


def is_scalar_beside(operand: Any, dtype: str) -> bool:
    return not isinstance(operand, Expr) or (operand.ndim == 0 and operand.dtype != dtype)


def is_surely_taken(sign: str, a: Any, b: Any, dtype: str) -> bool:
    """Asking the library about a changing number would pin it."""
    number = b if isinstance(a, Expr) else a
    if not isinstance(number, Changing) or not is_whole(number):
        return False
    return fits(builtin(number), dtype) and not (sign in ("//", "%") and number is b and b == 0)


def refuse_as_library(dialect: Dialect, sign: str, a: Any, b: Any) -> None:
    """For a number that it finds too large, or a division by zero."""
    if isinstance(a, Expr) and isinstance(b, Expr):
        return
    found = answer(
        dialect, sign, *(sample_of(x) if isinstance(x, Expr) else pinned(x) for x in (a, b))
    )
    if isinstance(found, Exception):
        raise _errors.ValueError(f"a {sign} b: {found}")


def converted(dialect: Dialect, operand: Any, dtype: str) -> Any:
    if isinstance(operand, Expr):
        return astype(operand, dtype)
    number = builtin(operand)
    if dtype == "bool":
        return bool(number)
    if is_integer(dtype):
        if isinstance(number, Changing) and is_whole(number) and fits(number, dtype):
            return number
        low, high = limits_of(dtype)
        return (int(number) - low) % (high - low + 1) + low
    return precision.rounded(dialect, number, dtype) if dtype in HALVES else number


def compare_whole(dialect: Dialect, sign: str, a: Any, b: Any, dtype: str) -> Expr:
    """NumPy compares integers by value, even where they have no dtype in common."""
    holds = FUNCTIONS[sign]
    if isinstance(a, Expr) and isinstance(b, Expr):
        if is_integer(dtype) or dtype == "bool":
            return apply(sign, astype(a, dtype), astype(b, dtype))
        signed, if_negative = (b, holds(0, -1)) if a.dtype == "u64" else (a, holds(-1, 0))
        unsigned = apply(sign, astype(a, "u64"), astype(b, "u64"))
        return operation("where", apply("<", signed, 0), if_negative, unsigned)

    tensor, number = (a, builtin(b)) if isinstance(a, Expr) else (b, builtin(a))
    dtype = dtype if is_integer(dtype) or dtype == "bool" else tensor.dtype
    if dtype != "bool" and converted(dialect, number, dtype) != number:
        refuse_as_library(dialect, sign, a, b)
        if not wraps_to_compare(dialect):
            always = holds(0, number) if tensor is a else holds(number, 0)
            return apply("==" if always else "!=", tensor, tensor)
    return apply(sign, converted(dialect, a, dtype), converted(dialect, b, dtype))


@functools.cache
def wraps_to_compare(dialect: Dialect) -> bool:
    return bool((dialect.tensor([44], "u8") == 300)[0])
