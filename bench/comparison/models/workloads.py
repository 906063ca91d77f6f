"""Other widths, dtypes and skews of the model workloads, and dense reductions."""

import dataclasses
import math
import random
from pathlib import Path

from ..workloads import Operand, Workload, read_workloads

WIDTHS = (3, 20, 100, 1408)
# Those that have rows of floats, of which a variant takes another width.
VARIED = "embedding_bag weighted_bag half_bag graph_sum graph_max segment_softmax".split()
VARIED += "expert_combine bilinear edge_dot masked_pool pad unpad repeat".split()
MOST_BYTES = 256 << 20

# An operand's shape and the axes, for `sum`, `amax` and `cumsum` each.
DENSE = [
    ((8_000_000,), 0),
    ((2048, 4096), 0),
    ((2048, 4096), 1),
    ((2_000_000, 4), 0),
    ((2_000_000, 4), 1),
    ((200_000, 40), 0),
    ((200_000, 40), 1),
    ((4, 2_000_000), 0),
    ((64, 512, 256), 1),
    ((32, 64, 56, 56), (0, 2, 3)),
    ((32, 56, 56, 64), (0, 1, 2)),
    ((256, 256), 1),
]


def model_workloads() -> list[Workload]:
    return read_workloads(Path(__file__).parents[2] / "model_workloads.jsonl")


def variant(seed: int, number: int) -> Workload:
    draw = random.Random(f"{seed}.{number}")
    base = draw.choice([each for each in model_workloads() if each.name.split("/")[1] in VARIED])
    table = max(base.operands, key=lambda each: each.bytes)
    width = draw.choice(WIDTHS)
    dtype = draw.choice(["float32", "float32", "float64"]) if table.dtype == "float32" else None
    # No peer unpads a segment that is longer than its padding.
    skew = "uniform" if base.name.endswith("unpad") else draw.choice(["uniform", "skewed"])
    # Wide rows come in smaller numbers, so that every peer's intermediate values fit in memory.
    rows = max(math.prod(each.shape) for each in base.operands if len(each.shape) == 1 or each.fill)
    fewer = math.ceil(max(rows, math.prod(table.shape[:-1])) * width * 8 / MOST_BYTES)

    def shrunk(extent: int) -> int:
        return max(extent // fewer, 1)

    def changed(operand: Operand) -> Operand:
        first, *rest = operand.shape
        kind, _, bound = (operand.fill or "").partition(":")
        if not operand.fill and rest and rest[-1] == table.shape[-1]:
            rest[-1] = width
        first = shrunk(first - 1) + 1 if kind.endswith("offsets") else shrunk(first)
        fill = operand.fill
        if kind.endswith("offsets"):
            fill = f"{'skewed_' * (skew == 'skewed')}offsets:{shrunk(int(bound))}"
        elif kind in ("uniform", "skewed", "unique") and int(bound) == table.shape[0]:
            fill = f"{skew}:{shrunk(int(bound))}"
        own = dtype if dtype and operand.dtype == "float32" else operand.dtype
        return dataclasses.replace(operand, dtype=own, shape=(first, *rest), fill=fill)

    operands = tuple(map(changed, base.operands))
    return dataclasses.replace(base, name=f"{base.name}.{number}", operands=operands, is_drawn=True)


def dense_workloads() -> list[Workload]:
    """The gradient of a broadcast is such a sum."""
    return [
        Workload(
            f"dense/{name}.{number}",
            f"{name}(x, {axes})",
            (Operand("x", "float32", shape, None),),
            None,
            is_drawn=True,
        )
        for name in ("sum", "amax", "cumsum")
        for number, (shape, axes) in enumerate(DENSE)
        if name != "cumsum" or isinstance(axes, int)
    ]
