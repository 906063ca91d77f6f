"""A generated workload is a few steps, each applied to the result of the last one.

Each library spells each kind of step in a table of format strings: `{x}` is the last result, `{y}`
a scatter's destination, and the rest are the step's settings. An idiom is thus one Python
expression, which costs a peer no more than if it were written by hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# For each kind of step, the ways to write it.
Spellings = dict[str, list[str]]


@dataclass(frozen=True)
class Step:
    kind: str
    settings: dict[str, Any]


def spell(steps: Sequence[Step], spellings: Spellings, destination: str = "y") -> list[str]:
    """The first expression takes the first spelling of each step, the second the second."""
    expressions = []
    for choice in range(max(len(spellings[step.kind]) for step in steps)):
        text = "x"
        for step in steps:
            ways = spellings[step.kind]
            text = ways[min(choice, len(ways) - 1)].format(x=text, y=destination, **step.settings)
        expressions.append(text)
    return expressions


IXJIT: Spellings = {
    "slice": ["{x}[{key}]"],
    "flip": ["flip({x}, {axes})"],
    "transpose": ["transpose({x}, {axes})"],
    "roll": ["roll({x}, {shifts}, {axes})"],
    "repeat": ["repeat({x}, {count}, {axis})"],
    "tile": ["tile({x}, {counts})"],
    "reshape": ["reshape({x}, {shape})"],
    "astype": ["astype({x}, 'f32')"],
    "concat": ["concat([{x}, {others}], {axis})"],
    "stack": ["stack([{x}, {others}], {axis})"],
    "split": ["split({x}, {sizes}, {axis})"],
    "pad": ["pad({x}, {widths})"],
    "border": ["pad({x}, {widths}, '{mode}')"],
    "slice_grad": ["getitem_grad({x}, {shape}, s_[{key}])"],
    "take": ["take({x}, {i}, {axis})"],
    "along": ["take_along_axis({x}, {i}, {axis})"],
    "points": ["{x}[{lead}{indices}]"],
    "index_assign": ["index_reduce({y}, {i}, {x}, {axis})"],
    "index_add": ["index_reduce({y}, {i}, {x}, {axis}, reduce='add')"],
    "index_amax": ["index_reduce({y}, {i}, {x}, {axis}, reduce='amax')"],
    "index_mean": ["index_reduce({y}, {i}, {x}, {axis}, reduce='mean', include_self=False)"],
    "along_add": ["put_along_axis({y}, {i}, {x}, {axis}, reduce='add')"],
    "along_amax": ["put_along_axis({y}, {i}, {x}, {axis}, reduce='amax')"],
    "points_add": ["update({y}, s_[{indices}], {x}, reduce='add')"],
    "select": ["{x}[{lead}{m}]"],
    "nonzero": ["nonzero({x})"],
    "where": ["where({m}, 1, {x})"],
    "fill": ["update({x}, s_[{m}], 1)"],
}
