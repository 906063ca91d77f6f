"""A recommendation model and a mixture of experts, in the PyTorch that their users write."""

import itertools
from typing import Any

import torch
from torch import nn

from .program import Program


def perceptron(*widths: int) -> Any:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())))


class Dlrm(nn.Module):  # type: ignore[misc]
    """After Naumov et al., 2019: bags of embeddings, whose dot products feed a perceptron."""

    TABLES, ROWS, WIDTH, DENSE = 8, 20_000, 64, 13

    def __init__(self) -> None:
        super().__init__()
        tables = (nn.EmbeddingBag(self.ROWS, self.WIDTH, mode="sum") for _ in range(self.TABLES))
        self.tables = nn.ModuleList(tables)
        self.register_buffer("pairs", torch.tril_indices(self.TABLES + 1, self.TABLES + 1, -1))
        self.bottom = perceptron(self.DENSE, 256, self.WIDTH)
        self.top = nn.Sequential(
            perceptron(self.WIDTH + self.pairs.shape[1], 256, 128), nn.Linear(128, 1)
        )

    def forward(self, dense: Any, ids: list[Any], offsets: list[Any]) -> Any:
        x = self.bottom(dense)
        bags = [table(*bag) for table, *bag in zip(self.tables, ids, offsets, strict=True)]
        features = torch.stack([x, *bags], 1)
        products = torch.bmm(features, features.transpose(1, 2))
        return self.top(torch.cat([x, products[:, self.pairs[0], self.pairs[1]]], 1))


def dlrm(is_trained: bool) -> Program:
    def batch(size: int) -> tuple[Any, ...]:
        lengths = torch.randint(1, 40, (Dlrm.TABLES, size))
        ids = [torch.randint(Dlrm.ROWS, (int(each.sum()),)) for each in lengths]
        offsets = [each.cumsum(0) - each for each in lengths]
        return torch.randn(size, Dlrm.DENSE), ids, offsets

    return Program(Dlrm(), [batch(size) for size in (2048, 1700, 2300, 1900)], is_trained)


class Experts(nn.Module):  # type: ignore[misc]
    """Each token goes to its two best experts, which take a fixed number each (as in GShard)."""

    EXPERTS, CHOICES, WIDTH, HIDDEN = 16, 2, 256, 128

    def __init__(self) -> None:
        super().__init__()
        self.router = nn.Linear(self.WIDTH, self.EXPERTS, bias=False)
        self.up = nn.Parameter(torch.randn(self.EXPERTS, self.WIDTH, self.HIDDEN) / 16)
        self.down = nn.Parameter(torch.randn(self.EXPERTS, self.HIDDEN, self.WIDTH) / 16)

    def forward(self, x: Any) -> Any:
        weights, experts = self.router(x).softmax(-1).topk(self.CHOICES)
        experts = experts.flatten()
        capacity = len(experts) * 5 // (4 * self.EXPERTS)
        arrivals = nn.functional.one_hot(experts, self.EXPERTS).cumsum(0)
        place = arrivals.gather(1, experts[:, None]).squeeze(1) - 1
        is_kept = place < capacity
        slot = experts * capacity + place.clamp(max=capacity - 1)

        tokens = x.repeat_interleave(self.CHOICES, 0) * is_kept[:, None]
        queued = x.new_zeros(self.EXPERTS * capacity, self.WIDTH).index_add_(0, slot, tokens)
        hidden = torch.bmm(queued.view(self.EXPERTS, capacity, -1), self.up).relu()
        answers = torch.bmm(hidden, self.down).flatten(0, 1)[slot]
        weighted = answers * (weights.flatten() * is_kept)[:, None]
        return weighted.view(len(x), self.CHOICES, -1).sum(1)


def experts(is_trained: bool) -> Program:
    batches = [(torch.randn(size, Experts.WIDTH),) for size in (4096, 3500, 4600, 3900)]
    return Program(Experts(), batches, is_trained)
