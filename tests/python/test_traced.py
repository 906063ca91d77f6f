"""What a value inside a jitted function can and cannot do."""

import numpy as np
import pytest
from judge import assert_same

import ixjit

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "expression",
    [
        lambda x: x.T,
        lambda x: x.reshape(4, -1),
        lambda x: x.reshape((x.ndim, -1)),
        lambda x: x.swapaxes(0, 2),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(float),
        lambda x: (x > 5).astype(x.dtype),
        lambda x: x[len(x) - 1, range(2)],
        lambda x: list(x),
        lambda x: np.float32(2) * x - 1 / (1 + x),
        lambda x: x[(x > 3) & ~(x == 7)],
    ],
)
def test_behaves_as_an_array_does(expression):
    assert_same(ixjit.jit(expression)(X), expression(X))


def test_permute():
    assert_same(ixjit.jit(lambda x: x.permute(2, 0, 1))(X), X.transpose(2, 0, 1))


def test_shape_and_dtype():
    seen = []
    ixjit.jit(lambda x: seen.extend([x.dtype, x.shape, x[x > 0].shape]) or x).infer(X)
    dtype, shape, masked = seen
    assert (shape, str(masked)) == ((2, 3, 4), "(?,)")
    assert dtype is X.dtype

    ixjit.jit(lambda x: seen.append(x.dtype) or x * 1.5).infer("f32[2]")
    dtype = seen[-1]
    assert str(dtype) == "f32"
    assert dtype == np.float32 and dtype == X.dtype and dtype == "float32"
    assert dtype != np.float64 and dtype != "add" and dtype != 3


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("y[: x.shape[0]]", "i32[?,4]"),
        ("y[x.shape[0]]", "i32[4]"),
        ("y[-(x.shape[0] // 2) :]", "i32[?,4]"),
        ("y[: y[y > 0].shape[0]]", "i32[?,4]"),
        ("x.reshape(2 * x.shape[0], 2)", "f32[?,2]"),
        ("broadcast_to(y[0], x.shape)", "i32[?,4]"),
        ("pad(y, [(0, 0), (0, 8 - x.shape[0])], value=x.shape[0])", "i32[8,?]"),
        ("x / x.shape[0]", "f32[?,4]"),
        ("x.shape[0] > y", "bool[8,4]"),
        ("minimum(y, x.shape[0] - 1)", "i32[8,4]"),
    ],
)
def test_infer_follows_an_unknown_extent_as_the_text_form_does(expression, expected):
    text = f"lambda x, y: {expression}"
    for body in (text, eval(text, dict(vars(ixjit)))):
        assert str(ixjit.jit(body).infer("f32[?,4]", "i32[8,4]")) == f"[{expected}]"


@pytest.mark.parametrize("use", [bool, int, range, lambda n: n == 1, lambda n: min(n, 8)])
def test_python_cannot_use_an_unknown_extent(use):
    with pytest.raises(ixjit.Error, match="every extent known"):
        ixjit.jit(lambda x: use(x.shape[0])).infer("f32[?]")


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (lambda x: x if x[0, 0, 0] > 0 else -x, "ixjit.where"),
        (lambda x: int(x[0, 0, 0]), "no Python number"),
        (np.sort, "np.sort"),
        (np.asarray, "like=x"),
        (lambda x: x + X, "pass it in"),
        (lambda x: X * x, "pass it in"),
        (lambda x: X, "pass it in"),
        (lambda x: X[x.astype("i64")], "pass it in"),
        (lambda x: x + ixjit.flip(X), "pass it in"),
    ],
)
def test_misuse_says_what_to_write(body, advice):
    with pytest.raises(TypeError, match=advice):
        ixjit.jit(body)(X)


def test_the_transpose_method_is_the_librarys():
    with pytest.raises(ValueError, match="all 3 of its axes"):
        ixjit.jit(lambda x: x.transpose(0, 1))(X)


def test_out_is_refused_inside():
    with pytest.raises(ValueError, match="outermost"):
        ixjit.jit(lambda x: ixjit.flip(x, out=x))(X)


def test_is_useless_once_its_call_has_ended():
    def escape(x):
        raise LookupError(x)

    with pytest.raises(LookupError) as raised:
        ixjit.jit(escape)(X)
    kept = raised.value.args
    for use in (
        lambda: kept[0] + 1,
        lambda: ixjit.flip(kept[0]),
        lambda: ixjit.jit(lambda x: x + kept[0])(X),
    ):
        with pytest.raises(TypeError, match="traced value"):
            use()


def test_vjp_needs_a_function_around_it():
    with pytest.raises(ValueError, match="inside a jitted function"):
        ixjit.vjp(X[0], [X], X[0])
