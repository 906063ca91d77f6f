"""The line that each example prints: its kernels, and its time beside NumPy's and a copy's."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ixjit

ROUNDS = 5


def microseconds(call: Callable[[], object]) -> float:
    call()
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e6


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
