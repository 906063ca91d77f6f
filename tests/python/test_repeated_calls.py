"""A call whose plan is there already takes a shorter way in, which must notice any other call."""

import numpy as np
import pytest

import ixjit


def repeated(function, *args, **kwargs):
    return [function(*args, **kwargs) for _ in range(50)][-1]


def test_a_call_that_differs_from_a_repeated_one_gets_its_own_result():
    x = np.arange(36, dtype=np.float32).reshape(6, 6)
    i = np.array([4, 0, -1])
    others = [
        (x + 1, i[::-1].copy(), 0),
        (x, i, 1),
        (x.T, i, 0),
        (x[::-1], i, 0),
        (x[:, :5], i, 0),
        (x.view(np.int32), i, 0),
        (x, i.astype(np.int32), 0),
        (x[..., None], i, 0),
        (x, [1, 2], 0),
    ]
    for table, index, axis in others:
        np.testing.assert_array_equal(repeated(ixjit.take, x, i, 0), x[i], strict=True)
        expected = np.take(table, index, axis)
        np.testing.assert_array_equal(ixjit.take(table, index, axis), expected, strict=True)


def test_repeated_results_are_fresh_and_aligned_and_compile_nothing():
    x = np.arange(10.0)
    reverse = ixjit.jit("x[::-1]")
    reverse(x)
    before = ixjit.stats()
    results = [reverse(x + k) for k in range(100)]
    assert ixjit.stats() == before
    for k, result in enumerate(results):
        assert result.tolist() == (x[::-1] + k).tolist()
        assert result.ctypes.data % 64 == 0
        assert result.flags.writeable


def test_a_repeated_call_still_reads_its_indices_and_settings():
    x, i, start = np.arange(10.0), np.array([1, 2]), np.array([3])
    repeated(ixjit.take, x, i)
    i[1] = 10
    with pytest.raises(IndexError, match="10"):
        ixjit.take(x, i)

    tail = ixjit.jit("slice(x, starts=s, ends=[10])")
    repeated(tail, x, start)
    start[0] = 8
    assert tail(x, start).tolist() == [8, 9]
