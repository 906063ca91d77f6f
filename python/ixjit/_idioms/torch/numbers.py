"""A changing number as one of PyTorch's symbolic ones, which its C++ can compute with."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.fx.experimental.sym_node  # it gives SymInt its operators

from ..._tracing.numbers import builtin, pinned
from ..._unknown import UNKNOWN

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
SOME_LARGE_EXTENT = 65537

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "mod", "neg", *COMPARISONS)},
    **dict.fromkeys(["floordiv", "int_floordiv"], operator.floordiv),
    **dict.fromkeys(["truediv", "int_truediv", "float_truediv"], operator.truediv),
    "sym_and": operator.and_,
    "sym_or": operator.or_,
    "sym_not": operator.not_,
    "sym_min": min,
    "sym_max": max,
    "ceil": math.ceil,
    "floor": math.floor,
    "sym_float": lambda number: number * 1.0,
    "clone": lambda number: number,
    **dict.fromkeys(["wrap_int", "wrap_float", "wrap_bool"], lambda _, number: number),
}
ANSWERS: dict[str, Callable[..., Any]] = {
    "guard_int guard_float int_ guarding_hint": lambda number: (
        pinned(number) if number is not UNKNOWN else int(number)
    ),
    "guard_bool bool_ expect_true statically_known_true": bool,
    "guard_or_false guard_or_true guard_size_oblivious": bool,
    "is_nested_int is_constant": lambda _: False,
    "has_hint is_symbolic": lambda _: True,
    "str _graph_repr": lambda number: str(pinned(number)),
    "is_int": lambda number: number.__class__ is int or number is UNKNOWN,
    "is_float": lambda number: number.__class__ is float,
    "is_bool": lambda number: number.__class__ is bool,
    "maybe_as_int": lambda number: number if type(number) is int else None,
}
QUESTIONS = {name: answer for names, answer in ANSWERS.items() for name in names.split()}


class Node:
    """What a SymInt asks. A comparison is made at once, and so leaves its guard."""

    def __init__(self, number: Any) -> None:
        self.number = number

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in QUESTIONS:
            return lambda *_: QUESTIONS[name](self.number)
        if name not in ARITHMETIC:
            raise AttributeError(name)
        return functools.partial(self._computed, name)

    def _computed(self, name: str, *others: Any) -> "Node":
        operands = [self.number, *(n.number if type(n) is Node else n for n in others)]
        if name in COMPARISONS:
            operands = list(map(supposed, operands))
        elif not name.startswith("wrap") and any(n is UNKNOWN for n in operands):
            return Node(UNKNOWN)
        return Node(ARITHMETIC[name](*operands))


def supposed(number: Any) -> Any:
    """For PyTorch's checks, an extent that depends on data is some large one."""
    return SOME_LARGE_EXTENT if number is UNKNOWN else number


def symbolic(number: Any) -> Any:
    kind = torch.SymFloat if isinstance(number, float) else torch.SymInt
    return kind(Node(number if number is UNKNOWN else builtin(number)))


def unwrapped(value: Any) -> Any:
    return value.node.number if isinstance(value, SYMBOLIC) else value
