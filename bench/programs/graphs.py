"""PyG's graph networks, trained on graphs that differ in their nodes and edges."""

import importlib
from typing import Any

import torch

from .program import Program

FEATURES, HIDDEN, CLASSES = 72, 96, 40
NODES = (9000, 8200, 9700, 8600)
EDGES_A_NODE = 14


def import_pyg() -> Any:
    """PyG 2.8 names parts of TorchScript that PyTorch 2.16 has dropped. None of them runs here."""
    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda decorated: decorated
    return importlib.import_module("torch_geometric.nn")


def graph_network(name: str) -> Program:
    options = {"heads": 4} if name == "GAT" else {}
    model = getattr(import_pyg(), name)(FEATURES, HIDDEN, 2, CLASSES, **options)
    graphs = [
        (torch.randn(nodes, FEATURES), torch.randint(nodes, (2, nodes * EDGES_A_NODE + at)))
        for at, nodes in enumerate(NODES)
    ]
    return Program(model, graphs, is_trained=True)
