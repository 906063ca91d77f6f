"""Each kind of step in Paddle."""

import math
from typing import Any

import numpy as np  # noqa: F401 (the spellings use it)
import paddle
from paddle.nn import functional

from .steps import Spellings

MODES = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def bordered(x: Any, widths: list[list[int]], mode: str) -> Any:
    for axis, pair in enumerate(widths):
        if any(pair):
            planes = x.reshape([math.prod(x.shape[:axis]), x.shape[axis], -1])
            padded = functional.pad(planes, pair, MODES[mode], data_format="NLC")
            x = padded.reshape([*x.shape[:axis], -1, *x.shape[axis + 1 :]])
    return x


def copied(x: Any) -> Any:
    return x.clone() if x.is_contiguous() else x.contiguous()


def assigned(y: Any, key: Any, v: Any) -> Any:
    y[key] = v
    return y


def placed(g: Any, shape: list[int], key: Any) -> Any:
    return assigned(paddle.zeros(shape, g.dtype), key, g)


EXPANDED = "{i}.reshape({line}).expand({full})"

VIEWS = {"slice", "transpose", "reshape"}
COPY = "copied({})"
CONTIGUOUS = "{}.contiguous()"
SPELLINGS: Spellings = {
    "slice": ["{x}[{key}]"],
    "flip": ["{x}.flip({axes})"],
    "transpose": ["{x}.transpose({axes})"],
    "roll": ["{x}.roll({shifts}, {axes})"],
    "repeat": ["{x}.repeat_interleave({count}, {axis})"],
    "tile": ["{x}.tile({counts})"],
    "reshape": ["{x}.reshape({shape})"],
    "astype": ["{x}.astype('float32')"],
    "concat": ["paddle.concat([{x}, {others}], {axis})"],
    "stack": ["paddle.stack([{x}, {others}], {axis})"],
    "split": ["[copied(piece) for piece in paddle.split({x}, {sizes}, {axis})]"],
    "pad": ["functional.pad({x}, {flat})"],
    "border": ["bordered({x}, {widths}, '{mode}')"],
    "slice_grad": ["placed({x}, {shape}, np.s_[{key}])"],
    "take": ["paddle.gather({x}, {i}, {axis})", "paddle.index_select({x}, {i}, {axis})"],
    "along": ["paddle.take_along_axis({x}, {i}, {axis}, False)"],
    "points": ["{x}[{lead}{indices}]"],
    "index_assign": ["assigned({y}, np.s_[{lead}{i}], {x})"],
    "index_add": ["{y}.index_add_({i}, {axis}, {x})"],
    "index_amax": ["{y}.put_along_axis_(" + EXPANDED + ", {x}, {axis}, 'amax', True, False)"],
    "index_mean": ["{y}.put_along_axis_(" + EXPANDED + ", {x}, {axis}, 'mean', False, False)"],
    "along_add": ["{y}.put_along_axis_({i}, {x}, {axis}, 'add', True, False)"],
    "along_amax": ["{y}.put_along_axis_({i}, {x}, {axis}, 'amax', True, False)"],
    "points_add": ["{y}.index_put_(({indices}), {x}, True)"],
    "select": ["{x}[{lead}{m}]"],
    "nonzero": ["[axis.flatten().contiguous() for axis in paddle.nonzero({x}, True)]"],
    "where": ["{x}.masked_fill({m}, 1)"],
    "fill": ["{x}.masked_fill_({m}.reshape({line}), 1)"],
}
