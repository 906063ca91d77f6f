"""Reductions."""

import functools
import math
from typing import Any

from .._compositions import first_extreme
from .._terms import Term, ix
from .table import Kind, Operand, at, cast, is_inexact, require, rule, working_float


def axes_of(x: Operand, dim: Any) -> Any:
    """No axes stand for all."""
    return None if x.ndim == 0 or dim is None or dim in ([], ()) else dim


def fold(name: str, x: Operand, dim: Any = None, keepdim: bool = False, *, dtype: str) -> Term:
    operand = cast(x, "bool" if name in ("any", "all") else dtype)
    return ix.astype(getattr(ix, name)(operand, axes_of(x, dim), keepdim), dtype)


for ours, theirs in {
    "sum": "sum sum.dim_IntList",
    "mean": "mean mean.dim",
    "prod": "prod prod.dim_int",
    "amax": "amax max",
    "amin": "amin min",
    "any": "any any.dim",
    "all": "all all.dim",
}.items():
    rule(Kind.FOLD, theirs)(functools.partial(fold, ours))


def fold_flags(
    name: str, x: Operand, dim: Any = None, keepdim: bool = False, *, dtype: str
) -> Term:
    require(dim is None or dim, "no axes")
    return fold(name, x, dim, keepdim, dtype=dtype)


for name in ("any", "all"):
    rule(Kind.FOLD, f"{name}.dims")(functools.partial(fold_flags, name))


@rule(Kind.FOLD, "var.correction")
def variance(x: Operand, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Term:
    require(x.dtype[0] != "c", "that operation on complex numbers")
    axes, wide = axes_of(x, dim), cast(x, working_float(x.dtype))
    count = math.prod(x.shape if axes is None else [x.shape[axis] for axis in axes])
    degrees = max(count - (1 if correction is None else correction), 0)
    deviations = wide - ix.mean(wide, axes, True)
    return ix.astype(ix.sum(deviations * deviations, axes, keepdim) / degrees, x.dtype)


@rule(Kind.FOLD, "var_mean.correction")
def variance_and_mean(x: Operand, dim: Any = None, **options: Any) -> list[Term]:
    mean = ix.mean(x, axes_of(x, dim), options.get("keepdim", False))
    return [variance(x, dim, **options), mean]


@rule(Kind.FOLD, "native_layer_norm")
def layer_norm(
    x: Operand, shape: list[Any], weight: Any, bias: Any, eps: float
) -> list[Term | None]:
    inner, axes = working_float(x.dtype), list(range(-len(shape), 0))
    deviations = cast(x, inner) - ix.mean(cast(x, inner), axes, True)
    y = deviations / ix.sqrt(ix.mean(deviations * deviations, axes, True) + eps)
    y = y if weight is None else y * cast(weight, inner)
    return [ix.astype(y if bias is None else y + cast(bias, inner), x.dtype), None, None]


def root(squares: Term) -> Term:
    """Its gradient at 0 is 0."""
    return ix.where(squares == 0, 0, ix.sqrt(ix.where(squares == 0, 1, squares)))


rule(Kind.FOLD, "std.correction")(lambda *args, **kwargs: root(variance(*args, **kwargs)))


@rule(Kind.FOLD, "linalg_vector_norm")
def norm(x: Operand, order: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: str) -> Term:
    require(
        x.dtype[0] != "c" and order in (1, 2, math.inf),
        "a norm of that order, or of complex numbers",
    )
    wide, axes = cast(x, working_float(dtype)), axes_of(x, dim)
    if order == math.inf:
        return ix.astype(ix.amax(ix.abs(wide), axes, keepdim), dtype)
    total = ix.sum(ix.abs(wide) if order == 1 else wide * wide, axes, keepdim)
    return ix.astype(total if order == 1 else root(total), dtype)


@rule(Kind.FOLD, "dot")
def dot(a: Operand, b: Operand, *, dtype: str) -> Term:
    inner = "f32" if dtype in ("f16", "bf16") else dtype
    return ix.astype(ix.sum(cast(a, inner) * cast(b, inner)), dtype)


@rule(Kind.FOLD, "cumsum")
def cumsum(x: Operand, dim: int, *, dtype: str) -> Term:
    require(x.ndim > 0, "a tensor of rank 0 has no axis")
    # PyTorch keeps the running sum of `f32` in `f64`.
    addends = ix.astype(cast(x, dtype), "f64") if dtype == "f32" else cast(x, dtype)
    return ix.astype(ix.cumsum(addends, dim), dtype)


def position_of(name: str, x: Operand, dim: int | None = None, keepdim: bool = False) -> Term:
    require(x.ndim > 0, "a tensor of rank 0 has no axis")
    return first_extreme(name, x, dim, keepdim)


def extreme_and_position(name: str, x: Operand, dim: int, keepdim: bool = False) -> list[Term]:
    position = position_of(name, x, dim, True)
    both = [ix.take_along_axis(x, position, dim), position]
    return both if keepdim else [each[at(x, dim, 0)] for each in both]


for name in ("max", "min"):
    rule(Kind.FOLD, f"arg{name}")(functools.partial(position_of, f"a{name}"))
    rule(Kind.FOLD, f"{name}.dim")(functools.partial(extreme_and_position, f"a{name}"))


def softmax(is_log: bool, x: Operand, dim: int, _: bool, *, dtype: str) -> Term:
    require(x.ndim > 0 and is_inexact(dtype) and x.shape[dim] > 0, "an axis with no elements")
    wide = cast(x, working_float(dtype))
    shifted = wide - ix.stop_gradient(ix.amax(wide, dim, True))
    powers = ix.exp(shifted)
    total = ix.sum(powers, dim, True)
    return ix.astype(shifted - ix.log(total) if is_log else powers / total, dtype)


rule(Kind.FOLD, "_softmax")(functools.partial(softmax, False))
rule(Kind.FOLD, "_log_softmax")(functools.partial(softmax, True))
