"""JAX's arrays, its 32-bit default and its tracers."""

import numpy as np
import pytest

import ixjit

jax = pytest.importorskip("jax")
jnp = jax.numpy

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)
X = jnp.asarray(VALUES)


def assert_equal(got, want):
    assert isinstance(got, jax.Array)
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


@pytest.mark.parametrize(
    "name", ["bool_", "uint8", "float16", "bfloat16", "complex64", "float8_e5m2"]
)
def test_each_dtype_comes_back(name):
    values = VALUES.astype(getattr(jnp, name))
    assert_equal(ixjit.transpose(jnp.asarray(values)), values.T)


def test_odd_shapes_and_dtype_objects():
    assert_equal(ixjit.getitem(X, (1, 1)), VALUES[1, 1])
    assert_equal(ixjit.flip(X[:0]), VALUES[:0])
    assert_equal(ixjit.astype(X, jnp.bfloat16), VALUES.astype(jnp.bfloat16))


def test_is_never_out():
    with pytest.raises(ValueError, match="immutable"):
        ixjit.flip(X, out=X)
    assert_equal(X, VALUES)


def test_positions_and_counts_become_int32():
    m = X > 8
    assert_equal(ixjit.nonzero(m)[1], np.array([1, 2, 3], np.int32))
    assert_equal(ixjit.compact(X, m, 2)[1], np.int32(3))
    with pytest.raises(TypeError, match="does not fit"):
        ixjit.jit("nonzero(m)[0] + 4000000000")(m)


@pytest.mark.parametrize("dtype", ["i64", "f64"])
def test_other_64_bit_results_need_x64(dtype):
    with pytest.raises(TypeError, match="jax_enable_x64"):
        ixjit.astype(X, dtype)
    with jax.enable_x64(True):
        assert ixjit.astype(X, dtype).dtype.itemsize == 8


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.jacrev])
def test_under_tracing_the_error_says_what_to_do(transform):
    with pytest.raises(TypeError, match="pure_callback"):
        transform(lambda x: ixjit.flip(x))(X)


def test_pure_callback_works():
    flipped = jax.jit(lambda x: jax.pure_callback(lambda x: ixjit.flip(np.asarray(x)), x, x))
    assert_equal(flipped(X), VALUES[::-1, ::-1])
