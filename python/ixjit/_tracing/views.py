"""The views that a traced value has, each with the way back into its base, and its layout."""

from typing import Any, SupportsIndex

from .._libraries.dialect import Dialect
from .._native import Expr
from .._unknown import UNKNOWN, guess
from . import layout
from .layout import UNTOLD, Layout, Strides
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


def reordered(base: Layout, order: list[int]) -> Layout:
    return Layout(lambda strides: strides and tuple(strides[axis] for axis in order), base)


def permuted(x: Expr, base: Layout, axes: Any) -> tuple[View, Expr, Layout]:
    def take(tensor: Expr) -> Expr:
        return operation("transpose", tensor, axes)

    value = take(x)
    if not isinstance(axes, list | tuple | range) or not all(map(is_number, axes)):
        return View(take, None), value, UNTOLD
    order = [int(axis) % len(axes) for axis in axes]
    back = [order.index(axis) for axis in range(len(order))]
    view = View(take, lambda _, y: operation("transpose", y, back), keeps_order=len(order) < 2)
    return view, value, reordered(base, order)


def swapped(x: Expr, base: Layout, a: Any, b: Any) -> tuple[View, Expr, Layout]:
    def swap(tensor: Expr) -> Expr:
        return operation("swapaxes", tensor, a, b)

    value, order = swap(x), list(range(x.ndim))
    view = View(swap, lambda _, changed: swap(changed))
    if not (is_number(a) and is_number(b)):
        return view, value, UNTOLD
    order[a], order[b] = order[b], order[a]
    return view, value, reordered(base, order)


def reshaped(dialect: Dialect, x: Expr, base: Layout, shape: Any) -> tuple[View, Expr, Layout]:
    old = x.shape
    is_listed = isinstance(shape, list | tuple)
    if dialect.reshape_keeps_zeros and is_listed and any(map(is_zero, shape)) and 0 not in old:
        kept = dict(enumerate(old))
        shape = [kept.get(at, 0) if is_zero(n) else n for at, n in enumerate(shape)]

    def take(tensor: Expr) -> Expr:
        return operation("reshape", tensor, shape)

    def put(_: Expr, changed: Expr) -> Expr:
        return operation("reshape", changed, old)

    value = take(x)
    new = value.shape
    is_inferred = None in (*old, *new)  # no element matters then

    def settle() -> View | None:
        if is_inferred:
            guess()
            return None
        if (strides := base.strides()) is None:
            return View(take, put if layout.only_splits(old, new) else None)
        return None if layout.reshaped(old, strides, new) is None else View(take, put)

    def strides_from(strides: Strides) -> Strides:
        if is_inferred or strides is None:
            return None
        return layout.reshaped(old, strides, new) or layout.row_major(new)

    keeps_order = (
        not (dialect.aliases_share_history or is_inferred) and is_listed and -1 not in shape
    )
    view = View(take, put, keeps_order=keeps_order, settle=settle)
    return view, value, Layout(strides_from, base)


def made_contiguous(x: Expr, base: Layout) -> View:
    whole = View(lambda tensor: tensor, lambda _, changed: changed)

    def settle() -> View | None:
        if (strides := base.strides()) is None or None in x.shape:
            return whole._replace(put=None)
        return whole if layout.is_row_major(x.shape, strides) else None

    return whole._replace(settle=settle)


def is_zero(extent: Any) -> bool:
    return extent.__class__ is int and extent == 0
