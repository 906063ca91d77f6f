"""A library's own class of shapes holds only plain integers. This is its look-alike."""

import functools
import math
from typing import Any

from .._libraries.dialect import Dialect
from .numbers import hint, pinned


class ChangingShape:
    """Mixed into `tuple` or `list`, whichever `_kind` derives from."""

    __slots__ = ()
    _kind: type

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind

    def numel(self: Any) -> Any:
        return math.prod(self)

    def __getitem__(self: Any, key: Any) -> Any:
        found = [*self][key]
        return type(self)(found) if isinstance(key, slice) else found

    def __add__(self: Any, other: Any) -> Any:
        return of_class(type(as_in_this_call(self) + as_in_this_call(other)), [*self, *other])

    def __radd__(self: Any, other: Any) -> Any:
        return of_class(type(as_in_this_call(other) + as_in_this_call(self)), [*other, *self])

    def __mul__(self: Any, count: Any) -> Any:
        return of_class(type(as_in_this_call(self) * hint(count)), [*self] * count)

    __rmul__ = __mul__

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, list | tuple):
            return NotImplemented
        empty: Any = [] if isinstance(other, list) else ()
        return self._kind() == empty and [*self] == [*other]

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __hash__(self: Any) -> int:
        return hash(self._kind(map(pinned, self)))

    def __repr__(self: Any) -> str:
        return repr(self._kind(map(pinned, self)))


def as_in_this_call(sequence: Any) -> Any:
    if not isinstance(sequence, list | tuple):
        return sequence
    return sequence.__class__([hint(item) for item in sequence])


@functools.cache
def look_alike(kind: type) -> type:
    base = list if issubclass(kind, list) else tuple
    return type(kind.__name__, (ChangingShape, base), {"__slots__": (), "_kind": kind})


def of_class(kind: type, extents: Any) -> Any:
    return (kind if kind in (list, tuple) else look_alike(kind))(extents)


def changing_shape(dialect: Dialect, extents: tuple[Any, ...]) -> Any:
    return of_class(type(dialect.shape(())), extents)
