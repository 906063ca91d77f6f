"""Times a Function's first call on small data: under `wait`, under `background`, and in JAX.

Each is the median of five new runtimes, or of five times that JAX has dropped its caches.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")

import jax
from comparison.contenders import CONTENDERS
from comparison.workloads import Workload, read_workloads

import ixjit

ROUNDS = 5
STARTS: list[tuple[str, Callable[[], None]]] = [
    ("ixjit", partial(ixjit.configure, cache_size=0, compile="wait")),
    ("ixjit", partial(ixjit.configure, cache_size=0, compile="background")),
    ("jax", jax.clear_caches),
]


def first_call(workload: Workload, contender: str, start: Callable[[], None]) -> float:
    operands = workload.make_operands()
    start()
    call = next(iter(CONTENDERS[contender](workload, operands)))
    time.sleep(0.05)  # for a compile in the background to end
    begun = time.perf_counter()
    call()
    return (time.perf_counter() - begun) * 1000


def main() -> None:
    print(f"{'milliseconds':22}    wait  background      jax  wait/background  jax/background")
    gains = []
    for workload in read_workloads(Path(__file__).with_name("workloads.jsonl")):
        if not workload.name.startswith("small/"):
            continue
        rounds = [[first_call(workload, *each) for each in STARTS] for _ in range(ROUNDS)]
        wait, background, peer = map(statistics.median, zip(*rounds, strict=True))
        gains.append((wait / background, peer / background))
        print(f"{workload.name:22}{wait:8.2f}{background:12.2f}{peer:9.2f}", end="")
        print(f"{gains[-1][0]:17.1f}{gains[-1][1]:16.1f}")
    over_wait, over_peer = map(statistics.geometric_mean, zip(*gains, strict=True))
    print(f"{'geometric mean':51}{over_wait:17.1f}{over_peer:16.1f}")


if __name__ == "__main__":
    main()
