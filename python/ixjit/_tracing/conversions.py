"""`astype`, and the conversion of what is assigned, by a library's rules."""

import functools
import math
from typing import Any

import numpy as np

from .. import _errors, _native
from .._constants import DType, dtype_name
from .._libraries.base import DTYPE_NAMES
from .._libraries.dialect import NUMPY, Dialect
from .._native import Expr
from .numbers import Changing, builtin, pinned
from .operators import depend_on_defaults
from .precision import rounded_by
from .strict import apply, astype, fits, full, is_integer, is_real, limits_of, operation

SATURATED = 255


def cast_by_method(dialect: Dialect, x: Expr, wanted: Any) -> Expr:
    """`x.astype(wanted)`. Our own short names keep our meaning, which saturates."""
    if type(wanted) is str and wanted in ("i8", "u8") and dialect is NUMPY:
        raise _errors.TypeError(
            f"astype: NumPy reads {wanted!r} as 8 bytes, and ixjit as 8 bits; "
            f"write np.{DTYPE_NAMES[wanted]} or np.{DTYPE_NAMES[wanted][:-1]}64"
        )
    if isinstance(wanted, DType) or (isinstance(wanted, str) and wanted in DTYPE_NAMES):
        return operation("astype", x, wanted)
    try:
        found = dialect.tensor([1], "f32").astype(wanted).dtype
    except Exception:  # the library lacks the method, or that spelling
        return operation("astype", x, wanted)
    depend_on_defaults(dialect)
    return convert(dialect, x, _native.dtype_name(str(dtype_name(found))))


def with_default_dtype(dialect: Dialect, x: Expr, numbers: list[Any]) -> Expr:
    """`x` was made of these numbers alone, so its dtype is the widest of their kind."""
    depend_on_defaults(dialect)
    sample = dialect.tensor({"b": True, "i": 1, "u": 1, "f": 1.0, "c": 1j}[x.dtype[0]])
    dtype = _native.dtype_name(str(dtype_name(sample.dtype)))
    for number in numbers if is_integer(dtype) else ():
        if isinstance(number, int):
            full(number, dtype)  # refuses one that it cannot hold
    return astype(x, dtype)


@functools.cache
def cast_may_alias(dialect: Dialect) -> bool:
    """Whether `astype` to a tensor's own dtype gives that very tensor."""
    tensor = dialect.tensor([1], "f32")
    return hasattr(tensor, "astype") and tensor.astype("float32") is tensor


def assigned_number(dialect: Dialect, number: Any, dtype: str) -> Any:
    """What an element holds after `x[0] = number`."""
    if not takes_elements(dialect, dtype):
        return number
    if is_real(dtype):
        return rounded_by(as_element, dialect, number, dtype)
    is_whole = isinstance(number, Changing) and not isinstance(number, float)
    if is_whole and is_integer(dtype) and fits(number, dtype):
        return builtin(number)
    return as_element(dialect, pinned(number), dtype)


def takes_elements(dialect: Dialect, dtype: str) -> bool:
    try:
        dialect.tensor([0], dtype)[0] = 1
    except Exception:  # the library lacks that dtype
        return False
    return True


def as_element(dialect: Dialect, number: Any, dtype: str) -> Any:
    tensor = dialect.tensor([0], dtype)
    try:
        with np.errstate(all="ignore"):
            tensor[0] = number
    except Exception as error:
        raise _errors.ValueError(f"x[key] = {number!r}: {error}") from None
    return (dialect.cast(tensor, "f32") if dtype == "bf16" else tensor)[0].item()


def convert(dialect: Dialect, x: Expr, dtype: str) -> Expr:
    """As the library's own cast, which may not saturate a float that an integer cannot hold."""
    if not is_integer(dtype) or is_integer(x.dtype) or x.dtype == "bool":
        return astype(x, dtype)
    too_large, overflows_to_least = casting_habits(dialect, "bf16" if x.dtype == "bf16" else "f32")
    if too_large == SATURATED:
        return astype(x, dtype)
    x = astype(x, {"c64": "f32", "c128": "f64"}.get(x.dtype, x.dtype))
    if too_large == 0:
        low, high = map(float, limits_of(dtype))
        wide = astype(x, "f64")
        is_held = apply("&", apply(">=", wide, low), apply("<", wide, high + 1))
        return operation("where", is_held, astype(x, dtype), 0)
    through = "i64" if dtype in ("u32", "i64", "u64") else "i32"
    whole, least = astype(x, through), limits_of(through)[0]
    if dtype == "u64":
        other = astype(x, dtype)
    elif overflows_to_least:
        other = astype(full(least, through), dtype)
    else:
        return astype(whole, dtype)
    is_held = apply("<", x, -float(least))
    return operation("where", is_held, astype(whole, dtype), other)


@functools.cache
def casting_habits(dialect: Dialect, source: str) -> tuple[int, bool]:
    """What 300 becomes in a `u8`, and whether infinity becomes the least `i32`."""
    with np.errstate(all="ignore"):
        floats = dialect.tensor([300.0, math.inf], source)
        return int(dialect.cast(floats, "u8")[0]), int(dialect.cast(floats, "i32")[1]) < 0
