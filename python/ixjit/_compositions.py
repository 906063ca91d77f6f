"""What several libraries have, and ixjit makes of its own operations. `x` is a tensor of any kind
that has `ndim` and `shape`, and each gives a Term."""

import math
from collections.abc import Callable
from typing import Any

from ._terms import Term, ix


def not_negative(index: Any) -> Term:
    """For the operations that refuse -1. Unsigned, it is out of every range."""
    return ix.astype(index, "u64")


def first_extreme(name: str, x: Any, axis: int | None = None, keepdims: bool = False) -> Term:
    """The position of the `amax` or `amin`, or that of the first NaN."""
    line = ix.reshape(x, -1) if axis is None else Term("{}", x)
    along, rank = (0, 1) if axis is None else (axis % x.ndim, x.ndim)
    length = Term("{}.shape[{}]", line, axis or 0)
    positions = ix.arange(length)[(slice(None), *[None] * (rank - 1 - along))]
    wins = (line == getattr(ix, name)(line, along, True)) | (line != line)
    found = ix.amin(ix.where(wins, positions, length), along, keepdims)
    return found.reshape([1] * x.ndim) if keepdims and axis is None else found


def triangle(keeps: Callable[[Any, Any], Any], x: Any, offset: Any = 0) -> Term:
    offsets = ix.arange(x.shape[-1]) - ix.arange(x.shape[-2])[:, None]
    return ix.where(keeps(offsets, offset), x, False)


def diagonal_key(x: Any, offset: int, a: int, b: int) -> tuple[Term, Term]:
    rows, columns = x.shape[a] - max(-offset, 0), x.shape[b] - max(offset, 0)
    steps = ix.arange(max(min(rows, columns), 0))
    return steps + max(-offset, 0), steps + max(offset, 0)


def diagonal(x: Any, offset: int = 0, a: int = 0, b: int = 1) -> Term:
    others = [axis for axis in range(x.ndim) if axis not in (a % x.ndim, b % x.ndim)]
    return ix.transpose(x, [*others, a, b])[(..., *diagonal_key(x, offset, a, b))]


def is_infinite(x: Any) -> Term:
    return ix.abs(x) == math.inf


def toward_zero(x: Any) -> Term:
    return ix.where(Term("{} < 0", x), ix.ceil(x), ix.floor(x))


def tally(positions: Any, weights: Any, least_length: Any, dtype: str) -> Term:
    """`bincount`."""
    ends = ix.concat([ix.astype(positions, "i64") + 1, ix.full([1], least_length, "i64")])
    zeros = ix.full([ix.amax(ends)], 0, dtype)
    return ix.index_reduce(zeros, not_negative(positions), weights, 0, reduce="add")
