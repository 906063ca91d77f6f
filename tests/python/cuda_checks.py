"""GPU calls from Python. test_cuda.py runs these in a process that has the stand-in driver."""

import ctypes
import importlib
import sys
import weakref

import mock_cupy as cupy
import numpy as np
import pytest
from mock_exchange import ExchangeTable
from numpy.testing import assert_array_equal

import ixjit

sys.modules["cupy"] = cupy
X = np.arange(24, dtype=np.float32).reshape(4, 6)
IDS = np.array([3, 0, 3])
EXCHANGE_TABLE = ExchangeTable()  # as in any library, it lasts as long as the process


@pytest.fixture
def stream():
    with cupy.on_device(0):
        cupy.cuda.stream = cupy.made_by("cuStreamCreate", 1).value
    yield cupy.cuda.stream
    cupy.cuda.stream = 0


def test_results_come_from_the_librarys_allocator():
    for gpu in (0, 1):
        result = ixjit.take(cupy.ndarray(X, gpu), cupy.ndarray(IDS, gpu), 0)
        assert result in cupy.allocations and result.gpu == gpu
        assert_array_equal(result.get(), X[IDS])


def test_so_does_workspace():
    x, before = cupy.ndarray(X), len(cupy.allocations)
    assert ixjit.flip(x, out=x) is x
    assert [each.like.dtype for each in cupy.allocations[before:]] == [np.uint8]
    assert_array_equal(x.get(), X[::-1, ::-1])


def test_an_exchange_table_gives_the_stream_and_the_workspace(stream, monkeypatch):
    class Exchanged(cupy.ndarray):
        __module__ = "cupy"

    table = EXCHANGE_TABLE
    adapter = importlib.import_module("ixjit._libraries.cupy").Cupy()
    adapter.exchange_api = table.capsule
    adapter.current_stream = None
    monkeypatch.setattr("ixjit._libraries.cupy.ADAPTER", adapter)
    x, before = Exchanged(X), len(cupy.allocations)
    assert ixjit.flip(x, out=x) is x
    assert_array_equal(x.get(), X[::-1, ::-1])
    assert (table.events, len(cupy.allocations)) == (["stream", "allocate", "free"], before)

    table.is_exhausted = True
    ixjit.flip(x, out=x)
    assert_array_equal(x.get(), X)
    assert len(cupy.allocations) == before + 1


def test_other_producers_are_told_the_current_stream(stream):
    ids = cupy.DeviceArray(IDS)
    assert_array_equal(ixjit.take(cupy.ndarray(X), ids, 0).get(), X[IDS])
    assert ids.streams == [stream]


def test_an_unknown_library_gets_a_tensor_on_the_default_stream(stream):
    x = cupy.DeviceArray(X)
    result = ixjit.flip(ixjit.transpose(x), 0)
    assert (x.streams, result.device, result.__dlpack_device__()) == ([1], "cuda:0", (2, 0))
    capsule = result.__dlpack__(stream=stream)
    assert_array_equal(cupy.download(cupy.head_of(capsule).data, X.T.copy()), X.T[::-1])
    with pytest.raises(TypeError, match="cuda:0"):
        np.asarray(result)


def test_a_reversed_view_is_read_as_cupy_exports_it():
    class Reversed(cupy.ndarray):
        __module__ = "cupy"

        def __dlpack__(self, **options):
            capsule = super().__dlpack__(**options)
            head = cupy.head_of(capsule)
            head.data += 3 * X.strides[0]
            head.strides[0] = (2**64 - X.strides[0]) // X.itemsize
            return capsule

    view = Reversed(X)
    view.like = X[::-1]  # so that NumPy exports strides
    assert_array_equal(ixjit.take(view, cupy.ndarray(IDS), 0).get(), X[::-1][IDS])


def test_settings_may_be_on_the_host():
    assert_array_equal(ixjit.roll(cupy.ndarray(X), np.array(2), 1).get(), np.roll(X, 2, 1))


def test_mixed_devices_are_refused():
    with pytest.raises(RuntimeError, match=r"cuda:1.*cuda:0"):
        ixjit.take(cupy.ndarray(X), cupy.ndarray(IDS, 1))
    with pytest.raises(ixjit.Error, match=r"pageable|pinned"):
        ixjit.take(cupy.ndarray(X), IDS)


def test_a_pinned_input_is_kept_until_the_stream_has_passed(stream):
    x = cupy.ndarray(X)
    with cupy.on_device(0):
        address = cupy.made_by("cuMemHostAlloc", ctypes.c_size_t(IDS.nbytes), 2)
    memory = np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_int64)), [3])
    ids = memory[:]
    ids[:] = IDS
    handed_out_again = weakref.finalize(ids, memory.fill, 1)
    result = ixjit.take(x, ids, 0)
    del ids
    assert_array_equal(result.get(), X[IDS])
    ixjit.synchronize()
    assert not handed_out_again.alive


def test_so_is_one_whose_library_does_not_know_the_stream(stream):
    x, ids = cupy.ndarray(X), cupy.DeviceArray(IDS)
    own, foreign = weakref.ref(x), weakref.ref(ids)
    ixjit.take(x, ids, 0)
    del x, ids
    assert (own(), foreign() is None) == (None, False)
    ixjit.synchronize()
    assert foreign() is None


def test_a_bad_index_is_raised_once_by_synchronize(stream):
    x = cupy.ndarray(X)
    ixjit.take(x, cupy.ndarray(IDS + 1), 0)
    ixjit.synchronize(0)
    with pytest.raises(IndexError, match="index 4"):
        ixjit.synchronize()
    ixjit.synchronize(stream)
    assert_array_equal(ixjit.take(x, cupy.ndarray(IDS), 0).get(), X[IDS])


def test_plans_follow_the_tensors_device():
    assert "__global__" in ixjit.flip.plan(cupy.ndarray(X)).explain("cuda")
