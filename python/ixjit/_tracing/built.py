"""A tensor that the function has built, as a value of its trace."""

import math
from typing import Any

import numpy as np

from .. import _native
from .._constants import dtype_name
from .._libraries.dialect import Dialect
from .._native import Expr
from .numbers import hint
from .strict import operation

# A plan keeps each constant, and one plan is made for each shape.
MOST_CONSTANT_ELEMENTS = 1 << 16


def constant_of(dialect: Dialect, tensor: Any, shape: Any) -> Expr | None:
    """None if it is too large. What `zeros`, `full` and `arange` make takes no room.

    `shape` is its own, in which extents may change.
    """
    dtype, shape = _native.dtype_name(str(dtype_name(tensor.dtype))), tuple(shape)
    elements, contents = math.prod(shape), dialect.contents(tensor)
    count = hint(elements)
    first = contents[: len(contents) // max(count, 1)]
    if elements > 1 and contents == first * count:
        if not any(first):
            return operation("full", shape, 0, dtype)
        return operation("broadcast_to", operation("_constant", dtype, (), first.hex()), shape)
    if count > 1 and dtype == "i64" and contents == np.arange(count, dtype=np.int64).tobytes():
        return operation("reshape", operation("arange", elements), shape)
    is_small = count <= MOST_CONSTANT_ELEMENTS
    return operation("_constant", dtype, shape, contents.hex()) if is_small else None
