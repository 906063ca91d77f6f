"""Dtypes and other constants that are not plain numbers, strings or lists."""

import operator
from typing import Any, SupportsIndex

import numpy as np

from . import _errors, _native
from ._unknown import UNKNOWN


class DType(str):
    """The name of a dtype, such as "f32". It also equals each library's object for that dtype."""

    def __eq__(self, other: object) -> bool:
        name = other if isinstance(other, str) else dtype_name(other)
        try:
            return name is not None and _native.dtype_name(name) == str(self)
        except _errors.Error:
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Keys:
    """`s_[1:, ::2]` is that key. NumPy's own would break a graph of `torch.compile`."""

    def __getitem__(self, key: Any) -> Any:
        return key


s_ = Keys()


def dtype_name(value: Any) -> str | None:
    """NumPy's name for a dtype object of any library. None if it is not one."""
    if isinstance(value, np.dtype):
        return value.name if value.isnative else value.str
    if isinstance(value, type):
        name = np.dtype(value).name  # it knows float, numpy.float32 and jax.numpy.float32
        return None if name == "object" else name
    library, _, name = str(value).partition(".")
    if library == "paddle" and getattr(value, "name", None) == "UINT16":
        return "uint16"  # which it prints as bfloat16
    return name if library in ("torch", "paddle") and name.isidentifier() else None


def plain(value: Any) -> Any:
    """What an operation reads in place of `value`."""
    if value is UNKNOWN:
        return UNKNOWN.as_setting()
    if isinstance(value, range):
        return list(value)
    if name := dtype_name(value):
        return name
    if isinstance(value, SupportsIndex):
        _native.watch(_native.Way.call, value, operator.index, operator.index(value))
        return operator.index(value)
    raise _errors.TypeError(
        f"expected a tensor, a number, a string, a slice, a dtype or a list of them, "
        f"not {type(value).__name__}"
    )


def check_count(what: str, value: object, least: int = 0) -> None:
    """Refuses an option that is given, and is not a whole number that the native side can take."""
    if value is None:
        return
    if not isinstance(value, SupportsIndex):
        raise _errors.TypeError(f"{what} is {value!r}, but must be a whole number")
    if not least <= operator.index(value) < 2**31:
        raise _errors.ValueError(f"{what} is {value}, but must be from {least} to 2^31 - 1")
