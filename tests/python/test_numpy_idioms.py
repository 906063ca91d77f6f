"""NumPy's own functions and methods inside a jitted function."""

import numpy as np
import pytest
from idioms import check, check_or_refused, check_refused, lines_of
from libraries import Library

import ixjit

NUMPY = Library("numpy")
MODULES = {"np": np, "windows": np.lib.stride_tricks.sliding_window_view}

REARRANGING = """
    np.transpose(z), np.transpose(z, (1, 2, 0)), z.transpose(2, 0, 1), z.transpose((0, 2, 1)), x.transpose()
    np.swapaxes(z, 0, -1), np.moveaxis(z, 0, -1), np.moveaxis(z, [0, 1], [2, 0]), z.mT
    np.rollaxis(z, 2), np.rollaxis(z, 0, 3), np.rollaxis(z, 1, -1), np.rollaxis(z, 0, 2)
    np.reshape(x, (-1, 3)), x.reshape(3, -1, order="F"), np.ravel(x.T), x.ravel("F"), x.T.flatten()
    np.squeeze(x[:1, None]), x[:, :1].squeeze(1), np.expand_dims(x, (0, -1)), np.expand_dims(v, 1)
    np.atleast_1d(x[0, 0]), np.atleast_2d(v), np.atleast_3d(v, x, z)
    np.flip(x), np.flip(z, (0, 2)), np.fliplr(x), np.flipud(x)
    np.rot90(x), np.rot90(x, 2), np.rot90(z, -1, (2, 0)), np.rot90(x, 4)
    np.roll(x, 2), np.roll(x, (1, -2), (0, 1)), np.roll(x, len(x) // 2, axis=0)
    np.tile(x, 2), np.tile(v, (2, 3)), np.repeat(x, 2, 0), x.repeat(3), np.repeat(x, [0, 1, 2, 0, 1, 3], 1)
    np.repeat(v, j[:, 0])
    np.broadcast_to(v, (3, len(v))), np.broadcast_arrays(x, v[:, None], 2.5)
    windows(x, 3, axis=1), windows(x, (2, 2))[::2]
    np.diagonal(x), x.diagonal(1), np.diagonal(z, -1, 0, 2), np.diag(x, 2), np.diag(v, -1), np.diagflat(x[:2, :2])
    np.tril(x), np.triu(z, 1), np.tril(v, -1)
    np.meshgrid(v, x[0]), np.meshgrid(v, x[0], i, indexing="ij", sparse=True)
    np.resize(x, (5, 7)), np.copy(x.T), x.copy(), k.view(np.uint8), x.view()
    np.split(x, 3, axis=1), np.split(x, [1, 3]), np.array_split(x, 3), np.hsplit(x, 2), np.vsplit(x, [2])
    np.dsplit(z, 3), np.unstack(x, axis=1)
    np.concatenate([x, y]), np.concatenate((x, k), axis=-1), np.concatenate([x, v], axis=None)
    np.concatenate([[0], v]), np.concatenate(z, 1), np.concatenate([x, k], dtype=np.float32)
    np.stack([x, y], -1), np.hstack([x, y]), np.hstack([v, 1]), np.vstack([x, x[0]]), np.dstack([x, y])
    np.column_stack([v, x]), np.append(x, 1), np.append(x, y, 0), np.block([[x, y], [y, x]]), np.block([v, 3])
    np.pad(x, 1), np.pad(x, (1, 2), constant_values=1.5), np.pad(x, ((0, 1), (2, 0)), "edge")
    [np.pad(x, [(9, 1)], mode) for mode in ("reflect", "symmetric", "wrap")]
    np.pad(x, [[1], [2]], constant_values=((1, 2), (3, 4))), np.pad(v, (0, -len(v) % 4))
    np.delete(x, 1, 0), np.delete(x, [0, -1], 1), np.delete(x, slice(None, None, 2))
    np.insert(x, 1, 7, axis=1), np.insert(x, 2, v, axis=1), np.insert(x, [0, 0, 3], y[:3], 0), np.insert(v, 1, v)
    np.insert(x, [1], y[:, :2], axis=1)
"""

CREATING = """
    np.zeros_like(x), np.ones_like(x, dtype=int), np.full_like(x, 2.5), np.full_like(k, 2.5), np.full_like(x, y[0])
    np.zeros_like(x, shape=(2, len(x))), np.empty_like(x)[:0]
    np.zeros((len(x), 2), like=x), np.ones(3, np.int8, like=x), np.full((2, 2), 7, like=x)
    np.arange(len(x), like=x), np.arange(9, 2, -2, dtype=np.float32, like=x), np.asarray([1, 2], like=x)
    x + np.zeros(6), x[np.arange(len(x)), j[:, 0]], x[:, np.full(70000, 3)], np.ones((len(x), 1), np.int8) * x
"""

