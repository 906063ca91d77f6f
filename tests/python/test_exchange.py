"""NumPy's arrays, buffers and libraries that ixjit knows only through DLPack."""

import array
import gc
import pickle

import numpy as np
import pytest
from judge import assert_same

import ixjit

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class Producer:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


class CopyingProducer(Producer):
    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options, copy=True)


class MetalProducer(Producer):
    def __dlpack_device__(self):
        return 8, 0


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_ml_dtypes_keep_every_bit(name):
    dtype = np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    bits = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")
    result = ixjit.flip(bits.view(dtype))
    assert result.dtype == dtype
    np.testing.assert_array_equal(result.view(bits.dtype), bits[::-1])
    assert ixjit.full([1], dtype.type(1.5), np.float32)[0] == 1.5


def test_read_only_and_broadcast_arrays_go_in_but_not_out():
    wide = np.broadcast_to(X[0], (3, 4))
    assert_same(ixjit.copy(wide), wide)
    frozen = X.copy()
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match=r"writ|read-only"):
        ixjit.copy(X, out=frozen)


@pytest.mark.parametrize(
    ("tensor", "kind", "why"),
    [
        (X.astype(object), TypeError, "dtype object"),
        (X.astype(">f4"), TypeError, "byte order"),
        (X.astype("M8[s]"), TypeError, "datetime64"),
        (np.ma.masked_less(X, 3), TypeError, "mask"),
        (np.zeros(3, "u1,f4")["f1"], ValueError, "stride of 5 bytes"),
        (MetalProducer(X), RuntimeError, "CPU and CUDA only"),
        (Producer(X.astype(object)), TypeError, "Producer.*DLPack"),
    ],
)
def test_what_cannot_be_taken_says_why(tensor, kind, why):
    with pytest.raises(kind, match=why) as caught:
        ixjit.copy(tensor)
    assert isinstance(caught.value, ixjit.Error)


def test_out_is_what_the_call_returns():
    whole = np.zeros((4, 6), np.float32)
    out = [whole[:2, ::2].T, whole[2:, 1::2].T]
    assert ixjit.split(X, 2, axis=1, out=out) is out
    np.testing.assert_array_equal(np.hstack(out), X)
    assert whole.sum() == X.sum()


def test_out_may_overlap_the_inputs():
    x = np.arange(1000)
    ixjit.flip(x[:-1], out=x[1:])
    np.testing.assert_array_equal(x, [0, *range(998, -1, -1)])


@pytest.mark.parametrize(
    "out",
    [np.empty((3, 4)), np.empty((4, 3), np.float32), [], [X.copy(), X.copy()], [[0.0] * 4] * 3, 0],
)
def test_out_is_never_converted(out):
    with pytest.raises(ValueError, match="out"):
        ixjit.copy(X, out=out)


def test_a_result_is_an_ordinary_array():
    result = ixjit.copy(X)[1:]
    gc.collect()
    result.flags.writeable = False
    result.flags.writeable = True
    result += 1
    np.testing.assert_array_equal(result, X[1:] + 1)


def test_large_results_reuse_the_pools_memory():
    address = ixjit.full([16 << 20], 0, "f32").ctypes.data
    assert ixjit.full([16 << 20], 1, "f32").ctypes.data == address
    kept = ixjit.full([16 << 20], 2, "f32")
    ixjit.empty_pool()
    assert kept[-1] == 2


@pytest.mark.parametrize("x", [X, X[:0], X[1, 1, ...]])
def test_an_ixjit_tensor_pickles(x):
    restored = pickle.loads(pickle.dumps(ixjit.transpose(Producer(x))))
    assert type(restored) is ixjit.Tensor
    assert_same(np.asarray(restored), x.T)


@pytest.mark.parametrize("wrap", [Producer, OldProducer, memoryview])
def test_other_libraries_get_an_ixjit_tensor(wrap):
    result = ixjit.transpose(wrap(X[::-1]))
    assert (type(result), result.shape, result.dtype, result.device) == (
        ixjit.Tensor,
        (4, 3),
        "f32",
        "cpu",
    )
    assert_same(np.from_dlpack(result), X[::-1].T)
    assert_same(np.asarray(ixjit.transpose(result)), X[::-1])
    assert np.shares_memory(np.from_dlpack(result), np.asarray(result))
    assert not np.shares_memory(np.array(result), np.asarray(result))

    out = np.zeros_like(X)
    ixjit.copy(X, out=wrap(out))
    np.testing.assert_array_equal(out, X)


def test_buffers():
    assert np.asarray(ixjit.flip(b"abc")).tobytes() == b"cba"
    assert_same(ixjit.take(X, array.array("h", [2, 0]), 0), X[[2, 0]])
    with pytest.raises(ValueError, match=r"writ|read-only"):
        ixjit.flip(b"abc", out=b"xyz")


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1")
def test_a_copy_is_refused_as_out():
    with pytest.raises(ValueError, match=r"writ|read-only"):
        ixjit.copy(X, out=CopyingProducer(X.copy()))


def test_the_first_tensor_is_the_signatures():
    assert type(ixjit.take(i=Producer(np.arange(2)), x=X)) is np.ndarray
    assert type(ixjit.take(i=np.arange(2), x=Producer(X))) is ixjit.Tensor
