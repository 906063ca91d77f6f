"""The arguments of `plan` and `infer`, in which types stand for tensors."""

import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex

from . import _errors
from ._libraries import dialect_named
from ._native import TensorType, put_tensors, take_tensors


def with_types(value: Any) -> Any:
    """Reads each string that spells a type. Others, such as "add", stay constants."""
    if isinstance(value, str) and "[" in value:
        return TensorType(value)
    if type(value) in (list, tuple):
        return type(value)(map(with_types, value))
    return value


def as_vector(
    args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    return with_types((*args, *kwargs.values())), tuple(kwargs)


def with_stand_ins(values: Any, library: Any) -> tuple[Any, list[tuple[Any, TensorType]]]:
    """A tiny tensor of the library takes each type's place, and so brings that library's rules."""
    dialect = dialect_named(library)
    tensors, emptied = take_tensors(values)
    stand_ins = {id(x): (dialect.tensor([0]), x) for x in tensors if isinstance(x, TensorType)}
    replaced = [stand_ins.get(id(x), (x,))[0] for x in tensors]
    return put_tensors(emptied, replaced), list(stand_ins.values())


def ranges_in(extents: Any) -> list[tuple[str, int, int]]:
    if not isinstance(extents, Mapping | None):
        raise _errors.TypeError("plan: extents is a dict, such as {'b': (1, 32)}")
    ranges = []
    for name, ends in (extents or {}).items():
        is_pair = isinstance(ends, list | tuple) and len(ends) == 2
        if not (type(name) is str and is_pair and all(isinstance(n, SupportsIndex) for n in ends)):
            raise _errors.TypeError(
                f"plan: extents has {name!r}: {ends!r}, but each entry is a name with its least "
                "and its greatest value, such as 'b': (1, 32)"
            )
        least, most = map(operator.index, ends)
        if not 0 <= least <= most < 2**63:
            raise _errors.ValueError(
                f"plan: the range of {name} is {least} to {most}, but must rise from 0 or more, "
                "and fit 63 bits"
            )
        ranges.append((name, least, most))
    return ranges
