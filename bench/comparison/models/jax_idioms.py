"""The model workloads in JAX, but for those whose shapes depend on data."""

import jax
import jax.numpy as jnp
from jax import Array

from ..workloads import Idioms

NAMES = {"sum": jnp.sum, "amax": jnp.amax, "cumsum": jnp.cumsum}


def ids_of(o: Array, rows: int) -> Array:
    return jnp.repeat(jnp.arange(len(o) - 1), jnp.diff(o), total_repeat_length=rows)


def summed(values: Array, o: Array) -> Array:
    return jax.ops.segment_sum(values, ids_of(o, len(values)), len(o) - 1, indices_are_sorted=True)


def peaks(values: Array, o: Array) -> Array:
    found = jax.ops.segment_max(values, ids_of(o, len(values)), len(o) - 1, indices_are_sorted=True)
    return jnp.where(jnp.diff(o)[:, None] > 0, found, 0)


def half_bag(t: Array, i: Array, o: Array) -> Array:
    counts = jnp.maximum(jnp.diff(o), 1).astype("float32")[:, None]
    return (summed(t[i].astype("float32"), o) / counts).astype(t.dtype)


def softmax(v: Array, o: Array) -> Array:
    ids = ids_of(o, len(v))
    weights = jnp.exp(v - peaks(v, o)[ids])
    return weights / summed(weights, o)[ids]


def pad(v: Array, o: Array) -> Array:
    rows = o[:-1, None] + jnp.arange(128)
    return jnp.where((rows < o[1:, None])[..., None], v[rows], 0)


def offsets(c: Array) -> Array:
    return jnp.cumulative_sum(c, include_initial=True)


def bitmask(m: Array, x: Array) -> Array:
    bits = (m[..., None] >> jnp.arange(32, dtype="int32")) & 1
    return jnp.where(bits.reshape(x.shape) == 1, x, -jnp.inf)


WEIGHTED = [lambda t, i, w, o: summed(t[i] * w[:, None], o)]
TAPS = [lambda t, i, w: (t[i] * w[..., None]).sum(1)]

IDIOMS: Idioms = {
    "fold/embedding_bag": [lambda t, i, o: summed(t[i], o)],
    "fold/weighted_bag": WEIGHTED,
    "fold/half_bag": [half_bag],
    "fold/byte_bag": [lambda t, i, s, b, o: summed(t[i] * s[i, None] + b[i, None], o)],
    "fold/graph_sum": WEIGHTED,
    "fold/graph_max": [lambda t, i, o: peaks(t[i], o)],
    "fold/segment_sums": [summed],
    "fold/segment_softmax": [softmax],
    "fold/expert_combine": TAPS,
    "fold/bilinear": TAPS,
    "fold/edge_dot": [lambda q, d, k, s: (q[d] * k[s]).sum(1)],
    "fold/edge_length": [lambda x, a, b: jnp.linalg.norm(x[a] - x[b], axis=1)],
    "fold/masked_pool": [lambda m, x: jnp.where(m[..., None], x, 0).sum(1)],
    "ragged/pad": [pad],
    "ragged/offsets": [offsets],
    "ragged/expert_dispatch": [lambda x, e: x[jnp.argsort(e.ravel()) // 8]],
    "ragged/group": [lambda d: (jnp.argsort(d), offsets(jnp.bincount(d, length=100_000)))],
    "ragged/buckets": [
        lambda a, v, method=method: jnp.searchsorted(a, v, method=method).astype("int64")
        for method in ("scan", "scan_unrolled")
    ],
    "value/latent_cache_write": [lambda c, s, a, b: c.at[s].set(jnp.concatenate([a, b], 1))],
    "value/rotary": [
        lambda q, c, p, s: (
            q * c[p, None] + jnp.concatenate([-q[..., 64:], q[..., :64]], 2) * s[p, None]
        )
    ],
    "value/token_bitmask": [bitmask],
    "value/nibble_rows": [
        lambda t, i, s: jnp.stack([t[i] & 15, t[i] >> 4], 2).reshape(len(i), -1) * s[i, None]
    ],
}
