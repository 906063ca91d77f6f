"""The model workloads as the parallel loops that a user of Numba would write. It has no `f16`."""

from functools import partial

import numba
import numpy as np
from numba import prange

from ..workloads import Array, Idioms

serial = numba.njit(parallel=False)
parallel = numba.njit(parallel=True, fastmath={"reassoc", "contract", "nsz"})


@parallel
def bag(t: Array, i: Array, o: Array) -> Array:
    y = np.zeros((len(o) - 1, t.shape[1]), t.dtype)
    for k in prange(len(y)):
        total = y[k]
        for r in range(o[k], o[k + 1]):
            row = t[i[r]]
            for c in range(len(row)):
                total[c] += row[c]
    return y


@parallel
def weighted_bag(t: Array, i: Array, w: Array, o: Array) -> Array:
    y = np.zeros((len(o) - 1, t.shape[1]), t.dtype)
    for k in prange(len(y)):
        total = y[k]
        for r in range(o[k], o[k + 1]):
            row, weight = t[i[r]], w[r]
            for c in range(len(row)):
                total[c] += row[c] * weight
    return y


@parallel
def byte_bag(t: Array, i: Array, s: Array, b: Array, o: Array) -> Array:
    y = np.zeros((len(o) - 1, t.shape[1]), s.dtype)
    for k in prange(len(y)):
        total = y[k]
        for r in range(o[k], o[k + 1]):
            row, scale, bias = t[i[r]], s[i[r]], b[i[r]]
            for c in range(len(row)):
                total[c] += np.float32(row[c]) * scale + bias
    return y


@parallel
def graph_max(t: Array, i: Array, o: Array) -> Array:
    y = np.empty((len(o) - 1, t.shape[1]), t.dtype)
    for k in prange(len(y)):
        peak = y[k]
        peak[:] = -np.inf if o[k] < o[k + 1] else 0
        for r in range(o[k], o[k + 1]):
            row = t[i[r]]
            for c in range(len(row)):
                peak[c] = max(peak[c], row[c])
    return y


@parallel
def segment_sums(v: Array, o: Array) -> Array:
    y = np.empty(len(o) - 1, v.dtype)
    for k in prange(len(y)):
        y[k] = v[o[k] : o[k + 1]].sum()
    return y


@parallel
def softmax(v: Array, o: Array) -> Array:
    y = np.empty_like(v)
    for k in prange(len(o) - 1):
        for c in range(v.shape[1] if o[k] < o[k + 1] else 0):
            peak, total = v[o[k], c], 0.0
            for r in range(o[k], o[k + 1]):
                peak = max(peak, v[r, c])
            for r in range(o[k], o[k + 1]):
                y[r, c] = np.exp(v[r, c] - peak)
                total += y[r, c]
            for r in range(o[k], o[k + 1]):
                y[r, c] /= total
    return y


@parallel
def taps(t: Array, i: Array, w: Array) -> Array:
    y = np.zeros((len(i), t.shape[1]), t.dtype)
    for k in prange(len(y)):
        total = y[k]
        for r in range(i.shape[1]):
            row, weight = t[i[k, r]], w[k, r]
            for c in range(len(row)):
                total[c] += row[c] * weight
    return y


@parallel
def edge_dot(q: Array, d: Array, k: Array, s: Array) -> Array:
    y = np.empty(len(d), q.dtype)
    for e in prange(len(y)):
        left, right, total = q[d[e]], k[s[e]], y.dtype.type(0)
        for c in range(len(left)):
            total += left[c] * right[c]
        y[e] = total
    return y


@parallel
def edge_length(x: Array, a: Array, b: Array) -> Array:
    y = np.empty(len(a), x.dtype)
    for e in prange(len(y)):
        total = 0.0
        for c in range(x.shape[1]):
            total += (x[a[e], c] - x[b[e], c]) ** 2
        y[e] = np.sqrt(total)
    return y


@parallel
def masked_pool(m: Array, x: Array) -> Array:
    y = np.zeros((len(x), x.shape[2]), x.dtype)
    for k in prange(len(y)):
        total = y[k]
        for r in range(x.shape[1]):
            row = x[k, r]
            for c in range(len(row) if m[k, r] else 0):
                total[c] += row[c]
    return y


@serial
def offsets(c: Array) -> Array:
    y = np.empty(len(c) + 1, np.int64)
    y[0] = total = 0
    for k in range(len(c)):
        total += c[k]
        y[k + 1] = total
    return y


@parallel
def permute(v: Array, o: Array, i: Array) -> tuple[Array, Array]:
    moved = offsets(o[i + 1] - o[i])
    y = np.empty(moved[-1], v.dtype)
    for k in prange(len(i)):
        for r in range(moved[k + 1] - moved[k]):
            y[moved[k] + r] = v[o[i[k]] + r]
    return y, moved


@parallel
def repeat(x: Array, c: Array) -> Array:
    starts = offsets(c)
    y = np.empty((starts[-1], x.shape[1]), x.dtype)
    for k in prange(len(x)):
        for r in range(starts[k], starts[k + 1]):
            for column in range(x.shape[1]):
                y[r, column] = x[k, column]
    return y


@serial
def group(d: Array, count: int) -> tuple[Array, Array]:
    sizes = np.zeros(count, np.int64)
    for key in d:
        sizes[key] += 1
    starts = offsets(sizes)
    places, order = starts.copy(), np.empty(len(d), np.int64)
    for k, key in enumerate(d):
        order[places[key]] = k
        places[key] += 1
    return order, starts


@parallel
def buckets(a: Array, v: Array) -> Array:
    y = np.empty(len(v), np.int64)
    for k in prange(len(v)):
        y[k] = np.searchsorted(a, v[k])
    return y


IDIOMS: Idioms = {
    "fold/embedding_bag": [bag],
    "fold/weighted_bag": [weighted_bag],
    "fold/byte_bag": [byte_bag],
    "fold/graph_sum": [weighted_bag],
    "fold/graph_max": [graph_max],
    "fold/segment_sums": [segment_sums],
    "fold/segment_softmax": [softmax],
    "fold/expert_combine": [taps],
    "fold/bilinear": [taps],
    "fold/edge_dot": [edge_dot],
    "fold/edge_length": [edge_length],
    "fold/masked_pool": [masked_pool],
    "ragged/permute": [permute],
    "ragged/repeat": [repeat],
    "ragged/offsets": [offsets],
    "ragged/group": [partial(group, count=100_000)],
    "ragged/buckets": [buckets],
}
