"""Views, copies and constants. A view's rule uses subscripts and methods where it can, which a
traced value has too, and can write through."""

import itertools
from typing import Any

from .._compositions import diagonal
from .._terms import Term, ix
from .table import Kind, Operand, at, cast, is_inexact, is_literal, require, rule

rule(Kind.VIEW, "alias")(lambda x: x[...])
rule(Kind.VIEW, "detach")(lambda x: ix.stop_gradient(x))
rule(Kind.VIEW, "view _unsafe_view reshape")(lambda x, size: x.reshape(list(size)))
rule(Kind.VIEW, "_reshape_alias")(lambda x, size, _: x.reshape(list(size)))
rule(Kind.VIEW, "permute")(lambda x, dims: x.permute(list(dims)))
rule(Kind.VIEW, "t")(lambda x: x.permute(list(range(x.ndim))[::-1]))
rule(Kind.VIEW, "select.int")(lambda x, dim, index: x[at(x, dim, index)])
rule(Kind.VIEW, "unsqueeze")(lambda x, dim: x[(*[slice(None)] * (dim % (x.ndim + 1)), None)])


@rule(Kind.VIEW, "transpose.int")
def transpose(x: Operand, a: int, b: int) -> Any:
    order = list(range(x.ndim))
    if order:
        order[a], order[b] = order[b], order[a]
    return x.permute(order)


