"""Loops in which a number or an extent changes at every call, beside the library's own calls.

python bench/changing.py                  the loops on NumPy and PyTorch tensors, then the rest
python bench/changing.py loops -k concat  one part, and only the loops whose names match
"""

import argparse
import gc
import importlib.util
import itertools
import math
import os
import re
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ixjit
from ixjit import s_

CALLS = 1000  # each with other numbers than the one before
ROUNDS = 15
LONG_RUN = 100_000

Call = tuple[Any, ...]


class Loop(NamedTuple):
    name: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    calls: list[Call]


def loops(library: Any, tensor: Callable[[Any], Any]) -> list[Loop]:
    """Each side is one Python function, so that neither is spared a frame."""
    draw = np.random.default_rng(0)
    is_numpy = library is np

    def floats(*shape: int) -> Any:
        return tensor(draw.standard_normal(shape, np.float32))

    def rows(count: int) -> Any:
        return tensor(draw.integers(0, 1000, count))

    def lengths(most: int) -> list[int]:
        return [int(n) for n in draw.integers(0, most + 1, CALLS)]

    def assign(k: Any, t: int, v: Any) -> Any:
        k[:, :, t] = v
        return k

    cache, token = floats(4, 8, CALLS, 64), floats(4, 8, 64)
    series, table, values = floats(CALLS + 24, 64), floats(1000, 64), floats(4096)
    picked, step = rows(64), floats(4, 1, 16)
    window, scaled = (
        ixjit.jit(lambda x, t: x[t : t + 24, ::2] * 2),
        ixjit.jit(lambda x, i, a: x[i] * a),
    )
    masked = ixjit.jit(lambda x, m: x[m])
    join = np.concatenate if is_numpy else library.cat
    return [
        Loop(
            "update(k, s_[:, :, t], v) in place",
            lambda k, t, v: ixjit.update(k, s_[:, :, t], v, out=k),
            assign,
            [(cache, t, token) for t in range(CALLS)],
        ),
        Loop(
            "x[t:t + 24, ::2] * 2",
            lambda x, t: window(x, t),
            lambda x, t: x[t : t + 24, ::2] * 2,
            [(series, t) for t in range(CALLS)],
        ),
        Loop(
            "x[i] * a, a float",
            lambda x, i, a: scaled(x, i, a),
            lambda x, i, a: x[i] * a,
            [(table, picked, float(a)) for a in draw.random(CALLS)],
        ),
        Loop(
            "x[m], a new count",
            lambda x, m: masked(x, m),
            lambda x, m: x[m],
            [(values, tensor(draw.random(4096) < share)) for share in draw.random(CALLS)],
        ),
        Loop(
            "take(x, i, 0), a new length",
            lambda x, i: ixjit.take(x, i, 0),
            (lambda x, i: x.take(i, 0)) if is_numpy else (lambda x, i: x.index_select(0, i)),
            [(table, rows(n)) for n in lengths(500)],
        ),
        Loop(
            "concat([k, n], 1), a growing k",
            lambda k, n: ixjit.concat([k, n], 1),
            lambda k, n: join([k, n], 1),
            [(floats(4, 1 + t % 250, 16), step) for t in range(CALLS)],
        ),
        Loop(
            "concat of 12 pieces",
            lambda pieces: ixjit.concat(pieces),
            lambda pieces: join(pieces),
            [
                ([floats(n) for n in ns],)
                for ns in zip(*(lengths(100) for _ in range(12)), strict=True)
            ],
        ),
    ]


def with_backward(torch: Any, loop: Loop) -> Loop:
    """The first argument needs a gradient, which is the result."""

    def both_ways(forward: Callable[..., Any]) -> Callable[..., Any]:
        def run(seed: Any, first: Any, *rest: Any) -> Any:
            return torch.autograd.grad(forward(first, *rest), first, seed)[0]

        return run

    def leaves(first: Any) -> Any:
        return (
            list(map(leaves, first)) if isinstance(first, list) else first.detach().requires_grad_()
        )

    calls = [
        (torch.ones_like(loop.theirs(*call)), leaves(call[0]), *call[1:]) for call in loop.calls
    ]
    return Loop(loop.name, both_ways(loop.ours), both_ways(loop.theirs), calls)


