import math
import os

import numpy as np
import pytest
import skimage.data


def test_a_photograph_is_cropped_flipped_and_transposed(ixjit):
    photo = skimage.data.astronaut()
    expected = np.transpose(photo[16:240, 16:240, ::-1], [2, 0, 1])
    ixjit.check("transpose(x[16:240, 16:240, ::-1], [2, 0, 1])", expected, x=photo)


def test_operands_are_matched_by_name_not_by_order(ixjit, x):
    i = np.array([3, -1, 0], dtype=np.int16)
    ixjit.check("x[i, ::2]", x[i, ::2], i=i, x=x)


def test_an_expression_may_have_no_operands(ixjit):
    ixjit.check("arange(5)", np.arange(5, dtype=np.int64))


def test_an_expression_may_start_with_a_minus(ixjit, x):
    ixjit.check("-x[1]", -x[1], x=x)


def test_a_shape_may_depend_on_data(ixjit, x):
    ixjit.check("x[x > 17]", x[x > 17], x=x)


def test_each_result_goes_to_its_own_file(ixjit, x):
    ixjit("run", "-o", "a.npy", "split(x, [2, 4], axis=1)", "-o", "b.npy", "x=x.npy")
    np.testing.assert_array_equal(np.load("a.npy"), x[:, :2], strict=True)
    np.testing.assert_array_equal(np.load("b.npy"), x[:, 2:], strict=True)


def test_a_bad_index_is_a_failure_that_names_it(ixjit, x):
    np.save("i.npy", [0, 77])
    message = ixjit.refusal("run", "take(x, i, axis=0)", "x=x.npy", "i=i.npy", "-o", "out.npy")
    assert "77" in message
    assert "extent 4" in message


def test_a_syntax_error_is_a_failure_that_points_at_its_column(ixjit, x):
    assert "column" in ixjit.refusal("run", "x[1:", "x=x.npy", "-o", "out.npy")


def test_the_cuda_back_end_runs_on_the_stand_in_for_the_driver(ixjit, x, nvrtc, monkeypatch):
    stand_in = ixjit.program.parents[1] / "stand-in"
    np.save("i.npy", [2, 0])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_in), prepend=os.pathsep)
    ixjit("run", "x[i].T", "x=x.npy", "i=i.npy", "-o", "out.npy", "--device", "cuda")
    np.testing.assert_array_equal(np.load("out.npy"), x[[2, 0]].T, strict=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Usage"),
        ("frobnicate", "frobnicate"),
        ("run -o out.npy", "expression"),
        ("run x x.npy -o out.npy", "x=images.npy"),
        ("run x x= -o out.npy", "x=images.npy"),
        ("run x[i] x=x.npy -o out.npy", "operand i is missing"),
        ("run x[:n] x=x.npy n=2 -o out.npy", "write 2 in the expression"),
        ("run x x=x.npy y=x.npy -o out.npy", "no operand y; it takes x"),
        ("run x x=x.npy x=x.npy -o out.npy", "operand x is given twice"),
        ("run x x=x.npy -o out.npy -o more.npy", "needs 1 -o, not 2"),
        ("run split(x,2) x=x.npy -o out.npy", "needs 2 -o, not 1"),
        ("run split(x,2) x=x.npy -o out.npy -o ./out.npy", "the same file"),
        ("run x x=x.npy -o out.npy --device tpu", "'tpu' is not a device"),
        ("run x x=x.npy -o out.npy --fast", "--fast"),
    ],
)
def test_wrong_usage_has_status_2(ixjit, x, arguments, cause):
    assert cause in ixjit.refusal(*arguments.split(), status=2)
    assert os.listdir() == ["x.npy"]


@pytest.mark.parametrize("subcommand", ["", "run", "explain", "bench", "info"])
def test_help_shows_examples(ixjit, subcommand):
    assert f"Examples:\n  ixjit {subcommand}" in ixjit.text(*subcommand.split(), "--help")


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (40,), (2, 3, 4), (2000,), (7, 20, 30)])
def test_a_result_with_no_output_is_printed_as_numpy_does(ixjit, shape):
    array = np.arange(math.prod(shape)).reshape(shape) - 3
    np.save("x.npy", array)
    assert ixjit.text("run", "x", "x=x.npy") == f"i64[{','.join(map(str, shape))}]\n{array}\n"


def test_every_kind_of_dtype_is_printed(ixjit):
    np.save("x.npy", np.array([0.1, -2, np.inf], np.float32))
    text = ixjit.text(
        "run", "[x, astype(x, 'bf16'), x > 0, astype(x[:2], 'c64') * 1j + 1]", "x=x.npy"
    )
    assert text.split("\n\n") == [
        "f32[3]\n[0.1 -2. inf]",
        "bf16[3]\n[0.1001    -2.    inf]",
        "bool[3]\n[ True False  True]",
        "c64[2]\n[1.+0.1j  1.-2.j]\n",
    ]


def test_info_shows_the_settings_in_force(ixjit, monkeypatch):
    monkeypatch.setenv("IXJIT_THREADS", "37")
    info = ixjit.text("info")
    assert ixjit.text("--version").split()[1] in info
    assert "LLVM" in info
    assert any("threads" in line.lower() and "37" in line for line in info.splitlines())


def test_output_that_cannot_be_printed_is_a_failure(ixjit):
    with open("/dev/full", "wb") as full:
        assert "No space left" in ixjit.refusal("info", stdout=full)
