"""How a library reads a subscript."""

import functools
from typing import Any, SupportsIndex

from .._libraries.dialect import Dialect
from .._native import Expr
from .strict import differentiated_as, is_integer, operation

# PyTorch reads a list as a tuple only up to this length.
LONGEST_TUPLE_LIKE = 31


def items_of(dialect: Dialect, key: Any) -> tuple[Any, ...]:
    if isinstance(key, list) and len(key) <= LONGEST_TUPLE_LIKE:
        is_flat = all(isinstance(item, int) for item in key)
        if not is_flat and reads_lists_as_tuples(dialect):
            return tuple(key)
    return key if isinstance(key, tuple) else (key,)


@functools.cache
def reads_lists_as_tuples(dialect: Dialect) -> bool:
    return bool(dialect.tensor([[1]], "f32")[[[0], [0]]].ndim == 1)


def is_basic(item: Any, integer_like: bool) -> bool:
    """`integer_like`: whether the library reads this tensor, if it is of rank 0, as an integer."""
    if isinstance(item, Expr):
        return integer_like and item.ndim == 0 and is_integer(item.dtype)
    if item is None or item is ... or isinstance(item, slice):
        return True
    return isinstance(item, SupportsIndex) and not isinstance(item, bool)


def assigned(x: Expr, key: tuple[Any, ...], value: Any, shares_gradient: bool) -> Expr:
    """`x` after `x[key] = value`."""
    result = operation("update", x, key, value)
    may_repeat = any(
        isinstance(item, list | tuple)
        or (isinstance(item, Expr) and item.dtype != "bool" and item.ndim)
        for item in key
    )
    if shares_gradient and may_repeat and isinstance(value, Expr) and x.dtype[0] in "fbc":
        summed = operation("update", x, key, value, reduce="add", include_self=False)
        return differentiated_as(result, summed)
    return result
