"""Each workload in JAX. All are jitted but those whose shape depends on data."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from .workloads import Idioms

NOT_JITTABLE = {"mask/half", "mask/sparse", "mask/rows", "mask/nonzero"}


def joined(axis: int) -> Callable[..., Array]:
    return lambda *xs: jnp.concatenate(xs, axis)


def focus(x: Array) -> Array:
    corners = [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]]
    return jnp.concatenate(corners, 1)


def shifted_windows(x: Array) -> Array:
    return jnp.roll(x, (-3, -3), (1, 2)).reshape(16, 8, 7, 8, 7, 96).transpose(0, 1, 3, 2, 4, 5)


def pixel_shuffle(x: Array) -> Array:
    return x.reshape(8, 16, 2, 2, 128, 128).transpose(0, 1, 4, 2, 5, 3).reshape(8, 16, 256, 256)


def image_batch(x: Array, i: Array) -> Array:
    return jnp.flip(x[i, 16:240, 16:240], 2).transpose(0, 3, 1, 2).astype(jnp.float32)


def rows_mean(x: Array, i: Array, v: Array) -> Array:
    counts = jnp.zeros(len(x), x.dtype).at[i[:, 0]].add(1)[:, None]
    return jnp.where(counts > 0, jnp.zeros_like(x).at[i[:, 0]].add(v) / counts, x)


def spread(g: Array) -> Array:
    return lax.pad(g, jnp.zeros((), g.dtype), [(0, 0, 0), (0, 0, 0), (0, 1, 1), (1, 0, 1)])


ROWS: list[Callable[..., Any]] = [lambda x, i: x[i], lambda x, i: jnp.take(x, i, 0, mode="clip")]
ADD_ROWS: list[Callable[..., Any]] = [lambda x, i, v: x.at[i].add(v)]

IDIOMS: Idioms = {
    "move/crop": [lambda x: x[:, :, 16:240, 16:240]],
    "move/qkv_pick": [lambda x: x[:, :, 1]],
    "move/every_other": [lambda x: x[..., ::2, 1::2]],
    "move/narrow_columns": [lambda x: x[:, 2:5]],
    "move/bgr_to_rgb": [lambda x: jnp.flip(x, 3)],
    "move/hwc_to_chw": [lambda x: x.transpose(0, 3, 1, 2)],
    "move/nchw_to_nhwc": [lambda x: x.transpose(0, 2, 3, 1)],
    "move/transpose": [lambda x: x.T],
    "move/split_heads": [lambda x: x.transpose(0, 2, 1, 3)],
    "move/roll": [lambda x: jnp.roll(x, (-3, -3), (1, 2))],
    "assemble/slice_grad": [lambda g: jnp.pad(g, [(0, 0), (128, 128), (0, 0)])],
    "assemble/slice_grad_inner": [lambda g: jnp.pad(g, [(0, 0), (2, 3)])],
    "assemble/slice_grad_step": [spread],
    "assemble/pad_zero": [lambda x: jnp.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])],
    "assemble/pad_reflect": [lambda x: jnp.pad(x, [(0, 0), (0, 0), (3, 3), (3, 3)], "reflect")],
    "assemble/concat_channels": [joined(1)],
    "assemble/concat_narrow": [joined(1)],
    "assemble/concat_features": [joined(1)],
    "assemble/kv_append": [joined(2)],
    "assemble/rope_keys": [joined(2)],
    "assemble/split_qkv": [lambda g: jnp.split(g, 3, 1)],
    "assemble/split_boxes": [lambda g: jnp.split(g, 4, 1)],
    "gather/embedding": ROWS,
    "gather/narrow_rows": ROWS,
    "gather/columns": [lambda x, i: x[:, i]],
    "gather/lookup_table": ROWS,
    "gather/along_last": [lambda x, i: jnp.take_along_axis(x, i, 1)],
    "gather/keep_tokens": [lambda x, i: jnp.take_along_axis(x, i, 1)],
    "gather/paged_kv": ROWS,
    "gather/points": [lambda x, i, j: x[i, j]],
    "gather/outer": [lambda x, i, j: x[i, j]],
    "gather/separated": [lambda x, i, j: x[i, :, j]],
    "scatter/graph_sum": ADD_ROWS,
    "scatter/embedding_grad": ADD_ROWS,
    "scatter/histogram": ADD_ROWS,
    "scatter/hot_rows": ADD_ROWS,
    "scatter/kv_write": [lambda x, i, v: x.at[i].set(v)],
    "scatter/along_add": [lambda x, i, v: x.at[jnp.arange(2048)[:, None], i].add(v)],
    "scatter/along_amax": [lambda x, i, v: x.at[i[:, 0]].max(v)],
    "scatter/along_mean": [rows_mean],
    "scatter/points_add": [lambda x, i, j, v: x.at[i, j].add(v)],
    "mask/half": [lambda x, m: x[m]],
    "mask/sparse": [lambda x, m: x[m]],
    "mask/rows": [lambda x, m: x[m]],
    "mask/nonzero": [jnp.nonzero],
    "mask/fill": [lambda m, x: jnp.where(m, -1e9, x)],
    "mask/assign": [lambda x, m: jnp.where(m, 0.0, x)],
    "chain/focus": [focus],
    "chain/shifted_windows": [shifted_windows],
    "chain/pixel_shuffle": [pixel_shuffle],
    "chain/image_batch": [image_batch],
    "chain/edge_features": [lambda x, s, d, e: jnp.concatenate([x[s], x[d], e], 1)],
    "chain/message_passing": [lambda y, x, s, d: y.at[d].add(x[s])],
    "chain/paged_heads": [lambda x, i: x[i].reshape(16, 512, 8, 128).transpose(0, 2, 1, 3)],
    "small/slice": [lambda x: x[-3:3, 0:100, :, 2:-1]],
    "small/slice_grad": [lambda g: jnp.pad(g, [(0, 0), (2, 0), (0, 0), (0, 0)])],
    "small/concat": [joined(1)],
    "small/embedding": ROWS[:1],
    "small/last_token": [lambda x, b, t: x[b, t]],
    "small/put_along_axis": [lambda x, i: x.at[:, :, i.ravel()].add(-4.0)],
}
