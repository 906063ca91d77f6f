"""Which nodes of an ATen graph to take from Inductor, and which of them make one call.

A look-up or a scatter is an *anchor*. It takes along what it would otherwise have to store: the
arithmetic between anchors, what only they read, and the sums that follow a look-up.
"""

import math
import operator
from collections.abc import Callable, Iterable

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import optimization_hint

from .._aten import Kind, kind_of

# A call takes about as long as Inductor's own loop takes to move these.
LEAST_MOVED = 1 << 15

# A scatter with fewer updates than this share of its destination must not copy that.
SPARSE_SHARE = 1 / 8


def elements(node: Node) -> int:
    value = node.meta.get("val")
    value = value[0] if isinstance(value, list | tuple) else value
    return math.prod(map(optimization_hint, value.shape)) if isinstance(value, torch.Tensor) else 0


def tensors_read_by(node: Node) -> list[Node]:
    return [each for each in node.all_input_nodes if not is_number(each)]


def is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), int | torch.SymInt | torch.SymFloat | torch.SymBool)


def is_write(node: Node) -> bool:
    return bool(getattr(getattr(node.target, "_schema", None), "is_mutable", False))


def keeps_its_turn(node: Node) -> bool:
    """A write, or a collective, which every process must reach in one order."""
    return is_write(node) or "c10d" in getattr(node.target, "namespace", "")