INDEXING = """
    np.take(x, i, axis=0), x.take(i), np.take(x, [1, -1], 1), np.take(x, 3), np.take(v, k, mode="wrap"), v.take(k, mode="clip")
    np.take_along_axis(x, j, 1), np.take_along_axis(x, i, None)
    np.choose(j % 3, [x[:, :2], y[:, :2], 7]), np.choose(k, [x, y], mode="clip")
    np.compress(m[0], x, axis=1), x.compress([1, 0, 1], 0), np.extract(m, x)
    np.where(m, x, y), np.where(m, x, 0), np.where(k, 1, 2.5), np.where(m, k, x), np.where(m, 1, 0)
    np.where(m), np.nonzero(k), k.nonzero(), np.flatnonzero(m), np.argwhere(m)
    np.select([x > 1, x < -1], [x, y], -5)
    np.searchsorted(np.cumsum(abs(v)), x), np.cumsum(j).searchsorted(3, side="right")
    np.digitize(x, [-1, 0, 2]), np.digitize(x, [-1, 0, 2], right=True), np.isin(k, [1, 2, -3]), np.isin(k, i, invert=True)
    np.bincount(i), np.bincount(i, minlength=9), np.bincount(j[:, 0], v)
    x[np.ix_(i, j[0])], np.unravel_index(i, (2, 2, 3)), np.ravel_multi_index((j[:, 0], j[:, 1]), (6, 7))
"""

WRITING = """
    np.put(x, i, v[:2]); x.put([-1], 9); x
    np.put_along_axis(x, j, 1.5, 1); np.put_along_axis(y, j, x[:, :2], axis=1); x + y
    np.putmask(x, m, y); np.putmask(y, ~m, [1, 2]); np.place(k, m, [7, 8, 9]); k
    np.copyto(x, y, where=m); np.copyto(y, 3); np.fill_diagonal(k, 5); x
    x.T[1].fill(3); np.fill_diagonal(y, v[:2]); x
    np.add.at(x, i, 1); np.add.at(y, (i, 2), x[i, 0]); np.subtract.at(k, i, 2); x
    np.maximum.at(x, i, y[:1]); np.minimum.at(v, i, 0.1); np.multiply.at(k, (slice(None), i % 6), 3); x
    s = np.zeros_like(x); np.add.at(s, i, y[i]); s
    s = np.zeros(len(v), like=v); np.add.at(s, i, v[i]); np.logical_or.at(m, i, m[0]); s
    np.add(x, y, out=x); np.multiply(y, 2, out=y, where=m); np.maximum(x, 0, out=x)
    np.clip(x, -1, 1, out=x); np.take(x, j[0], 1, out=y[:, :2]); np.sum(x, 1, out=v); y
    np.flip(x, 0)[0] = 7; np.moveaxis(z, 0, -1)[1] += 1; np.split(y, 2, 1)[1][...] = 0; np.squeeze(v[None])[0] = 3; x
    x.ravel()[::5] = 0; y.T.ravel()[0] = 9; z.flatten()[0] = 9; x.astype(x.dtype, copy=False)[1] = 2; x
    w = np.broadcast_to(v, (2, len(v))); d = np.diagonal(x); v += v; x *= x; w, d
    s = np.zeros_like(x); s.reshape(-1)[i] = 1; s
"""

