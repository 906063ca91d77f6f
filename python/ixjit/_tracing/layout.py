"""The strides that a tensor would have without the decorator. They decide if `reshape` copies."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._native import Expr

Shape = tuple[Any, ...]  # an extent is None under `infer`
Strides = tuple[int, ...] | None  # None where only the library could tell


class Layout:
    """`find(*strides of sources)`, which waits until a write depends on it.

    Few functions write through a reshape. The others are spared the guards on changing extents.
    """

    __slots__ = ("_find", "_sources", "_strides")

    def __init__(self, find: Callable[..., Strides], *sources: "Layout") -> None:
        self._find: Callable[..., Strides] | None = find
        self._sources = sources
        self._strides: Strides = None

    def strides(self) -> Strides:
        path = [self]
        while path:
            if waiting := [source for source in path[-1]._sources if source._find is not None]:
                path += waiting
            elif (last := path.pop())._find is not None:
                last._strides = last._find(*(source._strides for source in last._sources))
                last._find, last._sources = None, ()
        return self._strides


UNTOLD = Layout(lambda: None)


def row_major(shape: Shape) -> Strides:
    if None in shape:
        return None
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def following(value: Expr, sources: list[tuple[Expr, Layout]]) -> Layout:
    """Of a result that the library lays out like its sources."""
    tensors = [tensor for tensor, _ in sources]

    def find(*strides: Strides) -> Strides:
        shapes = (tensor.shape for tensor in tensors)
        return row_major(value.shape) if all(map(is_ordered, shapes, strides)) else None

    return Layout(find, *(laid_out for _, laid_out in sources))


def is_ordered(shape: Shape, strides: Strides) -> bool:
    """Whether a library that keeps the order of axes makes a row-major result of it."""
    if strides is None:
        return len(shape) < 2
    steps = [abs(s) for extent, s in zip(shape, strides, strict=True) if extent != 1]
    return steps == sorted(steps, reverse=True)


def is_row_major(shape: Shape, strides: tuple[int, ...]) -> bool:
    pairs = zip(shape, strides, row_major(shape) or (), strict=True)
    return 0 in shape or all(extent == 1 or ours == dense for extent, ours, dense in pairs)


def sliced(strides: Strides, key: Sequence[Any]) -> Strides:
    """For a key of integers, slices, None and `...`."""
    if strides is None:
        return None
    untouched = len(strides) - sum(item is not None and item is not ... for item in key)
    kept, axis = [], 0
    for item in key:
        if item is None:
            kept.append(0)
        elif item is ...:
            kept += strides[axis : axis + untouched]
            axis += untouched
        else:
            if isinstance(item, slice) and not isinstance(item.step, int | None):
                return None
            kept += [strides[axis] * (item.step or 1)] if isinstance(item, slice) else []
            axis += 1
    return (*kept, *strides[axis:])


def reshaped(shape: Shape, strides: tuple[int, ...], new_shape: Shape) -> Strides:
    """None if no view has that shape."""
    if 0 in shape:
        return row_major(new_shape)
    runs: list[list[int]] = []  # the extent and stride of axes that continue each other
    for extent, stride in zip(shape, strides, strict=True):
        if extent != 1 and runs and runs[-1][1] == extent * stride:
            runs[-1] = [runs[-1][0] * extent, stride]
        elif extent != 1:
            runs.append([extent, stride])
    found = []
    for extent in new_shape:
        if runs and runs[0][0] == 1:
            runs.pop(0)
        run = runs[0] if runs else [1, 0]
        if run[0] % extent != 0:
            return None
        run[0] //= extent
        found.append(run[0] * run[1])
    return tuple(found)


def only_splits(shape: Shape, new_shape: Shape) -> bool:
    """Whether a tensor of any strides has a view of that shape."""
    apart = tuple(axis + 1 for axis in range(len(shape)))  # none continues the next
    return reshaped(shape, apart, new_shape) is not None
