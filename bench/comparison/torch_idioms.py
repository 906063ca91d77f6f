"""Each workload in PyTorch. `torch.compile` is given the first idiom."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .workloads import Idioms


def joined(axis: int) -> Callable[..., Tensor]:
    return lambda *xs: torch.cat(xs, axis)


def placed(shape: tuple[int, ...], key: tuple[slice, ...]) -> Callable[[Tensor], Tensor]:
    def run(g: Tensor) -> Tensor:
        result = g.new_zeros(shape)
        result[key] = g
        return result

    return run


def focus(x: Tensor) -> Tensor:
    corners = [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]]
    return torch.cat(corners, 1)


def shifted_windows(x: Tensor) -> Tensor:
    rolled = x.roll((-3, -3), (1, 2))
    return rolled.view(16, 8, 7, 8, 7, 96).permute(0, 1, 3, 2, 4, 5).contiguous()


def image_batch(x: Tensor, i: Tensor) -> Tensor:
    planes = x[i, 16:240, 16:240].flip(2).permute(0, 3, 1, 2)
    return planes.to(torch.float32, memory_format=torch.contiguous_format)


def heads_first(pages: Tensor) -> Tensor:
    return pages.view(16, 512, 8, 128).transpose(1, 2).contiguous()


def reduced_rows(reduce: str, include_self: bool) -> list[Callable[..., Any]]:
    return [
        lambda x, i, v: x.scatter_reduce_(0, i.expand_as(v), v, reduce, include_self=include_self),
        lambda x, i, v: x.index_reduce_(0, i[:, 0], v, reduce, include_self=include_self),
    ]


ALL = slice(None)
ROWS: list[Callable[..., Any]] = [lambda x, i: x.index_select(0, i), lambda x, i: x[i]]
ADD_ROWS: list[Callable[..., Any]] = [
    lambda x, i, v: x.index_add_(0, i, v),
    lambda x, i, v: x.scatter_add_(0, i[:, None].expand_as(v), v),
]
SELECT: list[Callable[..., Any]] = [lambda x, m: x[m], lambda x, m: x.masked_select(m)]

IDIOMS: Idioms = {
    "move/crop": [lambda x: x[:, :, 16:240, 16:240].contiguous()],
    "move/qkv_pick": [lambda x: x[:, :, 1].contiguous()],
    "move/every_other": [lambda x: x[..., ::2, 1::2].contiguous()],
    "move/narrow_columns": [lambda x: x[:, 2:5].contiguous(), lambda x: x.narrow_copy(1, 2, 3)],
    "move/bgr_to_rgb": [lambda x: x.flip(3)],
    "move/hwc_to_chw": [lambda x: x.permute(0, 3, 1, 2).contiguous()],
    "move/nchw_to_nhwc": [lambda x: x.permute(0, 2, 3, 1).contiguous()],
    "move/transpose": [lambda x: x.t().contiguous()],
    "move/split_heads": [lambda x: x.transpose(1, 2).contiguous()],
    "move/roll": [lambda x: x.roll((-3, -3), (1, 2))],
    "assemble/slice_grad": [
        lambda g: functional.pad(g, (0, 0, 128, 128)),
        placed((64, 512, 256), (ALL, slice(128, 384))),
    ],
    "assemble/slice_grad_inner": [
        lambda g: functional.pad(g, (2, 3)),
        placed((1000000, 8), (ALL, slice(2, 5))),
    ],
    "assemble/slice_grad_step": [
        placed((16, 3, 512, 512), (ALL, ALL, slice(0, None, 2), slice(1, None, 2)))
    ],
    "assemble/pad_zero": [lambda x: functional.pad(x, (1, 1, 1, 1))],
    "assemble/pad_reflect": [lambda x: functional.pad(x, (3, 3, 3, 3), "reflect")],
    "assemble/concat_channels": [joined(1)],
    "assemble/concat_narrow": [joined(1)],
    "assemble/concat_features": [joined(1)],
    "assemble/kv_append": [joined(2)],
    "assemble/rope_keys": [joined(2)],
    "assemble/split_qkv": [lambda g: [piece.contiguous() for piece in g.split(1024, 1)]],
    "assemble/split_boxes": [lambda g: [piece.contiguous() for piece in g.split(1, 1)]],
    "gather/embedding": ROWS,
    "gather/narrow_rows": ROWS,
    "gather/columns": [
        lambda x, i: x.index_select(1, i),
        lambda x, i: x[:, i],
        lambda x, i: x.gather(1, i.expand(4096, -1)),
    ],
    "gather/lookup_table": ROWS,
    "gather/along_last": [lambda x, i: x.gather(1, i)],
    "gather/keep_tokens": [
        lambda x, i: x.gather(1, i.expand(-1, -1, 256)),
        lambda x, i: x[torch.arange(64, device=x.device)[:, None], i[..., 0]],
    ],
    "gather/paged_kv": [
        lambda x, i: x[i],
        lambda x, i: x.index_select(0, i.view(-1)).view(32, 32, 16, 8, 128),
    ],
    "gather/points": [lambda x, i, j: x[i, j], lambda x, i, j: x.take(i * 2048 + j)],
    "gather/outer": [
        lambda x, i, j: x[i, j],
        lambda x, i, j: x.index_select(0, i[:, 0]).index_select(1, j[0]),
    ],
    "gather/separated": [lambda x, i, j: x[i, :, j]],
    "scatter/graph_sum": ADD_ROWS,
    "scatter/embedding_grad": ADD_ROWS,
    "scatter/histogram": [ADD_ROWS[0], lambda x, i, v: x.scatter_add_(0, i, v)],
    "scatter/hot_rows": ADD_ROWS,
    "scatter/kv_write": [
        lambda x, i, v: x.index_copy_(0, i, v),
        lambda x, i, v: x.index_put_((i,), v),
    ],
    "scatter/along_add": [lambda x, i, v: x.scatter_add_(1, i, v)],
    "scatter/along_amax": reduced_rows("amax", include_self=True),
    "scatter/along_mean": reduced_rows("mean", include_self=False),
    "scatter/points_add": [
        lambda x, i, j, v: x.index_put_((i, j), v, accumulate=True),
        lambda x, i, j, v: x.view(-1).scatter_add_(0, i * 2048 + j, v).view_as(x),
    ],
    "mask/half": SELECT,
    "mask/sparse": SELECT,
    "mask/rows": [lambda x, m: x[m], lambda x, m: x.index_select(0, m.nonzero()[:, 0])],
    "mask/nonzero": [lambda m: [axis.contiguous() for axis in m.nonzero(as_tuple=True)]],
    "mask/fill": [lambda m, x: torch.where(m, -1e9, x), lambda m, x: x.masked_fill(m, -1e9)],
    "mask/assign": [lambda x, m: x.masked_fill_(m, 0.0)],
    "chain/focus": [focus],
    "chain/shifted_windows": [shifted_windows],
    "chain/pixel_shuffle": [lambda x: functional.pixel_shuffle(x, 2)],
    "chain/image_batch": [image_batch],
    "chain/edge_features": [
        lambda x, s, d, e: torch.cat([x.index_select(0, s), x.index_select(0, d), e], 1)
    ],
    "chain/message_passing": [
        lambda y, x, s, d: y.index_add_(0, d, x.index_select(0, s)),
        lambda y, x, s, d: y.scatter_add_(0, d[:, None].expand(-1, 64), x.index_select(0, s)),
    ],
    "chain/paged_heads": [
        lambda x, i: heads_first(x[i]),
        lambda x, i: heads_first(x.index_select(0, i.view(-1))),
    ],
    "small/slice": [lambda x: x[-3:3, 0:100, :, 2:-1].contiguous()],
    "small/slice_grad": [lambda g: functional.pad(g, (0, 0, 0, 0, 2, 0))],
    "small/concat": [joined(1)],
    "small/embedding": ROWS,
    "small/last_token": [lambda x, b, t: x[b, t]],
    "small/put_along_axis": [
        lambda x, i: x.index_add_(2, i.view(1), x.new_full((10, 10, 1, 10), -4.0))
    ],
}
