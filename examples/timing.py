"""How the examples check and time themselves: a kernel beside NumPy, a program beside PyTorch."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ixjit

ROUNDS = 5


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def microseconds(call: Callable[[], object]) -> float:
    call()
    return timed(call)[1] * 1e6


def compare(
    name: str,
    function: ixjit.Function,
    in_numpy: Callable[..., NDArray[Any]],
    *operands: NDArray[Any],
) -> None:
    """Checks `function` against `in_numpy`, then times both, and a plain copy of the result."""
    result = function(*operands)
    np.testing.assert_array_equal(result, in_numpy(*operands), strict=True)

    calls: list[Callable[[], object]] = [
        lambda: function(*operands),
        lambda: in_numpy(*operands),
        lambda: ixjit.copy(result),
    ]
    rounds = [[microseconds(call) for call in calls] for _ in range(ROUNDS)]
    ours, numpy, copy = (statistics.median(times) for times in zip(*rounds, strict=True))
    plan = function.plan(*operands)
    print(
        f"{name:42} kernels: {plan.kernels}  workspace: {plan.workspace_bytes}"
        f"  ixjit {ours:6.0f} us  NumPy {numpy:6.0f} us  copy {copy:6.0f} us"
    )


def race(check: Callable[[Any, Any], None], programs: dict[str, Callable[[], Any]]) -> None:
    """Checks the first program's result against each other's, then times them in turns."""
    ours, *originals = programs.values()
    expected = [original() for original in originals]
    before = ixjit.stats()["compiles"]
    result, seconds = timed(ours)
    compiles = ixjit.stats()["compiles"] - before
    for each in expected:
        check(result, each)
    print(f"The results agree. The first run took {seconds:.3f} s, with {compiles} compiles.")

    rounds = [[timed(program)[1] for program in programs.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(programs, medians, strict=True):
        print(f"{name:20} {median:6.3f} s  {median / medians[0]:5.2f}x")
