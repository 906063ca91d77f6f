"""Each workload in NumPy. The first idiom's result is what everyone is checked against."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .workloads import Array, Idioms


def placed(shape: tuple[int, ...], key: Any) -> Callable[[Array], Array]:
    def run(g: Array) -> Array:
        result = (
            np.zeros(shape, g.dtype) if type(g) is np.ndarray else np.zeros_like(g, shape=shape)
        )
        result[key] = g
        return result

    return run


def add_at(x: Array, key: Any, v: Array | float) -> Array:
    np.add.at(x, key, v)
    return x


def add_rows_flat(x: Array, i: Array, v: Array) -> Array:
    """`ufunc.at` has a fast loop for one dimension only."""
    flat = i.reshape(-1, 1) * x.shape[1] + np.arange(x.shape[1], like=x)
    np.add.at(x.reshape(-1), flat.reshape(-1), v.reshape(-1))
    return x


def add_points_flat(x: Array, i: Array, j: Array, v: Array) -> Array:
    np.add.at(x.reshape(-1), (i * x.shape[1] + j).reshape(-1), v.reshape(-1))
    return x


def add_counts(x: Array, i: Array, v: Array) -> Array:
    x += np.bincount(i, v, len(x))
    return x


def assign(x: Array, key: Any, v: Array | float) -> Array:
    x[key] = v
    return x


def put_mask(x: Array, m: Array) -> Array:
    np.putmask(x, m, 0.0)
    return x


def rows_amax(x: Array, i: Array, v: Array) -> Array:
    np.maximum.at(
        x.reshape(-1), (i * x.shape[1] + np.arange(x.shape[1], like=x)).ravel(), v.ravel()
    )
    return x


def rows_mean(x: Array, i: Array, v: Array) -> Array:
    counts = np.bincount(i.ravel(), minlength=len(x)).astype(x.dtype)[:, None]
    np.divide(add_rows_flat(np.zeros_like(x), i, v), counts, out=x, where=counts > 0)
    return x


def add_to_plane(x: Array, i: Array) -> Array:
    x[:, :, i.item()] += -4.0
    return x


def joined(axis: int) -> Callable[..., Array]:
    return lambda *xs: np.concatenate(xs, axis)


def focus(x: Array) -> Array:
    corners = [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]]
    return np.concatenate(corners, 1)


def shifted_windows(x: Array) -> Array:
    rolled = np.roll(x, (-3, -3), (1, 2))
    return rolled.reshape(16, 8, 7, 8, 7, 96).transpose(0, 1, 3, 2, 4, 5).copy()


def pixel_shuffle(x: Array) -> Array:
    return x.reshape(8, 16, 2, 2, 128, 128).transpose(0, 1, 4, 2, 5, 3).reshape(8, 16, 256, 256)


def image_batch(x: Array, i: Array) -> Array:
    return x[i, 16:240, 16:240][:, :, ::-1].transpose(0, 3, 1, 2).astype(np.float32, order="C")


ROWS: list[Callable[..., Any]] = [lambda x, i: x.take(i, 0), lambda x, i: x[i]]
SELECT: list[Callable[..., Any]] = [lambda x, m: x.compress(m, 0), lambda x, m: x[m]]

IDIOMS: Idioms = {
    "move/crop": [lambda x: x[:, :, 16:240, 16:240].copy()],
    "move/qkv_pick": [lambda x: x[:, :, 1].copy()],
    "move/every_other": [lambda x: x[..., ::2, 1::2].copy()],
    "move/narrow_columns": [lambda x: x[:, 2:5].copy()],
    "move/bgr_to_rgb": [lambda x: x[..., ::-1].copy(), lambda x: x.take([2, 1, 0], 3)],
    "move/hwc_to_chw": [lambda x: x.transpose(0, 3, 1, 2).copy()],
    "move/nchw_to_nhwc": [lambda x: x.transpose(0, 2, 3, 1).copy()],
    "move/transpose": [lambda x: x.T.copy()],
    "move/split_heads": [lambda x: x.transpose(0, 2, 1, 3).copy()],
    "move/roll": [lambda x: np.roll(x, (-3, -3), (1, 2))],
    "assemble/slice_grad": [placed((64, 512, 256), np.s_[:, 128:384])],
    "assemble/slice_grad_inner": [placed((1000000, 8), np.s_[:, 2:5])],
    "assemble/slice_grad_step": [placed((16, 3, 512, 512), np.s_[:, :, ::2, 1::2])],
    "assemble/pad_zero": [lambda x: np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])],
    "assemble/pad_reflect": [lambda x: np.pad(x, [(0, 0), (0, 0), (3, 3), (3, 3)], "reflect")],
    "assemble/concat_channels": [joined(1)],
    "assemble/concat_narrow": [joined(1)],
    "assemble/concat_features": [joined(1)],
    "assemble/kv_append": [joined(2)],
    "assemble/rope_keys": [joined(2)],
    "assemble/split_qkv": [lambda g: [piece.copy() for piece in np.split(g, 3, 1)]],
    "assemble/split_boxes": [lambda g: [piece.copy() for piece in np.split(g, 4, 1)]],
    "gather/embedding": ROWS,
    "gather/narrow_rows": ROWS,
    "gather/columns": [lambda x, i: x.take(i, 1)],
    "gather/lookup_table": ROWS,
    "gather/along_last": [lambda x, i: np.take_along_axis(x, i, 1)],
    "gather/keep_tokens": [lambda x, i: x[np.arange(64, like=x)[:, None], i[..., 0]]],
    "gather/paged_kv": ROWS,
    "gather/points": [lambda x, i, j: x[i, j], lambda x, i, j: x.take(i * 2048 + j)],
    "gather/outer": [lambda x, i, j: x[i, j], lambda x, i, j: x.take(i[:, 0], 0).take(j[0], 1)],
    "gather/separated": [lambda x, i, j: x[i, :, j]],
    "scatter/graph_sum": [add_rows_flat],
    "scatter/embedding_grad": [add_rows_flat],
    "scatter/histogram": [add_at, add_counts],
    "scatter/hot_rows": [add_rows_flat],
    "scatter/kv_write": [assign],
    "scatter/along_add": [
        lambda x, i, v: add_points_flat(x, np.arange(2048, like=x)[:, None], i, v)
    ],
    "scatter/along_amax": [rows_amax],
    "scatter/along_mean": [rows_mean],
    "scatter/points_add": [lambda x, i, j, v: add_at(x, (i, j), v), add_points_flat],
    "mask/half": SELECT,
    "mask/sparse": SELECT,
    "mask/rows": SELECT,
    "mask/nonzero": [
        lambda m: [np.ascontiguousarray(axis) for axis in m.nonzero()],
        lambda m: np.divmod(np.flatnonzero(m), 2048),
    ],
    "mask/fill": [lambda m, x: np.where(m, np.float32(-1e9), x)],
    "mask/assign": [lambda x, m: assign(x, m, 0.0), put_mask],
    "chain/focus": [focus],
    "chain/shifted_windows": [shifted_windows],
    "chain/pixel_shuffle": [pixel_shuffle],
    "chain/image_batch": [image_batch],
    "chain/edge_features": [lambda x, s, d, e: np.concatenate([x.take(s, 0), x.take(d, 0), e], 1)],
    "chain/message_passing": [lambda y, x, s, d: add_rows_flat(y, d, x.take(s, 0))],
    "chain/paged_heads": [lambda x, i: x[i].reshape(16, 512, 8, 128).transpose(0, 2, 1, 3).copy()],
    "small/slice": [lambda x: x[-3:3, 0:100, :, 2:-1].copy()],
    "small/slice_grad": [placed((3, 4, 5, 6), np.s_[:, 2:4])],
    "small/concat": [lambda a, b, c: np.concatenate((a, b, c), 1)],
    "small/embedding": ROWS,
    "small/last_token": [lambda x, b, t: x[b, t]],
    "small/put_along_axis": [lambda x, i: add_at(x, np.s_[:, :, i.ravel()], -4.0), add_to_plane],
}
