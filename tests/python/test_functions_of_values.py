"""`exp`, `log`, roundings, powers, shifts and casts of bits, beside NumPy."""

from fractions import Fraction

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


@pytest.mark.parametrize("exponent", [3, 10, 300, 1001, -2, -3, -300])
def test_a_power_of_f64_is_within_an_ulp_over_its_whole_range(exponent):
    x = 2 ** (RANDOM.uniform(-1020, 1020, 200) / exponent) * RANDOM.choice([-1, 1], 200)
    exact = np.array([float(Fraction(each) ** exponent) for each in x])
    np.testing.assert_array_max_ulp(ixjit.jit(f"x ** {exponent}")(x), exact, 1)


@pytest.mark.parametrize("exponent", [3, 4, -2, -3, -1030, 2**40 + 1, -(2**40)])
def test_a_power_of_f64_is_right_at_the_edges(exponent):
    x = np.array([0, np.inf, np.nan, 1, 2, 0.5, 1e155, 1e-105, 1.7e308, 5e-324, 1 + 2**-33])
    x = np.concatenate([x, -x])
    got, want = (
        ixjit.jit(f"x ** {exponent}")(x),
        (x.astype(np.longdouble) ** exponent).astype(float),
    )
    np.testing.assert_allclose(got, want, 2**-52, 1e-323)
    np.testing.assert_array_equal(np.signbit(got[x == x]), np.signbit(want[x == x]))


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


def test_a_power_with_a_modulus_is_refused():
    with pytest.raises(ixjit.Error, match=r"a \*\* b % m"):
        ixjit.jit(lambda x: pow(x, 2, 5))(np.arange(3))


@pytest.mark.parametrize("count", [8, 200, 300, -1, -300, 2**70])
def test_a_count_outside_the_width_shifts_everything_out(count):
    for x in (np.array([0, 1, 255], np.uint8), np.array([-128, -1, 127], np.int8)):
        assert_same(ixjit.jit(f"x << {count}")(x), np.zeros_like(x))
        assert_same(ixjit.jit(f"x >> {count}")(x), -(x < 0).astype(x.dtype))


@pytest.mark.parametrize("dtype", ["uint16", "float32", "int64", "complex128"])
@pytest.mark.parametrize(
    "cut", ["x[:, :32]", "x[i, 16:48]", "x[i][:, 3:35]", "x[::-1, 31::-1]", "x[:, :64:2]"]
)
def test_a_widening_bitcast_is_numpys_view(cut, dtype):
    """Whether or not its parts are neighbours, and its rows a whole number of elements apart."""
    function = ixjit.jit(f"lambda x, i: bitcast({cut}, '{dtype}')")
    i = RANDOM.integers(0, 50, 70)
    for width in (80, 67):
        x = RANDOM.integers(0, 256, (50, width), np.uint8)
        want = np.ascontiguousarray(eval(cut, {"x": x, "i": i}))
        assert_same(function(x, i).view(np.uint8), want)


@pytest.mark.parametrize(
    "rows",
    [
        "astype((r := p[i])[:,:-8], 'f32') * bitcast(r[:,-8:-4], 'f32') + bitcast(r[:,-4:], 'f32')",
        "(astype(p[:, :-8], 'f32') * bitcast(p[:, -8:-4], 'f32') + bitcast(p[:, -4:], 'f32'))[i]",
        "astype(p[i, :-8], 'f32') * (s := bitcast(p, 'f32'))[i, -2:-1] + s[i, -1:]",
    ],
)
def test_a_bag_of_packed_rows_is_one_fold(rows):
    bag = ixjit.jit(f"lambda p, i, w, o: segment_reduce(({rows}) * w[:, None], o)")
    assert bag.plan("u8[100000,72]", "i64[160000]", "f32[160000]", "i64[4097]").kernels == 1
    codes = RANDOM.integers(0, 256, (100, 64), np.uint8)
    ends = RANDOM.integers(-4, 5, (100, 2)).astype(np.float32)
    i, w = RANDOM.integers(0, 100, 60), RANDOM.integers(-4, 5, 60).astype(np.float32)
    want = ((codes * ends[:, :1] + ends[:, 1:])[i] * w[:, None]).reshape(6, 10, 64).sum(1)
    got = bag(np.hstack([codes, ends.view(np.uint8)]), i, w, np.arange(0, 61, 10))
    np.testing.assert_array_equal(got, want, strict=True)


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
