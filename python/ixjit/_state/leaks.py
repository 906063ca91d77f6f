"""A traced value that is left in state from outside is found after the trace, and taken out."""

import collections
import functools
import gc
import operator
import types
from collections.abc import Container, Iterable
from typing import Any

CACHE = type(functools.cache(len))

# What these refer to is not theirs.
UNSEARCHED = (type, types.ModuleType, types.FrameType, types.TracebackType, types.CodeType)


class Leaks:
    """Remembers what each container held when the trace first reached it."""

    def __init__(self, traced_class: type, outside: Container[int]) -> None:
        """`outside` has the ids of the objects that were there before the trace."""
        self._traced_class = traced_class
        self._outside = outside
        self._before: dict[int, tuple[Any, list[Any]]] = {}

    def remember(self, value: Any) -> None:
        kind = type(value)
        if issubclass(kind, dict | list | set | collections.deque | CACHE):
            self._before.setdefault(id(value), (value, parts_of(value)))
        elif kind.__dictoffset__ and not issubclass(kind, (*UNSEARCHED, types.FunctionType)):
            attributes = object.__getattribute__(value, "__dict__")
            for held in (attributes, *attributes.values()):  # as a layer's buffers are
                if issubclass(type(held), dict):
                    self.remember(held)

    def take_back(self) -> list[str]:
        """Puts back what was replaced, and tells where that was."""
        places = []
        for holder, before in self._before.values():
            now = parts_of(holder)
            if len(now) == len(before) and all(map(operator.is_, now, before)):
                continue
            old = set(map(id, before))
            if self.holds_traced(part for part in now if id(part) not in old):
                places.append(self._describe(holder, old))
                refill(holder, before)
        return places

    def holds_traced(self, values: Iterable[Any]) -> bool:
        """Also inside objects that the trace has made."""
        unvisited, seen = list(values), set()
        while unvisited:
            value = unvisited.pop()
            kind = type(value)
            if kind is self._traced_class:
                return True
            if id(value) in seen or issubclass(kind, UNSEARCHED) or id(value) in self._outside:
                continue
            seen.add(id(value))
            is_function = kind is types.FunctionType
            unvisited += (value.__closure__ or ()) if is_function else gc.get_referents(value)
        return False

    def _describe(self, holder: Any, old: set[int]) -> str:
        for key, value in dict.items(holder) if isinstance(holder, dict) else ():
            if id(value) not in old and self.holds_traced([value]):
                return repr(key)
        return "a cache" if type(holder) is CACHE else f"a {type(holder).__name__}"


def parts_of(holder: Any) -> list[Any]:
    if isinstance(holder, dict):
        return [*dict.keys(holder), *dict.values(holder)]
    if type(holder) is CACHE:
        held = gc.get_referents(holder)
        return [
            part for each in held for part in (parts_of(each) if type(each) is dict else [each])
        ]
    return [*holder]


def refill(holder: Any, parts: list[Any]) -> None:
    if type(holder) is CACHE:
        holder.cache_clear()
        return
    holder.clear()
    if isinstance(holder, dict):
        for key, value in zip(parts, parts[len(parts) // 2 :], strict=False):
            holder[key] = value
    else:
        (holder.update if isinstance(holder, set) else holder.extend)(parts)
