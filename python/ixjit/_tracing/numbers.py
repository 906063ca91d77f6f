"""The stand-in for a number that changes from call to call.

It is no subclass of `int`, whose value CPython would read unseen. Arithmetic extends its formula,
and a comparison leaves a guard. Anything else pins it, and is then done to the plain number.
"""

import contextlib
import importlib
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from . import formulas

# A result's class follows from those of its operands, and all four compute in 64 bits.
RECORDED = (int, float, np.int64, np.float64)


def _unary(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    def method(number: "Changing", *options: Any) -> Any:
        if options:
            return function(pinned(number), *options)
        return recorded(function, name, number)

    return method


def _binary(function: Callable[..., Any], sign: str) -> tuple[Callable[..., Any], ...]:
    """Plain and reflected."""

    def combine(other: Any, *operands: Any) -> Any:
        return NotImplemented if has_the_say(other) else recorded(function, sign, *operands)

    return lambda a, b, *modulus: combine(b, a, b, *modulus), lambda b, a: combine(a, a, b)


def _pinning(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda number, *args, **kwargs: function(pinned(number), *args, **kwargs)


def call_on_plain(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    def plain(value: Any) -> Any:
        return type(value)(map(plain, value)) if type(value) in (list, tuple) else pinned(value)

    return function(*map(plain, args), **{key: plain(value) for key, value in kwargs.items()})


class Changing:
    """`_value` is the plain number in this call. The native side reads both slots."""

    __slots__ = ("_size", "_value")

    def __init__(self, size: _native.Size, value: Any) -> None:
        self._size = size
        self._value = value

    __add__, __radd__ = _binary(operator.add, "+")
    __sub__, __rsub__ = _binary(operator.sub, "-")
    __mul__, __rmul__ = _binary(operator.mul, "*")
    __truediv__, __rtruediv__ = _binary(operator.truediv, "/")
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv, "//")
    __mod__, __rmod__ = _binary(operator.mod, "%")
    __pow__, __rpow__ = _binary(pow, "**")
    __lshift__, __rlshift__ = _binary(operator.lshift, "<<")
    __rshift__, __rrshift__ = _binary(operator.rshift, ">>")
    __and__, __rand__ = _binary(operator.and_, "&")
    __or__, __ror__ = _binary(operator.or_, "|")
    __xor__, __rxor__ = _binary(operator.xor, "^")
    __lt__, __gt__ = _binary(operator.lt, "<")
    __le__, __ge__ = _binary(operator.le, "<=")
    __eq__ = _binary(operator.eq, "==")[0]
    __ne__ = _binary(operator.ne, "!=")[0]

    __neg__ = _unary(operator.neg, "neg")
    __abs__ = _unary(abs, "abs")
    __invert__ = _unary(operator.invert, "invert")
    __floor__ = _unary(math.floor, "floor")
    __ceil__ = _unary(math.ceil, "ceil")
    __trunc__ = _unary(math.trunc, "trunc")
    __round__ = _unary(round, "round")

    def __divmod__(self, other: Any) -> Any:
        return NotImplemented if has_the_say(other) else (self // other, self % other)

    def __rdivmod__(self, other: Any) -> Any:
        return NotImplemented if has_the_say(other) else (other // self, other % self)

    def __pos__(self) -> "Changing":
        return self

    def __bool__(self) -> bool:
        return bool(self != 0)

    __int__, __float__, __complex__ = _pinning(int), _pinning(float), _pinning(complex)
    __str__, __repr__, __format__ = _pinning(str), _pinning(repr), _pinning(format)
    __hash__, __array__ = _pinning(hash), _pinning(np.array)
    __reduce_ex__ = _pinning(lambda number, _: (type(number), (number,)))

    def __getattr__(self, name: str) -> Any:
        getattr(self._value, name)  # to miss one pins nothing
        return getattr(pinned(self), name)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        return call_on_plain(getattr(ufunc, method), args, kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        idioms = importlib.import_module(".._idioms.torch", __package__)
        return idioms.call_with_numbers(function, args, kwargs or {})

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._value)


class ChangingInteger(Changing):
    __slots__ = ()
    __index__ = _pinning(operator.index)


def changing(size: _native.Size, value: Any) -> Any:
    """What code gets for a number that is `value` in this call."""
    if type(value) in RECORDED and size.varies():
        return (Changing if isinstance(value, float) else ChangingInteger)(size, value)
    size.pin()
    return value


def hint(value: Any) -> Any:
    """With no guard: for its class, for a message, or where the guards are there already."""
    return value._value if isinstance(value, Changing) else value


def pinned(value: Any) -> Any:
    if isinstance(value, Changing) and value._size.is_live:
        value._size.pin()
    return hint(value)


def has_the_say(other: Any) -> bool:
    """Whether an operator is left to it: it takes a changing number, or its index, or no number."""
    is_ours = type(other).__module__ == "ixjit._traced"
    return is_ours or other is None or other is ... or isinstance(other, Sequence)


def recorded(function: Callable[..., Any], name: str, *operands: Any) -> Any:
    """`function(*operands)`, by the formula of that name if that gives just what Python gives."""
    if all(map(can_be_recorded, operands)):
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            value = function(*map(hint, operands))
            made = formulas.apply(name, value, [term_of(each) for each in operands])
            if isinstance(made, bool):
                return value
            if _native.is_same(made.hint(), builtin(value)):
                return changing(made, value)
    return function(*map(pinned, operands))


def can_be_recorded(operand: Any) -> bool:
    if isinstance(operand, Changing):
        return operand._size.is_live
    if type(operand) in (int, bool):
        return bool(-(2**63) <= operand < 2**63)
    return type(operand) in RECORDED


def term_of(operand: Any) -> Any:
    return operand._size if isinstance(operand, Changing) else builtin(operand)


def builtin(number: Any) -> Any:
    """Without a subclass, such as an enum's or NumPy's."""
    if isinstance(number, Changing):
        return changing(number._size, builtin(number._value))
    if isinstance(number, np.generic):
        return number.item()
    kinds: tuple[type, ...] = (bool, int, float, complex)
    return next(kind(number) for kind in kinds if isinstance(number, kind))


def narrowed(number: Changing, dtypes: Sequence[str]) -> Any:
    """As a float that is rounded to each of these dtypes in turn. A double holds it exactly."""
    size = number._size if number._size.is_float else _native.compute("float", number._size, 0)
    for dtype in dtypes:
        size = _native.compute(dtype, size, 0.0)
    return changing(size, size.hint())
