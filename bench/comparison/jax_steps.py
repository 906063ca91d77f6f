"""Each kind of step in JAX. All are jitted but those whose shape depends on data."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from .steps import Spellings

NOT_JITTABLE = {"select", "nonzero"}


def placed(g: Array, gaps: list[tuple[int, int, int]]) -> Array:
    return lax.pad(g, jnp.zeros((), g.dtype), gaps)


def along(y: Array, i: Array, axis: int) -> Any:
    key = list(jnp.indices(i.shape, sparse=True))
    key[axis] = i
    return y.at[tuple(key)]


def averaged(y: Array, key: Any, i: Array, v: Array, line: list[int]) -> Array:
    counts = jnp.zeros(y.shape[line.index(-1)], y.dtype).at[i].add(1).reshape(line)
    return jnp.where(counts > 0, jnp.zeros_like(y).at[key].add(v) / counts, y)


VIEWS: set[str] = set()
COPY = CONTIGUOUS = "{}"
SPELLINGS: Spellings = {
    "slice": ["{x}[{key}]"],
    "flip": ["jnp.flip({x}, {axes})"],
    "transpose": ["{x}.transpose({axes})"],
    "roll": ["jnp.roll({x}, {shifts}, {axes})"],
    "repeat": ["jnp.repeat({x}, {count}, {axis})"],
    "tile": ["jnp.tile({x}, {counts})"],
    "reshape": ["{x}.reshape({shape})"],
    "astype": ["{x}.astype(jnp.float32)"],
    "concat": ["jnp.concatenate([{x}, {others}], {axis})"],
    "stack": ["jnp.stack([{x}, {others}], {axis})"],
    "split": ["jnp.split({x}, {cuts}, {axis})"],
    "pad": ["jnp.pad({x}, {widths})"],
    "border": ["jnp.pad({x}, {widths}, '{mode}')"],
    "slice_grad": ["placed({x}, {gaps})"],
    "take": ["{x}[{lead}{i}]", "jnp.take({x}, {i}, {axis}, mode='clip')"],
    "along": ["jnp.take_along_axis({x}, {i}, {axis})"],
    "points": ["{x}[{lead}{indices}]"],
    "index_assign": ["{y}.at[{lead}{i}].set({x})"],
    "index_add": ["{y}.at[{lead}{i}].add({x})"],
    "index_amax": ["{y}.at[{lead}{i}].max({x})"],
    "index_mean": ["averaged({y}, jnp.s_[{lead}{i}], {i}, {x}, {line})"],
    "along_add": ["along({y}, {i}, {axis}).add({x})"],
    "along_amax": ["along({y}, {i}, {axis}).max({x})"],
    "points_add": ["{y}.at[{indices}].add({x})"],
    "select": ["{x}[{lead}{m}]"],
    "nonzero": ["jnp.nonzero({x})"],
    "where": ["jnp.where({m}, 1, {x})"],
    "fill": ["jnp.where({m}.reshape({line}), 1, {x})"],
}
