"""Trains a two-layer graph attention network (Veličković and others') to tell communities apart.

A node scores the edges that reach it, and mixes its neighbours' features by the softmax of those
scores. PyTorch stores a message for each edge. In ixjit the whole attention is one Function, which
adds each message as it is read, and autograd gets the backward pass from the same expression.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from graph_convolution import CLASSES, FEATURES, random_graph
from timing import race

import ixjit

HEADS, SLOPE = 4, 0.2


class Graph(NamedTuple):
    """Edges sorted by target. Those that reach node k are `offsets[k]` to `offsets[k + 1]`."""

    source: torch.Tensor
    target: torch.Tensor
    offsets: torch.Tensor


def attend_in_torch(
    x: torch.Tensor, sent: torch.Tensor, received: torch.Tensor, graph: Graph
) -> torch.Tensor:
    source, target, _ = graph
    scores = F.leaky_relu(sent.index_select(0, source) + received.index_select(0, target), SLOPE)
    zeros, places = torch.zeros_like(sent), target[:, None].expand_as(scores)
    peaks = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
    powers = (scores - peaks.index_select(0, target)).exp()
    shares = powers / zeros.index_add(0, target, powers).index_select(0, target)
    return torch.zeros_like(x).index_add_(0, target, shares[..., None] * x.index_select(0, source))


@ixjit.jit
def attend(x: Any, sent: Any, received: Any, graph: Graph) -> Any:
    """`x` is [nodes, heads, features]. The two halves of a score are [nodes, heads]."""
    scores = sent[graph.source] + received[graph.target]
    shares = ixjit.segment_softmax(ixjit.where(scores > 0, scores, SLOPE * scores), graph.offsets)
    return ixjit.segment_reduce(shares[..., None] * x[graph.source], graph.offsets)


def train(
    attention: Callable[..., Any], graph: Graph, x: torch.Tensor, labels: torch.Tensor, epochs: int
) -> list[torch.Tensor]:
    """The last loss, and the weights."""
    torch.manual_seed(0)
    # A layer projects a node to each head's features, and to that head's two halves of a score.
    first, second = (torch.nn.Linear(FEATURES, FEATURES + 2 * HEADS) for _ in range(2))
    last = torch.nn.Linear(FEATURES, CLASSES)
    weights = [*first.parameters(), *second.parameters(), *last.parameters()]
    optimizer = torch.optim.SGD(weights, lr=1.0, momentum=0.9)
    for _ in range(epochs):
        optimizer.zero_grad()
        hidden = x
        for layer in (first, second):
            features, sent, received = layer(hidden).split([FEATURES, HEADS, HEADS], 1)
            mixed = attention(features.unflatten(1, (HEADS, -1)), sent, received, graph)
            hidden = F.elu(mixed.flatten(1))
        loss = F.cross_entropy(last(hidden), labels)
        loss.backward()
        optimizer.step()
    return [loss, *weights]


def main(nodes: int = 5_000, epochs: int = 3) -> None:
    torch.manual_seed(0)
    source, target, _ = random_graph(nodes)
    order, offsets = ixjit.group_by(target, nodes)
    graph = Graph(source[order], target[order], offsets)
    labels = torch.arange(nodes) % CLASSES
    x = torch.randn(nodes, FEATURES) + F.one_hot(labels, FEATURES)
    run = partial(train, graph=graph, x=x, labels=labels, epochs=epochs)
    race(
        partial(torch.testing.assert_close, rtol=1e-3, atol=1e-4),  # sums are grouped differently
        {"ixjit": partial(run, attend), "PyTorch": partial(run, attend_in_torch)},
    )


if __name__ == "__main__":
    main()
