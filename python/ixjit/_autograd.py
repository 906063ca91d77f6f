"""What PyTorch's and Paddle's autograd nodes have in common.

A call has run by the time that autograd hears of it. Its backward pass is derived from the
expression that ran, and is one more call. When that is given tensors that need a gradient it is
recorded like any other, and that is double backward.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ._function import Description, Function
from ._libraries.dialect import Dialect
from ._native import Backward, Group, Recorded, take_tensors
from ._operations import copy


class Replay(Function):
    """Takes a Backward, the inputs of the forward call's tape, the seeds and what was saved."""

    def __init__(self) -> None:
        super().__init__(lambda backward, *given: backward.trace(take_tensors(given)[0]))
        self._runs_python = False

    def _describe(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Description:
        backward: Backward = args[0]
        count = len(take_tensors(args[1:])[0])
        return Description(
            name=backward.name,
            operands=[f"x{at}" for at in range(count)],
            first=0,
            deterministic=backward.deterministic,
            code=backward.code,
            constants=backward.constants,
            numbers=[f"forward[{at}]" for at in range(len(args) - 1 - count)],
        )


replay = Replay()


class Node:
    """A Group of one call in a framework's graph. Its edges lead to the Group's sources."""

    __slots__ = ("_copies", "_group", "_in_hand", "_tape_inputs")

    def __init__(self, group: Group, tape_inputs: list[int]) -> None:
        self._group = group
        self._tape_inputs = tape_inputs
        self._copies: dict[int, Any] = {}  # of what the framework cannot keep, by its place
        self._in_hand: tuple[tuple[Any, ...], list[Any]] = (), []

    def attach(
        self, apply: Callable[..., Any], own: type, operands: list[Any], results: list[Any]
    ) -> None:
        """Replaces its `results` with what `apply(node, *edges)` makes of them."""
        group, places, saved = self._group, self._group.results, []
        for place, at in enumerate(group.saved):
            if isinstance(operands[at], own):
                saved.append(operands[at])
            else:  # nobody would notice a change to it
                self._copies[place] = copy(operands[at])
        self._in_hand = tuple([results[at] for at in places]), saved
        made = apply(self, *[operands[at] for at in group.sources])
        for at, y in zip(places, made if isinstance(made, list | tuple) else [made], strict=True):
            results[at] = y

    def hand_over(self) -> tuple[tuple[Any, ...], list[Any]]:
        """The results, and the tensors to save. Held on to, they would keep the graph alive."""
        in_hand, self._in_hand = self._in_hand, ((), [])
        return in_hand

    def backward(self, saved: Sequence[Any], gs: Sequence[Any]) -> list[Any]:
        """For each edge a gradient, or None if no result that was used depends on it."""
        seeds = [g for g in gs if g is not None]
        if not seeds:
            return [None] * len(self._group.sources)
        kept = list(saved)
        for place, tensor in self._copies.items():
            kept.insert(place, tensor)
        gradients: list[Any] = replay(self._group.backward(gs), *self._tape_inputs, *seeds, *kept)
        return gradients


def record(
    apply: Callable[..., Any],
    dialect: Dialect,
    recorded: Recorded,
    operands: list[Any],
    results: list[Any],
    tape_inputs: list[int],
) -> list[Any]:
    """Puts a call into the graph, and makes its writes, whose values are the last results."""
    own: Any = dialect.tensor_class
    writes = recorded.writes
    for group in recorded.groups:
        before = [*operands, *(results[at] for at in group.feeders)]
        for at, _ in writes:
            if at in group.saved and isinstance(operands[at], own):
                before[at] = operands[at].clone()
        Node(group, tape_inputs).attach(apply, own, before, results)

    for place, (at, is_recorded) in enumerate(writes, len(results) - len(writes)):
        if is_recorded and isinstance(operands[at], own):
            operands[at][...] = results[place]
        else:
            with dialect.no_grad():
                copy(results[place], out=operands[at])
    return results
