"""Times ixjit on a GPU beside PyTorch, torch.compile, CuPy and a device copy.

Each result is checked against NumPy's before it is timed. The exit status is 1 if one of ixjit's is
wrong. scripts/gpu-check runs this.
"""

import argparse
import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cupy
import torch
from comparison import numpy_idioms, torch_idioms
from comparison.contenders import numpy_calls
from comparison.measure import as_arrays, check
from comparison.workloads import Array, Workload, read_workloads

import ixjit

Idiom = Callable[..., Any]
Operands = Sequence[Any]

PEERS = ("torch", "torch.compile", "cupy")
COLUMNS = ("ixjit", *PEERS, "copy")
ROUNDS = 5
CALLS_A_ROUND = 20
# Operands rotate through this many times the L2 cache, so that none is found in it.
CACHES_OF_OPERANDS = 4
# Beyond this the operands are tiny, and the time is that of the call.
MOST_OPERAND_SETS = 20


def idioms_of(workload: Workload, compiles: bool) -> Iterator[tuple[str, Idiom]]:
    names = ", ".join(operand.name for operand in workload.operands)
    function = ixjit.jit(f"lambda {names}: {workload.expr}")
    out = workload.out
    yield "ixjit", function if out is None else lambda *xs: function(*xs, out=xs[out])
    for idiom in torch_idioms.IDIOMS[workload.name]:
        yield "torch", idiom
    if compiles:
        torch.compiler.reset()
        yield "torch.compile", torch.compile(torch_idioms.IDIOMS[workload.name][0], dynamic=False)
    for idiom in numpy_idioms.IDIOMS[workload.name]:
        yield "cupy", idiom  # NumPy hands its functions over to CuPy's arrays


def on_device(name: str, operands: list[Array]) -> Operands:
    tensors = [torch.from_numpy(each).cuda() for each in operands]
    return [cupy.from_dlpack(each) for each in tensors] if name == "cupy" else tensors


def on_host(results: Any) -> list[Array]:
    listed = results if isinstance(results, list | tuple) else [results]
    return [each.cpu().numpy() if torch.is_tensor(each) else each.get(order="A") for each in listed]


def time_round(idiom: Idiom, sets: list[Operands]) -> float:
    """Seconds a call, by the device's clock. All the libraries use the default stream."""
    start: Any = torch.cuda.Event(enable_timing=True)
    end: Any = torch.cuda.Event(enable_timing=True)
    idiom(*sets[-1])
    start.record()
    for operands in itertools.islice(itertools.cycle(sets), CALLS_A_ROUND):
        idiom(*operands)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / CALLS_A_ROUND


def measure(workload: Workload, compiles: bool) -> dict[str, float]:
    """The time of each contender's fastest idiom that gives the right result."""
    operands = workload.make_operands()
    expected = as_arrays(next(numpy_calls(workload, operands))())
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    moved = workload.bytes_moved(expected)
    count = min(CACHES_OF_OPERANDS * cache_bytes // moved + 1, MOST_OPERAND_SETS)
    tensors = [on_device("torch", operands) for _ in range(count)]
    arrays: list[Operands] = [[cupy.from_dlpack(each) for each in one] for one in tensors]
    halves: list[Operands] = [torch.ones(2, moved // 32 * 4 + 4).unbind() for _ in range(count)]

    entrants: list[tuple[str, Idiom, list[Operands]]] = [("copy", torch.Tensor.copy_, halves)]
    for name, idiom in idioms_of(workload, compiles):
        try:
            check(on_host(idiom(*on_device(name, operands))), expected)
            entrants.append((name, idiom, arrays if name == "cupy" else tensors))
        except Exception as error:  # a library may lack a kernel, and each has its own errors
            print(f"{workload.name}: {name}: {error!r:.200}", file=sys.stderr)

    rounds = [[time_round(idiom, sets) for _, idiom, sets in entrants] for _ in range(ROUNDS)]
    seconds: dict[str, float] = {}
    for (name, _, _), samples in zip(entrants, zip(*rounds, strict=True), strict=True):
        seconds[name] = min(statistics.median(samples), seconds.get(name, float("inf")))
    return seconds


def speedup(seconds: dict[str, float]) -> float:
    return min(seconds[name] for name in PEERS if name in seconds) / seconds["ixjit"]


def table(measured: dict[str, dict[str, float]]) -> str:
    lines = [
        f"| workload, in µs | {' | '.join(COLUMNS)} | over the fastest peer | share of the copy |",
        "|---" * (len(COLUMNS) + 3) + "|",
    ]
    for name, seconds in measured.items():
        cells = [f"{seconds[each] * 1e6:.1f}" if each in seconds else "" for each in COLUMNS]
        if "ixjit" in seconds:
            cells += [f"{speedup(seconds):.2f}", f"{seconds['copy'] / seconds['ixjit']:.0%}"]
        else:
            cells += ["WRONG", ""]
        lines.append(f"| {name} | {' | '.join(cells)} |")

    right = {name: seconds for name, seconds in measured.items() if "ixjit" in seconds}
    figures = {
        "Large moves over the device copy (the aim is 0.85)": [
            each["copy"] / each["ixjit"] for name, each in right.items() if name.startswith("move/")
        ],
        "Large workloads over the fastest peer (the aim is 1.5)": [
            speedup(each) for name, each in right.items() if not name.startswith("small/")
        ],
        "Warm small calls over the fastest peer (the aim is 1)": [
            speedup(each) for name, each in right.items() if name.startswith("small/")
        ],
    }
    lines.append("")
    lines += [
        f"- {label}: {statistics.geometric_mean(ratios):.2f}"
        for label, ratios in figures.items()
        if ratios
    ]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the workloads whose name holds one of these")
    parser.add_argument("--output", type=Path, help="a file for the table, kept up to date")
    parser.add_argument(
        "--compile-seconds",
        type=float,
        default=150,
        help="torch.compile sits out the workloads that start later than this",
    )
    arguments = parser.parse_args()

    torch.set_default_device("cuda")
    deadline = time.monotonic() + arguments.compile_seconds
    measured = {}
    for workload in read_workloads(Path(__file__).with_name("workloads.jsonl")):
        if any(part in workload.name for part in arguments.names or [""]):
            measured[workload.name] = measure(workload, compiles=time.monotonic() < deadline)
            if arguments.output:
                arguments.output.write_text(table(measured))
    print(table(measured))
    return 0 if all("ixjit" in seconds for seconds in measured.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
