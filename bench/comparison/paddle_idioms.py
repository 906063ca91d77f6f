"""Each workload in Paddle."""

from collections.abc import Callable
from typing import Any

import paddle
from paddle.nn import functional

from .workloads import Idioms


def joined(axis: int) -> Callable[..., Any]:
    return lambda *xs: paddle.concat(xs, axis)


def permuted(*axes: int) -> Callable[..., Any]:
    return lambda x: x.transpose(axes).contiguous()


def spread(g: Any) -> Any:
    result = paddle.zeros([16, 3, 512, 512], g.dtype)
    result[:, :, ::2, 1::2] = g
    return result


def focus(x: Any) -> Any:
    corners = [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]]
    return paddle.concat(corners, 1)


def shifted_windows(x: Any) -> Any:
    return permuted(0, 1, 3, 2, 4, 5)(x.roll([-3, -3], [1, 2]).reshape([16, 8, 7, 8, 7, 96]))


def image_batch(x: Any, i: Any) -> Any:
    return x[i, 16:240, 16:240].flip(2).transpose([0, 3, 1, 2]).astype("float32").contiguous()


def pages(x: Any, i: Any) -> Any:
    return paddle.gather(x, i.flatten())


ROWS: list[Callable[..., Any]] = [paddle.gather, paddle.index_select]
ADD_ROWS: list[Callable[..., Any]] = [lambda x, i, v: x.index_add_(i, 0, v)]

IDIOMS: Idioms = {
    "move/crop": [lambda x: x[:, :, 16:240, 16:240].contiguous()],
    "move/qkv_pick": [lambda x: x[:, :, 1].contiguous()],
    "move/every_other": [lambda x: x[..., ::2, 1::2].contiguous()],
    "move/narrow_columns": [lambda x: x[:, 2:5].contiguous()],
    "move/bgr_to_rgb": [lambda x: x.flip(3)],
    "move/hwc_to_chw": [permuted(0, 3, 1, 2)],
    "move/nchw_to_nhwc": [permuted(0, 2, 3, 1)],
    "move/transpose": [permuted(1, 0)],
    "move/split_heads": [permuted(0, 2, 1, 3)],
    "move/roll": [lambda x: x.roll([-3, -3], [1, 2])],
    "assemble/slice_grad": [lambda g: functional.pad(g, [0, 0, 128, 128, 0, 0])],
    "assemble/slice_grad_inner": [lambda g: functional.pad(g, [0, 0, 2, 3])],
    "assemble/slice_grad_step": [spread],
    "assemble/pad_zero": [lambda x: functional.pad(x, [1, 1, 1, 1])],
    "assemble/pad_reflect": [lambda x: functional.pad(x, [3, 3, 3, 3], "reflect")],
    "assemble/concat_channels": [joined(1)],
    "assemble/concat_narrow": [joined(1)],
    "assemble/concat_features": [joined(1)],
    "assemble/kv_append": [joined(2)],
    "assemble/rope_keys": [joined(2)],
    "assemble/split_qkv": [lambda g: [piece.contiguous() for piece in paddle.split(g, 3, 1)]],
    "assemble/split_boxes": [lambda g: [piece.contiguous() for piece in paddle.split(g, 4, 1)]],
    "gather/embedding": ROWS,
    "gather/narrow_rows": ROWS,
    "gather/columns": [lambda x, i: paddle.gather(x, i, 1)],
    "gather/lookup_table": ROWS[:1],
    "gather/along_last": [paddle.index_sample, lambda x, i: paddle.take_along_axis(x, i, 1)],
    "gather/keep_tokens": [lambda x, i: x[paddle.arange(64)[:, None], i[..., 0]]],
    "gather/paged_kv": [lambda x, i: pages(x, i).reshape([32, 32, 16, 8, 128])],
    "gather/points": [lambda x, i, j: x[i, j]],
    "gather/outer": [lambda x, i, j: paddle.gather(paddle.gather(x, i[:, 0]), j[0], 1)],
    "gather/separated": [lambda x, i, j: x[i, :, j].contiguous()],
    "scatter/graph_sum": ADD_ROWS,
    "scatter/embedding_grad": ADD_ROWS,
    "scatter/histogram": [lambda x, i, v: x.put_along_axis_(i, v, 0, "add")],
    "scatter/hot_rows": ADD_ROWS,
    "scatter/kv_write": [lambda x, i, v: x.scatter_(i, v), lambda x, i, v: x.index_put_((i,), v)],
    "scatter/along_add": [lambda x, i, v: x.put_along_axis_(i, v, 1, "add")],
    "scatter/along_amax": [lambda x, i, v: x.put_along_axis_(i.expand_as(v), v, 0, "amax")],
    "scatter/along_mean": [lambda x, i, v: x.put_along_axis_(i.expand_as(v), v, 0, "mean", False)],
    "scatter/points_add": [lambda x, i, j, v: x.index_put_((i, j), v, True)],
    "mask/half": [paddle.masked_select],
    "mask/sparse": [paddle.masked_select],
    "mask/rows": [lambda x, m: x[m]],
    "mask/nonzero": [lambda m: [axis.flatten().contiguous() for axis in paddle.nonzero(m, True)]],
    "mask/fill": [lambda m, x: x.masked_fill(m, -1e9)],
    "mask/assign": [lambda x, m: x.masked_fill_(m, 0.0)],
    "chain/focus": [focus],
    "chain/shifted_windows": [shifted_windows],
    "chain/pixel_shuffle": [lambda x: functional.pixel_shuffle(x, 2)],
    "chain/image_batch": [image_batch],
    "chain/edge_features": [
        lambda x, s, d, e: paddle.concat([paddle.gather(x, s), paddle.gather(x, d), e], 1)
    ],
    "chain/message_passing": [lambda y, x, s, d: y.index_add_(d, 0, paddle.gather(x, s))],
    "chain/paged_heads": [
        lambda x, i: pages(x, i).reshape([16, 512, 8, 128]).transpose([0, 2, 1, 3]).contiguous()
    ],
    "small/slice": [lambda x: x[-3:3, 0:100, :, 2:-1].contiguous()],
    "small/slice_grad": [lambda g: functional.pad(g, [0, 0, 2, 0, 0, 0, 0, 0])],
    "small/concat": [joined(1)],
    "small/embedding": ROWS,
    "small/last_token": [lambda x, b, t: x[b, t]],
    "small/put_along_axis": [lambda x, i: x.put_along_axis_(i, -4.0, -2, "add")],
}
