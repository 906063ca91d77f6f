"""What a traced value's `shape` holds, under `infer`, in place of an extent that is `?`."""

import contextvars
from numbers import Number
from typing import Any, NoReturn

from . import _errors, _native

MAY_GUESS = contextvars.ContextVar("may_guess", default=True)


def guess() -> None:
    """Comes before a step that has the right types, but need not have the right elements."""
    if not MAY_GUESS.get():
        raise _errors.TypeError(
            "an extent that depends on data is used as a number, which a graph cannot hold; "
            "write -1 in its place, or make the call outside the graph"
        )


class UnknownExtent:
    """Arithmetic on it stays unknown. An operation reads it as a setting held in a tensor."""

    def __repr__(self) -> str:
        return "?"

    def as_setting(self) -> Any:
        guess()
        return _native.apply("full", ((), 0, "i64"), {})

    def _refuse(self) -> NoReturn:
        raise _errors.TypeError(
            "infer: an extent that is ? has no value for Python to use; give it as it is to an "
            "ixjit operation, or infer with every extent known"
        )

    def _combine(self, other: object = 0) -> Any:
        return self if isinstance(other, Number | UnknownExtent) else NotImplemented

    def _compare(self, other: object) -> Any:
        return self._refuse() if isinstance(other, Number | UnknownExtent) else NotImplemented

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __rpow__ = _combine
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _combine
    __neg__ = __abs__ = _combine
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __bool__ = __index__ = __float__ = _refuse


UNKNOWN = UnknownExtent()


def as_element(value: Any) -> Any:
    """Where an unknown extent would be an element, any number gives the same types."""
    if value is not UNKNOWN:
        return value
    guess()
    return 1
