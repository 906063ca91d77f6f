import io
import pickle
import random
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
COPY = ["run", "copy(x)", "x=in.npy", "-o", "out.npy"]


def saved(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(text)) + text.encode() + data


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': True, 'shape': {shape}}}")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", CODES)
def test_every_dtype_in_both_byte_orders(ixjit, code, order):
    values = np.arange(15).reshape(3, 5) * 7 % 11
    native = (values * (1 + 2j) if code[0] == "c" else values).astype(code)
    ixjit.check("x[::-1]", native[::-1], x=native.astype(order + code))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (2, 3, 4), (1,) * 30 + (2, 3)])
def test_the_output_is_the_file_that_numpy_would_write(ixjit, shape, order):
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    ixjit.check("copy(x)", array, x=array.copy(order))
    written = Path("result.npy").read_bytes()
    assert written.split() == saved(array).split()  # NumPy pads its header further.
    assert (len(written) - array.nbytes) % 64 == 0


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_format_version(ixjit, x, version):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, x, version=version)
    ixjit(*COPY)
    np.testing.assert_array_equal(np.load("out.npy"), x, strict=True)


def test_a_header_from_another_writer_and_a_second_array_after_the_first(ixjit):
    header = '{"shape":(2L,),"fortran_order":False,"descr":"=u1"}'
    Path("in.npy").write_bytes(with_header(header, b"\5\6") + saved(np.zeros(3)))
    ixjit(*COPY)
    assert np.load("out.npy").tolist() == [5, 6]


def test_a_pipe_is_read_once_for_two_operands(ixjit, x):
    ixjit("run", "concat([a, b])", "a=-", "b=-", "-o", "out.npy", input=saved(x))
    np.testing.assert_array_equal(np.load("out.npy"), np.concatenate([x, x]))


def test_a_pipe_that_ends_early_is_truncated(ixjit, x):
    assert "truncated" in ixjit.refusal("run", "x", "x=-", "-o", "out.npy", input=saved(x)[:-1])


BAD_FILES = {
    "empty": (b"", "empty"),
    "text": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "pickle": (pickle.dumps([1]), "a pickle"),
    "float8": (saved(np.zeros(2, "V1")), "saves float8"),
    "cut in magic": (b"\x93NU", "truncated"),
    "cut in header": (saved(np.zeros(3))[:40], "truncated"),
    "cut in data": (saved(np.zeros(3))[:-1], "takes 24 bytes, but only 23"),
    "structured": (saved(np.zeros(2, [("a", "i4"), ("b", "f4")])), "structured"),
    "objects": (saved(np.array([{}, 1], object)), "objects"),
    "strings": (saved(np.array(["ab"])), "strings"),
    "dates": (saved(np.array(["2020-01-01"], "M8[D]")), "dates"),
    "void": (saved(np.zeros(2, "V2")), "raw bytes"),
    "long double": (saved(np.zeros(2, np.longdouble)), "long double"),
    "future version": (b"\x93NUMPY\x04\x00" + bytes(64), "version 4.0"),
    "huge header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "4294967295"),
    "no shape": (with_header("{'descr': '<f4', 'fortran_order': False}"), "lacks"),
    "open string": (with_header("{'descr"), "damaged"),
    "nested": (with_shape("(" * 100_000), "damaged"),
    "negative extent": (with_shape("(-1,)"), "damaged"),
    "extent past 64 bits": (with_shape(f"({2**64},)"), "damaged"),
    "size that wraps to zero": (with_shape(f"({2**32}, {2**32})"), "63 bits"),
    "size of petabytes": (with_shape(f"({2**50},)"), "truncated"),
    "rank 33": (with_shape((1,) * 33), "rank 33"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(ixjit, case):
    contents, cause = BAD_FILES[case]
    Path("in.npy").write_bytes(contents)
    message = ixjit.refusal(*COPY)
    assert message.startswith("ixjit: in.npy: ")
    assert cause in message
    assert not Path("out.npy").exists()


def test_a_missing_file_and_a_folder(ixjit):
    assert "in.npy: cannot read it: No such file" in ixjit.refusal(*COPY)
    Path("in.npy").mkdir()
    assert "in.npy: cannot read it: Is a directory" in ixjit.refusal(*COPY)


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_is_refused_or_read_as_numpy_reads_it(ixjit, x):
    choose = random.Random(1)
    for _ in range(60):
        contents = bytearray(saved(x))
        contents[choose.randrange(72)] = choose.choice(b"0129(),:'<>fiu \0\xff")
        Path("in.npy").write_bytes(contents)
        done = subprocess.run([ixjit.program, *COPY], capture_output=True)
        if done.returncode == 0:
            np.testing.assert_array_equal(np.load("out.npy"), np.load("in.npy"))
        else:
            assert (done.returncode, done.stderr[:15]) == (1, b"ixjit: in.npy: "), contents


def test_a_result_that_the_format_cannot_name(ixjit, x):
    message = ixjit.refusal("run", "astype(x, 'bf16')", "x=x.npy", "-o", "out.npy")
    assert "out.npy: the .npy format has no name for bf16" in message
