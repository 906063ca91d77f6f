"""PyTorch's tensors, its habits, and its programs."""

import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judge import keys, run_python, shapes

import ixjit

torch = pytest.importorskip("torch")

X = torch.arange(24.0).reshape(2, 3, 4)
DTYPES = (
    "bool int8 uint16 int32 uint64 float16 bfloat16 float64 complex64 float8_e4m3fn float8_e5m2"
)


def assert_equal(got, want):
    assert type(got) is torch.Tensor
    assert got.is_contiguous()
    torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("name", DTYPES.split())
def test_each_dtype_comes_back(name):
    x = X.to(getattr(torch, name))
    result = ixjit.transpose(x[:, ::2])
    assert result.dtype == x.dtype
    assert torch.equal(
        result.view(torch.uint8), x[:, ::2].permute(2, 1, 0).contiguous().view(torch.uint8)
    )
    assert ixjit.full([1], 1, x.dtype, out=x[0, 0, :1]).dtype == x.dtype


@pytest.mark.parametrize(
    "x", [X[0, 0, 0], X[:0], X[0, 0].expand(3, 4), torch.nn.Parameter(X)], ids=str
)
def test_odd_tensors(x):
    with torch.no_grad():
        assert_equal(ixjit.copy(x), x.detach())


def test_the_first_tensors_library_answers():
    assert_equal(ixjit.take(X, np.array([1]), 0), X[1:])
    assert type(ixjit.take(X.numpy(), torch.tensor([1]), 0)) is np.ndarray
    assert_equal(ixjit.reshape(X, X.mT.shape), X.reshape(2, 4, 3))


def test_lazy_bits_are_resolved_on_inputs_and_refused_as_out():
    z = torch.complex(X, X + 1)
    for lazy in (z.conj(), z.conj().imag):
        assert_equal(ixjit.flip(lazy, 0), lazy.flip(0).resolve_conj().resolve_neg())
        with pytest.raises(ValueError, match="lazy"):
            ixjit.copy(lazy.clone(), out=lazy)


def test_out_bumps_the_version_counter():
    weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    product = (weight * saved).sum()
    assert ixjit.full([3], 2, "f32", out=saved) is saved
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        assert ixjit.flip(X, out=torch.empty(2, 3, 4))[0, 0, 0] == 23


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: X.to_sparse(), "to_dense"),
        (lambda: X[0].to_sparse_csr(), "to_dense"),
        (lambda: X.to("meta"), "meta"),
        (lambda: X.to(torch.complex32), "complex32"),
        (lambda: torch.nested.nested_tensor([X[0], X[1, 1:]]), "nested"),
    ],
)
def test_what_cannot_be_taken_says_why(make, why):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tensor = make()
    with pytest.raises(TypeError, match=why):
        ixjit.copy(tensor)


def test_a_fake_tensor_gives_a_fake_result():
    with torch._subclasses.FakeTensorMode() as mode:
        result = ixjit.transpose(mode.from_tensor(X))
    assert isinstance(result, torch._subclasses.FakeTensor)
    assert result.shape == (4, 3, 2)


def test_transforms_that_would_lose_something_are_refused():
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.vmap(ixjit.flip)(X)
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        assert_equal(ixjit.flip(X, 0), X.flip(0))
        with pytest.raises(TypeError, match="forward-mode"):
            ixjit.flip(forward.make_dual(X, X))


def test_integers_come_first():
    i = torch.tensor([3, 0])
    for function in (ixjit.jit("x[0, :, i]"), ixjit.jit(lambda x, i: x[0, :, i])):
        assert_equal(function(X, i), X[0, :, i])
        np.testing.assert_array_equal(function(X.numpy(), i), X.numpy()[0, :, i.numpy()])
    assert ixjit.getitem(X, ixjit.s_[0, :, i], integers_first=False).shape == (2, 3)


def test_a_uint8_subscript_is_refused():
    i = torch.tensor([1, 0], dtype=torch.uint8)
    for function in (ixjit.getitem, ixjit.jit("x[i]"), ixjit.jit(lambda x, i: x[:, i[::-1]])):
        with pytest.raises(TypeError, match="uint8"):
            function(X, i)
    assert_equal(ixjit.take(X, i, 0), X.flip(0))
    assert_equal(ixjit.getitem(X.byte(), i.numpy()), X.byte().flip(0))


