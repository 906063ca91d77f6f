"""Trains a recommender's embedding bags, then serves them from a table of 8-bit rows.

A user is the weighted sum of the items in their history. PyTorch has one operator for that, and
another for its quantised table. In ixjit both are `segment_reduce` of an ordinary look-up, whose
rows are added as they are read and never stored.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from timing import race

import ixjit

WIDTH, LONGEST_HISTORY = 64, 80


class Bags(NamedTuple):
    ids: torch.Tensor
    weights: torch.Tensor
    offsets: torch.Tensor


def pool_in_torch(table: torch.Tensor, bags: Bags) -> torch.Tensor:
    ids, weights, offsets = bags
    return F.embedding_bag(
        ids, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


@ixjit.jit
def pool(table: Any, bags: Bags) -> Any:
    return ixjit.segment_reduce(table[bags.ids] * bags.weights[:, None], bags.offsets)


def pool_bytes_in_torch(packed: torch.Tensor, bags: Bags) -> torch.Tensor:
    return torch.ops.quantized.embedding_bag_byte_rowwise_offsets(
        packed, bags.ids, bags.offsets, per_sample_weights=bags.weights, include_last_offset=True
    )


@ixjit.jit
def pool_bytes(packed: Any, bags: Bags) -> Any:
    """Reads PyTorch's own format: a row is its bytes, then a scale and a bias as f32."""
    rows = packed[bags.ids]
    scale, bias = ixjit.bitcast(rows[:, -8:-4], "f32"), ixjit.bitcast(rows[:, -4:], "f32")
    values = ixjit.astype(rows[:, :-8], "f32") * scale + bias
    return ixjit.segment_reduce(values * bags.weights[:, None], bags.offsets)


def train(
    pooling: Callable[..., Any], start: torch.Tensor, batches: list[Bags], clicks: torch.Tensor
) -> list[torch.Tensor]:
    """The last loss, the table and its last gradient."""
    torch.manual_seed(0)
    table, head = start.clone().requires_grad_(), torch.nn.Linear(WIDTH, 1)
    optimizer = torch.optim.SGD([table, *head.parameters()], lr=1e-4)
    for bags, clicked in zip(batches, clicks, strict=True):
        optimizer.zero_grad()
        logits = head(pooling(table, bags))[:, 0]
        # A mean would leave the gradients too small for the check to notice.
        loss = F.binary_cross_entropy_with_logits(logits, clicked, reduction="sum")
        loss.backward()
        optimizer.step()
    return [loss, table, table.grad]


def serve(pooling: Callable[..., Any], packed: torch.Tensor, batches: list[Bags]) -> list[Any]:
    return [pooling(packed, bags) for bags in batches]


def random_bags(items: int, users: int) -> Bags:
    """A few items are far more popular than the rest, and some users have no history."""
    lengths = torch.randint(LONGEST_HISTORY, (users,))
    offsets = F.pad(lengths.cumsum(0), (1, 0))
    count = int(offsets[-1])
    return Bags((torch.rand(count) ** 3 * items).long(), torch.rand(count), offsets)


def main(items: int = 50_000, users: int = 4096, steps: int = 5) -> None:
    torch.manual_seed(0)
    batches = [random_bags(items, users) for _ in range(steps)]
    clicks = torch.randint(2, (steps, users)).float()
    run = partial(train, start=torch.randn(items, WIDTH) / 8, batches=batches, clicks=clicks)
    check = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-4)  # sums are regrouped

    print("Training")
    race(check, {"ixjit": partial(run, pool), "PyTorch": partial(run, pool_in_torch)})

    print("Inference, with 8-bit rows")
    _, table, _ = run(pool)
    packed = torch.ops.quantized.embedding_bag_byte_prepack(table.detach())
    run = partial(serve, packed=packed, batches=batches)
    race(check, {"ixjit": partial(run, pool_bytes), "PyTorch": partial(run, pool_bytes_in_torch)})


if __name__ == "__main__":
    main()
