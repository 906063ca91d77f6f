"""Scatters, with the gradients that PyTorch gives them at duplicates and ties."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .._compositions import not_negative
from .._terms import Term, ix
from .look_ups import key_of
from .table import Kind, Operand, cast, is_inexact, require, rule, with_gradient_of

REDUCTIONS = {"sum": "add", "prod": "mul", "multiply": "mul"}

# Takes the destination, the values and a scatter's keywords.
Scatter = Callable[..., Term]


def assigned(scatter: Scatter, x: Operand, values: Any, is_recorded: bool) -> Term:
    """Each of the values that hit one element gets all of its gradient."""
    result = scatter(x, values)
    if not (is_recorded and is_inexact(x.dtype) and isinstance(values, Term)):
        return result
    return with_gradient_of(scatter(x, values, reduce="add", include_self=False), result)


def reduced(
    scatter: Scatter, x: Operand, values: Any, reduce: str, include_self: bool, is_recorded: bool
) -> Term:
    reduce = REDUCTIONS.get(reduce, reduce)
    require(reduce != "mean" or is_inexact(x.dtype), "a mean of integers, whose sum may wrap")
    result = scatter(x, values, reduce=reduce, include_self=include_self)
    if not (is_recorded and is_inexact(x.dtype) and reduce in ("amin", "amax")) or include_self:
        return result
    # An element that is left out still takes its share of a tie, and drops it.
    is_hit = scatter(ix.full(x.shape, False, "bool"), True)
    loser = math.inf if reduce == "amin" else -math.inf
    rival = ix.stop_gradient(ix.where(x == result, x, loser))
    return with_gradient_of(scatter(ix.where(is_hit, rival, x), values, reduce=reduce), result)


def along(dim: int, i: Operand) -> Scatter:
    index = not_negative(i)
    return lambda x, values, **how: ix.put_along_axis(x, index, values, dim, broadcast=False, **how)


def on_axis(dim: int, i: Operand, wraps: bool = False) -> Scatter:
    vector = i if i.ndim else i[None]
    index = vector if wraps else not_negative(vector)
    return lambda x, values, **how: ix.index_reduce(x, index, values, dim, **how)


@rule(Kind.SCATTER, "index_put _unsafe_index_put _index_put_impl")
def index_put(
    x: Operand, indices: Any, values: Operand, accumulate: bool = False, *_: Any, is_recorded: bool
) -> Term:
    key = key_of(indices)

    def scatter(destination: Term, new: Any, **how: Any) -> Term:
        return ix.update(destination, key, new, integers_first=False, **how)

    if accumulate:
        return scatter(x, values, reduce="add")
    has_positions = any(i is not None and i.dtype != "bool" for i in indices)
    return assigned(scatter, x, cast(values, x.dtype), is_recorded and has_positions)


@rule(Kind.SCATTER, "scatter.src scatter.value scatter.reduce scatter.value_reduce")
def scatter(
    x: Operand, dim: int, i: Operand, values: Any, *, is_recorded: bool, reduce: str | None = None
) -> Term:
    if reduce is None:
        return assigned(along(dim, i), x, cast(values, x.dtype), is_recorded)
    return reduced(along(dim, i), x, cast(values, x.dtype), reduce, True, is_recorded)


@rule(Kind.SCATTER, "scatter_reduce.two")
def scatter_reduce(
    x: Operand,
    dim: int,
    i: Operand,
    values: Operand,
    reduce: str,
    *,
    is_recorded: bool,
    include_self: bool = True,
) -> Term:
    return reduced(along(dim, i), x, values, reduce, include_self, is_recorded)


rule(Kind.SCATTER, "scatter_add")(functools.partial(scatter_reduce, reduce="add"))


@rule(Kind.SCATTER, "index_reduce")
def index_reduce(
    x: Operand,
    dim: int,
    i: Operand,
    values: Operand,
    reduce: str,
    *,
    is_recorded: bool,
    include_self: bool = True,
) -> Term:
    return reduced(on_axis(dim, i), x, values, reduce, include_self, is_recorded)


@rule(Kind.SCATTER, "index_add")
def index_add(x: Operand, dim: int, i: Operand, values: Operand, *, alpha: Any = 1) -> Term:
    scaled = values if alpha == 1 else values * cast(alpha, x.dtype)
    return on_axis(dim, i)(x, scaled, reduce="add")


@rule(Kind.SCATTER, "index_copy")
def index_copy(x: Operand, dim: int, i: Operand, values: Operand, *, is_recorded: bool) -> Term:
    return assigned(on_axis(dim, i), x, values, is_recorded)


@rule(Kind.SCATTER, "masked_scatter")
def masked_scatter(x: Operand, mask: Operand, source: Operand) -> Term:
    flags = ix.broadcast_to(mask, x.shape)
    # A false flag reads the zero in front, so only a source that is too short is an error.
    positions = ix.where(flags, ix.cumsum(flags).reshape(x.shape), 0)
    return ix.where(flags, ix.take(ix.pad(source.reshape(-1), [[1, 0]]), positions), x)


@rule(Kind.SCATTER, "index_fill.int_Scalar index_fill.int_Tensor")
def index_fill(x: Operand, dim: int, i: Operand, value: Any) -> Term:
    return on_axis(dim, i, wraps=True)(x, cast(value, x.dtype))
