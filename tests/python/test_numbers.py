"""Operators, dtypes and shapes inside a jitted function are those of the library."""

import numpy as np
import pytest
from libraries import NAMES, Library

import ixjit

TENTHS = np.arange(1, 200) / 10


@pytest.fixture(params=NAMES)
def library(request):
    return Library(request.param)


@pytest.mark.parametrize(
    ("values", "dtype", "expression"),
    [
        ([10], "uint8", "x - 128.0"),
        ([10, 255], "uint8", "x / 255"),
        ([10, 44], "uint8", "x == 300"),
        ([10, 255], "uint8", "x > -1"),
        ([100], "int16", "x * 1000.0"),
        ([True, False], "bool", "x + 1"),
        ([60000], "int32", "x * np.int64(100000)"),
        ([-7, 7], "int64", "x // 2 + x % -3"),
        ([0.1, 0.2], "float16", "x == 0.1"),
        ([0.9, 0.8], "bfloat16", "x >= 0.9"),
        ([-1e9, 0], "bfloat16", "x == -1e9"),
        *((TENTHS, dtype, f"x {sign} 0.1") for dtype in ("float16", "bfloat16") for sign in "+-*/"),
        (TENTHS, "float16", "0.3 - x"),
        (TENTHS, "bfloat16", "x * x.astype('f32')[3]"),
    ],
)
def test_as_without_the_decorator(library, values, dtype, expression):
    x = library.tensor(values, dtype)
    scope = {"np": np, "wide": library.tensor(library.values(x), "float32")}
    want = eval(expression.replace("x.astype('f32')", "wide"), scope | {"x": x})
    library.assert_same(ixjit.jit(eval(f"lambda x: {expression}", scope))(x), want)


def test_the_right_values():
    def run(function, value, dtype):
        return ixjit.jit(function)(np.array([value], dtype)).item()

    assert run(lambda x: x - 128.0, 10, "u1") == -118
    assert run(lambda x: x * 1000.0, 100, "i2") == 100_000
    assert run(lambda x: x + 1, True, "?") == 2
    assert run(lambda x: x * np.int64(100_000), 60_000, "i4") == 6_000_000_000
    assert run(lambda x: x == 0.1, 0.1, "f2")
    assert run(lambda x: x + np.finfo(x.dtype).eps, 1, "f2") == 1 + 2**-10


def test_integers_compare_by_value_in_numpy():
    signed, unsigned = np.array([-1, 2**62 + 1]), np.array([2**64 - 1, 2**62], np.uint64)
    got = ixjit.jit(lambda a, b: (a < b, b == a, b > -1))(signed, unsigned)
    assert [each.tolist() for each in got] == [[True, False], [False, False], [True, True]]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("x + 300", ValueError),
        ("x.__iadd__(1.5)", TypeError),
        ("x[:1].__iadd__(x)", ValueError),
        ("x.__setitem__(0, -1)", ValueError),
        ("x * np.longdouble(2)", TypeError),
        ("x.astype('i8')", TypeError),
        ("x.astype('u8')", TypeError),
        ("ixjit.maximum(x, 128.0)", TypeError),
    ],
)
def test_what_numpy_refuses_or_we_cannot_tell_is_refused(line, kind):
    with pytest.raises(kind) as caught:
        ixjit.jit(eval(f"lambda x: {line}"))(np.ones(2, np.uint8))
    assert isinstance(caught.value, ixjit.Error)


@pytest.mark.parametrize(
    ("spelling", "dtype"), [("f16", "f2"), ("f32", "f4"), ("f8", "f8"), ("i4", "i4"), (int, "i8")]
)
def test_spellings_of_astype(spelling, dtype):
    assert ixjit.jit(lambda x: x.astype(spelling))(np.ones(2)).dtype == dtype


def test_the_method_converts_as_numpy_and_our_spelling_saturates():
    got = ixjit.jit(lambda x: (x.astype(np.int8), x.astype("i16")))(np.array([200.0, 70000.0]))
    assert [each.tolist() for each in got] == [[-56, 112], [200, 32767]]


def test_dtype_shape_and_class_are_the_librarys(library):
    x, seen = library.tensor(np.ones((4, 5)), "float32"), []

    def look(x):
        match x:
            case library.tensor_class():
                matches = True
            case _:
                matches = False
        y = x * 2
        seen.append(
            [
                *(y.dtype is library.dtype("float32"), y.dtype in {library.dtype("float32")}),
                *(y.shape == [4, 5], y.shape == (4, 5), str(y.shape[1:]), matches),
                *(isinstance(y, library.tensor_class), isinstance(y[0, 0], library.tensor_class)),
                *(hasattr(y, name) for name in ("detach", "sum", "add_", "nothing")),
            ]
        )
        return x

    ixjit.jit(look)(x), look(x)
    assert seen[0] == seen[1]