def as_torch(item):
    if isinstance(item, slice):
        return slice(item.start, item.stop, abs(item.step or 1))
    if isinstance(item, np.ndarray):
        return torch.tensor(item.astype(bool if item.dtype == bool else int))
    return item


@given(shapes(2, 4).filter(all), st.data())
def test_subscripts_are_pytorchs(shape, data):
    x = torch.arange(float(np.prod(shape))).reshape(shape)
    key = tuple(
        map(
            as_torch,
            data.draw(keys(shape).filter(lambda key: sum(item is ... for item in key) < 2)),
        )
    )
    try:
        want = x[key]
    except IndexError:
        with pytest.raises(IndexError):
            ixjit.getitem(x, key)
    else:
        if want.numel() > 0:
            assert_equal(ixjit.getitem(x, key), want)


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amin", "amax"])
def test_scatter_reduce_and_gather_are_pytorchs(reduce, include_self):
    i, values = torch.tensor([[[0, 2, 0], [1, 1, 1]]]), X + 1
    ours = {"sum": "add", "prod": "mul"}.get(reduce, reduce)
    result = ixjit.put_along_axis(
        X, i, values, 2, reduce=ours, include_self=include_self, broadcast=False
    )
    assert_equal(result, X.scatter_reduce(2, i, values, reduce, include_self=include_self))
    assert_equal(ixjit.take_along_axis(X, i, 2, broadcast=False), X.gather(2, i))


def test_a_warm_call_runs_no_python():
    weight, out, frames = torch.nn.Parameter(X), torch.empty(2, 3, 4), []
    with torch.no_grad():
        for profile in (None, lambda frame, event, _: event == "call" and frames.append(frame)):
            sys.setprofile(profile)
            ixjit.flip(weight), ixjit.flip(X, out=out)
            sys.setprofile(None)
    assert frames == []


def test_many_tensors_are_read_without_pytorchs_bindings():
    xs, asked = list(torch.arange(2000.0).reshape(1000, 2)), []

    class Listening(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            asked.append(function)
            return function(*args, **(kwargs or {}))

    assert_equal(ixjit.stack(xs), torch.stack(xs))
    with Listening():
        ixjit.stack(xs)
    assert len(asked) < 10


def flipped_batch(samples):
    return ixjit.flip(ixjit.stack(samples), 1)


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader")
def test_in_forked_data_loader_workers():
    samples = list(torch.arange(1 << 22).reshape(8, -1))
    flipped_batch(samples)
    loader = torch.utils.data.DataLoader(
        samples,
        2,
        collate_fn=flipped_batch,
        num_workers=2,
        multiprocessing_context="fork",
        timeout=120,
    )
    assert_equal(torch.cat(list(loader)), torch.stack(samples).flip(1))


def test_kernels_borrow_pytorchs_threads_where_that_is_safe():
    run_python("""
        import os, pathlib, signal, torch
        x = torch.arange(1 << 22).reshape(2048, -1)
        torch.set_num_threads(2)
        expected = x.T.contiguous().numpy()  # starts the workers that a forked child lacks

        def starts_our_threads(x):
            import ixjit
            ixjit.configure(threads=2)
            for _ in range(20):  # a repeated call may take a quicker way
                assert (ixjit.transpose(x).__array__() == expected).all()
            tasks = pathlib.Path("/proc/self/task").iterdir()
            return any((task / "comm").read_text() == "ixjit\\n" for task in tasks)

        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if starts_our_threads(x) else 1)
        assert os.wait()[1] == 0
        assert not starts_our_threads(x)
        loader = torch.utils.data.DataLoader(
            [x, x.numpy()], None, collate_fn=starts_our_threads, num_workers=1, timeout=60,
            multiprocessing_context="fork",
        )
        assert list(loader) == [False, False]
        assert starts_our_threads(x.numpy())
    """)


def test_borrowed_threads_take_the_callers_float_mode():
    denormals = torch.ones(1 << 22, dtype=torch.int32).view(torch.float32)
    double = ixjit.jit("x * 2")
    assert double(denormals).view(torch.int32).unique().tolist() == [2]
    torch.set_flush_denormal(True)
    try:
        assert double(denormals).view(torch.int32).unique().tolist() == [0]
    finally:
        torch.set_flush_denormal(False)
