"""A workload as it is being generated, and the draws that every kind of step needs."""

import math
import random
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from .steps import IXJIT, Step, spell
from .workloads import DTYPES, Operand, View, Workload

T = TypeVar("T")

MOST_AXES = 6
WIDEST_ROW = 4096
# One of each width from 1 to 16 bytes, and more of the usual ones.
ANY_DTYPE = ("u8", "u8", "i16", "f16", "f32", "f32", "f32", "i32", "f64", "i64", "c128")


def next_prime(least: int) -> int:
    while any(least % divisor == 0 for divisor in range(2, math.isqrt(least) + 1)):
        least += 1
    return least


class Draft:
    """Each draw takes one random number, so a draft grown larger makes the same choices."""

    def __init__(self, seed: str, growth: int) -> None:
        self.fraction = random.Random(seed).random
        self.growth = growth
        self.extents = self.pick(["any", "any", "odd", "prime", "power of two"])
        self.size = 0  # about as many bytes are to be read and written
        self.dtype = ""
        self.shape: list[int] = []  # of the last step's result
        self.operands: list[Operand] = []
        self.steps: list[Step] = []
        self.out: int | None = None

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.fraction() * len(choices))]

    def chance(self, probability: float) -> bool:
        return self.fraction() < probability

    def spread(self, least: float, most: float) -> float:
        """Even in the logarithm."""
        return float(least * (most / least) ** self.fraction())

    def axis(self) -> int:
        return self.pick(range(len(self.shape)))

    def some_axes(self) -> list[int]:
        certain = self.axis()
        return [axis for axis in range(len(self.shape)) if self.chance(0.3) or axis == certain]

    def shuffled_axes(self, rank: int) -> list[int]:
        axes = sorted(range(rank), key=lambda _: self.fraction())
        return axes[::-1] if axes == sorted(axes) else axes

    def extent(self, about: float) -> int:
        whole = max(1, int(about))
        match self.extents:
            case "odd":
                return whole | 1
            case "prime":
                return next_prime(whole)
            case "power of two":
                return 1 << round(math.log2(whole))
        return whole

    def begin(
        self,
        dtypes: Sequence[str] = ANY_DTYPE,
        least_rank: int = 1,
        copies: float = 2,
        index_bytes: float = 0,
        fill: str | None = None,
    ) -> None:
        """Draws `x`, unless a step came before. The step moves `copies` of it, and an index."""
        if self.operands:
            return
        self.dtype = self.pick(dtypes)
        left = self.size / (copies * np.dtype(DTYPES[self.dtype]).itemsize + index_bytes)
        rank = max(least_rank, self.pick([1, 2, 2, 2, 3, 3, 4, 4, 5, MOST_AXES]))
        long_axis = rank - 1 if self.chance(0.1) else self.pick(range(max(1, rank - 1)))
        self.shape = [1] * rank
        for axis in reversed(range(rank)):
            if axis != long_axis:
                most = min(WIDEST_ROW, left / 2) if axis == rank - 1 else left ** (1 / (axis + 2))
                least = 1 if axis == rank - 1 else 1.8  # elsewhere an extent of 1 is no axis at all
                self.shape[axis] = self.extent(self.spread(least, max(2, most) + 1))
                left /= self.shape[axis]
        self.shape[long_axis] = self.extent(max(2, left)) * self.growth
        self.operand("x", self.dtype, self.shape, fill)

    def view(self, shape: Sequence[int]) -> View:
        """Rows with gaps between them, every other element of an axis, or axes in another order."""
        kind = self.pick(["gapped", "colliding", "stepped", "permuted"])
        axes = self.shuffled_axes(len(shape)) if kind == "permuted" else list(range(len(shape)))
        stored = [shape[axes.index(axis)] for axis in range(len(shape))]
        parent, steps = list(stored), [1] * len(shape)
        if kind == "gapped":
            parent[-1] += self.pick([1, 2, 3, 8])
        elif kind == "colliding":
            parent[-1] = 1 << stored[-1].bit_length()
        elif kind == "stepped":
            axis = self.pick(range(len(shape)))
            parent[axis], steps[axis] = 2 * stored[axis], 2
        key = tuple(slice(0, n * step, step) for n, step in zip(stored, steps, strict=True))
        return View(tuple(parent), key, tuple(axes))

    def operand(self, name: str, dtype: str, shape: Sequence[int], fill: str | None = None) -> str:
        if any(each.name == name for each in self.operands):
            name += str(len(self.operands))
        is_strided = self.chance(0.2 if fill is None else 0.05) and name != "y"
        view = self.view(shape) if is_strided else None
        offset = self.pick([0, 0, 0, 0, 0, 0, 1, 3])
        self.operands.append(Operand(name, DTYPES[dtype], tuple(shape), fill, view, offset))
        return name

    def index(self, shape: Sequence[int], bound: int, fill: str = "", dtype: str = "") -> str:
        fill = fill or self.pick(["uniform", "uniform", "skewed"])
        dtype = dtype or self.pick(["i64", "i64", "i32"])
        return self.operand("i", dtype, shape, f"{fill}:{bound}")

    def density(self) -> float:
        return self.pick([0.002, 0.02, 0.1, 0.3, 0.5, 0.5, 0.9, 0.99])

    def mask(self, shape: Sequence[int]) -> str:
        return self.operand("m", "bool", shape, f"true:{self.density()}")

    def resized(self, axis: int, extent: int) -> list[int]:
        return [extent if at == axis else each for at, each in enumerate(self.shape)]

    def step(self, kind: str, result: Sequence[int], /, **settings: Any) -> None:
        self.steps.append(Step(kind, settings))
        self.shape = list(result)

    def finish(self, name: str) -> Workload:
        (expr,) = spell(self.steps, IXJIT)
        return Workload(name, expr, tuple(self.operands), self.out, tuple(self.steps))
