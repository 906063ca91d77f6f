"""Each kind of step in PyTorch. `torch.compile` is given the first spelling."""

import math
from typing import Any

import torch  # noqa: F401 (the spellings use it)
from torch import Tensor
from torch.nn import functional

from .steps import Spellings

MODES = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def bordered(x: Tensor, widths: list[list[int]], mode: str) -> Tensor:
    """`pad` takes these modes for the last three axes at most, after one that it leaves alone."""
    first = next(axis for axis, pair in enumerate(widths) if any(pair))
    if x.ndim - first <= 3:
        flat = [width for pair in reversed(widths[first:]) for width in pair]
        padded = functional.pad(x.reshape(-1, *x.shape[first:]), flat, MODES[mode])
        return padded.reshape(*x.shape[:first], *padded.shape[1:])
    for axis, pair in enumerate(widths):
        if any(pair):
            planes = x.reshape(math.prod(x.shape[:axis]), x.shape[axis], -1)
            padded = functional.pad(planes, [0, 0, *pair], MODES[mode])
            x = padded.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])
    return x


def assigned(y: Tensor, key: Any, v: Tensor | int) -> Tensor:
    y[key] = v
    return y


def placed(g: Tensor, shape: list[int], key: Any) -> Tensor:
    return assigned(g.new_zeros(shape), key, g)


def points_flat(x: Tensor, axis: int, i: Tensor, j: Tensor) -> Tensor:
    return x.flatten(axis, axis + 1).index_select(axis, i * x.shape[axis + 1] + j)


def points_added(y: Tensor, i: Tensor, j: Tensor, v: Tensor) -> Tensor:
    y.flatten(0, 1).index_add_(0, i * y.shape[1] + j, v)
    return y


def taken_along(x: Tensor, i: Tensor, axis: int) -> Tensor:
    line = i.long().view([-1 if at == axis else 1 for at in range(x.ndim)])
    return x.gather(axis, line.expand(*x.shape[:axis], -1, *x.shape[axis + 1 :]))


class Keys:
    def __getitem__(self, key: Any) -> Any:
        return key


s_ = Keys()
EXPANDED = "{i}.long().reshape({line}).expand({full})"

VIEWS = {"slice", "transpose", "reshape"}
COPY = "{}.clone(memory_format=torch.contiguous_format)"
CONTIGUOUS = "{}.contiguous()"
SPELLINGS: Spellings = {
    "slice": ["{x}[{key}]"],
    "flip": ["{x}.flip({axes})"],
    "transpose": ["{x}.permute({axes})"],
    "roll": ["{x}.roll({shifts}, {axes})"],
    "repeat": ["{x}.repeat_interleave({count}, {axis})"],
    "tile": ["{x}.repeat({counts})"],
    "reshape": ["{x}.reshape({shape})"],
    "astype": ["{x}.to(torch.float32, memory_format=torch.contiguous_format)"],
    "concat": ["torch.cat([{x}, {others}], {axis})"],
    "stack": ["torch.stack([{x}, {others}], {axis})"],
    "split": ["[" + COPY.format("piece") + " for piece in {x}.split({sizes}, {axis})]"],
    "pad": ["functional.pad({x}, {last_first})"],
    "border": ["bordered({x}, {widths}, '{mode}')"],
    "slice_grad": ["placed({x}, {shape}, s_[{key}])"],
    "take": ["{x}.index_select({axis}, {i})", "{x}[{lead}{i}]", "taken_along({x}, {i}, {axis})"],
    "along": ["{x}.gather({axis}, {i})"],
    "points": ["{x}[{lead}{indices}]", "points_flat({x}, {axis}, {indices})"],
    "index_assign": ["{y}.index_copy_({axis}, {i}, {x})", "assigned({y}, s_[{lead}{i}], {x})"],
    "index_add": [
        "{y}.index_add_({axis}, {i}, {x})",
        "{y}.scatter_add_({axis}, " + EXPANDED + ", {x})",
    ],
    "index_amax": [
        "{y}.scatter_reduce_({axis}, " + EXPANDED + ", {x}, 'amax')",
        "{y}.index_reduce_({axis}, {i}, {x}, 'amax')",
    ],
    "index_mean": [
        "{y}.scatter_reduce_({axis}, " + EXPANDED + ", {x}, 'mean', include_self=False)",
        "{y}.index_reduce_({axis}, {i}, {x}, 'mean', include_self=False)",
    ],
    "along_add": ["{y}.scatter_add_({axis}, {i}, {x})"],
    "along_amax": ["{y}.scatter_reduce_({axis}, {i}, {x}, 'amax')"],
    "points_add": ["{y}.index_put_(({indices}), {x}, True)", "points_added({y}, {indices}, {x})"],
    "select": [
        "{x}[{lead}{m}]",
        "{x}.flatten({axis}, {end} - 1).index_select({axis}, {m}.flatten().nonzero()[:, 0])",
    ],
    "nonzero": ["[axis.contiguous() for axis in {x}.nonzero(as_tuple=True)]"],
    "where": ["torch.where({m}, 1, {x})", "{x}.masked_fill({m}, 1)"],
    "fill": ["{x}.masked_fill_({m}.reshape({line}), 1)", "assigned({x}, {m}, 1)"],
}
