"""The model workloads in NumPy, which also gives the expected results."""

import numpy as np

from ..workloads import Array, Idioms

NAMES = {"sum": np.sum, "amax": np.amax, "cumsum": np.cumsum}


def segments(ufunc: np.ufunc, values: Array, o: Array) -> Array:
    has_rows = o[:-1] < o[1:]
    result = np.zeros((len(o) - 1, *values.shape[1:]), values.dtype)
    result[has_rows] = ufunc.reduceat(values[: o[-1]], o[:-1][has_rows])
    return result


def half_bag(t: Array, i: Array, o: Array) -> Array:
    counts = np.maximum(np.diff(o), 1).astype(np.float32)[:, None]
    return (segments(np.add, t[i].astype(np.float32), o) / counts).astype(t.dtype)


def softmax(v: Array, o: Array) -> Array:
    weights = np.exp(v - np.repeat(segments(np.maximum, v, o), np.diff(o), 0))
    shares: Array = weights / np.repeat(segments(np.add, weights, o), np.diff(o), 0)
    return shares


def places(o: Array) -> tuple[Array, Array]:
    """Each row's segment, and its place in that."""
    ids = np.repeat(np.arange(len(o) - 1), np.diff(o))
    return ids, np.arange(o[-1]) - o[ids]


def pad(v: Array, o: Array) -> Array:
    rows = o[:-1, None] + np.arange(128)
    result = np.take(v, rows, 0, mode="clip")
    result[rows >= o[1:, None]] = 0
    return result


def unpad(x: Array, o: Array) -> Array:
    ids, place = places(o)
    result: Array = x[ids, np.minimum(place, x.shape[1] - 1)]
    result[place >= x.shape[1]] = 0
    return result


def offsets(c: Array) -> Array:
    result = np.zeros(len(c) + 1, c.dtype)
    np.cumsum(c, out=result[1:])
    return result


def permute(v: Array, o: Array, i: Array) -> tuple[Array, Array]:
    lengths = np.diff(o)[i]
    moved = offsets(lengths)
    return v[np.repeat(o[i] - moved[:-1], lengths) + np.arange(moved[-1])], moved


def cache_write(c: Array, s: Array, a: Array, b: Array) -> Array:
    c[s, :512], c[s, 512:] = a, b
    return c


def weighted_bag(t: Array, i: Array, w: Array, o: Array) -> Array:
    return segments(np.add, t[i] * w[:, None], o)


def taps(t: Array, i: Array, w: Array) -> Array:
    result: Array = np.einsum("nk,nkd->nd", w, t[i])
    return result


IDIOMS: Idioms = {
    "fold/embedding_bag": [lambda t, i, o: segments(np.add, t[i], o)],
    "fold/weighted_bag": [weighted_bag],
    "fold/half_bag": [half_bag],
    "fold/byte_bag": [lambda t, i, s, b, o: segments(np.add, t[i] * s[i, None] + b[i, None], o)],
    "fold/graph_sum": [weighted_bag],
    "fold/graph_max": [lambda t, i, o: segments(np.maximum, t[i], o)],
    "fold/segment_sums": [lambda v, o: segments(np.add, v, o)],
    "fold/segment_softmax": [softmax],
    "fold/expert_combine": [taps],
    "fold/bilinear": [taps],
    "fold/edge_dot": [lambda q, d, k, s: np.einsum("nd,nd->n", q[d], k[s])],
    "fold/edge_length": [lambda x, a, b: np.linalg.norm(x[a] - x[b], axis=1)],
    "fold/masked_pool": [lambda m, x: x.sum(1, where=m[..., None])],
    "ragged/pad": [pad],
    "ragged/unpad": [unpad],
    "ragged/permute": [permute],
    "ragged/repeat": [lambda x, c: np.repeat(x, c, 0)],
    "ragged/offsets": [offsets],
    "ragged/expert_dispatch": [lambda x, e: x[np.argsort(e.ravel(), kind="stable") // 8]],
    "ragged/group": [
        lambda d: (np.argsort(d, kind="stable"), offsets(np.bincount(d, minlength=100_000)))
    ],
    "ragged/buckets": [np.searchsorted],
    "value/latent_cache_write": [cache_write],
    "value/rotary": [
        lambda q, c, p, s: (
            q * c[p, None] + np.concatenate([-q[..., 64:], q[..., :64]], 2) * s[p, None]
        )
    ],
    "value/token_bitmask": [
        lambda m, x: np.where(np.unpackbits(m.view(np.uint8), 1, bitorder="little"), x, -np.inf)
    ],
    "value/nibble_rows": [
        lambda t, i, s: np.stack([t[i] & 15, t[i] >> 4], 2).reshape(len(i), -1) * s[i, None]
    ],
}
