"""Times ixjit beside NumPy, PyTorch, torch.compile, JAX and Paddle on bench/workloads.jsonl.

With --models, on bench/model_workloads.jsonl and dense reductions, beside Numba and PyTorch's
specialists too. With --generate, on seeded workloads of every family and size instead.
Each result is checked before it is timed. The exit status is 1 if one of ixjit's is wrong.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from comparison import report
from comparison.contenders import CONTENDERS
from comparison.generator import generate
from comparison.measure import Effort, measure
from comparison.models.workloads import dense_workloads, model_workloads, variant
from comparison.workloads import Workload, read_workloads

# Keeps freed memory mapped, so that nobody's time is that of the page faults on a fresh result.
MALLOC_TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:"
    "glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1"
)
# Aligned blocks fragment the heap, which then grows for several calls. This much is mapped first.
HEAP_BYTES = 2 << 30
COLUMNS = [*CONTENDERS, "copy"]
QUICK_COLUMNS = ["ixjit", "numpy", "torch", "copy"]
UNITS = {"K": 10, "M": 20, "G": 30}
# From within a first-level cache to far past a last one.
SIZES = "16K:256M"
# What the large workloads of workloads.jsonl move.
USUAL_SIZES = "32M:64M"
GROWTH = 10


def parse_sizes(text: str) -> tuple[int, int]:
    least, most = (int(part[:-1]) << UNITS[part[-1]] for part in text.split(":"))
    return least, most


def parse_arguments() -> tuple[argparse.Namespace, list[Workload]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the workloads whose name holds one of these")
    parser.add_argument(
        "--generate", type=int, metavar="COUNT", help="run that many generated workloads instead"
    )
    parser.add_argument(
        "--models", action="store_true", help="reductions and ragged batches, or variants of them"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the generated workloads")
    parser.add_argument(
        "--sizes",
        type=parse_sizes,
        metavar="LEAST:MOST",
        help=f"the bytes that they move; by default {SIZES}, or {USUAL_SIZES} with --growth",
    )
    parser.add_argument(
        "--growth",
        action="store_true",
        help=f"show their time per byte, and the same with {GROWTH} times the bytes",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"for tuning: two short rounds of {','.join(QUICK_COLUMNS)}, with tuned malloc",
    )
    parser.add_argument(
        "--contenders", type=lambda text: text.split(","), help=f"some of {','.join(COLUMNS)}"
    )
    parser.add_argument("--rounds", type=int)
    parser.add_argument(
        "--malloc",
        choices=["tuned", "default", "both"],
        help="whether glibc keeps freed memory mapped (tuned), or runs as users have it",
    )
    parser.add_argument(
        "--output", type=Path, help="a folder for the table, the JSON and the chart"
    )
    given = parser.parse_args()
    absent = "paddle" if given.models else "numba"
    parser.set_defaults(
        sizes=USUAL_SIZES if given.growth else SIZES,
        contenders=QUICK_COLUMNS if given.quick else [each for each in COLUMNS if each != absent],
        rounds=2 if given.quick else 5,
        turn_seconds=0.006 if given.quick else 0.025,
        malloc="tuned" if given.quick else "both",
    )
    arguments = parser.parse_args()

    if arguments.models and arguments.generate:
        workloads = [variant(arguments.seed, number) for number in range(arguments.generate)]
    elif arguments.models:
        workloads = model_workloads() + dense_workloads()
    elif arguments.generate:
        workloads = generated(arguments)
    elif arguments.growth:
        parser.error("only generated workloads can grow; add --generate COUNT")
    else:
        workloads = read_workloads(Path(__file__).with_name("workloads.jsonl"))
    chosen = [w for w in workloads if any(part in w.name for part in arguments.names or [""])]
    if not chosen:
        parser.error(f"no workload's name holds any of {arguments.names}")
    if unknown := set(arguments.contenders) - set(COLUMNS):
        parser.error(f"unknown contenders {sorted(unknown)}; choose from {COLUMNS}")
    return arguments, chosen


def generated(arguments: argparse.Namespace, growth: int = 1) -> list[Workload]:
    numbers = range(arguments.generate)
    return [generate(arguments.seed, number, arguments.sizes, growth) for number in numbers]


def tunables(malloc: str) -> str:
    return MALLOC_TUNABLES if malloc == "tuned" else ""


def run_in_new_process(malloc: str) -> int:
    """glibc reads its tunables only as a process starts."""
    command = [sys.executable, *sys.argv, "--malloc", malloc]
    environment = {**os.environ, "GLIBC_TUNABLES": tunables(malloc)}
    return subprocess.run(command, env=environment, check=False).returncode


def run_growth(arguments: argparse.Namespace, workloads: list[Workload]) -> int:
    effort = Effort(arguments.rounds, arguments.turn_seconds)
    grown = {number(workload): workload for workload in generated(arguments, GROWTH)}
    print(report.growth_heading(GROWTH), flush=True)
    pairs = []
    for workload in workloads:
        usual = measure(workload, ["ixjit", "copy"], effort)
        pairs.append((usual, measure(grown[number(workload)], ["ixjit", "copy"], effort)))
        print(report.growth_row(*pairs[-1]), flush=True)
    print(report.growth_summary(pairs))
    return int(any(each.failures for pair in pairs for each in pair))


def number(workload: Workload) -> str:
    return workload.name.rpartition(".")[2]


def run(arguments: argparse.Namespace, workloads: list[Workload]) -> int:
    title = f"{len(os.sched_getaffinity(0))} cores, {arguments.malloc} malloc"
    title += f", seed {arguments.seed}" if arguments.generate else ""
    effort = Effort(arguments.rounds, arguments.turn_seconds)
    lines = [
        f"## {title}",
        "",
        report.table_heading(arguments.contenders, bool(arguments.generate)),
    ]
    print(*lines, sep="\n", flush=True)
    measurements = []
    for workload in workloads:
        measurements.append(measure(workload, arguments.contenders, effort))
        lines.append(report.table_row(measurements[-1], arguments.contenders))
        print(lines[-1], flush=True)
    lines.append(f"\n{report.summary(measurements)}\n")
    print(lines[-1])

    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
        kind = "models-" * arguments.models + ("generated" if arguments.generate else "peers")
        stem = arguments.output / f"{kind}-{arguments.malloc}"
        stem.with_suffix(".md").write_text("\n".join(lines))
        records = [dataclasses.asdict(measurement) for measurement in measurements]
        stem.with_suffix(".json").write_text(json.dumps(records, indent=1))
        report.draw_chart(measurements, title, stem.with_suffix(".svg"))
    return int(any("ixjit" in measurement.failures for measurement in measurements))


def main() -> int:
    arguments, workloads = parse_arguments()
    if arguments.malloc == "both":
        return max(abs(run_in_new_process(malloc)) for malloc in ("tuned", "default"))
    if os.environ.get("GLIBC_TUNABLES", "") != tunables(arguments.malloc):
        return run_in_new_process(arguments.malloc)

    if arguments.malloc == "tuned":
        np.ones(HEAP_BYTES, np.uint8)
    warnings.simplefilter("ignore")  # the peers' own would break up the table
    with tempfile.TemporaryDirectory() as empty_cache:  # so that a first call compiles
        os.environ.update(IXJIT_CACHE_DIR=empty_cache, JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # its idle workers would take our cores
        return (run_growth if arguments.growth else run)(arguments, workloads)


if __name__ == "__main__":
    sys.exit(main())
