"""Runs a mixture-of-experts layer: sends each token to its best experts, and mixes their answers.

`group_by` gives the order that puts each expert's tokens together, and where each expert's begin.
The matrix products stay in PyTorch. To combine, PyTorch stores every weighted answer and then
scatters it; ixjit sums each token's answers as it reads them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from timing import race

import ixjit

EXPERTS, CHOICES = 16, 4
WIDTH, HIDDEN = 512, 32  # narrow experts, so that their products do not hide the routing


def dispatch_in_torch(x: torch.Tensor, chosen: torch.Tensor) -> tuple[torch.Tensor, ...]:
    order = chosen.flatten().argsort(stable=True)
    offsets = F.pad(chosen.flatten().bincount(minlength=EXPERTS).cumsum(0), (1, 0))
    return x.index_select(0, order // CHOICES), order, offsets


def combine_in_torch(
    answers: torch.Tensor, order: torch.Tensor, gates: torch.Tensor
) -> torch.Tensor:
    weighted = answers * gates.flatten()[order, None]
    return answers.new_zeros(len(gates), WIDTH).index_add_(0, order // CHOICES, weighted)


@ixjit.jit
def dispatch(x: Any, chosen: Any) -> tuple[Any, ...]:
    order, offsets = ixjit.group_by(chosen.reshape(-1), EXPERTS)
    return x[order // CHOICES], order, offsets


@ixjit.jit
def combine(answers: Any, order: Any, gates: Any) -> Any:
    # The inverse of the order tells where each of a token's answers lies.
    places = ixjit.copy(order)
    places[order] = ixjit.arange(len(order))
    return ixjit.sum(answers[places.reshape(gates.shape)] * gates[..., None], 1)


def mix(
    send: Callable[..., Any],
    collect: Callable[..., Any],
    batches: torch.Tensor,
    router: torch.nn.Module,
    experts: list[torch.nn.Module],
) -> list[torch.Tensor]:
    results = []
    for x in batches:
        scores, chosen = router(x).topk(CHOICES)
        rows, order, offsets = send(x, chosen)
        parts = rows.split(offsets.diff().tolist())
        answers = torch.cat([expert(part) for expert, part in zip(experts, parts, strict=True)])
        results.append(collect(answers, order, scores.softmax(1)))
    return results


def main(tokens: int = 2048, steps: int = 4) -> None:
    torch.manual_seed(0)
    linear = torch.nn.Linear
    experts = [
        torch.nn.Sequential(linear(WIDTH, HIDDEN), torch.nn.SiLU(), linear(HIDDEN, WIDTH))
        for _ in range(EXPERTS)
    ]
    batches = torch.randn(steps, tokens, WIDTH)
    run = partial(mix, batches=batches, router=linear(WIDTH, EXPERTS), experts=experts)
    with torch.no_grad():
        race(
            torch.testing.assert_close,
            {
                "ixjit": partial(run, dispatch, combine),
                "PyTorch": partial(run, dispatch_in_torch, combine_in_torch),
            },
        )


if __name__ == "__main__":
    main()
