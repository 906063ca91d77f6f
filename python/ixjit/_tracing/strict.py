"""Short names for ixjit's own operations on bare expressions."""

from typing import Any

from .. import _native
from .._native import Expr

HALVES = ("f16", "bf16")


def operation(name: str, *args: Any, **kwargs: Any) -> Expr:
    result: Expr = _native.apply(name, args, kwargs)
    return result


def apply(sign: str, *operands: Any) -> Expr:
    return _native.apply_operator(sign, operands)


def astype(x: Expr, dtype: str) -> Expr:
    return x if x.dtype == dtype else operation("astype", x, dtype)


def full(number: Any, dtype: str) -> Expr:
    return operation("full", (), number, dtype)


def differentiated_as(value: Expr, original: Expr) -> Expr:
    return operation("_differentiated_as", value, original)


def is_integer(dtype: str) -> bool:
    return dtype[0] in "iu"


def is_real(dtype: str) -> bool:
    return dtype in (*HALVES, "f32", "f64")


def limits_of(dtype: str) -> tuple[int, int]:
    count = 1 << int(dtype[1:])
    return (0, count - 1) if dtype[0] == "u" else (-count // 2, count // 2 - 1)


def fits(number: Any, dtype: str) -> bool:
    """A changing number is compared only with limits that 64 bits hold, as others would pin it."""
    low, high = limits_of(dtype)
    return bool(low <= number <= min(high, 2**63 - 1))
