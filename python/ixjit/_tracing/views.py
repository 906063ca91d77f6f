"""The views that a traced value has, each with the way back into its base, and its strides."""

from typing import Any, SupportsIndex

from .._libraries.dialect import Dialect
from .._native import Expr
from .._unknown import UNKNOWN
from . import layout
from .layout import Strides
from .places import View
from .strict import operation


def is_number(setting: Any) -> bool:
    return isinstance(setting, SupportsIndex) and setting is not UNKNOWN


def sliced(dialect: Dialect, given: Any, key: tuple[Any, ...]) -> View:
    def put(base: Expr, value: Expr) -> Expr:
        return operation("update", base, key, value)

    def take(base: Expr) -> Expr:
        return operation("getitem", base, key)

    steps = [item.step for item in key if isinstance(item, slice) and item.step is not None]
    may_reverse = any(not is_number(step) or step < 0 for step in steps)
    is_certain = dialect.reverses_in_views or not may_reverse
    keeps_order = not may_reverse and all(item is ... or isinstance(item, slice) for item in key)
    return View(take, put if is_certain else None, given, keeps_order)


def permuted(x: Expr, strides: Strides, axes: Any) -> tuple[View, Expr, Strides]:
    def take(base: Expr) -> Expr:
        return operation("transpose", base, axes)

    value = take(x)
    if not isinstance(axes, list | tuple | range) or not all(map(is_number, axes)):
        return View(take, None), value, None
    order = [int(axis) % len(axes) for axis in axes]
    back = [order.index(axis) for axis in range(len(order))]
    view = View(take, lambda _, y: operation("transpose", y, back), keeps_order=len(order) < 2)
    return view, value, strides and tuple(strides[axis] for axis in order)


def swapped(x: Expr, strides: Strides, a: Any, b: Any) -> tuple[View, Expr, Strides]:
    def swap(tensor: Expr) -> Expr:
        return operation("swapaxes", tensor, a, b)

    value, order = swap(x), list(range(len(x.shape)))
    view = View(swap, lambda _, changed: swap(changed))
    if strides is None or not (is_number(a) and is_number(b)):
        return view, value, None
    order[a], order[b] = order[b], order[a]
    return view, value, tuple(strides[axis] for axis in order)


def reshaped(
    dialect: Dialect, x: Expr, strides: Strides, shape: Any
) -> tuple[View | None, Expr, Strides]:
    """There is no View if the library would copy."""
    old = x.shape
    if dialect.reshape_keeps_zeros and isinstance(shape, list | tuple) and 0 not in old:
        kept = dict(enumerate(old))
        shape = [kept.get(at, 0) if type(n) is int and n == 0 else n for at, n in enumerate(shape)]

    def take(base: Expr) -> Expr:
        return operation("reshape", base, shape)

    def put(_: Expr, changed: Expr) -> Expr:
        return operation("reshape", changed, old)

    value = take(x)
    if None in (*old, *value.shape):  # under `infer`, where no element matters
        return None, value, None
    view = View(take, put, keeps_order=isinstance(shape, list | tuple) and -1 not in shape)
    if strides is None:
        return view if layout.only_splits(old, value.shape) else View(take, None), value, None
    strides = layout.reshaped(old, strides, value.shape)
    return None if strides is None else view, value, strides
