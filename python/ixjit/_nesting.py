"""Tensors inside nested lists, tuples, dicts and slices, in the order that a call reads them."""

from collections.abc import Callable, Iterable
from typing import Any

from . import _native

# Holds a tensor's place, without keeping the tensor alive.
PLACEHOLDER = _native.TensorType("bool[]")


def map_tensors(nested: Any, replace: Callable[[Any], Any]) -> Any:
    return _native.map_tensors((nested,), replace)[0]


def tensors_in(nested: Any) -> list[Any]:
    found: list[Any] = []
    map_tensors(nested, found.append)
    return found


def emptied(nested: Any) -> Any:
    return map_tensors(nested, lambda _: PLACEHOLDER)


def refilled(nested: Any, tensors: Iterable[Any]) -> Any:
    remaining = iter(tensors)
    return map_tensors(nested, lambda _: next(remaining))
