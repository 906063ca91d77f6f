"""A changing number as one of PyTorch's symbolic ones, which its C++ can compute with."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.fx.experimental.sym_node  # it gives SymInt its operators

from ..._tracing.numbers import Changing, builtin, pinned

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in "add sub mul mod neg eq ne lt le gt ge".split()},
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
    "guard_int guard_float int_ guarding_hint": pinned,
    "guard_bool bool_ expect_true statically_known_true": bool,
    "guard_or_false guard_or_true guard_size_oblivious": bool,
    "is_nested_int is_constant": lambda _: False,
    "has_hint is_symbolic": lambda _: True,
    "str _graph_repr": lambda number: str(pinned(number)),
    "is_int": lambda number: number.__class__ is int,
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
        return lambda *others: Node(
            ARITHMETIC[name](self.number, *(n.number if type(n) is Node else n for n in others))
        )


def symbolic(number: Changing) -> Any:
    kind = torch.SymFloat if isinstance(number, float) else torch.SymInt
    return kind(Node(builtin(number)))


def unwrapped(value: Any) -> Any:
    return value.node.number if isinstance(value, SYMBOLIC) else value
