"""A workload and its operands, and the reader of workloads.jsonl."""

import json
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .steps import Step

Array = NDArray[Any]

# For each workload's name, the ways to write it. Each takes the operands in the file's order.
Idioms = dict[str, list[Callable[..., Any]]]

ALIGNMENT = 64
DTYPES = {
    "bool": "bool",
    "u8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "c128": "complex128",
}


@dataclass(frozen=True)
class View:
    """An operand that is not contiguous: `parent[key].transpose(axes)`. Its slices start at 0."""

    parent: tuple[int, ...]
    key: tuple[slice, ...]
    axes: tuple[int, ...]

    def of(self, parent: Any) -> Any:
        return parent[self.key].transpose(self.axes)

    @property
    def strides(self) -> list[int]:
        return [self.key[axis].step * math.prod(self.parent[axis + 1 :]) for axis in self.axes]


@dataclass(frozen=True)
class Operand:
    name: str
    dtype: str
    shape: tuple[int, ...]
    fill: str | None  # how an index or mask is drawn; None for data
    view: View | None = None
    offset: int = 0  # of its first element from a cache line, in elements

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def type(self) -> str:
        """As ixjit spells it."""
        dtype = next(short for short, long in DTYPES.items() if long == self.dtype)
        strides = f"{{{','.join(map(str, self.view.strides))}}}" if self.view else ""
        return f"{dtype}[{','.join(map(str, self.shape))}]{strides}"

    def holding(self, values: Array) -> Array:
        """New memory with this layout. Every peer but NumPy would start it on a cache line."""
        shape = self.view.parent if self.view else self.shape
        width = np.dtype(self.dtype).itemsize
        size = math.prod(shape) * width
        block = np.empty(size + ALIGNMENT, np.uint8)
        start = (self.offset * width - block.ctypes.data) % ALIGNMENT
        parent = block[start : start + size].view(self.dtype).reshape(shape)
        if self.view:
            parent[...] = 0
        array: Array = self.view.of(parent) if self.view else parent
        array[...] = values
        return array

    def parent_of(self, array: Array) -> Array:
        if not self.view:
            return array
        whole = np.lib.stride_tricks.as_strided(
            array, [math.prod(self.view.parent)], [array.itemsize]
        )
        return whole.reshape(self.view.parent)


@dataclass(frozen=True)
class Workload:
    name: str
    expr: str
    operands: tuple[Operand, ...]
    out: int | None  # the operand that is updated in place
    steps: tuple[Step, ...] = ()  # what a generated workload's idioms are spelled from
    is_drawn: bool = False  # its name does not tell its types

    @property
    def family(self) -> str:
        return self.name.split("/")[0]

    @property
    def kind(self) -> str:
        """What its idioms are listed under."""
        return self.name.partition(".")[0]

    @property
    def is_of_a_model(self) -> bool:
        return self.family in ("fold", "ragged", "value", "dense")

    @property
    def description(self) -> str:
        """The arguments of `ixjit explain`, then what they leave out."""
        types = [f"'{each.name}={each.type}'" for each in self.operands]
        notes = [f"{each.name} {each.fill}" for each in self.operands if each.fill]
        notes += [f"{each.name} misaligned" for each in self.operands if each.offset]
        notes += [] if self.out is None else ["in place"]
        return " ".join([f'"{self.expr}"', *types]) + (f" # {', '.join(notes)}" if notes else "")

    def make_operands(self) -> list[Array]:
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        return [each.holding(draw(random, each)) for each in self.operands]

    def bytes_moved(self, results: Sequence[Array]) -> int:
        """An estimate of the least that must be read and written."""
        selectors = sum(each.bytes for each in self.operands if each.fill)
        data = [
            each.bytes for at, each in enumerate(self.operands) if not each.fill and at != self.out
        ]
        written = sum(result.nbytes for result in results)
        if self.out is None:
            read = (
                sum(data)
                if self.family in ("scatter", "fold", "dense")
                else min(sum(data), written)
            )
            return selectors + read + written
        return selectors + sum(data) + 2 * min(written, sum(data) or selectors)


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
        case ["offsets", rows]:
            cuts = np.sort(random.integers(int(rows) + 1, size=shape[0] - 2))
            return np.concatenate([[0], cuts, [int(rows)]])
        case ["skewed_offsets", rows]:
            owners = Operand("", "int64", (int(rows),), f"skewed:{shape[0] - 1}")
            return np.cumsum(np.bincount(draw(random, owners) + 1, minlength=shape[0]))
        case ["sorted"]:
            return np.sort(random.integers(-128, 128, size=shape))
        case ["true", share]:
            return random.random(shape, np.float32) < float(share)
        case [""]:
            # Small integers add up exactly in any order, so sums can be checked strictly.
            # Odd ones balance around zero, which keeps even a long sum small.
            return np.frombuffer(random.bytes(math.prod(shape)), np.int8).reshape(shape) | 1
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