@rule(Kind.VIEW, "slice.Tensor")
def slice_(x: Operand, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Any:
    return x[at(x, dim, slice(start, end, step))]


@rule(Kind.VIEW, "squeeze squeeze.dim squeeze.dims")
def squeeze(x: Operand, dims: Any = None) -> Any:
    listed = range(x.ndim) if dims is None else [dims] if isinstance(dims, int) else dims
    dropped = {dim % x.ndim for dim in listed if x.ndim and x.shape[dim] == 1}
    return x[(*(0 if axis in dropped else slice(None) for axis in range(x.ndim)), ...)]


@rule(Kind.VIEW, "split_with_sizes")
def split_with_sizes(x: Operand, sizes: list[Any], dim: int = 0) -> list[Any]:
    cuts = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [x[at(x, dim, slice(*cut))] for cut in cuts]


@rule(Kind.VIEW, "split.Tensor")
def split(x: Operand, size: Any, dim: int = 0) -> list[Any]:
    count = 1 if x.shape[dim] == 0 else (x.shape[dim] + size - 1) // size
    return split_with_sizes(x, [size] * int(count), dim)


@rule(Kind.VIEW, "unbind.int")
def unbind(x: Operand, dim: int = 0) -> list[Any]:
    return [x[at(x, dim, index)] for index in range(x.shape[dim])]


@rule(Kind.VIEW, "expand")
def expand(x: Operand, size: list[Any], implicit: bool = False) -> Term:
    own = [None] * (len(size) - x.ndim) + list(x.shape)
    pairs = zip(size, own, strict=True)
    return ix.broadcast_to(x, [kept if is_literal(n) and n == -1 else n for n, kept in pairs])


@rule(Kind.VIEW, "unfold")
def unfold(x: Operand, dim: int, size: Any, step: Any) -> Term:
    key = at(x, dim, slice(None, None, step))
    return ix.sliding_window_view(x, size, dim)[key]


rule(Kind.VIEW, "diagonal")(diagonal)


@rule(Kind.VIEW, "view.dtype")
def reinterpret(x: Operand, _: Any, *, dtype: str) -> Term:
    require(dtype != "bool", "a bool that is neither 0 nor 1")
    return ix.stop_gradient(ix.bitcast(x, dtype))


rule(Kind.MOVE, "clone lift_fresh_copy")(lambda x: ix.copy(x))
rule(Kind.MOVE, "diagonal_copy")(diagonal)
rule(Kind.MOVE, "flip prims.rev")(lambda x, dims: ix.flip(x, list(dims) if x.ndim else None))
rule(Kind.MOVE, "roll")(lambda x, shifts, dims=(): ix.roll(x, list(shifts), list(dims) or None))
rule(Kind.MOVE, "repeat")(lambda x, repeats: ix.tile(x, list(repeats)))


@rule(Kind.MOVE, "cat")
def cat(tensors: list[Operand], dim: int = 0, *, dtype: str) -> Term:
    # An empty vector may stand among tensors of any rank.
    rank = max(x.ndim for x in tensors)
    return ix.concat([cast(x, dtype) for x in tensors if x.ndim == rank], dim)


@rule(Kind.MOVE, "stack")
def stack(tensors: list[Operand], dim: int = 0, *, dtype: str) -> Term:
    return ix.stack([cast(x, dtype) for x in tensors], dim)


def widths_of(x: Operand, pad: list[Any]) -> list[list[Any]]:
    pairs = [list(pad[first : first + 2]) for first in range(0, len(pad), 2)]
    return [[0, 0]] * (x.ndim - len(pairs)) + pairs[::-1]


@rule(Kind.MOVE, "constant_pad_nd")
def constant_pad(x: Operand, pad: list[Any], value: Any = 0) -> Term:
    return ix.pad(x, widths_of(x, pad), value=cast(value, x.dtype)) if pad else ix.copy(x)


def pad_from_inside(x: Operand, pad: list[Any], mode: str) -> Term:
    # PyTorch crops after it has padded.
    widths = widths_of(x, pad)
    padded = ix.pad(x, [[max(width, 0) for width in pair] for pair in widths], mode=mode)
    return ix.pad(padded, [[min(width, 0) for width in pair] for pair in widths])


rule(Kind.MOVE, "reflection_pad1d reflection_pad2d reflection_pad3d")(
    lambda x, pad: pad_from_inside(x, pad, "reflect")
)
rule(Kind.MOVE, "replication_pad1d replication_pad2d replication_pad3d")(
    lambda x, pad: pad_from_inside(x, pad, "edge")
)


@rule(Kind.MOVE, "slice_scatter")
def slice_scatter(
    x: Operand, source: Operand, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Term:
    return ix.update(x, at(x, dim, slice(start, end, step)), cast(source, x.dtype))


@rule(Kind.MOVE, "select_scatter")
def select_scatter(x: Operand, source: Operand, dim: int, index: Any) -> Term:
    return ix.update(x, at(x, dim, index), cast(source, x.dtype))


@rule(Kind.VALUE, "copy fill.Tensor")
def copy(x: Operand, source: Operand, _: bool = False) -> Term:
    return ix.update(x, ..., cast(source, x.dtype))


rule(Kind.VALUE, "fill.Scalar")(lambda x, value: ix.update(x, ..., cast(value, x.dtype)))
rule(Kind.VALUE, "zero")(lambda x: ix.update(x, ..., cast(0, x.dtype)))


def filled(size: Any, value: Any, dtype: str) -> Term:
    return ix.full(list(size), cast(value, dtype), dtype)


for name, fixed in (("zeros", 0), ("ones", 1), ("empty", 0)):
    rule(Kind.CONSTANT, "empty.memory_format" if name == "empty" else name)(
        lambda size, *, dtype, value=fixed: filled(size, value, dtype)
    )
    rule(Kind.CONSTANT, f"new_{name}")(
        lambda _, size, *, dtype, value=fixed: filled(size, value, dtype)
    )
    rule(Kind.CONSTANT, f"{name}_like")(
        lambda x, *, dtype, value=fixed: filled(x.shape, value, dtype)
    )
rule(Kind.CONSTANT, "full")(lambda size, value, *, dtype: filled(size, value, dtype))
rule(Kind.CONSTANT, "new_full")(lambda _, size, value, *, dtype: filled(size, value, dtype))
rule(Kind.CONSTANT, "full_like")(lambda x, value, *, dtype: filled(x.shape, value, dtype))
rule(Kind.CONSTANT, "scalar_tensor")(lambda value, *, dtype: filled([], value, dtype))


@rule(Kind.CONSTANT, "prims.iota")
def iota(length: Any, *, start: Any, step: Any, dtype: str) -> Term:
    return ix.astype(ix.arange(length) * step + start, dtype)


@rule(Kind.CONSTANT, "arange.start arange.start_step")
def arange(start: Any, end: Any, step: Any = 1, *, dtype: str) -> Term:
    is_whole = not any(isinstance(number, float) for number in (start, end, step))
    require(is_whole and (dtype in ("f32", "f64") or not is_inexact(dtype)), "fractional steps")
    return iota(-((start - end) // step), start=start, step=step, dtype=dtype)


rule(Kind.CONSTANT, "arange")(lambda end, *, dtype: arange(0, end, dtype=dtype))
