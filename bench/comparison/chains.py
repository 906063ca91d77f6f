"""Seeded chains of operations, which can be run fused or one at a time."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import ixjit

from . import generator
from .draft import MOST_AXES, Draft
from .steps import IXJIT, Step
from .workloads import DTYPES, Workload

# A chain whose values outgrow or fall short of the first one by more than this is drawn again.
MOST_GROWTH = 4
MOST_SHRINKAGE = 64


@dataclass(frozen=True)
class Chain:
    workload: Workload  # for its name and operands
    operations: tuple[str, ...]  # in the text form; `v0` names the result of the first

    def unfused(self) -> Callable[..., Any]:
        """Takes the operands. On traced values it is one expression, so `ixjit.jit` fuses it."""
        names = [each.name for each in self.workload.operands]
        steps = []
        for text in self.operations:
            used = [name for name in names if re.search(rf"\b{name}\b", text)]
            function = ixjit.jit(f"lambda {', '.join(used)}: {text}")
            steps.append((function, tuple(names.index(name) for name in used)))
            names.append(f"v{len(steps) - 1}")
        last_use = {place: k for k, (_, places) in enumerate(steps) for place in places}

        def run(*operands: Any) -> Any:
            values = list(operands)
            for k, (function, places) in enumerate(steps):
                values.append(function(*[values[place] for place in places]))
                for place in places:
                    if last_use[place] == k:
                        values[place] = None  # so that its memory is used again
            return values[-1]

        return run


class ChainDraft(Draft):
    def __init__(self, seed: str) -> None:
        super().__init__(seed, growth=1)
        self.operations: list[str] = []
        self.last = "x"
        self.earlier: list[tuple[str, str, list[int]]] = []  # each value's name, dtype and shape

    def apply(self, text: str, shape: list[int] | None = None) -> str:
        self.earlier.append((self.last, self.dtype, self.shape))
        self.operations.append(text)
        self.last = f"v{len(self.operations) - 1}"
        self.shape = self.shape if shape is None else shape
        return self.last

    def step(self, kind: str, result: Any, /, **settings: Any) -> None:
        destination = self.operands[-1].name
        self.apply(IXJIT[kind][0].format(x=self.last, y=destination, **settings), list(result))
        super().step(kind, result, **settings)

    def combine(self, a: str, b: str) -> None:
        ways = ["{a} + {b}", "{a} - {b}", "where({m}, {a}, {b})"]
        way = self.pick(ways + ["maximum({a}, {b})"] * (self.dtype != "c128"))
        self.apply(way.format(a=a, b=b, m=self.mask(self.shape) if "{m}" in way else ""))


def arithmetic(d: ChainDraft) -> None:
    if d.chance(0.3):
        d.apply(f"{d.last} * 3")
    else:
        d.combine(d.last, d.operand("z", d.dtype, d.shape[d.axis() :]))


def convert(d: ChainDraft) -> None:
    if d.dtype != "c128":
        dtype = "f64" if d.dtype == "f32" else "f32"
        d.apply(f"astype({d.last}, '{dtype}')")
        d.dtype = dtype


def with_earlier(d: ChainDraft) -> None:
    alike = [name for name, dtype, shape in d.earlier if (dtype, shape) == (d.dtype, d.shape)]
    d.combine(d.last, d.pick(alike or [d.last]))


def with_itself_moved(d: ChainDraft) -> None:
    value, axis = d.last, d.axis()
    move = d.pick(["flip({x}, {axis})", "roll({x}, 1, {axis})", "take({x}, {i}, {axis})"])
    i = d.index([d.shape[axis]], d.shape[axis]) if "{i}" in move else ""
    d.combine(value, d.apply(move.format(x=value, i=i, axis=axis)))


def difference(d: ChainDraft) -> None:
    value, axis = d.last, d.shape.index(max(d.shape))
    shape, lead = d.resized(axis, d.shape[axis] - 1), ":, " * axis
    d.combine(d.apply(f"{value}[{lead}1:]", shape), d.apply(f"{value}[{lead}:-1]"))


def flatten_two(d: ChainDraft) -> None:
    axis = d.pick(range(max(1, len(d.shape) - 1)))
    shape = [*d.shape[:axis], math.prod(d.shape[axis : axis + 2]), *d.shape[axis + 2 :]]
    d.apply(f"reshape({d.last}, {shape})", shape)


def take_twice(d: ChainDraft) -> None:
    """An index that is looked up itself."""
    value, axis = d.last, generator.indexed_axis(d)
    table, i = (d.index([d.shape[axis]], d.shape[axis]) for _ in range(2))
    d.operations.append(f"take({table}, {i}, 0)")
    d.apply(f"take({value}, v{len(d.operations) - 1}, {axis})")


def scatter(d: ChainDraft) -> None:
    reductions = [name for name, dtypes in generator.SCATTERED_DTYPES.items() if d.dtype in dtypes]
    generator.index_reduce(d.pick(reductions), d)


def scatter_into(d: ChainDraft) -> None:
    axis = generator.indexed_axis(d)
    count = d.extent(d.shape[axis] * d.spread(1 / 16, 1))
    i, values = d.index([count], d.shape[axis]), d.operand("z", d.dtype, d.resized(axis, count))
    d.apply(f"index_reduce({d.last}, {i}, {values}, {axis}, reduce='{d.pick(['assign', 'add'])}')")


# Each family is as likely as another.
LINKS: list[list[Callable[[ChainDraft], None]]] = [
    [generator.slices, generator.flip, generator.roll, generator.repeat],
    [generator.transpose, generator.blocks, flatten_two],
    [generator.concat, generator.stack, generator.pad],
    [generator.take, generator.take, generator.along, generator.points, take_twice],
    [scatter, scatter, partial(generator.put_along, "add"), scatter_into],
    [arithmetic, arithmetic, convert, generator.where],
    [with_earlier, with_itself_moved, difference],
]
NEED_TWO_AXES = (generator.transpose, generator.blocks, generator.points)


def bytes_of(dtype: str, shape: list[int]) -> int:
    return math.prod(shape) * np.dtype(DTYPES[dtype]).itemsize


def draw_links(d: ChainDraft) -> bool:
    """Whether the chain kept within bounds."""
    d.begin(least_rank=2, copies=MOST_GROWTH)
    d.steps.append(Step("begin", {}))  # or the first link would draw an `x` of its own
    first = bytes_of(d.dtype, d.shape)
    length = d.pick([2, 3, 3, 4, 5, 6, 8])
    while len(d.operations) < length:
        link = d.pick(d.pick(LINKS))
        if len(d.shape) > 1 or link not in NEED_TWO_AXES:
            link(d)
        growth = bytes_of(d.dtype, d.shape) / first
        is_thin = len(d.shape) > MOST_AXES or max(d.shape) < 2
        if is_thin or not 1 / MOST_SHRINKAGE <= growth <= MOST_GROWTH:
            return False
    if d.chance(0.15):
        generator.select(d)
    return True


def generate_chain(seed: int, number: int, sizes: tuple[int, int]) -> Chain:
    """A seed's chain of that number. Its largest value has at most some bytes within `sizes`."""
    for attempt in itertools.count():
        draft = ChainDraft(f"{seed}/{number}/{attempt}")
        draft.size = int(draft.spread(*sizes))
        if draw_links(draft):
            break
    text = "; ".join(f"v{k} = {each}" for k, each in enumerate(draft.operations))
    workload = Workload(f"chain.{number:03}", text, tuple(draft.operands), None)
    return Chain(workload, tuple(draft.operations))
