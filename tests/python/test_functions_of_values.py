"""`exp`, `log`, roundings, powers, shifts and casts of bits, beside NumPy."""

import numpy as np
import pytest
from judge import assert_same

import ixjit

ml_dtypes = pytest.importorskip("ml_dtypes")
pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)
EDGES = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 88.72, 88.73, -103.9, -104, 709.78, -745.1]


def floats(dtype):
    """Any bits at all, and then many near each edge."""
    any_bits = np.frombuffer(RANDOM.bytes(100_000 * np.dtype(dtype).itemsize), dtype)
    near = [RANDOM.uniform(-750, 750, 50_000), RANDOM.uniform(0.5, 2, 50_000), EDGES]
    return np.concatenate([any_bits, *(np.array(each, dtype) for each in near)])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log"])
def test_exponentials_are_within_two_ulp(name, dtype):
    x = floats(dtype)
    got, exact = getattr(ixjit, name)(x), getattr(np, name)(x.astype(np.longdouble))
    rounded = exact.astype(dtype)
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~is_finite], rounded[~is_finite])
    assert np.all(abs(got - exact)[is_finite] <= 2 * np.spacing(abs(rounded[is_finite])))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["sqrt", "abs", "floor", "ceil", "round"])
def test_exact_functions_are_numpys(name, dtype):
    x = np.concatenate([floats(dtype), np.arange(-9, 9, 0.5, dtype)])
    got, want = getattr(ixjit, name)(x), getattr(np, name)(x)
    np.testing.assert_array_equal(got, want, strict=True)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers_have_a_modulus_and_are_rounded_by_parts(dtype):
    parts = floats(np.finfo(dtype).dtype)[:-1]
    z = np.concatenate([parts.view(dtype), np.array([0, complex(np.nan, np.inf)], dtype)])
    tiny = 2 * np.finfo(dtype).smallest_subnormal
    np.testing.assert_allclose(
        ixjit.abs(z), np.hypot(z.real, z.imag), 3 * np.finfo(dtype).eps, tiny
    )
    np.testing.assert_array_equal(ixjit.round(z).view(parts.dtype), np.round(z.view(parts.dtype)))


@pytest.mark.parametrize("exponent", [-3, -1, 0, 1, 2, 2.0, 5, 0.5])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_powers(dtype, exponent):
    x = RANDOM.uniform(0.1, 3, 1000).astype(dtype)
    if exponent == 0.5 and dtype == "complex128":
        x = x.real
    got = ixjit.jit(f"x ** {exponent}")(x)
    np.testing.assert_allclose(got, x**exponent, 4 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("x ** 0.3", ValueError),
        ("x ** x", TypeError),
        ("2 ** x", TypeError),
        ("i ** -1", ValueError),
    ],
)
def test_other_powers_are_refused(text, kind):
    with pytest.raises(kind, match=r"a \*\* b"):
        ixjit.jit(f"lambda x, i: {text}")(np.ones(2), np.ones(2, int))


def test_a_bound_beyond_the_dtype_clips_nothing():
    x = np.array([0, 7, 255], np.uint8)
    assert_same(ixjit.clip(x, -5, 300), x)
    assert_same(ixjit.clip(x, high=6), np.array([0, 6, 6], np.uint8))


@pytest.mark.parametrize(
    ("name", "dtype"), [("f8e4m3fn", "float8_e4m3fn"), ("f8e5m2", "float8_e5m2")]
)
def test_eight_bit_floats_convert_as_ml_dtypes_does(name, dtype):
    small = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, dtype))
    np.testing.assert_array_equal(ixjit.astype(small, "f32"), small.astype(np.float32))
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for x in (halves, floats("float32"), np.arange(-600, 600, dtype=np.int32)):
        got, want = ixjit.astype(x, name), x.astype(np.float32).astype(small.dtype)
        is_nan = np.isnan(want.astype(np.float32))
        np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), is_nan)
        np.testing.assert_array_equal(got.view(np.uint8)[~is_nan], want.view(np.uint8)[~is_nan])
