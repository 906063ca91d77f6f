"""The table of ATen operators, and what its rules are made of.

A rule takes an operator's arguments, with an Operand for each tensor, and gives a Term for each
result. PyTorch has checked them. A rule that names these keywords is also told:

- `dtype`, that of the first result;
- `is_recorded`, whether ixjit will differentiate it. Its gradient must then be PyTorch's.
"""

import enum
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch

from .._libraries.base import DTYPE_NAMES
from .._terms import Term, ix

Body = TypeVar("Body", bound=Callable[..., Any])

DTYPES = {getattr(torch, theirs): ours for ours, theirs in DTYPE_NAMES.items()}

# They say where and how a result lies, which is for the table's user to follow.
PLACING = (
    "dtype",
    "layout",
    "device",
    "pin_memory",
    "memory_format",
    "non_blocking",
    "requires_grad",
)


class Kind(enum.Enum):
    VIEW = enum.auto()
    CONSTANT = enum.auto()
    MOVE = enum.auto()
    LOOK_UP = enum.auto()
    SCATTER = enum.auto()
    VALUE = enum.auto()
    FOLD = enum.auto()


class Unsupported(Exception):
    """Says what ixjit lacks for this use of an operator."""


class Operand(Term):
    """A tensor, with `example` for its dtype and rank."""

    def __init__(self, value: Any, example: Any, shape: Sequence[Any]) -> None:
        super().__init__("{}", value)
        self.example = example
        self.shape = list(shape)
        self.ndim = len(shape)
        self.dtype = dtype_of(example.dtype)


class Rule(NamedTuple):
    kind: Kind
    body: Callable[..., Any]
    told: frozenset[str]


RULES: dict[str, Rule] = {}


def rule(kind: Kind, names: str) -> Callable[[Body], Body]:
    """`names` are such as "view sum.dim_IntList prims.iota"."""

    def add(body: Body) -> Body:
        told = frozenset(inspect.signature(body).parameters) & {"dtype", "is_recorded"}
        for name in names.split():
            whole = name if name.startswith("prims.") else f"aten.{name}"
            RULES[whole if whole.count(".") == 2 else f"{whole}.default"] = Rule(kind, body, told)
        return body

    return add


def kind_of(operator: Any) -> Kind | None:
    found = RULES.get(str(operator))
    return found and found.kind


def translate(operator: Any, args: Any, kwargs: Any, dtype: Any, is_recorded: bool = False) -> Any:
    """`dtype` is PyTorch's, or None for an operator whose result's shape depends on data."""
    if str(operator) not in RULES:
        raise Unsupported("ixjit has no such operation")
    _, body, told = RULES[str(operator)]
    if kwargs.get("layout") not in (None, torch.strided):
        raise Unsupported("ixjit has no sparse tensors")
    facts = {"dtype": dtype and dtype_of(dtype), "is_recorded": is_recorded}
    keywords = {key: value for key, value in kwargs.items() if key not in PLACING}
    return body(*args, **keywords, **{key: facts[key] for key in told})


def dtype_of(theirs: Any) -> str:
    if theirs not in DTYPES:
        raise Unsupported(f"ixjit has no {theirs}")
    return DTYPES[theirs]


def require(condition: Any, lack: str) -> None:
    if not condition:
        raise Unsupported(lack)


def is_inexact(dtype: str) -> bool:
    return dtype[0] in "fc" or dtype == "bf16"


def working_float(dtype: str) -> str:
    """In which PyTorch computes a formula of several steps."""
    return "f64" if dtype == "f64" else "f32"


def is_literal(number: Any) -> bool:
    return type(number) in (bool, int, float, complex)


def at(x: Any, dim: int, item: Any) -> tuple[Any, ...]:
    """The key that has `item` on one axis."""
    require(x.ndim > 0, "a tensor of rank 0 has no axis")
    return (*[slice(None)] * (dim % x.ndim), item)


def cast(value: Any, dtype: str) -> Any:
    """A tensor or a number, as PyTorch converts it."""
    if isinstance(value, Operand):
        if value.dtype == dtype:
            return value
        if not (is_inexact(value.dtype) and dtype[0] in "iu"):
            return ix.astype(value, dtype)
        # Beyond the integer's range C promises nothing. This is what x86 does.
        require(value.dtype[0] != "c" and dtype != "u64", f"a cast of {value.dtype} to {dtype}")
        bits = 64 if dtype in ("i64", "u32", "u8") else 32
        is_held = ix.astype(value, working_float(value.dtype)) < 2.0 ** (bits - 1)
        return ix.astype(ix.where(is_held, ix.astype(value, f"i{bits}"), -(2 ** (bits - 1))), dtype)
    if not is_literal(value) or is_inexact(dtype):
        return value
    if dtype == "bool":
        return bool(value)
    require(type(value) in (bool, int) or abs(value) < 2**63, f"{value} as an integer")
    return int(value)


def with_gradient_of(original: Term, value: Term) -> Term:
    return ix._differentiated_as(value, original)
