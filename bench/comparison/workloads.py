"""Reads workloads.jsonl and makes each workload's operands."""

import json
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# For each workload's name, the ways to write it. Each takes the operands in the file's order.
Idioms = dict[str, list[Callable[..., Any]]]

ALIGNMENT = 64
DTYPES = {
    "bool": "bool",
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
}


@dataclass(frozen=True)
class Operand:
    name: str
    dtype: str
    shape: tuple[int, ...]
    fill: str | None  # how an index or mask is drawn; None for data

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Workload:
    name: str
    expr: str
    operands: tuple[Operand, ...]
    out: int | None  # the operand that is updated in place

    def make_operands(self) -> list[Array]:
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        return [aligned_copy(draw(random, each), each.dtype) for each in self.operands]

    def bytes_moved(self, results: Sequence[Array]) -> int:
        """An estimate of the least that must be read and written."""
        selectors = sum(each.bytes for each in self.operands if each.fill)
        data = [
            each.bytes for at, each in enumerate(self.operands) if not each.fill and at != self.out
        ]
        written = sum(result.nbytes for result in results)
        if self.out is None:
            return selectors + min(sum(data), written) + written
        return selectors + sum(data) + 2 * min(written, sum(data) or selectors)


def aligned_copy(source: Array, dtype: str | None = None) -> Array:
    """A copy on a cache line, as every peer but NumPy would allocate it."""
    element = np.dtype(dtype or source.dtype)
    size = source.size * element.itemsize
    block = np.empty(size + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    copy = block[start : start + size].view(element).reshape(source.shape)
    copy[...] = source
    return copy


def draw(random: np.random.Generator, operand: Operand) -> Array:
    shape = operand.shape
    match (operand.fill or "").split(":"):
        case ["uniform", bound]:
            return random.integers(int(bound), size=shape)
        case ["unique", bound]:
            return random.permutation(int(bound))[: math.prod(shape)].reshape(shape)
        case ["skewed", bound]:
            ranks = (int(bound) * random.random(shape) ** 3).astype(np.int64)
            return random.permutation(int(bound))[ranks]
        case ["true", share]:
            return random.random(shape, np.float32) < float(share)
        case [""]:
            # Small integers add up exactly in any order, so sums can be checked strictly.
            return np.frombuffer(random.bytes(math.prod(shape)), np.int8).reshape(shape)
    raise ValueError(f"operand {operand.name} has the unknown fill {operand.fill!r}")


def read_operand(name: str, fields: dict[str, str]) -> Operand:
    dtype, extents = fields["type"].rstrip("]").split("[")
    shape = tuple(int(extent) for extent in extents.split(",") if extent)
    return Operand(name, DTYPES[dtype], shape, fields.get("fill"))


def read_workloads(path: Path) -> list[Workload]:
    workloads = []
    for line in path.read_text().splitlines():
        fields = json.loads(line)
        operands = tuple(read_operand(*item) for item in fields["operands"].items())
        out = list(fields["operands"]).index(fields["out"]) if "out" in fields else None
        workloads.append(Workload(fields["name"], fields["expr"], operands, out))
    return workloads
