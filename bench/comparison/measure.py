"""Checks each contender's result on one workload, then times them in interleaved rounds."""

import statistics
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .contenders import CONTENDERS, PEERS, Call, copy_call, numpy_calls
from .workloads import Array, Workload

# Long enough for the last contender's threads to stop spinning.
PAUSE_SECONDS = 0.015
# A call this slow gains nothing from a warm-up.
SLOW_CALL_SECONDS = 0.1
# Calls shorter than this are timed in batches, so that reading the clock does not count.
BATCH_SECONDS = 0.0002
# A peer this far behind the best one after two rounds cannot catch up, and sits out the rest.
HOPELESS_RATIO = 4
# Only `mean` rounds: the operands' sums are exact.
TOLERANCE = 1e-6
# A model's sums of products round, each peer's in its own order. This is of the largest element.
MODEL_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Effort:
    rounds: int
    turn_seconds: float  # a contender's share of one round


@dataclass
class Measurement:
    name: str
    description: str = ""  # of a generated workload
    bytes_moved: int = 0
    seconds: dict[str, float] = field(default_factory=dict)  # by contender, and for "copy"
    first_call: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.seconds if name in PEERS]
        return min(peers, key=self.seconds.__getitem__, default=None)

    def speedup_over(self, other: str | None) -> float | None:
        if other is None or other not in self.seconds or "ixjit" not in self.seconds:
            return None
        return self.seconds[other] / self.seconds["ixjit"]


def as_arrays(results: Any) -> list[Array]:
    return [
        np.asarray(each) for each in (results if isinstance(results, list | tuple) else [results])
    ]


def check(results: Any, expected: list[Array], is_rounded: bool = False) -> None:
    for got, want in zip(as_arrays(results), expected, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise ValueError(f"gave {got.dtype}{got.shape} for {want.dtype}{want.shape}")
        if not got.flags.c_contiguous:
            raise ValueError("gave a result that is not contiguous")
        bits = f"u{min(got.itemsize, 8)}"
        same = np.array_equal(got.view(bits), want.view(bits))
        rounds = is_rounded and not same and want.dtype.kind == "f"
        slack = MODEL_TOLERANCE * float(abs(want[np.isfinite(want)]).max()) if rounds else 0
        if not same and not np.allclose(got, want, rtol=TOLERANCE, atol=slack):
            raise ValueError("gave wrong values")


def time_batch(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def time_turn(call: Call, seconds: float) -> float:
    """The median time of a call over one turn. The first one only warms up."""
    time.sleep(PAUSE_SECONDS)
    first = time_batch(call, 1)
    if first > SLOW_CALL_SECONDS:
        return first
    end = time.perf_counter() + seconds
    samples = [time_batch(call, 1)]
    while time.perf_counter() < end:
        samples.append(time_batch(call, max(1, int(BATCH_SECONDS / samples[-1]))))
    return statistics.median(samples)


def right_calls(
    name: str, workload: Workload, operands: list[Array], expected: list[Array], into: Measurement
) -> list[Call]:
    """Those of a contender's idioms that give the right result."""
    right = []
    for call in CONTENDERS[name](workload, operands):
        try:
            start = time.perf_counter()
            results = call()
            into.first_call.setdefault(name, time.perf_counter() - start)
            check(results, expected, workload.is_of_a_model)
            right.append(call)
        except Exception as error:  # a library may lack a kernel, and each has its own errors
            into.failures[name] = f"{type(error).__name__}: {error}".strip().splitlines()[0]
    return right


def measure(workload: Workload, contenders: list[str], effort: Effort) -> Measurement:
    turn = partial(time_turn, seconds=effort.turn_seconds)
    operands = workload.make_operands()
    expected = as_arrays(next(numpy_calls(workload, operands))())
    description = workload.description if workload.steps or workload.is_drawn else ""
    measurement = Measurement(workload.name, description, workload.bytes_moved(expected))
    calls = {}
    for name in contenders:
        if name == "copy":
            calls[name] = copy_call(measurement.bytes_moved)
        elif right := right_calls(name, workload, operands, expected, measurement):
            calls[name] = min(right, key=turn) if len(right) > 1 else right[0]

    samples: dict[str, list[float]] = {name: [] for name in calls}
    for finished in range(effort.rounds):
        for name, call in calls.items():
            samples[name].append(turn(call))
            measurement.seconds[name] = statistics.median(samples[name])
        if finished and (best := measurement.best_peer):
            bound = HOPELESS_RATIO * measurement.seconds[best]
            for name in PEERS.keys() & calls.keys():
                if measurement.seconds[name] > bound:
                    del calls[name]
    return measurement
