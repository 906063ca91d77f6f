"""Real PyTorch, CuPy and JAX on a real GPU. scripts/gpu-check runs these; CI cannot."""

import os

import numpy as np
import pytest
from judge import run_python

import ixjit

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
torch = pytest.importorskip("torch")

doubled_rows = ixjit.jit(lambda x, i: x[i] * 2)


def table_and_index():
    return torch.randn(1000, 64, device="cuda"), torch.randint(1000, (5000,), device="cuda")


def test_a_side_stream_orders_the_call():
    x, i = table_and_index()
    want = (x + 1)[i] * 2
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert torch.equal(doubled_rows(x + 1, i), want)


def test_a_graph_captures_a_first_call():
    x, i = table_and_index()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = ixjit.jit(lambda x, i: x.new_zeros(x.shape).index_add_(0, i, x[i].round()))(x, i)
    x.mul_(3)
    graph.replay()
    assert torch.equal(y, torch.zeros_like(x).index_add_(0, i, x[i].round()))


def test_expandable_segments():
    program = """
        import torch, ixjit
        x = torch.arange(1 << 24, device="cuda")
        assert torch.equal(ixjit.flip(x), x.flip(0))
    """
    run_python(program, env=os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"})


def test_a_bad_index_is_raised_and_the_device_lives():
    x, i = table_and_index()
    with pytest.raises(IndexError, match="out of range"):
        doubled_rows(x, i + 999)
        ixjit.synchronize()
    assert torch.equal(doubled_rows(x, i), x[i] * 2)


def test_the_back_end_trains():
    from ixjit.torch._backend import backend

    def layer(x, i):
        return torch.zeros_like(x).index_add_(0, i, x[i.flip(0)])

    x, i = table_and_index()
    x.requires_grad_()
    got, want = torch.compile(layer, backend=backend)(x, i), layer(x, i)
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (got, want)))


def test_cupy_with_a_reversed_view_on_its_own_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(24, dtype=cupy.float32).reshape(4, 6)[::-1, ::-2]
        np.testing.assert_array_equal(ixjit.transpose(x).get(), x.get().T)


def test_jax():
    jax = pytest.importorskip("jax")
    x = jax.numpy.arange(24.0).reshape(4, 6)
    y = ixjit.flip(x, 1)
    assert y.device == x.device and y.device.platform == "gpu"
    np.testing.assert_array_equal(y, np.asarray(x)[:, ::-1])
