"""Seeded workloads of every family, in shapes that nobody tuned for."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial

from .draft import ANY_DTYPE, MOST_AXES, Draft
from .workloads import Workload

# Peers round a sum of f16 at each update, so that no two of them would agree on it.
SUMMED_DTYPES = ("u8", "i16", "f32", "f32", "f32", "f32", "i32", "f64", "i64", "c128")
ORDERED_DTYPES = tuple(dtype for dtype in ANY_DTYPE if dtype != "c128")
SCATTERED_DTYPES = {
    "assign": ANY_DTYPE,
    "add": SUMMED_DTYPES,
    "amax": ORDERED_DTYPES,
    "mean": ("f32", "f64"),
}


def cut(d: Draft, shape: list[int]) -> tuple[str, list[int], list[range]]:
    """A key of slices as text, the shape that it gives, and what it keeps of each axis."""
    kept = [range(extent) for extent in shape]
    for axis in d.some_axes():
        start, end = (int(d.fraction() * shape[axis] / 3) for _ in range(2))
        kept[axis] = range(start, shape[axis] - end, d.pick([1, 1, 1, 2, 2, 3]))
    parts = [
        ":" if each == range(extent) else f"{each.start}:{each.stop}:{each.step}".removesuffix(":1")
        for each, extent in zip(kept, shape, strict=True)
    ]
    return ", ".join(parts), [len(each) for each in kept], kept


def slices(d: Draft) -> None:
    d.begin(copies=1)
    key, shape, _ = cut(d, d.shape)
    d.step("slice", shape, key=key)


def flip(d: Draft) -> None:
    d.begin()
    d.step("flip", d.shape, axes=d.some_axes())


def transpose(d: Draft) -> None:
    d.begin(least_rank=2)
    axes = d.shuffled_axes(len(d.shape))
    d.step("transpose", [d.shape[axis] for axis in axes], axes=axes)


def roll(d: Draft) -> None:
    d.begin()
    axes = d.some_axes()
    shifts = [1 + int(d.fraction() * (d.shape[axis] - 1)) for axis in axes]
    d.step("roll", d.shape, shifts=shifts, axes=axes)


def repeat(d: Draft) -> None:
    count = d.pick([2, 2, 3, 4, 7])
    d.begin(copies=1 + count)
    axis = d.axis()
    shape = d.resized(axis, d.shape[axis] * count)
    if d.chance(0.5):
        d.step("repeat", shape, count=count, axis=axis)
    else:
        d.step("tile", shape, counts=[count if at == axis else 1 for at in range(len(shape))])


def blocks(d: Draft) -> None:
    """Splits an axis in two, if one divides, and transposes."""
    d.begin()
    factor, axis = d.pick([2, 2, 3, 4, 8]), d.axis()
    if d.shape[axis] % factor == 0 and len(d.shape) < MOST_AXES:
        shape = [*d.shape[:axis], d.shape[axis] // factor, factor, *d.shape[axis + 1 :]]
        d.step("reshape", shape, shape=shape)
    transpose(d)


def convert(d: Draft) -> None:
    if d.dtype not in ("f32", "c128"):
        d.dtype = "f32"
        d.step("astype", d.shape)


def concat(d: Draft) -> None:
    count = 2 if d.steps else d.pick([2, 2, 3, 4, 7, 12])
    d.begin(copies=2 * count)
    axis = d.axis()
    extents = [d.extent(d.shape[axis] * d.spread(0.3, 2)) for _ in range(count - 1)]
    others = ", ".join(d.operand("z", d.dtype, d.resized(axis, each)) for each in extents)
    d.step("concat", d.resized(axis, d.shape[axis] + sum(extents)), others=others, axis=axis)


def stack(d: Draft) -> None:
    count = d.pick([2, 2, 3, 4, 5, 9])
    d.begin(copies=2 * count)
    axis = d.pick(range(len(d.shape) + 1))
    others = ", ".join(d.operand("z", d.dtype, d.shape) for _ in range(count - 1))
    d.step("stack", [*d.shape[:axis], count, *d.shape[axis:]], others=others, axis=axis)


def split(d: Draft) -> None:
    d.begin()
    axis = d.pick([axis for axis, extent in enumerate(d.shape) if extent > 1])
    extent = d.shape[axis]
    cuts = sorted({1 + int(d.fraction() * (extent - 1)) for _ in range(d.pick([1, 2, 3, 6]))})
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, extent], strict=True)]
    d.step("split", d.shape, sizes=sizes, cuts=cuts, axis=axis)


def pad(d: Draft) -> None:
    d.begin(copies=2.5)
    mode = d.pick(["constant", "constant", "constant", "edge", "reflect", "wrap"])
    widths = [[0, 0] for _ in d.shape]
    for axis in d.some_axes()[-3:]:
        most = max(1, d.shape[axis] // 2)
        widths[axis] = [min(most, d.pick(sizes)) for sizes in ([0, 1, 1, 2, 3], [1, 1, 2, 3, 16])]
        mode = "constant" if d.shape[axis] == 1 else mode
    shape = [extent + sum(pair) for extent, pair in zip(d.shape, widths, strict=True)]
    first = next(axis for axis, pair in enumerate(widths) if any(pair))
    d.step(
        "pad" if mode == "constant" else "border",
        shape,
        widths=widths,
        mode=mode,
        flat=[width for pair in widths for width in pair],
        last_first=[width for pair in reversed(widths[first:]) for width in pair],
    )


def slice_grad(d: Draft) -> None:
    d.begin(copies=1.5)
    d.operands.clear()  # the shape drawn is the result's
    key, shape, kept = cut(d, d.shape)
    d.operand("x", d.dtype, shape)
    gaps = [(r.start, n - 1 - r[-1], r.step - 1) for r, n in zip(kept, d.shape, strict=True)]
    d.step("slice_grad", d.shape, shape=d.shape, key=key, gaps=gaps)


def indexed_axis(d: Draft, count: int = 1) -> int:
    """The first of `count` axes to index: mostly the leading ones, and seldom tiny ones."""
    starts = range(len(d.shape) - count + 1)
    longest = max(starts, key=lambda axis: math.prod(d.shape[axis : axis + count]))
    return d.pick([longest, longest, d.pick(starts)])


def source_axis(d: Draft, axis: int, count: int) -> None:
    """Gives `x` an extent of its own along an axis that is read `count` times."""
    ratio = d.spread(1 / 64, 4)
    if not d.steps:
        d.operands.clear()
        d.shape[axis] = d.extent(max(2, count * ratio))
        d.operand("x", d.dtype, d.shape)


def take(d: Draft) -> None:
    d.begin(index_bytes=1)
    axis = indexed_axis(d)
    count = d.shape[axis]
    source_axis(d, axis, count)
    i = d.index([count], d.shape[axis])
    d.step("take", d.resized(axis, count), i=i, axis=axis, lead=":, " * axis)


def along(d: Draft) -> None:
    d.begin(least_rank=2, index_bytes=8)
    axis = d.axis()
    shape = list(d.shape)
    source_axis(d, axis, shape[axis])
    d.step("along", shape, i=d.index(shape, d.shape[axis], dtype="i64"), axis=axis)


def points(d: Draft) -> None:
    d.begin(least_rank=2, index_bytes=4)
    axis = indexed_axis(d, 2)
    bounds = d.shape[axis : axis + 2]
    count = d.extent(math.prod(bounds) * d.spread(0.1, 1))
    indices = ", ".join(d.index([count], bound, dtype="i64") for bound in bounds)
    shape = [*d.shape[:axis], count, *d.shape[axis + 2 :]]
    d.step("points", shape, indices=indices, axis=axis, lead=":, " * axis)


def destination(d: Draft, shape: list[int]) -> None:
    if d.steps or d.chance(0.8):
        d.out = len(d.operands)
    d.operand("y", d.dtype, shape)


def slot_count(d: Draft, updates: int) -> int:
    """From a few slots that are hit again and again, to more of them than there are updates."""
    few, many = d.spread(2, max(2, min(updates, 4096))), updates * d.spread(1 / 16, 3)
    return d.extent(max(2, d.pick([few, many, many])))


def index_reduce(reduce: str, d: Draft) -> None:
    d.begin(SCATTERED_DTYPES[reduce], index_bytes=1)
    axis = indexed_axis(d)
    count = d.shape[axis]
    if reduce == "assign":  # peers do not say which of two writers wins
        slots = max(count, d.extent(count * d.spread(1, 4)))
        i = d.index([count], slots, "unique", "i64")
    else:
        slots = slot_count(d, count)
        i = d.index([count], slots)
    shape = d.resized(axis, slots)
    destination(d, shape)
    line = [-1 if at == axis else 1 for at in range(len(shape))]
    d.step(f"index_{reduce}", shape, i=i, axis=axis, lead=":, " * axis, line=line, full=d.shape)


def put_along(reduce: str, d: Draft) -> None:
    d.begin(SCATTERED_DTYPES[reduce], least_rank=2, index_bytes=8)
    axis = d.axis()
    shape = d.resized(axis, slot_count(d, d.shape[axis]))
    i = d.index(d.shape, shape[axis], dtype="i64")
    destination(d, shape)
    d.step(f"along_{reduce}", shape, i=i, axis=axis)


def points_add(d: Draft) -> None:
    d.begin(SUMMED_DTYPES, index_bytes=4)
    slots = slot_count(d, d.shape[0])
    rows = d.extent(slots ** d.spread(0.3, 0.7))
    shape = [rows, d.extent(slots / rows), *d.shape[1:]]
    indices = ", ".join(d.index(d.shape[:1], bound, dtype="i64") for bound in shape[:2])
    destination(d, shape)
    d.step("points_add", shape, indices=indices)


def select(d: Draft) -> None:
    d.begin(copies=1.5)
    axis = d.pick([0, 0, 0, indexed_axis(d)])
    longest = d.shape.index(max(d.shape[axis:]), axis)
    end = d.pick(range(longest, len(d.shape))) + 1
    m = d.mask(d.shape[axis:end])
    d.step("select", [], m=m, axis=axis, lead=":, " * axis, end=end)


def nonzero(d: Draft) -> None:
    density = d.density()
    d.begin(["bool"], copies=1, index_bytes=24 * density, fill=f"true:{density}")
    d.step("nonzero", [])


def where(d: Draft) -> None:
    d.begin()
    kept = d.some_axes() if d.chance(0.6) else range(len(d.shape))
    shape = [extent if axis in kept else 1 for axis, extent in enumerate(d.shape)]
    d.step("where", d.shape, m=d.mask(shape))


def fill(d: Draft) -> None:
    d.begin()
    d.operands[0], d.out = dataclasses.replace(d.operands[0], view=None), 0
    end = d.pick(range(d.shape.index(max(d.shape)), len(d.shape))) + 1
    m = d.mask(d.shape[:end])
    d.step("fill", d.shape, m=m, line=d.shape[:end] + [1] * (len(d.shape) - end))


def chain(d: Draft) -> None:
    scatters = d.chance(0.2)
    d.begin(SUMMED_DTYPES if scatters else ANY_DTYPE, least_rank=2)
    links = [slices, flip, transpose, roll, blocks, concat, pad, take, where]
    for _ in range(1 if scatters else d.pick([2, 2, 3])):
        link = take if scatters and d.chance(0.7) else d.pick(links)
        links.remove(link)
        link(d)
    if scatters:
        index_reduce("add", d)
    elif d.chance(0.3):
        convert(d)


FAMILIES: dict[str, list[Callable[[Draft], None]]] = {
    "move": [slices, slices, flip, transpose, transpose, transpose, roll, repeat],
    "assemble": [concat, concat, stack, split, pad, pad, slice_grad],
    "gather": [take, take, take, along, points],
    "scatter": [
        *(partial(index_reduce, each) for each in ("add", "add", "add", "assign", "amax", "mean")),
        *(partial(put_along, each) for each in ("add", "amax")),
        points_add,
    ],
    "mask": [select, select, select, nonzero, where, fill],
    "chain": [chain],
}


def generate(seed: int, number: int, sizes: tuple[int, int], growth: int = 1) -> Workload:
    """A seed's workload of that number. It moves some bytes within `sizes`, times `growth`."""
    family = list(FAMILIES)[number % len(FAMILIES)]
    draft = Draft(f"{seed}/{number}", growth)
    draft.size = int(draft.spread(*sizes))
    draft.pick(FAMILIES[family])(draft)
    return draft.finish(f"{family}/{draft.steps[-1].kind}.{number:03}")
