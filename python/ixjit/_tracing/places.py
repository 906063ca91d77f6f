"""Memory as the function sees it. Expressions never change, so a write gives a place a new one."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

from .. import _errors, _native
from .._libraries.dialect import Dialect
from .._native import Expr
from .layout import Layout
from .strict import differentiated_as


class View(NamedTuple):
    take: Callable[[Expr], Expr]  # from its base
    put: Callable[[Expr, Expr], Expr] | None  # into its base; None if it may be a copy
    key: object = None  # the very object that a subscript was given
    keeps_order: bool = False  # so that with the shape of its base, it is all of that as it is
    settle: Callable[[], "View | None"] | None = None  # what its layout makes it; None is a copy


class Memory:
    """What the places of one trace share."""

    def __init__(self, dialect: Dialect, is_recorded: bool) -> None:
        grad_enabled = dialect.grad_enabled
        self.writes = 0
        self.parts_histories = is_recorded and not dialect.aliases_share_history
        self._is_recorded = is_recorded
        self._grad_enabled = grad_enabled
        self._began_enabled = grad_enabled is None or grad_enabled()

    def hides_from_autograd(self) -> bool:
        """Whether the function is inside a `no_grad()` of its own, and that matters."""
        if self._grad_enabled is None:
            return False
        is_enabled = self._grad_enabled()
        if is_enabled and not self._began_enabled:
            raise _errors.TypeError(
                "a jitted function that is called under no_grad() cannot turn gradients on; "
                "put enable_grad() around the call"
            )
        return self._is_recorded and self._began_enabled and not is_enabled


class Place:
    """A tensor with memory of its own, or a view of another Place."""

    __slots__ = (
        *("_base", "_is_hidden", "_is_lost", "_memory", "_read_at", "_source", "_value", "_view"),
        *("is_operand", "is_written", "layout", "records_writes"),
    )

    def __init__(self, memory: Memory, value: Expr, layout: Layout) -> None:
        self.layout = layout
        self.is_operand = self.is_written = self.records_writes = False
        self._memory = memory
        self._value = value
        self._read_at = memory.writes
        self._is_hidden = memory.hides_from_autograd()  # it was made under `no_grad()`
        self._is_lost = False  # a write may or may not have reached it
        self._base: Place | None = None
        self._view: View | None = None
        self._source: Expr | None = None  # the base's value, from which this one's was taken

    @property
    def type(self) -> Expr:
        """For its dtype and shape, which no write changes."""
        return self._value

    def viewed(self, view: View, value: Expr, layout: Layout) -> "Place":
        """`value` is what `view` takes of this place now."""
        if self._memory.parts_histories and view.keeps_order and value.shape == self._value.shape:
            return self  # Paddle gives such a view the very history of its base
        made = Place(self._memory, value, layout)
        made._base, made._view, made._source = self, view, self._value
        return made

    def read(self) -> Expr:
        if self._read_at != self._memory.writes:
            self._catch_up()
        if self._is_hidden and not self._memory.hides_from_autograd():
            hidden: Expr = _native.apply("stop_gradient", (self._value,), {})
            return hidden
        return self._value

    def write(self, value: Expr) -> None:
        """Replaces all of its elements."""
        is_hidden = self._memory.hides_from_autograd()
        self._settle()
        self.read()
        place, written = self, value
        while place._base is not None and place._view is not None:
            if place._is_hidden and not place._base._is_hidden and not is_hidden:
                raise _errors.ValueError(
                    "a view that was made under no_grad() is written outside it; do both in one"
                )
            if place._view.put is None:
                place._part_from_base()
                break
            value = place._view.put(place._base.read(), value)
            place = place._base

        # Under `no_grad()` the elements change, and the gradient goes where it went.
        is_unseen = is_hidden or (self._memory.parts_histories and place is not self)
        if is_unseen and not place._is_hidden:
            value = differentiated_as(value, place._value)
        if is_unseen and not is_hidden:
            self._value = written
        place._value = value
        place._is_hidden &= is_unseen
        place.is_written = True
        place.records_writes |= not is_unseen
        self._memory.writes += 1

    def is_already_in(self, base: "Place", key: object) -> bool:
        """Whether writing it into `base` at `key` would change nothing, also for autograd."""
        is_there = self._view is not None and self._view.key is key is not None
        return is_there and self._base is base and not self._memory.parts_histories

    def is_in_operand(self) -> bool:
        self._settle()
        return self._root().is_operand

    def _settle(self) -> None:
        """Finds out which of the views from here to the root are copies after all."""
        place = self
        while place._base is not None and place._view is not None:
            if place._view.settle is not None:
                place._view = place._view.settle()
            if place._view is None:
                place._base = None
            else:
                place = place._base

    def _root(self) -> "Place":
        place = self
        while place._base is not None:
            place = place._base
        return place

    def _part_from_base(self) -> None:
        """It goes on as a copy. That is right as long as nothing looks at the base again."""
        root = self._root()
        if root.is_operand:
            refuse_doubt()
        root._is_lost = True
        self._base = self._view = None

    def _catch_up(self) -> None:
        root = self._root()
        if root.is_written or root._is_lost:
            self._settle()
        stale: list[Place] = []
        place: Place | None = self
        while place is not None and place._read_at != self._memory.writes:
            stale.append(place)
            place = place._base
        for place in reversed(stale):
            base, view = place._base, place._view
            if place._is_lost:
                refuse_doubt()
            if base is not None and view is not None and place._source is not base._value:
                if view.put is None:
                    refuse_doubt()
                value = view.take(base._value)
                if self._memory.parts_histories:
                    value = differentiated_as(value, place._value)
                place._value, place._source = value, base._value
                place._is_hidden &= base._is_hidden or not base.records_writes
            place._read_at = self._memory.writes


def refuse_doubt() -> NoReturn:
    raise _errors.ValueError(
        "the function writes to one of two tensors that may or may not share memory, as a reshape "
        "and its source may; make one a copy with ixjit.copy, or write before taking the view"
    )
