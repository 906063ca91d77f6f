"""Paddle's tensors, habits and autograd."""

import numpy as np
import pytest

import ixjit

paddle = pytest.importorskip("paddle")
paddle.set_device("cpu")

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
X = paddle.to_tensor(VALUES)


def assert_equal(got, want):
    assert isinstance(got, paddle.Tensor)
    assert got.stop_gradient
    np.testing.assert_array_equal(got.numpy(), np.asarray(want), strict=True)


def leaves(*values):
    return [paddle.to_tensor(each, "float64", stop_gradient=False) for each in values]


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "float16", "bfloat16", "complex64", "float8_e4m3fn"]
)
def test_each_dtype_comes_back(name):
    x = X.astype(name)
    result = ixjit.flip(x, 0)
    assert result.dtype == x.dtype
    assert_equal(result, x.numpy()[::-1])
    assert ixjit.jit(lambda x, dtype: ixjit.full([1], 1, dtype))(X, x.dtype).dtype == x.dtype


@pytest.mark.parametrize("key", [np.s_[1, 1, 1], np.s_[:0], np.s_[1:, ::2, 1:3], np.s_[:, ::-1]])
def test_views(key):
    assert_equal(ixjit.transpose(X[key]), VALUES[key].T)


def test_out_is_written_in_place_and_counted():
    whole = paddle.zeros([2, 2, 3, 4])
    out = whole[1]
    version = out.inplace_version
    assert ixjit.copy(X, out=out) is out
    assert_equal(whole[1], VALUES)
    assert out.inplace_version > version


def test_a_sparse_tensor_is_refused():
    with pytest.raises(TypeError, match="sparse"):
        ixjit.copy(X.to_sparse_coo(3))


def test_a_lod_tensor_is_refused_with_what_to_pass():
    x = paddle.base.create_lod_tensor(VALUES.reshape(6, 4), [[3, 3]], paddle.CPUPlace())
    for call in (ixjit.copy, ixjit.jit(lambda x: x[1:]), lambda x: ixjit.concat([X[0], x])):
        with pytest.raises(TypeError, match=r"LoD.* paddle\.to_tensor\(x\) .*x\.lod\(\)\[-1\]"):
            call(x)
    rows, offsets = paddle.to_tensor(x), paddle.to_tensor(x.lod()[-1])
    assert_equal(ixjit.segment_reduce(rows, offsets), VALUES.sum(1))


@pytest.mark.parametrize("exponent", [-1, np.int8(-128), 2**31])
def test_an_integer_power_on_which_paddle_would_hang_is_refused(exponent):
    with pytest.raises(ixjit.Error, match=r"a \*\* b"):
        ixjit.jit(lambda x: x**exponent)(X.astype("int32"))


def test_operations_are_paddles():
    i = paddle.to_tensor([3, 0])
    assert_equal(ixjit.jit("x[0, :, i]")(X, i), X[0, :, i])
    assert_equal(ixjit.reshape(X, X.shape[::-1]), X.reshape([4, 3, 2]))
    bounds = {"axes": [1, 2], "starts": [-2, 1], "ends": [2**31 - 1, -1]}
    assert_equal(ixjit.slice(X, **bounds), paddle.slice(X, **bounds))
    along = paddle.to_tensor([[[0, 2, 0, 1]]])
    for reduce in ("assign", "add", "mul", "mean", "amin", "amax"):
        want = paddle.put_along_axis(X, along, X[:, :1] + 2, 1, reduce)
        assert_equal(ixjit.put_along_axis(X, along, X[:, :1] + 2, 1, reduce=reduce), want)


def test_backward():
    x, weights = leaves([1, 2, 3], [4, 5, 6])
    i = paddle.to_tensor([2, 0, 2])
    rows, unused, positions = ixjit.jit("(x[i] * w, -x, nonzero(i > 0)[0])")(x, i, weights)
    assert (rows.stop_gradient, unused.stop_gradient, positions.stop_gradient) == (
        False,
        False,
        True,
    )
    rows.sum().backward()
    assert (x.grad.tolist(), weights.grad.tolist()) == ([5, 0, 10], [3, 1, 3])


def test_grad_for_some_of_the_operands():
    x, weights = leaves([1, 2], [4, 5])
    for wanted, expected in ((x, [8, 10]), (weights, [2, 4])):
        product = ixjit.jit("x * w")(x * 2, weights)
        assert paddle.grad(product.sum(), wanted)[0].tolist() == expected
    assert (x.grad, weights.grad) == (None, None)


def test_double_backward():
    (x,) = leaves([1, 2, 3])
    cubes = ixjit.jit("x[i] * x[i] * x[i]")(x, paddle.to_tensor([2, 0, 2]))
    (first,) = paddle.grad(cubes.sum(), x, create_graph=True)
    (second,) = paddle.grad(first.sum(), x)
    assert (first.tolist(), second.tolist()) == ([3, 0, 54], [6, 0, 36])


def test_a_gradient_is_never_lost_silently():
    (x,) = leaves([1, 2, 3])
    with pytest.raises(ValueError, match="autograd"):
        ixjit.flip(x, out=x)
    with paddle.no_grad():
        assert ixjit.flip(x).stop_gradient
    i = paddle.to_tensor([0, 1])
    result = ixjit.take(x, i)
    ixjit.flip(i, out=i)
    with pytest.raises(OSError, match="in place"):  # how Paddle reports a failed backward
        result.sum().backward()


flipped_rows = ixjit.jit(lambda x, i: ixjit.flip(x[i] * 2, 1))


class Static(paddle.nn.Layer):
    def forward(self, x, i):
        rows = flipped_rows(x.sin(), i) + ixjit.take(x, i, 0)
        return (rows * ixjit.roll(rows, x.shape[0], 0)).sum()


def in_paddle(x, i):
    rows = (x.sin()[i] * 2).flip(1) + x[i]
    return (rows * rows.roll(x.shape[0], 0)).sum()


def test_to_static_with_changing_shapes():
    static = paddle.jit.to_static(Static(), backend=None)
    for n in (4, 5, 6, 7, 4):
        x, i = paddle.randn([n, 3]), paddle.randint(0, n, [n + 2])
        x.stop_gradient = False
        outcomes = []
        for f in (static, in_paddle):
            x.clear_gradient(False)
            (y := f(x, i)).backward()
            outcomes.append([float(y), *x.grad.flatten().tolist()])
        assert outcomes[0] == pytest.approx(outcomes[1], rel=1e-4, abs=1e-4)


def test_a_whole_static_graph_is_refused():
    static = paddle.jit.to_static(Static(), full_graph=True, backend=None)
    with pytest.raises(TypeError, match="static graph of Paddle's cannot hold an ixjit call"):
        static(paddle.ones([2, 3]), paddle.to_tensor([1]))


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
@pytest.mark.parametrize(("ours", "theirs"), [("u32", "uint32"), ("u64", "uint64"), ("i8", "int8")])
def test_its_allocator_serves_every_dtype(shape, ours, theirs):
    from ixjit._libraries.paddle import empty_on

    made = empty_on(paddle.CPUPlace(), shape, ours)
    assert (made.dtype, tuple(made.shape)) == (getattr(paddle, theirs), shape)
