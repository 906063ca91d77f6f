"""Gathers, masks and bags."""

from typing import Any

from .._compositions import not_negative, tally
from .._terms import Term, ix
from .table import Kind, Operand, cast, is_inexact, require, rule
from .values import common_dtype

BAG_REDUCTIONS = ("add", "mean", "amax")


def key_of(indices: list[Operand | None]) -> tuple[Any, ...]:
    require(all(i is None or i.dtype != "u8" for i in indices), "a mask of bytes")
    return tuple(slice(None) if index is None else index for index in indices)


@rule(Kind.LOOK_UP, "index.Tensor _unsafe_index.Tensor")
def index(x: Operand, indices: list[Operand | None]) -> Term:
    return ix.getitem(x, key_of(indices), integers_first=False)


@rule(Kind.LOOK_UP, "index_select")
def index_select(x: Operand, dim: int, i: Operand) -> Term:
    require(x.ndim > 0, "a tensor of rank 0 has no axis")
    return ix.take(x, not_negative(i if i.ndim else i[None]), dim)


@rule(Kind.LOOK_UP, "gather")
def gather(
    x: Operand, dim: int, i: Operand, *, is_recorded: bool, sparse_grad: bool = False
) -> Term:
    require(not (sparse_grad and is_recorded), "a sparse gradient")
    return ix.take_along_axis(x, not_negative(i), dim, broadcast=False)


rule(Kind.LOOK_UP, "take")(lambda x, i: ix.take(x, i))
rule(Kind.LOOK_UP, "nonzero")(lambda m: ix.stack(ix.nonzero(m), 1))


@rule(Kind.LOOK_UP, "masked_select")
def masked_select(x: Operand, mask: Operand) -> Term:
    require(mask.dtype == "bool", "a mask that is not bool")
    shape = Term("{}.shape", ix.where(mask, x, x))
    return ix.broadcast_to(x, shape)[ix.broadcast_to(mask, shape)]


@rule(Kind.LOOK_UP, "repeat_interleave.Tensor")
def repeat_positions(counts: Operand, *, output_size: Any = None) -> Term:
    require(output_size is None, "an output_size, which it would not check")
    require(counts.ndim == 1 and counts.dtype in ("i32", "i64"), "such counts")
    return ix.repeat(ix.arange(counts.shape[0], counts.dtype), counts)


@rule(Kind.LOOK_UP, "bincount")
def bincount(i: Operand, weights: Operand | None = None, least: Any = 0) -> Term:
    require(i.ndim == 1 and i.dtype[0] in "iu" and least >= 0, "such positions")
    if weights is None:
        return tally(i, 1, least, "i64")
    require(weights.shape == i.shape and i.shape[0] > 0, "such weights")
    dtype = "f32" if weights.dtype == "f32" else "f64"
    return tally(i, ix.stop_gradient(cast(weights, dtype)), least, dtype)


@rule(Kind.LOOK_UP, "searchsorted.Tensor searchsorted.Scalar")
def searchsorted(
    a: Operand,
    v: Any,
    *,
    dtype: str,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Any = None,
) -> Term:
    require(a.ndim == 1 and sorter is None, "several sequences, or a sorter")
    common = common_dtype(a, v)
    side = "right" if right or side == "right" else "left"
    return ix.astype(ix.searchsorted(cast(a, common), cast(v, common), side), dtype)


@rule(Kind.LOOK_UP, "bucketize.Tensor")
def bucketize(v: Operand, boundaries: Operand, *, dtype: str, **options: Any) -> Term:
    return searchsorted(boundaries, v, dtype=dtype, **options)


@rule(Kind.LOOK_UP, "embedding")
def embedding(
    table: Operand,
    i: Operand,
    padding: Any = -1,
    is_scaled: bool = False,
    is_sparse: bool = False,
    *,
    is_recorded: bool,
) -> Term:
    rows = ix.take(table, not_negative(i), 0)
    if not is_recorded:
        return rows
    require(not is_scaled and not is_sparse, "a gradient that is sparse, or scaled by frequency")
    return (
        rows if padding < 0 else ix.where((i == padding)[..., None], ix.stop_gradient(rows), rows)
    )


def bag_offsets(offsets: Operand, count: Any, has_last: bool) -> Term:
    zero = ix.full([1], 0, offsets.dtype)
    first = ix.take(zero, not_negative(offsets[:1]))  # PyTorch refuses any other
    return ix.concat([first, offsets[1:], *([] if has_last else [zero + count])])


@rule(Kind.LOOK_UP, "_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: Operand,
    i: Operand,
    offsets: Operand,
    is_scaled: bool = False,
    mode: int = 0,
    is_sparse: bool = False,
    weights: Operand | None = None,
    has_last: bool = False,
    padding: int = -1,
    *,
    is_recorded: bool,
) -> list[Term | None]:
    """Its other results serve only PyTorch's own backward pass."""
    reduce = BAG_REDUCTIONS[mode]
    require(padding < 0 and i.ndim == 1 and is_inexact(table.dtype), "a padding_idx")
    require(not (is_recorded and (is_scaled or is_sparse or reduce == "amax")), "that gradient")
    rows = ix.take(table, not_negative(i), 0)
    rows = rows if weights is None else rows * weights[:, None]
    bags = ix.segment_reduce(rows, bag_offsets(offsets, i.shape[0], has_last), reduce)
    return [bags, None, None, None]


@rule(Kind.SCATTER, "_embedding_bag_backward")
def embedding_bag_backward(g: Operand, i: Operand, offsets: Operand, *rest: Any) -> Term:
    rows, is_scaled, mode, is_sparse, weights, *padding = rest[3:]
    reduce = BAG_REDUCTIONS[mode]
    require(not (is_scaled or is_sparse or reduce == "amax"), "that gradient")
    require(all(index < 0 for index in padding), "a padding_idx")
    # The offsets may or may not have their last, but `g` has a row for each bag.
    cuts = ix.concat([offsets, ix.full([1], i.shape[0], offsets.dtype)])[: g.shape[0] + 1]
    lengths = ix.astype(ix.maximum(cuts[1:] - cuts[:-1], 1), g.dtype)
    shares = g / lengths[:, None] if reduce == "mean" else g
    values = ix.take(shares, ix.segment_ids(cuts, i.shape[0]), 0, mode="skip")
    values = values if weights is None else values * weights[:, None]
    zeros = ix.full([rows, g.shape[1]], 0, g.dtype)
    return ix.index_reduce(zeros, not_negative(i), values, 0, reduce="add")
