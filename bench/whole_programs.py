"""Times unmodified models under `torch.compile(backend="ixjit")`, beside eager and Inductor.

Each takes turns on inputs of four sizes. Results and gradients are first compared with eager's.
"""

import argparse
import functools
import re
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from programs import dense, graphs, sparse
from programs.program import Program

from ixjit.torch._backend import backend

PROGRAMS: dict[str, Callable[[], Program]] = {
    **{
        f"graph/{name}": functools.partial(graphs.graph_network, name)
        for name in ("GraphSAGE", "GCN", "GIN", "GAT")
    },
    **{
        f"sparse/{make.__name__}{'_training' * is_trained}": functools.partial(make, is_trained)
        for make in (sparse.dlrm, sparse.experts)
        for is_trained in (False, True)
    },
    **{f"dense/{make.__name__}": make for make in (dense.llama, dense.swin, dense.resnet)},
}

# Of the largest element. Sums of `f32` in another order stay well within it.
TOLERANCE = 2e-3


def step(program: Program, model: Any, batch: tuple[Any, ...]) -> list[Any]:
    """The result, and the gradients if it is trained."""
    with torch.set_grad_enabled(program.is_trained):
        y = program.result(model(*batch))
        if not program.is_trained:
            return [y]
        return [y, *torch.autograd.grad(y.square().mean(), list(program.model.parameters()))]


def check(name: str, got: list[Any], wanted: list[Any]) -> None:
    for ours, theirs in zip(got, wanted, strict=True):
        if (ours - theirs).abs().max() > TOLERANCE * theirs.abs().max() + 1e-9:
            raise SystemExit(f"{name} differs from eager")


def mark_changes(batches: list[tuple[Any, ...]]) -> None:
    """It saves the first compile, for fixed shapes, from which PyTorch would learn the same."""
    for tensors in zip(*map(torch.utils._pytree.tree_leaves, batches), strict=True):
        for axis, extents in enumerate(zip(*(x.shape for x in tensors), strict=True)):
            for x in tensors if len(set(extents)) > 1 else ():
                torch._dynamo.maybe_mark_dynamic(x, axis)


def measure(name: str, rounds: int, with_inductor: bool) -> dict[str, float]:
    """The milliseconds of a step, as the median of the rounds."""
    torch.manual_seed(0)
    program = PROGRAMS[name]()
    program.model.train(program.is_trained)
    torch.compiler.reset()
    models = {"eager": program.model}
    for contender in ("inductor", "ixjit") if with_inductor else ("ixjit",):
        chosen = backend if contender == "ixjit" else contender
        models[contender] = torch.compile(program.model, backend=chosen)
    mark_changes(program.batches)
    for batch in program.batches:
        wanted = step(program, program.model, batch)
        for contender, model in models.items():
            check(f"{name} under {contender}", step(program, model, batch), wanted)

    times: dict[str, list[float]] = {contender: [] for contender in models}
    for _ in range(rounds):
        for contender, model in models.items():
            start = time.perf_counter()
            for batch in program.batches:
                step(program, model, batch)
            times[contender].append((time.perf_counter() - start) * 1e3 / len(program.batches))
    return {contender: statistics.median(each) for contender, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the programs' names")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--without-inductor", action="store_true", help="it compiles for minutes")
    options = parser.parse_args()

    print("| program | eager, ms | Inductor, ms | ixjit, ms | over the better |")
    print("|---|--:|--:|--:|--:|")
    graph_gains = []
    for name in filter(re.compile(options.pattern).search, PROGRAMS):
        times = measure(name, options.rounds, not options.without_inductor)
        ours = times.pop("ixjit")
        gain = min(times.values()) / ours
        graph_gains += [gain] if name.startswith("graph/") else []
        theirs = " | ".join(
            f"{times[key]:.1f}" if key in times else "" for key in ("eager", "inductor")
        )
        print(f"| {name} | {theirs} | {ours:.1f} | {gain:.2f}x |", flush=True)
    if graph_gains:
        print(f"\nGeometric mean of graph/: {statistics.geometric_mean(graph_gains):.2f}x.")


if __name__ == "__main__":
    main()