def test_the_class_of_each_operand_counts():
    torch = pytest.importorskip("torch")
    scaled = ixjit.jit(lambda x: x * (2 if isinstance(x, torch.nn.Parameter) else 3))
    x = torch.ones(1)
    assert (scaled(x).item(), scaled(torch.nn.Parameter(x, False)).item()) == (3, 2)


@pytest.mark.parametrize(
    "use",
    ["torch.as_tensor(x)", "torch.tensor([x])", "torch.sin(x)", "torch.Tensor(x)", "x.device"],
)
def test_pytorchs_own_code_is_not_deceived(use):
    torch = pytest.importorskip("torch")
    with pytest.raises((TypeError, ValueError, RuntimeError)):
        ixjit.jit(eval(f"lambda x: {use}", {"torch": torch}))(torch.ones(2))


def test_a_comparison_of_type_is_refused():
    with pytest.raises(TypeError, match="isinstance"):
        ixjit.jit(lambda x: x if type(x) is np.ndarray else -x)(np.ones(2))


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_a_subclass_with_operators_of_its_own_is_refused():
    square = ixjit.jit(lambda x: x * x)
    assert square(np.ones((2, 2))).sum() == 4
    with pytest.raises(TypeError, match="matrix has operators of its own"):
        square(np.matrix(np.ones((2, 2))))
    assert ixjit.jit(lambda x: ixjit.flip(x))(np.matrix([[1, 2]])).tolist() == [[2, 1]]


def test_numbers_alone_take_the_librarys_default_dtype(library):
    m = library.tensor([True, False])
    want = library.dtype("float64" if library.name == "numpy" else "float32")
    assert ixjit.where(m, 0.0, -1e9).dtype == want
    assert ixjit.jit(lambda m: ixjit.where(m, a=1, b=0.5))(m).dtype == want
    assert ixjit.jit("where(m, 0., -1e9)")(m).dtype == library.dtype("float64")


def test_a_change_of_the_default_dtype_is_followed():
    torch = pytest.importorskip("torch")
    halved, i = ixjit.jit(lambda i: i / 2), torch.arange(2)
    try:
        for dtype in (torch.float32, torch.float64):
            torch.set_default_dtype(dtype)
            assert halved(i).dtype == ixjit.where(i > 0, 1.0, 0.0).dtype == dtype
    finally:
        torch.set_default_dtype(torch.float32)


def test_pytorch_divides_a_number_by_way_of_the_reciprocal():
    x = Library("torch").tensor(TENTHS, "float32")
    assert ixjit.jit(lambda x: 3.3 / x)(x).tolist() == (3.3 / x).tolist()


def test_paddle_gets_no_u16():
    x = Library("paddle").tensor([1.0])
    with pytest.raises(TypeError, match="u16"):
        ixjit.astype(x, "u16")


def test_jax_promotes_by_its_own_rules():
    jax = pytest.importorskip("jax")

    def body(x):
        return x * 1.5, x / 2, x + jax.numpy.arange(3.0), x * isinstance(x, jax.Array)

    x = jax.numpy.arange(3, dtype="int16")
    for got, want in zip(ixjit.jit(body)(x), body(x), strict=True):
        assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("sign", ["//", "%"])
@pytest.mark.parametrize(("a", "b"), [("x", "y"), (100.1, "y"), ("x", 0.3), ("x", "y[99]")])
def test_floor_division_of_16_bit_floats_rounds_as_the_library(library, dtype, sign, a, b):
    if (library.name, sign) == ("paddle", "%"):
        dtype = "float32"  # it has no 16-bit remainder on the CPU
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, 1.0, -1.0, 6e4, np.inf, -np.inf, 1e-4]
    x = [*np.repeat(edges, len(edges)), *random.normal(0, 100, 960)]
    y = [*np.tile(edges, len(edges)), *random.normal(0, 1, 960)]
    operands = library.tensor(x, dtype), library.tensor(y, dtype)
    function = eval(f"lambda x, y: {a} {sign} {b}")
    library.assert_same(ixjit.jit(function)(*operands), function(*operands))
