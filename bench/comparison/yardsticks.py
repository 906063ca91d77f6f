"""Expressions that are hard to fuse well, each beside what it must not lose to."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import ixjit

Call = Callable[[], Any]


@dataclass(frozen=True)
class Race:
    ours: Call
    yardstick: Call
    against: str


def numbers(shape: tuple[int, ...], dtype: type = np.float32) -> Any:
    """Small and whole, so that they add up exactly in any order."""
    return np.random.default_rng(0).integers(-8, 8, shape, np.int8).astype(dtype)


def indices(bound: int, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(bound).integers(bound, size=shape)


def look_ups(rounds: int) -> Race:
    def follow(t: Any, r: Any, c: Any) -> Any:
        for _ in range(rounds):
            c = ixjit.getitem(t, (r, c))
        return c

    operands = indices(1000, (2000, 1000)), indices(2000, (500_000,)), indices(1000, (500_000,))
    return Race(partial(ixjit.jit(follow), *operands), partial(follow, *operands), "unfused")


def cache_write(tokens: int) -> Race:
    def write(cache: Any, slots: Any, a: Any, b: Any, into: Any = None) -> Any:
        return ixjit.index_reduce(cache, slots, ixjit.concat([a, b], 1), 0, out=into)

    ours, theirs = (numbers((32768, 576), np.float16) for _ in range(2))
    slots = np.random.default_rng(0).permutation(len(ours))[:tokens]
    rest = slots, numbers((tokens, 512), np.float16), numbers((tokens, 64), np.float16)
    return Race(
        partial(ixjit.jit(write), ours, *rest, out=ours),
        partial(write, theirs, *rest, into=theirs),
        "unfused",
    )


def expanded_index() -> Race:
    y, i, v = numbers((10_000, 8, 16)), indices(10_000, (50_000,)), numbers((50_000, 8, 16))
    expanded = np.broadcast_to(i[:, None, None], v.shape)
    return Race(
        partial(ixjit.put_along_axis, y, expanded, v, 0, reduce="add", broadcast=False),
        partial(ixjit.index_reduce, y, i, v, 0, reduce="add"),
        "index_reduce",
    )


def window_gradient(shape: tuple[int, ...], text: str, *unfolds: tuple[int, int, int]) -> Race:
    """Each of `unfolds` is an axis, a window and a step."""
    torch = importlib.import_module("torch")
    x = windows = torch.zeros(shape, requires_grad=True)
    for unfold in unfolds:
        windows = windows.unfold(*unfold)
    g = torch.from_numpy(numbers(windows.shape))
    return Race(
        partial(ixjit.jit(f"vjp({text}, x, g)[0]"), x.detach(), g),
        lambda: torch.autograd.grad(windows, x, g, retain_graph=True)[0],
        "torch",
    )


def many_tensors(operation: str, count: int) -> Race:
    torch = importlib.import_module("torch")
    xs = [row.clone() for row in torch.from_numpy(numbers((count, 4, 16)))]
    theirs = torch.cat if operation == "concat" else torch.stack
    return Race(partial(getattr(ixjit, operation), xs), partial(theirs, xs), "torch")


def masked_columns(rows: int, columns: int) -> Race:
    x, m = np.asfortranarray(numbers((rows, columns))), indices(2, (rows,)) == 1
    return Race(partial(ixjit.getitem, x, m), lambda: x[m], "numpy")


RACES: dict[str, Callable[[], Race]] = {
    "look_ups/3": partial(look_ups, 3),
    "look_ups/8": partial(look_ups, 8),
    "cache_write/256": partial(cache_write, 256),
    "cache_write/8192": partial(cache_write, 8192),
    "expanded_index": expanded_index,
    "window_gradient/frames": partial(
        window_gradient, (16, 64000), "sliding_window_view(x, 400, 1)[:, ::160]", (1, 400, 160)
    ),
    "window_gradient/patches": partial(
        window_gradient,
        (8, 3, 224, 224),
        "sliding_window_view(x, [16, 16], [2, 3])[:, :, ::16, ::16]",
        (2, 16, 16),
        (3, 16, 16),
    ),
    "many_tensors/stack": partial(many_tensors, "stack", 4000),
    "many_tensors/concat": partial(many_tensors, "concat", 4000),
    "masked_columns/8": partial(masked_columns, 500_000, 8),
    "masked_columns/64": partial(masked_columns, 100_000, 64),
}
