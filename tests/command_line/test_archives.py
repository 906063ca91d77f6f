"""`.npz` and `.safetensors` files, against NumPy and the safetensors package."""

import io
import json
import os
import struct
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save, save_file

TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)
OLD = {"layer.0:weight": TABLE, "flags": np.array([True, False, True]), "none": np.zeros((0, 2))}
WRITERS = {
    "stored.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "model.safetensors": lambda path, arrays: save_file(arrays, path, {"format": "pt"}),
}


def load(path):
    return dict(np.load(path)) if path.endswith(".npz") else load_file(path)


@pytest.fixture(params=WRITERS)
def archive(request, ixjit):
    WRITERS[request.param](request.param, OLD)
    return request.param


def test_writing_a_key_keeps_the_others(ixjit, archive):
    outputs = ["-o", f"{archive}:turned", "-o", f"{archive}:flags"]
    ixjit("run", "[x.T, ~m]", f"x={archive}:layer.0:weight", f"m={archive}:flags", *outputs)
    np.testing.assert_equal(load(archive), OLD | {"turned": TABLE.T, "flags": ~OLD["flags"]})
    if archive.endswith(".safetensors"):
        assert safetensors.safe_open(archive, "np").metadata() == {"format": "pt"}


@pytest.mark.parametrize("output", ["o.npz", "o.npz --compress", "o.safetensors"])
def test_several_results_go_to_one_file(ixjit, x, output):
    ixjit("run", "split(x, 2)", "x=x.npy", "-o", *output.split())
    np.testing.assert_equal(load(output.split()[0]), {"arr_0": x[:2], "arr_1": x[2:]})
    if "npz" in output:
        assert zipfile.ZipFile("o.npz").infolist()[0].compress_type == 8 * ("compress" in output)


def test_the_key_may_be_left_out_only_if_there_is_one(ixjit, archive):
    assert "its keys are" in ixjit.refusal("run", "x", f"x={archive}")
    assert "no tensor 'bias'" in ixjit.refusal("run", "x", f"x={archive}:bias")
    WRITERS[archive](archive, {"only": TABLE})
    assert ixjit.text("run", "x[1, 2]", f"x={archive}") == "f32[]\n6.\n"
    assert ixjit.text("explain", "x.T", f"x={archive}") == ixjit.text(
        "explain", "x.T", "x=f32[3,4]"
    )


@pytest.mark.parametrize(
    ("ours", "code", "dtype"),
    [
        ("bf16", "BF16", ml_dtypes.bfloat16),
        ("f8e4m3fn", "F8_E4M3", ml_dtypes.float8_e4m3fn),
        ("f8e5m2", "F8_E5M2", ml_dtypes.float8_e5m2),
    ],
)
def test_safetensors_has_the_small_floats(ixjit, x, ours, code, dtype):
    ixjit("run", f"astype(x, '{ours}')", "x=x.npy", "-o", "o.safetensors")
    [(_, found)] = safetensors.deserialize(Path("o.safetensors").read_bytes())
    assert (found["dtype"], bytes(found["data"])) == (code, x.astype(dtype).tobytes())
    piped = Path("o.safetensors").read_bytes()
    ixjit("run", "astype(x, 'f32')", "x=-", "-o", "o.npy", input=piped)
    np.testing.assert_equal(np.load("o.npy"), x.astype(dtype).astype(np.float32))


def with_header(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"a": {"dtype": dtype, "shape": shape, "data_offsets": offsets}}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def npy(shape, data):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + data


def claiming(size, archive):
    """With that size for its last member, in the archive's directory."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


SOUND = zipped({"a.npy": npy((2,), b"elements")}, zipfile.ZIP_STORED)
BAD_FILES = {
    "cut.npz": (SOUND[:-30], "truncated or damaged"),
    "altered.npz": (SOUND.replace(b"elements", b"elementz"), "checksum"),
    "petabytes.npz": (zipped({"a.npy": npy((2**50,), b"")}), "truncated"),
    "bomb.npz": (claiming(2**32 - 2, zipped({"a.npy": npy((2**29,), b"")})), "cannot hold"),
    "bzip.npz": (zipped({"a.npy": b""}, zipfile.ZIP_BZIP2), "only deflate"),
    "text.npz": (zipped({"a.txt": b"some text"}), "not a .npy file"),
    "model.pt": (zipped({"model/data.pkl": b"", "model/data/0": b""}), "torch.save wrote it"),
    "pointer.safetensors": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "cut.safetensors": (save({"a": TABLE})[:-1], "truncated"),
    "long.safetensors": (struct.pack("<Q", 2**40) + b"{}", "claims a length"),
    "deep.safetensors": (with_header(b'{"a":' + b"[" * 100_000), "nested too deeply"),
    "json.safetensors": (with_header(b"{nonsense}"), "no JSON object"),
    "bare.safetensors": (with_header({"a": 1}), "lacks a dtype"),
    "gap.safetensors": (with_header(entry(offsets=(4, 12)), bytes(12)), "leave a gap"),
    "size.safetensors": (with_header(entry(shape=(2**40,)), bytes(8)), "but has 8 bytes"),
    "wraps.safetensors": (with_header(entry((2**32, 2**32), (0, 0))), "63 bits"),
    "dtype.safetensors": (with_header(entry(dtype="F4"), bytes(8)), "dtype F4, which ixjit lacks"),
    "none.safetensors": (with_header({}), "holds no tensor"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(ixjit, name):
    contents, cause = BAD_FILES[name]
    Path(name).write_bytes(contents)
    message = ixjit.refusal("run", "x", f"x={name}")
    assert message.startswith(f"ixjit: {name}")
    assert cause in message


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("o.npz", SOUND[:-30]),
        ("o.npz", npy((0,), b"")),
        ("o.safetensors", save({"a": TABLE})[:-1]),
        ("o.safetensors", save({"a": TABLE}) + b"more"),
    ],
)
def test_a_file_that_cannot_be_kept_whole_is_left_alone(ixjit, x, name, contents):
    Path(name).write_bytes(contents)
    assert "Nothing was written" in ixjit.refusal("run", "x", "x=x.npy", "-o", f"{name}:b")
    assert Path(name).read_bytes() == contents


def test_what_ixjit_cannot_read_is_kept_too(ixjit, x):
    Path("o.safetensors").write_bytes(with_header(entry(dtype="F4"), b"12345678"))
    Path("o.npz").write_bytes(zipped({"notes.txt": b"some text"}))
    ixjit("run", "[x, x]", "x=x.npy", "-o", "o.safetensors:b", "-o", "o.npz:b")
    assert Path("o.safetensors").read_bytes().endswith(b"12345678" + x.tobytes())
    assert zipfile.ZipFile("o.npz").read("notes.txt") == b"some text"


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("o.npz:a o.npz:a", "two results have the key a"),
        ("o.npy:a p.npy", "has keys"),
        ("o.npz: p.npy", "is empty"),
    ],
)
def test_wrong_keys_are_wrong_usage(ixjit, x, outputs, cause):
    options = [word for output in outputs.split() for word in ("-o", output)]
    assert cause in ixjit.refusal("run", "[x, x]", "x=x.npy", *options, status=2)
    assert os.listdir() == ["x.npy"]