COMPUTING = """
    np.add(x, k), np.subtract(1, x), np.multiply(x, np.float64(2)), np.divide(k, 4), np.true_divide(x, 2)
    np.floor_divide(x, 2), np.mod(k, 4), np.divmod(k, 3), divmod(x, 2), np.power(x, 2), np.add(k, k, dtype=np.float32)
    np.float32(2) * x, np.array([1, 2, 3, 4, 5, 6]) - x, np.float64(1) < x, +x
    np.maximum(x, y), np.minimum(k, 0), np.maximum(k, 0.5), np.fmax(x, np.log(y)), np.fmin(np.log(y), x)
    np.negative(x), np.abs(x), np.fabs(k), np.sign(x), np.sign(k), np.square(x), np.reciprocal(x), np.positive(k)
    np.sqrt(abs(x)), np.exp(x), np.log(abs(k) + 1), np.floor(x), np.ceil(x), np.rint(x), np.trunc(x), np.floor(k)
    np.isnan(x / y), np.isinf(x / y), np.isfinite(x / y), np.isnan(k), np.signbit(-x), np.copysign(x, y), np.isposinf(x / y)
    np.logical_and(m, x), np.logical_or(k, m), np.logical_not(x), np.logical_xor(m, True), np.invert(k)
    np.equal(x, y), np.less(k, 0), np.greater_equal(1, x), np.bitwise_and(k, 3), np.left_shift(k, 2), np.bitwise_xor(m, m)
    np.clip(x, -1, 2), x.clip(0), np.clip(x, None, y), np.clip(k, 0, 2.5), np.clip(k, -(2**40), 3), x.clip(max=1)
    np.round(x), np.round(x / 7, 2), x.round(-1), np.around(k), np.nan_to_num(x / y), np.nan_to_num(x / y, nan=1, posinf=9)
    np.isclose(x, y), np.isclose(k, 2), np.outer(v, x[0]), np.subtract.outer(v, i), np.real(x), x.imag, x.conj()
    np.real(x * 1j + y), (x * 1j + y).imag, np.abs(x * 1j + y)
    x * np.ndim(x) * np.size(x) * np.shape(x)[1] * k.itemsize, x.astype(np.result_type(x, k))
    np.sum(x), x.sum(0), np.sum(z, (0, 2), keepdims=True), k.sum(), m.sum(1), k.sum(dtype=np.int8), x.sum(where=m, initial=3)
    np.prod(x, 1), k.prod(0), np.max(x), x.min(1), np.amax(z, -1), np.max(x, 1, where=m, initial=-9), np.ptp(x, 0)
    np.mean(x), x.mean(0), k.mean(1), np.mean(x, dtype=np.float64), np.average(x, 1), np.sum(x, axis=())
    np.any(m, 0), m.all(), np.all(x, 1), np.count_nonzero(k, axis=0), np.count_nonzero(x, keepdims=True)
    np.var(x), x.std(1), np.std(k, 0, ddof=1, keepdims=True)
    np.linalg.norm(x), np.linalg.norm(x, axis=1, keepdims=True), np.linalg.norm(v, 1), np.linalg.norm(k, np.inf, 0)
    np.argmax(x), x.argmin(1), np.argmax(z, 0, keepdims=True), np.argmax(m, -1), np.argmin(x / y, 0), np.argmax(x, keepdims=True)
    np.cumsum(x), x.cumsum(1), np.cumsum(m, 0), np.cumulative_sum(v, include_initial=True), np.trace(x), z.trace(1)
    np.diff(x), np.diff(v, 2), np.diff(x, axis=0, prepend=0), np.diff(m, append=m[:, :1]), np.ediff1d(x)
    w = np.where(m, x, np.nan); np.nansum(w, 0), np.nanmax(w, 0), np.nanmin(w), np.nanmean(w, 1), np.nancumsum(w)
    np.average(x, 0, abs(v) + 1), np.average(k, weights=x * x), np.dot(x, y[0]), v.dot(v), np.kron(x, v), x.mean(0, where=m)
    x.flat[::7] = v[:2]; y.T.flat[i] = 0; x.flat[i], x.flat[3]
    np.add.reduce(x), np.maximum.reduce(x, 1), np.logical_and.reduce(m, None), np.add.accumulate(k, 1)
    np.add.reduceat(x, [0, 2, 2, 5], 1), np.maximum.reduceat(k, np.array([1, 3]))
"""

IDIOMS = lines_of(REARRANGING + CREATING + INDEXING + WRITING + COMPUTING)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("line", IDIOMS)
def test_an_idiom_gives_what_numpy_gives(line):
    check(NUMPY, line, MODULES)


@pytest.mark.parametrize("dtype", ["uint8", "bool", "float16", "complex64"])
def test_no_idiom_differs_on_another_dtype(dtype, subtests):
    for line in IDIOMS:
        with subtests.test(line):
            check_or_refused(NUMPY, line, MODULES, dtype)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.sort(x)", "np.sort cannot take a traced value.*outside the jitted function"),
        ("np.tanh(x)", "np.tanh cannot take"),
        ("np.linalg.inv(x)", "np.linalg.inv cannot take"),
        ("x @ x.T", "no matrix product"),
        ("x.argsort()", "argsort"),
        ("np.pad(x, 1, 'median')", "np.pad .* 'median'"),
        ("np.pad(x, 1, 'reflect', reflect_type='odd')", "reflect_type"),
        ("np.pad(x, -1)", "negative"),
        ("np.asarray(x)", "like=x"),
        ("s = np.zeros(9); np.add.at(s, i, 1); s", "plain array"),
        ("s = np.zeros(6); s += x[0]; s", "plain array"),
        ("np.add(k, x, out=k)", "cannot be cast"),
        ("np.split(x, 4, 1)", "equal pieces"),
        ("np.broadcast_to(v, (2, 4))[0] = 1; v", "cannot write through np.broadcast_to"),
        ("np.bincount(i - 1)", "out of range"),
        ("np.take(x, i + 9, 0)", "out of range"),
    ],
)
def test_a_refusal_says_what_and_why(line, message):
    check_refused(NUMPY, line, MODULES, message)


def test_changing_shapes_share_their_plans():
    @ixjit.jit
    def pooled(x, i):
        rows = np.pad(np.take(x, i, axis=0), ((0, len(i) % 2), (0, 0)))
        return np.concatenate([rows.reshape(-1, 2, 3).mean(1), np.zeros_like(x)])

    before = ixjit.stats()["plans"]
    for n in range(10, 60):
        assert pooled(np.ones((n, 3)), np.arange(n - 3)).shape == (n + (n - 2) // 2, 3)
    assert ixjit.stats()["plans"] - before <= 6


def test_types_follow_numpys_rules():
    f = ixjit.jit(lambda x, k: np.concatenate([np.maximum(x, 0), k]).sum(0))
    assert str(f.infer("f32[4,2]", "i64[3,2]")) == "[f64[2]]"


def test_numpys_functions_refuse_the_tensors_of_another_library():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="not one of NumPy's arrays"):
        ixjit.jit(lambda x: np.add(np.float64(1), x))(torch.ones(2))
    assert ixjit.jit(lambda x: np.float64(2) * x)(torch.ones(2)).dtype is torch.float32
