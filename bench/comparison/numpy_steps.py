"""Each kind of step in NumPy. The first spelling's result is what everyone is checked against."""

import math
from typing import Any

import numpy as np

from .steps import Spellings
from .workloads import Array


def joined(xs: list[Array], axis: int) -> Array:
    """Left to itself, NumPy would order the result's axes like those of the operands."""
    shape = list(xs[0].shape)
    shape[axis] = sum(x.shape[axis] for x in xs)
    return np.concatenate(xs, axis, np.empty(shape, xs[0].dtype))


def placed(g: Array, shape: list[int], key: Any) -> Array:
    return assigned(np.zeros(shape, g.dtype), key, g)


def assigned(y: Array, key: Any, v: Array | int) -> Array:
    y[key] = v
    return y


def filled(y: Array, m: Array) -> Array:
    np.copyto(y, 1, where=m)
    return y


def merged(x: Array, first: int, end: int) -> Array:
    return x.reshape(*x.shape[:first], -1, *x.shape[end:])


def points_flat(x: Array, axis: int, i: Array, j: Array) -> Array:
    flat: Array = i * x.shape[axis + 1] + j
    return merged(x, axis, axis + 2).take(flat, axis)


def reduced(ufunc: np.ufunc, y: Array, i: Array, v: Array, axis: int) -> Array:
    """`i` broadcasts to `v`. `ufunc.at` has a fast loop for one dimension only."""
    if y.ndim > 1:
        inner = math.prod(y.shape[axis + 1 :])
        starts = np.arange(0, y.size, y.shape[axis] * inner)[:, None] + np.arange(inner)
        i = i * np.int64(inner) + starts.reshape(*y.shape[:axis], 1, *y.shape[axis + 1 :])
    ufunc.at(y.reshape(-1), i.reshape(-1), v.reshape(-1))
    return y


def averaged(y: Array, i: Array, v: Array, axis: int) -> Array:
    counts = np.bincount(i.ravel(), minlength=y.shape[axis]).astype(y.dtype)
    counts = counts.reshape(-1, *i.shape[axis + 1 :])
    np.divide(reduced(np.add, np.zeros_like(y), i, v, axis), counts, out=y, where=counts > 0)
    return y


def unravelled(m: Array) -> list[Array]:
    positions = [np.flatnonzero(m)]
    for extent in m.shape[:0:-1]:
        positions[:1] = np.divmod(positions[0], extent)
    return positions


def points_added(y: Array, i: Array, j: Array, v: Array) -> Array:
    rows = (i * y.shape[1] + j).reshape(-1, *[1] * (v.ndim - 1))
    reduced(np.add, merged(y, 0, 2), rows, v, 0)
    return y


VIEWS = {"slice", "flip", "transpose", "reshape"}
COPY = "{}.copy()"
CONTIGUOUS = "np.ascontiguousarray({})"
SPELLINGS: Spellings = {
    "slice": ["{x}[{key}]"],
    "flip": ["np.flip({x}, {axes})"],
    "transpose": ["{x}.transpose({axes})"],
    "roll": ["np.roll({x}, {shifts}, {axes})"],
    "repeat": ["{x}.repeat({count}, {axis})"],
    "tile": ["np.tile({x}, {counts})"],
    "reshape": ["{x}.reshape({shape})"],
    "astype": ["{x}.astype(np.float32, order='C')"],
    "concat": ["np.concatenate([{x}, {others}], {axis})", "joined([{x}, {others}], {axis})"],
    "stack": ["np.stack([{x}, {others}], {axis})"],
    "split": ["[piece.copy() for piece in np.split({x}, {cuts}, {axis})]"],
    "pad": ["np.pad({x}, {widths})"],
    "border": ["np.pad({x}, {widths}, '{mode}')"],
    "slice_grad": ["placed({x}, {shape}, np.s_[{key}])"],
    "take": ["{x}.take({i}, {axis})", "{x}[{lead}{i}]"],
    "along": ["np.take_along_axis({x}, {i}, {axis})"],
    "points": ["{x}[{lead}{indices}]", "points_flat({x}, {axis}, {indices})"],
    "index_assign": ["assigned({y}, np.s_[{lead}{i}], {x})"],
    "index_add": ["reduced(np.add, {y}, {i}.reshape({line}), {x}, {axis})"],
    "index_amax": ["reduced(np.maximum, {y}, {i}.reshape({line}), {x}, {axis})"],
    "index_mean": ["averaged({y}, {i}.reshape({line}), {x}, {axis})"],
    "along_add": ["reduced(np.add, {y}, {i}, {x}, {axis})"],
    "along_amax": ["reduced(np.maximum, {y}, {i}, {x}, {axis})"],
    "points_add": ["points_added({y}, {indices}, {x})"],
    "select": ["{x}[{lead}{m}]", "merged({x}, {axis}, {end}).compress({m}.ravel(), {axis})"],
    "nonzero": ["[np.ascontiguousarray(axis) for axis in {x}.nonzero()]", "unravelled({x})"],
    "where": ["np.where({m}, 1, {x})"],
    "fill": ["assigned({x}, {m}, 1)", "filled({x}, {m}.reshape({line}))"],
}
