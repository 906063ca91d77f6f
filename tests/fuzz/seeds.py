"""seeds.py IXJIT FOLDER: makes each fuzzer's first inputs and dictionary, from our own cases."""

import io
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import save

ROOT = Path(__file__).parents[2]
BYTES_BEFORE_VERSION = 24  # of a cache entry or a bundle: its magic and its checksum
LINE = json.dumps(
    {"expr": "x[i] + 1", "operands": {"x": {"type": "f32[4]"}, "i": {"type": "i8[]"}}}
)


def workloads() -> Iterator[dict]:
    for file in ("tests/cases.jsonl", "bench/workloads.jsonl"):
        for case in map(json.loads, (ROOT / file).read_text().splitlines()):
            for operand in case["operands"].values():
                operand.pop("data", None)
            yield {key: case[key] for key in ("expr", "operands", "out") if key in case}


def text_seeds() -> Iterator[bytes]:
    for workload in workloads():
        operands, text = workload["operands"], workload["expr"]
        names = [name for name in dict.fromkeys(re.findall(r"\w+", text)) if name in operands]
        types = " ".join(operands[name]["type"] for name in names)
        yield f"{types}\n{text}".encode()
        yield f"{types}\nvjp({text}, x, {text})".encode()
        yield f"{re.sub(r'(?<=.)[0-9]+(?=,)', '?', types)}\n{text}".encode()
    yield b"f32[8,6]{-1,8} i32[2]{0}\nlambda x, i: x.T.reshape(x.shape[::-1] + (1,) * x.ndim)[i]"


def npy_seeds() -> Iterator[bytes]:
    dtypes = ["?", "i1", ">u2", "<i4", "f2", ">f8", ">c8", "c16", "U2", "M8[s]", "i4,f4"]
    shapes = [(), (0, 2), (3,), (2, 1, 3)]
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    for dtype, shape, order in itertools.product(dtypes, shapes, "CF"):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), next(versions))
        yield file.getvalue()


def cache_entry_seeds(command: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for cpu in ("x86-64-v2", "neoverse-n1"):
            subprocess.run(
                [command, "cache", "warm", "/dev/stdin", "--arch", cpu],
                input=LINE.encode(),
                env=os.environ | {"IXJIT_CACHE_DIR": folder, "IXJIT_CACHE_SIZE": "1M"},
                stdout=subprocess.DEVNULL,
                check=True,
            )
        for entry in sorted(Path(folder).iterdir()):
            yield entry.read_bytes()[BYTES_BEFORE_VERSION:]


def bundle_seeds(command: str) -> Iterator[bytes]:
    """Each bundle, and the object file in it."""
    for cpu in ("x86-64-v2", "neoverse-n1"):
        arguments = [command, "bundle", "/dev/stdin", "-o", "-", "--arch", cpu]
        made = subprocess.run(
            arguments, input=LINE.encode(), capture_output=True, check=True
        ).stdout
        yield made[BYTES_BEFORE_VERSION:]
        yield made[made.index(b"\x7fELF") :]


def archived() -> list[dict[str, np.ndarray]]:
    table = np.arange(12, dtype=np.float32).reshape(3, 4)
    return [{"a": table}, {"z": np.zeros((0, 2), bool), "a": table.astype(np.uint8), "b": table}]


def npz_seeds() -> Iterator[bytes]:
    for arrays, write in itertools.product(archived(), (np.savez, np.savez_compressed)):
        write(file := io.BytesIO(), **arrays)
        yield file.getvalue()


def workload_seeds() -> Iterator[bytes]:
    lines = [json.dumps(workload) for workload in workloads()]
    yield from map(str.encode, lines)
    yield "\r\n\n".join(lines[:2]).encode("utf-8-sig")


def write_target(folder: Path, seeds: list[bytes]) -> None:
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / "seeds" / str(number)).write_bytes(seed)
    words = {word for seed in seeds for word in re.findall(rb"[A-Za-z_][\w']{1,30}[(=:]?", seed)}
    (folder / "words").write_bytes(b"".join(b'"%s"\n' % word for word in sorted(words)))


if __name__ == "__main__":
    command, folder = sys.argv[1], Path(sys.argv[2])
    write_target(folder / "text", list(text_seeds()))
    write_target(folder / "npy", list(npy_seeds()))
    write_target(folder / "npz", list(npz_seeds()))
    write_target(folder / "safetensors", [save(arrays, {"by": "me"}) for arrays in archived()])
    write_target(folder / "cache_entry", list(cache_entry_seeds(command)))
    write_target(folder / "bundle", list(bundle_seeds(command)))
    write_target(folder / "workload", list(workload_seeds()))
