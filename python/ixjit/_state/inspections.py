"""Whether code may ask for a number's class or identity, which no stand-in can answer for."""

import builtins
import functools
import operator
from collections.abc import Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .. import _native
from .._native import ABSENT, Way
from .._tracing.numbers import Changing
from .._tracing.shapes import ChangingShape
from .outside import has_plain_items
from .sites import Attribute, Item, Token, parameters, tokens_of

INSPECTORS = (type, id, operator.is_, operator.is_not)
NEVER_NUMBERS = (Attribute("dtype"), Attribute("__class__"), Attribute("forward"))


class Operand(NamedTuple):
    root: Token | None  # None if only running the code would tell what it is
    steps: tuple[Attribute | Item, ...] = ()


class Inspections(NamedTuple):
    identities: list[tuple[Operand, Operand]]  # the two sides of each `is`
    calls: list[tuple[Operand, Operand]]  # each global, and its one argument if it is so called
    only_calls_len: bool | None  # None if it does not name `len`


@functools.lru_cache(maxsize=4096)
def inspections_in(code: CodeType) -> Inspections:
    tokens = [*tokens_of(code), Token("join"), Token("join")]
    assigned = {name for kind, name in tokens if kind == "set variable"}
    known = {*parameters(code), *code.co_freevars} - assigned

    def operand_before(end: int) -> tuple[Operand, int]:
        operand, start = chain_before(tokens, end)
        root = operand.root
        is_unknown = root is not None and root.kind == "variable" and root.value not in known
        return Operand(None, operand.steps) if is_unknown else operand, start

    identities, calls, follow_len = [], [], []
    for at, (kind, name) in enumerate(tokens):
        if kind == "identity":
            right, start = operand_before(at)
            identities.append((operand_before(start)[0] if start >= 0 else Operand(None), right))
        elif kind == "global" or (kind == "attribute" and name in ("is_", "is_not")):
            is_plain_call = tokens[at + 2].kind == "call"
            argument = operand_before(at + 2)[0] if is_plain_call else Operand(None)
            calls.append((operand_before(at + 1)[0], Operand(None) if argument.steps else argument))
            follow_len += [tokens[at + 1].kind] if name == "len" else []
    only_calls_len = set(follow_len) <= {"variable", "global"} if follow_len else None
    return Inspections(identities, calls, only_calls_len)


def chain_before(tokens: Sequence[Token], end: int) -> tuple[Operand, int]:
    """A name with its attributes and items, and where it starts. That is -1 if it has no name."""
    steps: list[Attribute | Item] = []
    while True:
        kind, value = tokens[end - 1]
        if kind == "attribute":
            steps.insert(0, Attribute(value))
            end -= 1
        elif kind == "item" and tokens[end - 2].kind == "constant":
            steps.insert(0, Item(tokens[end - 2].value))
            end -= 2
        elif kind in ("global", "variable", "constant"):
            return Operand(tokens[end - 1], tuple(steps)), end - 1
        else:
            return Operand(None, tuple(steps)), -1


def value_of(operand: Operand, frame: FrameType) -> Any:
    """As the frame begins. ABSENT if that cannot be told."""
    if operand.root is None:
        return ABSENT
    kind, value = operand.root
    if kind == "variable":
        value = frame.f_locals.get(value, ABSENT)
    elif kind == "global":
        value = frame.f_globals.get(value, getattr(builtins, value, ABSENT))
    for step in operand.steps:
        if isinstance(step, Attribute):
            value = _native.peek(Way.attribute, value, step.name)
            value = ABSENT if hasattr(type(value), "__get__") and not callable(value) else value
        elif has_plain_items(value, step.key) and not isinstance(step.key, slice):
            value = _native.peek(Way.item, value, step.key)
        else:
            return ABSENT
    return value


def may_change(operand: Operand, frame: FrameType) -> bool:
    """Whether it is, or in another trace may be, a changing number or a shape that holds one."""
    if operand.steps and operand.steps[-1] in NEVER_NUMBERS:
        return False
    value = value_of(operand, frame)
    kind = type(value)
    is_shape = issubclass(kind, list | tuple) and hasattr(kind, "numel")
    is_number = issubclass(kind, Changing | int | float) and kind is not bool
    return value is ABSENT or is_shape or is_number or kind.__name__ == "int64"


def inspects_numbers(frame: FrameType, is_users: bool) -> bool:
    """A library compares many objects by identity, but no numbers. It is judged by what it has."""
    identities, calls, _ = inspections_in(frame.f_code)
    inspected = [
        argument
        for callee, argument in calls
        if any(value_of(callee, frame) is inspector for inspector in INSPECTORS)
    ]
    if not is_users:
        kinds = [type(value_of(argument, frame)) for argument in inspected]
        return any(issubclass(kind, Changing | ChangingShape) for kind in kinds)
    return any(may_change(argument, frame) for argument in inspected) or any(
        may_change(left, frame) and may_change(right, frame) for left, right in identities
    )
