"""What was read from outside, with the value that it had when it was first looked at."""

import contextlib
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._native import ABSENT, Way


@dataclass(slots=True)
class Reading:
    way: Way
    holder: Any
    key: Any
    value: Any
    counts: bool  # a tally that the function only adds to does not


class Readings:
    def __init__(self) -> None:
        self._by_place: dict[tuple[Way, int, Any], Reading] = {}
        self._written: list[Reading] = []

    def read(self, way: Way, holder: Any, key: Any, counts: bool = True) -> Any:
        """The value now, which is ABSENT if there is none."""
        value = _native.peek(way, holder, key)
        reading = Reading(way, holder, key, value, counts)
        self._by_place.setdefault((way, id(holder), key), reading).counts |= counts
        return value

    def expect_write(self, way: Way, holder: Any, key: Any) -> None:
        self._written.append(self._by_place[way, id(holder), key])

    def undo_writes_of(self, kind: type) -> list[Reading]:
        """Puts back what the function has replaced with an object of that class."""
        undone = [r for r in self._written if type(_native.peek(r.way, r.holder, r.key)) is kind]
        for reading in undone:
            with contextlib.suppress(AttributeError, KeyError, ValueError):
                restore(reading)
        return undone

    def keep(self) -> None:
        """Has every later call compare them."""
        for reading in self._by_place.values():
            if reading.counts:
                _native.watch(reading.way, reading.holder, reading.key, reading.value)


def restore(reading: Reading) -> None:
    holder, key = reading.holder, "cell_contents" if reading.way is Way.cell else reading.key
    if reading.way is Way.item and reading.value is ABSENT:
        del holder[key]
    elif reading.way is Way.item:
        holder[key] = reading.value
    elif reading.value is ABSENT:
        delattr(holder, key)
    else:
        setattr(holder, key, reading.value)