def is_fused_by_inductor(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    is_convolution = "conv" in str(node.target)  # whose layouts it chooses; and conversions
    return torch.Tag.pointwise in tags or torch.Tag.reduction in tags or is_convolution


class Selection:
    """`lack_of` gives the reason that ixjit cannot run a node, or None."""

    def __init__(self, graph: Graph, lack_of: Callable[[Node], str | None]) -> None:
        self.nodes: list[Node] = list(graph.nodes)
        self.reasons: dict[Node, str] = {}  # why a node is left
        self.kinds: dict[Node, Kind] = {}
        self.free: set[Node] = set()  # views and constants, which each reader computes for itself
        self._constants: set[Node] = set()
        self._places = {node: at for at, node in enumerate(self.nodes)}
        for node in self.nodes:
            self._classify(node, lack_of)

        self.taken = {node for node in self.kinds if self._is_anchor(node)}
        self._take_between()
        self._take_lone_moves()
        self._take_sources()
        for node in self.kinds.keys() - self.taken - self.free:
            self.reasons.setdefault(node, "no look-up or scatter would gain from it")

    def sources(self, node: Node) -> set[Node]:
        """What it reads, through free nodes."""
        return self._reached(node, tensors_read_by) - self.free

    def readers(self, node: Node) -> set[Node]:
        users = self._reached(node, lambda each: each.users)
        return {each for each in users - self.free if not is_number(each)}

    def regions(self) -> list[list[Node]]:
        """Each in the graph's order. No path leaves one and comes back to it."""
        levels = self._levels()
        leaders = {node: node for node in self.taken}

        def leader(node: Node) -> Node:
            while leaders[node] is not node:
                leaders[node] = leaders[leaders[node]]
                node = leaders[node]
            return node

        for node in self.taken:
            for source in self.sources(node):
                if source in self.taken and levels[source] == levels[node]:
                    leaders[leader(source)] = leader(node)
        members: dict[Node, list[Node]] = {}
        for node in filter(self.taken.__contains__, self.nodes):
            members.setdefault(leader(node), []).append(node)
        return list(members.values())

    def outline(self, region: list[Node]) -> tuple[list[Node], list[Node]]:
        """With the free nodes that it reads, in order; and those whose values others read."""
        members = set(region)
        inside = members.union(*(self._reached(n, tensors_read_by) & self.free for n in region))
        # An item of what an earlier call has replaced, or of a node that stays, is an operand.
        inside = {n for n in inside if n.target is not operator.getitem or n.args[0] in inside}
        results = []
        for node in region:
            parts = list(node.users) if isinstance(node.meta["val"], list | tuple) else [node]
            inside.update(parts)
            results += [part for part in parts if not members.issuperset(self.readers(part))]
        return sorted(inside, key=self._places.__getitem__), results

    def _reached(self, node: Node, neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
        seen: set[Node] = set()
        unvisited = [node]
        while unvisited:
            found = set(neighbours(unvisited.pop())) - seen
            seen |= found
            unvisited += found & self.free
        return seen

    def _classify(self, node: Node, lack_of: Callable[[Node], str | None]) -> None:
        if node.op != "call_function" or is_number(node):
            return
        if node.target is operator.getitem:
            if node.args[0] in self.kinds:
                self.kinds[node] = Kind.VIEW
                self.free.add(node)
            return
        kind = kind_of(node.target)
        if (lack := lack_of(node) if kind else "ixjit has no such operation") is not None:
            self.reasons[node] = lack
            return
        assert kind is not None
        self.kinds[node] = kind
        is_cheap = kind in (Kind.VIEW, Kind.VALUE, Kind.MOVE)
        if kind is Kind.CONSTANT or (is_cheap and self._constants >= set(tensors_read_by(node))):
            self._constants.add(node)
        if kind is Kind.VIEW or node in self._constants:
            self.free.add(node)

    def _is_anchor(self, node: Node) -> bool:
        kind = self.kinds[node]
        if kind not in (Kind.LOOK_UP, Kind.SCATTER):
            return False
        first, *others = tensors_read_by(node)
        is_sparse = max(map(elements, others), default=0) < SPARSE_SHARE * elements(node)
        if self._constants >= {first, *others}:
            self.reasons[node] = "it reads no tensor"
        elif kind is Kind.LOOK_UP and self._constants >= set(others):
            self.kinds[node] = Kind.MOVE  # such as a roll
            return False
        elif kind is Kind.SCATTER and is_sparse and self._may_be_overwritten(first):
            self.reasons[node] = "Inductor makes so few updates in place"
        return node not in self.reasons

    def _may_be_overwritten(self, node: Node) -> bool:
        if node in self._constants:
            return False
        origins = self.sources(node) if node in self.free else {node}
        return any(each.op != "placeholder" or any(map(is_write, each.users)) for each in origins)

    def _take_between(self) -> None:
        """The nodes on a way from one anchor to another, or from a look-up to a sum or a concat."""
        unstored = self._unstored()
        after_anchor, looked_up = set(self.taken), set[Node]()
        for node, kind in self.kinds.items():
            sources = set() if node in self.free or node in self.reasons else self.sources(node)
            if sources & after_anchor:
                after_anchor.add(node)
            goes_on = kind in (Kind.VALUE, Kind.MOVE) and sources & looked_up
            if node in unstored and (goes_on or (kind is Kind.LOOK_UP and node in self.taken)):
                looked_up.add(node)
        for node in filter(after_anchor.__contains__, reversed(self.nodes)):
            is_end = self.kinds[node] in (Kind.FOLD, Kind.MOVE) and self.sources(node) & looked_up
            if is_end or self.taken & self.readers(node):
                self.taken.add(node)

    def _unstored(self) -> set[Node]:
        """The nodes whose every reader could compute them for itself."""
        found: set[Node] = set()
        for node in reversed(self.kinds):
            if node not in self.free and all(
                each in found or self.kinds.get(each, Kind.VALUE) is not Kind.VALUE
                for each in self.readers(node)
            ):
                found.add(node)
        return found

    def _take_lone_moves(self) -> None:
        for node, kind in self.kinds.items():
            if kind is not Kind.MOVE or node in self.free or node in self.taken:
                continue
            if elements(node) < LEAST_MOVED:
                self.reasons[node] = "it is too small to gain from a call"
            elif any(map(is_fused_by_inductor, self._beside_moves(node))):
                self.reasons[node] = "Inductor fuses it with the arithmetic beside it"
            else:
                self.taken.add(node)

    def _beside_moves(self, node: Node) -> Iterable[Node]:
        """The neighbours of the moves that are joined to this one."""
        seen, unvisited = {node}, [node]
        while unvisited:
            move = unvisited.pop()
            for each in (self.sources(move) | self.readers(move)) - seen:
                seen.add(each)
                if self.kinds.get(each) is Kind.MOVE:
                    unvisited.append(each)
                else:
                    yield each

    def _take_sources(self) -> None:
        for node in reversed(self.nodes):
            is_open = self.kinds.get(node) in (Kind.VALUE, Kind.MOVE, Kind.LOOK_UP)
            readers = self.readers(node) if is_open and node not in self.free else None
            if readers and readers <= self.taken:
                self.taken.add(node)
        for node in self.taken:
            self.reasons.pop(node, None)

    def _levels(self) -> dict[Node, int]:
        """A level ends where a path leaves the taken nodes, and at a node that keeps its turn."""
        levels: dict[Node, int] = {}
        floors: dict[Node, int] = {}
        floor = top = 0
        for node in self.nodes:
            leaves = node not in self.taken and node not in self.free
            before = [levels[each] for each in node.all_input_nodes]
            if leaves and not is_number(node):
                before += [levels[each] + 1 for each in self.sources(node) & self.taken]
            floor = floors[node] = top + 1 if keeps_its_turn(node) else floor
            levels[node] = max([floor, *before])
            top = max(top, levels[node])
        # What grows goes as late as it may, to its readers, so that it need not be stored.
        for node in filter(self.taken.__contains__, reversed(self.nodes)):
            readers = self.readers(node)
            grows = self.kinds[node] not in (Kind.SCATTER, Kind.FOLD)
            if (
                grows
                and readers
                and all(r in self.taken and floors[r] == floors[node] for r in readers)
            ):
                levels[node] = min(levels[reader] for reader in readers)
        return levels
