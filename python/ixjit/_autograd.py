"""What PyTorch's and Paddle's autograd nodes have in common.

A call has run by the time that autograd hears of it. Its backward pass is derived from the
expression that ran, and is one more call. When that is given tensors that need a gradient it is
recorded like any other, and that is double backward.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ._function import Description, Function
from ._libraries.dialect import Dialect
from ._native import Backward, Recorded
from ._operations import copy


class Replay(Function):
    def __init__(self) -> None:
        super().__init__(lambda backward, *tensors: backward.replay(tensors))
        self._runs_python = False

    def _describe(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Description:
        backward: Backward = args[0]
        return Description(
            backward.name, [f"x{at}" for at in range(len(args) - 1)], 0, backward.deterministic
        )


replay = Replay()


class Node:
    """Some results of a call in a framework's graph. Its edges lead to the operands `wanted`."""

    def __init__(self, recorded: Recorded, places: list[int], wanted: list[int]) -> None:
        self._recorded = recorded
        self._places = places
        self._wanted = wanted
        self._saved: list[int] = []  # the operands that the framework keeps, and watches
        self._copies: dict[int, Any] = {}
        self._in_hand: tuple[tuple[Any, ...], list[Any]] = (), []

    def attach(
        self, apply: Callable[..., Any], own: type, operands: list[Any], results: list[Any]
    ) -> None:
        """Replaces its `results` with what `apply(node, *edges)` makes of them."""
        written = dict(self._recorded.writes)
        operands = list(operands) if written else operands
        for at in self._recorded.backward(self._wanted, self._places).reads:
            if not isinstance(operands[at], own):  # nobody would notice a change to it
                self._copies[at] = copy(operands[at])
                continue
            self._saved.append(at)
            if at in written:
                operands[at] = operands[at].clone()
        self._in_hand = (
            tuple(results[at] for at in self._places),
            [operands[at] for at in self._saved],
        )
        made = apply(self, *(operands[at] for at in self._wanted))
        for at, y in zip(
            self._places, made if isinstance(made, list | tuple) else [made], strict=True
        ):
            results[at] = y

    def hand_over(self) -> tuple[tuple[Any, ...], list[Any]]:
        """The results, and the tensors to save. Held on to, they would keep the graph alive."""
        in_hand, self._in_hand = self._in_hand, ((), [])
        return in_hand

    def backward(self, saved: Sequence[Any], gs: Sequence[Any]) -> list[Any]:
        """For each edge a gradient, or None if no result that was used depends on it."""
        seeds = {at: g for at, g in zip(self._places, gs, strict=True) if g is not None}
        if not seeds:
            return [None] * len(self._wanted)
        backward = self._recorded.backward(self._wanted, list(seeds))
        kept = self._copies | dict(zip(self._saved, saved, strict=True))
        gradients = replay(backward, *seeds.values(), *(kept[at] for at in backward.reads))
        found = dict(zip(backward.reaches, gradients, strict=True))
        return [found.get(at) for at in self._wanted]


def record(
    apply: Callable[..., Any],
    dialect: Dialect,
    recorded: Recorded,
    operands: list[Any],
    results: list[Any],
    apart: bool = False,
) -> list[Any]:
    """Puts a call into the graph, and makes its writes, whose values are the last results.

    `apart`: results that depend on different operands get nodes of their own, so that no edge is
    given None.
    """
    own: Any = dialect.tensor_class
    wanted = [
        at for at, x in enumerate(operands) if isinstance(x, own) and dialect.needs_gradient(x)
    ]
    for places, sources in recorded.groups(wanted, apart):
        Node(recorded, places, sources).attach(apply, own, operands, results)

    writes = recorded.writes
    for (at, is_recorded), value in zip(writes, results[len(results) - len(writes) :], strict=True):
        if is_recorded and isinstance(operands[at], own):
            operands[at][...] = value
        else:
            with dialect.no_grad():
                copy(value, out=operands[at])
    return results
