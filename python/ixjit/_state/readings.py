"""What was read from outside, with the value that it had when it was first looked at."""

import collections
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._native import ABSENT, Way
from .._tracing.settling import Settler


@dataclass(slots=True)
class Reading:
    way: Way
    holder: Any
    key: Any
    value: Any
    counts: bool  # a tally that the function only adds to does not

    def holds(self) -> bool:
        return _native.is_same(_native.peek(self.way, self.holder, self.key), self.value)


class Readings:
    def __init__(self) -> None:
        self._by_place: dict[tuple[Way, int, Any], Reading] = {}
        self._written: list[Reading] = []
        self._appends: collections.Counter[int] = collections.Counter()  # by the container's id

    def read(self, way: Way, holder: Any, key: Any, counts: bool = True) -> Any:
        """The value now, which is ABSENT if there is none."""
        value = _native.peek(way, holder, key)
        reading = Reading(way, holder, key, value, counts)
        self._by_place.setdefault((way, id(holder), key), reading).counts |= counts
        return value

    def expect_write(self, way: Way, holder: Any, key: Any) -> None:
        self._written.append(self._by_place[way, id(holder), key])

    def undo_writes_of(self, is_unwanted: Callable[[Any], bool]) -> list[Reading]:
        """Puts back what the function has replaced with such an object."""
        changed = [each for each in self._written if each.way is not Way.call and not each.holds()]
        undone = [r for r in changed if is_unwanted(_native.peek(r.way, r.holder, r.key))]
        for reading in undone:
            store(reading, reading.value)
        return undone

    def note_append(self, container: Any) -> None:
        self._appends[id(container)] += 1

    def undo_writes(self) -> bool:
        """Whether all that counts is then as it was."""
        for reading in self._written:
            if reading.way is Way.call:
                self._undo_appends(reading.holder, len(reading.value))
            elif not reading.holds():
                store(reading, reading.value)
        return all(reading.holds() for reading in self._by_place.values() if reading.counts)

    def _undo_appends(self, container: Any, length: int) -> None:
        """Unless it has grown in another way too, as it may by another thread."""
        count = self._appends.pop(id(container), 0)
        for _ in range(count if len(container) == length + count else 0):
            container.pop()

    def settle(self, settler: Settler) -> None:
        """Has it see all that was stored since it was read."""
        for reading in [each for each in self._by_place.values() if not each.holds()]:
            if reading.way is Way.call:
                settler.settle_inside(reading.holder)
                continue
            stored = _native.peek(reading.way, reading.holder, reading.key)
            if (settled := settler.settle(stored)) is not stored:
                store(reading, settled)

    def keep(self) -> None:
        """Has every later call compare them."""
        for reading in self._by_place.values():
            if reading.counts:
                _native.watch(reading.way, reading.holder, reading.key, reading.value)


def store(reading: Reading, value: Any) -> None:
    holder, key = reading.holder, "cell_contents" if reading.way is Way.cell else reading.key
    with contextlib.suppress(AttributeError, KeyError, ValueError):
        if reading.way is Way.item and value is ABSENT:
            del holder[key]
        elif reading.way is Way.item:
            holder[key] = value
        elif value is ABSENT:
            delattr(holder, key)
        else:
            setattr(holder, key, value)
