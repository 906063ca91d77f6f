"""`torch.compile(model, backend="ixjit")`: Inductor, with two passes of ours over its graphs."""

import collections
import contextlib
import functools
import pathlib
import sys
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.custom_graph_pass import (
    CustomGraphPass,
    get_custom_graph_passes,
    get_hash_for_files,
)
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from .. import _native
from .._aten import Kind, Unsupported, kind_of
from ._calls import aten, check_indices, lack_of, refuses_negatives, replace
from ._regions import Selection, elements, is_write, tensors_read_by


def backend(
    model: Any, inputs: Any, *, mode: Any = None, options: Any = None, name: Any = None
) -> Any:
    """`mode` and `options` are Inductor's."""
    inductor = torch._TorchCompileInductorWrapper(mode, options, None, name)
    ours = {"joint_custom_post_pass": SaveLess(), "post_grad_custom_post_pass": TakeRegions()}
    patches = {
        key: [*get_custom_graph_passes(inductor.config.get(key, getattr(config, key))), added]
        for key, added in ours.items()
    }
    return inductor(model, inputs, config_patches=patches)


@functools.cache
def digest_of_package() -> bytes:
    sources = sorted(map(str, pathlib.Path(__file__).parents[1].rglob("*.py")))
    return bytes(get_hash_for_files(tuple(sources), _native.version()))


class Pass(CustomGraphPass):  # type: ignore[misc]
    def uuid(self) -> bytes | None:
        """Part of the key in Inductor's caches. A graph from there would tell the log nothing."""
        return None if _native.is_logging() else digest_of_package()


class SaveLess(Pass):
    """Before the cut between forward and backward, which must save indices and not their rows."""

    def __call__(self, graph: Graph) -> None:
        # Ours needs none of the tables that PyTorch's forward pass would have to make for it.
        for node in graph.find_nodes(
            op="call_function", target=aten._embedding_bag_backward.default
        ):
            if lack_of(node) is None:
                replace([node], [node], node)
                log(f"took {listed([node])}")
        graph.eliminate_dead_code()

        selection = Selection(graph, lack_of)
        written = {node.args[0] for node in graph.nodes if is_write(node)}
        for node in selection.taken:
            is_look_up = selection.kinds[node] is Kind.LOOK_UP
            # Its table is saved in its place, so that must not be much larger.
            if (
                is_look_up
                and 2 * elements(node) > elements(tensors_read_by(node)[0])
                and selection.taken.issuperset(selection.readers(node))
                and written.isdisjoint(selection.sources(node))
            ):
                node.meta.setdefault("recompute", CheckpointPolicy.MUST_RECOMPUTE)


class TakeRegions(Pass):
    def __call__(self, graph: Graph) -> None:
        selection = Selection(graph, lack_of)
        for region in selection.regions():
            names = listed(region)
            try:
                replace(*selection.outline(region), region[-1])
                log(f"took {names}")
            except Exception as lack:  # the graph is as it was, and Inductor can have it
                selection.reasons |= dict.fromkeys(region, str(lack))

        left = collections.defaultdict(list)
        for node, reason in selection.reasons.items():
            if refuses_negatives(node) and node.target is aten.index_put.default:
                with contextlib.suppress(Unsupported):
                    check_indices(node)
            if kind_of(node.target) not in (Kind.VIEW, Kind.CONSTANT) and "ixjit" not in str(
                node.target
            ):
                left[reason].append(node)
        for reason, nodes in left.items():
            log(f"left {listed(nodes)} to Inductor: {reason}")


def listed(nodes: list[Node]) -> str:
    names = collections.Counter(getattr(n.target, "__name__", "").partition(".")[0] for n in nodes)
    return ", ".join(name if count == 1 else f"{count} {name}" for name, count in names.items())


def log(message: str) -> None:
    if _native.is_logging():
        print(f"ixjit: torch.compile {message}", file=sys.stderr)
