"""Times ixjit on a GPU beside PyTorch, torch.compile, CuPy and a device copy.

Each result is checked against NumPy's before it is timed. The exit status is 1 if one of ixjit's is
wrong. scripts/gpu-check runs this.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from comparison import numpy_idioms, numpy_steps, torch_idioms, torch_steps
from comparison.contenders import idioms_of, numpy_calls
from comparison.gpu_clocks import Clock, GpuClock, HostClock, Idiom, Operands
from comparison.measure import as_arrays, check
from comparison.models.workloads import model_workloads
from comparison.workloads import Array, Workload, read_workloads

import ixjit

PEERS = ("torch", "torch.compile", "cupy")
ROUNDS = 5
# Operands and results rotate through this many times the L2 cache, so that none is found in it.
CACHES_OF_OPERANDS = 4
# Beyond this the operands are tiny, and the time is that of the launch.
MOST_OPERAND_SETS = 64


@dataclass
class Row:
    seconds: dict[str, float] = field(default_factory=dict)  # on the device
    host_seconds: dict[str, float] = field(default_factory=dict)  # to make a call
    uncaptured: set[str] = field(default_factory=set)  # it waits, so no graph could hold it
    absences: dict[str, str] = field(default_factory=dict)  # why a contender has no time

    def speedup(self, seconds: dict[str, float]) -> float | None:
        peers = [seconds[name] for name in PEERS if name in seconds]
        return min(peers) / seconds["ixjit"] if peers and "ixjit" in seconds else None


def idioms_for(name: str, workload: Workload) -> Iterator[Idiom]:
    if name == "ixjit":
        names = ", ".join(operand.name for operand in workload.operands)
        function, out = ixjit.jit(f"lambda {names}: {workload.expr}"), workload.out
        yield function if out is None else lambda *xs: function(*xs, out=xs[out])
    elif name == "torch":
        yield from idioms_of(workload, torch_idioms.IDIOMS, torch_steps)
    elif name == "torch.compile":
        torch.compiler.reset()
        yield torch.compile(next(idioms_for("torch", workload)), dynamic=False)
    else:  # NumPy hands its functions over to CuPy's arrays
        yield from idioms_of(workload, numpy_idioms.IDIOMS, numpy_steps)


def for_library(name: str, tensors: Operands) -> Operands:
    if name != "cupy":
        return tensors
    return [importlib.import_module("cupy").from_dlpack(each) for each in tensors]


def on_host(results: object) -> list[Array]:
    listed: list[Any] = list(results) if isinstance(results, list | tuple) else [results]
    return [each.cpu().numpy() if torch.is_tensor(each) else each.get(order="A") for each in listed]


def measure(workload: Workload, peers: list[str], clock: Clock) -> Row:
    """The time of each contender's fastest idiom that gives the right result."""
    operands = workload.make_operands()
    expected = as_arrays(next(numpy_calls(workload, operands))())
    moved = workload.bytes_moved(expected)
    count = min(CACHES_OF_OPERANDS * clock.cache_bytes // moved + 2, MOST_OPERAND_SETS)
    first = [torch.from_numpy(each).to(clock.device) for each in operands]
    sets = [[each.clone() for each in first] for _ in range(count)]
    halves = [torch.ones(2, moved // 32 * 4 + 4, device=clock.device).unbind() for _ in sets]

    row = Row(absences=dict.fromkeys(PEERS, "it was not asked for, or there was no time"))
    timers = [("copy", clock.timer(torch.Tensor.copy_, halves))]
    for name in ("ixjit", *peers):
        for idiom in idioms_for(name, workload):
            try:
                fresh = for_library(name, [each.clone() for each in first])
                check(on_host(idiom(*fresh)), expected, workload.is_of_a_model)
                timers.append((name, clock.timer(idiom, [for_library(name, one) for one in sets])))
            except Exception as error:  # a library may lack a kernel, and each has its own errors
                row.absences[name] = f"{error!r:.160}"

    rounds = [[(timer.on_device(), timer.on_host()) for _, timer in timers] for _ in range(ROUNDS)]
    for (name, timer), samples in zip(timers, zip(*rounds, strict=True), strict=True):
        seconds, host_seconds = map(statistics.median, zip(*samples, strict=True))
        row.absences.pop(name, None)
        if seconds < row.seconds.get(name, float("inf")):
            row.seconds[name], row.host_seconds[name] = seconds, host_seconds
            (row.uncaptured.discard if timer.is_captured else row.uncaptured.add)(name)
    return row


def table(rows: dict[str, Row]) -> str:
    columns = ("ixjit", *PEERS, "copy")
    headings = [
        "workload, in µs",
        *columns,
        "over the fastest",
        "of the copy",
        "host: ixjit",
        "torch",
    ]
    lines = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
    for workload, row in rows.items():
        cells = [
            f"{row.seconds[name] * 1e6:.1f}{'*' * (name in row.uncaptured)}"
            if name in row.seconds
            else "WRONG"
            if name == "ixjit"
            else "missing"
            for name in columns
        ]
        speedup = row.speedup(row.seconds)
        cells += [f"{speedup:.2f}" if speedup else ""]
        cells += [
            f"{row.seconds['copy'] / row.seconds['ixjit']:.0%}" if "ixjit" in row.seconds else ""
        ]
        cells += [f"{row.host_seconds.get(name, float('nan')) * 1e6:.1f}" for name in columns[:2]]
        lines.append(f"| {workload} | {' | '.join(cells)} |")
    lines += ["", "A time with * is of plain calls, since no graph could hold them.", ""]

    right = {name: row for name, row in rows.items() if "ixjit" in row.seconds}
    figures: dict[str, list[float | None]] = {
        "Large moves over the device copy (the aim is 0.85)": [
            row.seconds["copy"] / row.seconds["ixjit"]
            for name, row in right.items()
            if name.startswith("move/")
        ],
        "Large workloads over the fastest peer (the aim is 1.5)": [
            row.speedup(row.seconds) for name, row in right.items() if not name.startswith("small/")
        ],
        "The host's speed in small calls, over the fastest peer's (the aim is 1)": [
            row.speedup(row.host_seconds)
            for name, row in right.items()
            if name.startswith("small/")
        ],
    }
    for label, ratios in figures.items():
        known = [ratio for ratio in ratios if ratio]
        lines += [f"- {label}: {statistics.geometric_mean(known):.2f}"] if known else []
    absent: dict[tuple[str, str], list[str]] = {}
    for workload, row in rows.items():
        for absence in row.absences.items():
            absent.setdefault(absence, []).append(workload)
    for (name, why), names in absent.items():
        lines.append(f"- {name} is missing from {len(names)}, first {names[0]}: {why}")
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the workloads whose name holds one of these")
    parser.add_argument("--models", action="store_true", help="those of model_workloads.jsonl")
    parser.add_argument("--peers", default=",".join(PEERS), help="a list, with commas")
    parser.add_argument("--output", type=Path, help="a file for the table, kept up to date")
    parser.add_argument(
        "--seconds", type=float, default=3600, help="to keep to, by leaving out torch.compile"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="on the CPU, whose times mean nothing here"
    )
    arguments = parser.parse_args()

    everything = (
        model_workloads()
        if arguments.models
        else read_workloads(Path(__file__).with_name("workloads.jsonl"))
    )
    workloads = [
        each for each in everything if any(part in each.name for part in arguments.names or [""])
    ]
    clock = HostClock() if arguments.rehearse else GpuClock()
    start, rows = time.monotonic(), {}
    for done, workload in enumerate(workloads):
        # Inductor runs only while the run is on time, so its cases are spread over all families.
        is_late = time.monotonic() - start > arguments.seconds * (done + 1) / len(workloads)
        peers = [
            name for name in arguments.peers.split(",") if not (is_late and name == "torch.compile")
        ]
        rows[workload.name] = measure(workload, peers, clock)
        if arguments.output:
            arguments.output.write_text(table(rows))
    print(table(rows))
    return 0 if all("ixjit" in row.seconds for row in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