def check(loop: Loop, tolerance: float) -> None:
    """It also warms every plan."""
    is_in_place = loop.theirs(*loop.calls[0]) is loop.calls[0][0]
    if is_in_place:
        ours, theirs = loop.calls[0][0] * 0, loop.calls[0][0] * 0
        for _, *rest in loop.calls:
            loop.ours(ours, *rest)
            loop.theirs(theirs, *rest)
        np.testing.assert_array_equal(ours, theirs, loop.name)
    for call in () if is_in_place else loop.calls:
        got, want = np.asarray(loop.ours(*call)), np.asarray(loop.theirs(*call))
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=loop.name, strict=True)


def microseconds(function: Callable[..., Any], calls: Sequence[Call]) -> float:
    start = time.perf_counter_ns()
    for call in calls:
        function(*call)
    return (time.perf_counter_ns() - start) / len(calls) / 1000


def compare(title: str, chosen: list[Loop], tolerance: float = 0) -> None:
    print(
        f"\n{title:<38}{'ixjit µs':>10}{'library µs':>12}{'speed':>8}{'plans':>7}{'compiles':>10}"
    )
    ratios = []
    for loop in chosen:
        before = ixjit.stats()
        check(loop, tolerance)
        rounds = [
            (microseconds(loop.ours, loop.calls), microseconds(loop.theirs, loop.calls))
            for _ in range(ROUNDS)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(statistics.median(b / a for a, b in rounds))
        plans, compiles = (ixjit.stats()[key] - before[key] for key in ("plans", "compiles"))
        print(f"{loop.name:<38}{ours:10.2f}{theirs:12.2f}{ratios[-1]:7.2f}x{plans:7}{compiles:10}")
    if ratios:
        print(f"{'geometric mean':<60}{statistics.geometric_mean(ratios):7.2f}x")


def resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024


def long_runs(chosen: list[Loop]) -> None:
    columns = "".join(f"{name:>9}" for name in ("p50 µs", "p99", "p99.9", "most", "plans", "+KiB"))
    print(f"\n{f'{LONG_RUN:,} calls on NumPy':<38}{columns}")
    times = np.ones(LONG_RUN, np.int64)
    for loop in chosen:
        check(loop, 0)
        gc.collect()
        plans, resident = ixjit.stats()["plans"], resident_kib()
        for at, call in zip(range(LONG_RUN), itertools.cycle(loop.calls)):
            start = time.perf_counter_ns()
            loop.ours(*call)
            times[at] = time.perf_counter_ns() - start
        grown = ixjit.stats()["plans"] - plans, resident_kib() - resident
        figures = "".join(f"{n / 1000:9.1f}" for n in np.percentile(times, [50, 99, 99.9, 100]))
        print(f"{loop.name:<38}{figures}{grown[0]:9}{grown[1]:9}")


def unrepeated() -> Loop:
    """Its calls are all different, so no table of the calls that were seen can serve it."""
    x, side = np.arange(1 << 16, dtype=np.float32), math.isqrt(LONG_RUN) + 1
    window = ixjit.jit(lambda x, t: x[t:] * 2)
    pairs = np.random.default_rng(0).permutation(side * side)[:LONG_RUN]
    calls = [(x[: side + int(pair) // side], int(pair) % side) for pair in pairs]
    return Loop("x[t:] * 2, no call twice", window, lambda x, t: x[t:] * 2, calls)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=["loops", "autograd", "latency"])
    parser.add_argument("-k", default="", metavar="REGEX", help="only the loops whose names match")
    options = parser.parse_args()

    def chosen(library: Any, tensor: Callable[[Any], Any]) -> list[Loop]:
        ixjit.configure()  # nothing is known of earlier loops, other than on disk
        return [loop for loop in loops(library, tensor) if re.search(options.k, loop.name)]

    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if options.part in (None, "loops"):
        compare("NumPy", chosen(np, np.asarray))
    if options.part in (None, "loops") and torch:
        compare("PyTorch", chosen(torch, torch.from_numpy))
    if options.part in (None, "autograd") and torch:
        pure = [loop for loop in chosen(torch, torch.from_numpy) if "in place" not in loop.name]
        compare("PyTorch, forward and backward", [with_backward(torch, x) for x in pure], 1e-5)
    if options.part in (None, "latency"):
        long_runs([*chosen(np, np.asarray), unrepeated()])


if __name__ == "__main__":
    main()
