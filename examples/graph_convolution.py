"""Trains a two-layer graph convolution (Kipf and Welling's) to tell a graph's communities apart.

Each layer sends every node's features along its edges. PyTorch stores a message for each edge, on
the way forward and on the way back. ixjit adds each to its destination as it is read, and autograd
gets the backward pass from the same expression.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from timing import race

import ixjit

DEGREE, FEATURES, CLASSES = 16, 64, 16


class Graph(NamedTuple):
    source: torch.Tensor
    target: torch.Tensor
    weight: torch.Tensor


def propagate_in_torch(x: torch.Tensor, graph: Graph) -> torch.Tensor:
    messages = graph.weight[:, None] * x.index_select(0, graph.source)
    return torch.zeros_like(x).index_add_(0, graph.target, messages)


@ixjit.jit
def propagate(x: Any, graph: Graph) -> Any:
    messages = graph.weight[:, None] * x[graph.source]
    zeros = ixjit.full(x.shape, 0, x.dtype)
    return ixjit.index_reduce(zeros, graph.target, messages, axis=0, reduce="add")


def train(
    spread: Callable[..., Any], graph: Any, x: torch.Tensor, labels: torch.Tensor, epochs: int
) -> list[torch.Tensor]:
    """The last loss, and the weights."""
    torch.manual_seed(0)
    first, second = torch.nn.Linear(FEATURES, FEATURES), torch.nn.Linear(FEATURES, CLASSES)
    weights = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.SGD(weights, lr=1.0, momentum=0.9)
    for _ in range(epochs):
        optimizer.zero_grad()
        hidden = spread(first(x), graph).relu()
        loss = F.cross_entropy(spread(second(hidden), graph), labels)
        loss.backward()
        optimizer.step()
    return [loss, *weights]


def random_graph(nodes: int) -> Graph:
    """Most edges stay within a community, which is a node's number modulo CLASSES."""
    source = torch.randint(nodes, (nodes * DEGREE,))
    target = torch.randint(nodes // CLASSES, source.shape) * CLASSES + source % CLASSES
    target = torch.where(torch.rand(source.shape) < 0.8, target, torch.randint_like(source, nodes))
    scale = torch.bincount(target, minlength=nodes).clamp(min=1).rsqrt()
    return Graph(source, target, scale[source] * scale[target])


def as_matrix(graph: Graph, nodes: int) -> torch.Tensor:
    """For PyTorch's other way to write a layer, which suits a graph that never changes."""
    edges = torch.stack([graph.target, graph.source])
    matrix = torch.sparse_coo_tensor(edges, graph.weight, (nodes, nodes), check_invariants=True)
    return matrix.to_sparse_csr()


def main(nodes: int = 50_000, epochs: int = 5) -> None:
    torch.manual_seed(0)
    graph = random_graph(nodes)
    labels = torch.arange(nodes) % CLASSES
    x = torch.randn(nodes, FEATURES) + F.one_hot(labels, FEATURES)
    run = partial(train, x=x, labels=labels, epochs=epochs)
    race(
        partial(torch.testing.assert_close, rtol=1e-3, atol=1e-4),  # sums are grouped differently
        {
            "ixjit": partial(run, propagate, graph),
            "PyTorch, index_add_": partial(run, propagate_in_torch, graph),
            "PyTorch, sparse CSR": partial(run, lambda x, a: a @ x, as_matrix(graph, nodes)),
        },
    )


if __name__ == "__main__":
    main()
