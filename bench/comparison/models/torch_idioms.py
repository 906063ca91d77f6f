"""The model workloads in PyTorch, with its specialists. `torch.compile` gets the first idiom."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..workloads import Idioms

NAMES = {"sum": torch.sum, "amax": torch.amax, "cumsum": torch.cumsum}


def ids_of(o: Tensor, rows: int) -> Tensor:
    return torch.repeat_interleave(o.diff().long(), output_size=rows)


def summed(values: Tensor, o: Tensor) -> Tensor:
    zeros = values.new_zeros(len(o) - 1, *values.shape[1:])
    return zeros.index_add_(0, ids_of(o, len(values)), values)


def bag(mode: str) -> Callable[..., Tensor]:
    return lambda t, i, o: functional.embedding_bag(i, t, o, mode=mode, include_last_offset=True)


def weighted_bag(t: Tensor, i: Tensor, w: Tensor, o: Tensor) -> Tensor:
    return functional.embedding_bag(
        i, t, o, mode="sum", per_sample_weights=w, include_last_offset=True
    )


def softmax(v: Tensor, o: Tensor) -> Tensor:
    ids = ids_of(o, len(v))
    weights = (v - torch.segment_reduce(v, "max", offsets=o, unsafe=True)[ids]).exp()
    return weights / torch.segment_reduce(weights, "sum", offsets=o, unsafe=True)[ids]


def pad(v: Tensor, o: Tensor) -> Tensor:
    rows = o[:-1, None] + torch.arange(128, device=o.device)
    return torch.where((rows < o[1:, None])[..., None], v[rows.clamp(max=len(v) - 1)], 0)


def offsets(c: Tensor) -> Tensor:
    result = c.new_zeros(len(c) + 1)
    torch.cumsum(c, 0, out=result[1:])
    return result


def permute(v: Tensor, o: Tensor, i: Tensor) -> tuple[Tensor, Tensor]:
    lengths = o.diff()[i]
    moved = offsets(lengths)
    shifts = torch.repeat_interleave(o[i] - moved[:-1], lengths)
    return v[shifts + torch.arange(len(shifts), device=o.device)], moved


def cache_write(c: Tensor, s: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return c.index_copy_(0, s, torch.cat([a, b], 1))


def bitmask(m: Tensor, x: Tensor) -> Tensor:
    bits = (m[..., None] >> torch.arange(32, dtype=torch.int32, device=m.device)) & 1
    return torch.where(bits.view(x.shape) == 1, x, -torch.inf)


WEIGHTED = [lambda t, i, w, o: summed(t[i] * w[:, None], o), weighted_bag]
TAPS = [
    lambda t, i, w: (t[i] * w[..., None]).sum(1),
    lambda t, i, w: functional.embedding_bag(i, t, mode="sum", per_sample_weights=w),
]

IDIOMS: Idioms = {
    "fold/embedding_bag": [lambda t, i, o: summed(t[i], o), bag("sum")],
    "fold/weighted_bag": WEIGHTED,
    "fold/half_bag": [bag("mean")],
    "fold/byte_bag": [lambda t, i, s, b, o: summed(t[i] * s[i, None] + b[i, None], o)],
    "fold/graph_sum": WEIGHTED,
    "fold/graph_max": [bag("max")],
    "fold/segment_sums": [
        summed,
        lambda v, o: torch.segment_reduce(v, "sum", offsets=o, unsafe=True),
    ],
    "fold/segment_softmax": [softmax],
    "fold/expert_combine": TAPS,
    "fold/bilinear": TAPS,
    "fold/edge_dot": [lambda q, d, k, s: (q[d] * k[s]).sum(1)],
    "fold/edge_length": [lambda x, a, b: (x[a] - x[b]).square().sum(1).sqrt()],
    "fold/masked_pool": [
        lambda m, x: torch.where(m[..., None], x, 0).sum(1),
        lambda m, x: torch.bmm(m[:, None].to(x.dtype), x)[:, 0],
    ],
    "ragged/pad": [
        pad,
        lambda v, o: torch.ops.aten._jagged_to_padded_dense_forward(v, [o], [128]),
    ],
    "ragged/unpad": [
        lambda x, o: x[torch.arange(x.shape[1], device=x.device) < o.diff()[:, None]],
        lambda x, o: torch.ops.aten._padded_dense_to_jagged_forward(x, [o]),
    ],
    "ragged/permute": [permute],
    "ragged/repeat": [lambda x, c: x.repeat_interleave(c, 0)],
    "ragged/offsets": [offsets],
    "ragged/expert_dispatch": [
        lambda x, e: x.index_select(0, e.view(-1).argsort(stable=True) // 8)
    ],
    "ragged/group": [lambda d: (d.argsort(stable=True), offsets(d.bincount(minlength=100_000)))],
    "ragged/buckets": [torch.searchsorted],
    "value/latent_cache_write": [cache_write],
    "value/rotary": [
        lambda q, c, p, s: q * c[p, None] + torch.cat([-q[..., 64:], q[..., :64]], 2) * s[p, None]
    ],
    "value/token_bitmask": [bitmask],
    "value/nibble_rows": [
        lambda t, i, s: torch.stack([t[i] & 15, t[i] >> 4], 2).view(len(i), -1) * s[i, None]
    ],
}


def byte_bag(t: Tensor, i: Tensor, s: Tensor, b: Tensor, o: Tensor) -> Callable[[], Any]:
    """FBGEMM keeps each row's scale and bias at its end."""
    packed = torch.cat([t, s[:, None].view(torch.uint8), b[:, None].view(torch.uint8)], 1)
    lookup = torch.ops.quantized.embedding_bag_byte_rowwise_offsets
    return lambda: lookup(packed, i, o, include_last_offset=True)


def sparse_product(t: Tensor, i: Tensor, w: Tensor, o: Tensor) -> Callable[[], Any]:
    matrix = torch.sparse_csr_tensor(o, i, w, (len(o) - 1, len(t)), check_invariants=False)
    return lambda: torch.sparse.mm(matrix, t)


def sparse_maximum(t: Tensor, i: Tensor, o: Tensor) -> Callable[[], Any]:
    ones = t.new_ones(len(i))
    matrix = torch.sparse_csr_tensor(o, i, ones, (len(o) - 1, len(t)), check_invariants=False)
    return lambda: torch.sparse.mm(matrix, t, "amax")


# Each makes the call, after a set-up that is not timed.
PREPARED: Idioms = {
    "fold/byte_bag": [byte_bag],
    "fold/weighted_bag": [sparse_product],
    "fold/graph_sum": [sparse_product],
    "fold/graph_max": [sparse_maximum],
}
