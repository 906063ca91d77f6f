"""Putting plain numbers in the place of changing ones, wherever code has left those."""

import collections
import types
from collections.abc import Callable
from typing import Any

from .numbers import Changing
from .shapes import ChangingShape


class Settler:
    """It changes containers in place, and objects for which `is_own` holds."""

    def __init__(
        self, plain: Callable[[Any], Any], is_own: Callable[[Any], bool] = lambda _: False
    ) -> None:
        self.has_found = False
        self._plain = plain
        self._is_own = is_own
        self._seen: dict[int, Any] = {}
        self._unvisited: list[Any] = []

    def settle(self, value: Any) -> Any:
        """`value` itself, unless it is immutable and had to be built again."""
        made = self._rebuilt(value)
        self._drain()
        return made

    def settle_inside(self, holder: Any) -> None:
        self._unvisited.append(holder)
        self._drain()

    def _drain(self) -> None:
        while self._unvisited:
            self._visit(self._unvisited.pop())

    def _visit(self, holder: Any) -> None:
        kind = type(holder)
        if issubclass(kind, list | collections.deque):
            for at, new in self._changes(enumerate(list(holder))):
                holder[at] = new
        elif issubclass(kind, set):
            for old, new in self._changes((item, item) for item in list(holder)):
                holder.remove(old)
                holder.add(new)
        elif issubclass(kind, dict):
            items = list(holder.items())
            rebuilt = dict(self._changes(enumerate(items)))
            if rebuilt:
                holder.clear()
                for at, item in enumerate(items):
                    holder.__setitem__(*rebuilt.get(at, item))
        else:
            for place, new in self._changes(attributes_of(holder)):
                place.__set__(holder, new)
            self._rebuilt(getattr(holder, "__dict__", None) if kind.__dictoffset__ else None)

    def _changes(self, placed: Any) -> list[tuple[Any, Any]]:
        pairs = ((place, old, self._rebuilt(old)) for place, old in placed)
        return [(place, new) for place, old, new in pairs if new is not old]

    def _rebuilt(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, Changing):
            self.has_found = True
            return self._plain(value)
        if issubclass(kind, ChangingShape):
            return value.__class__([self._rebuilt(extent) for extent in value])
        if kind is slice:
            parts = value.start, value.stop, value.step
            rebuilt = self._rebuilt(parts)
            return value if rebuilt is parts else slice(*rebuilt)
        if issubclass(kind, tuple | frozenset):
            items = [self._rebuilt(item) for item in value]
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_same else getattr(kind, "_make", kind)(items)
        if id(value) not in self._seen and (kind in (list, dict) or self._is_own(value)):
            self._seen[id(value)] = value
            self._unvisited.append(value)
        return value


def attributes_of(holder: Any) -> list[tuple[Any, Any]]:
    """The descriptor and the value of each slot that is filled."""
    found = []
    for base in type(holder).__mro__:
        for place in vars(base).values() if "__slots__" in vars(base) else ():
            if type(place) is types.MemberDescriptorType and hasattr(holder, place.__name__):
                found.append((place, place.__get__(holder)))
    return found
