"""One run of a Python function: its operands on the way in, and its writes on the way out."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _errors, _native
from .._identity import spelled
from .._libraries import dialect_of
from .._libraries.dialect import NO_LIBRARY, NUMPY, Dialect
from .._native import Expr, put_tensors, take_tensors
from .._state import Watcher
from .built import constant_of
from .layout import UNTOLD, Layout, row_major
from .numbers import hint, pinned
from .operators import depend_on_modes
from .places import Memory, Place
from .settling import Settler
from .shapes import changing_shape

if TYPE_CHECKING:
    from .._traced import Traced

_current = threading.local()


class Write(NamedTuple):
    operand: int
    traced: "Traced"
    is_recorded: bool  # whether autograd sees it


class Outcome(NamedTuple):
    result: Any
    writes: list[Write]
    is_as_before: bool  # of a second run: whether it asked for all that the first did


class Session:
    def __init__(
        self,
        name: str,
        body: Callable[..., Any],
        instance: Any,
        traced_class: type["Traced"],
        operands: Sequence[Any],
        first: int,
        is_recorded: bool,
        shows_changes: bool,
    ) -> None:
        """`is_recorded`: by autograd. `shows_changes`: whether the body gets changing numbers."""
        self.name = name
        self.has_shown = False  # it did get one
        self._shows_changes = shows_changes
        self._body, self._instance = body, instance
        self.is_recorded = is_recorded
        self._traced_class = traced_class
        self._operands = operands
        self._dialects = [dialect_of(tensor) or NO_LIBRARY for tensor in operands]
        self.dialect = self._dialects[first] if operands else NUMPY
        used = dict.fromkeys([self.dialect, *self._dialects])
        self.memory = Memory(next((d for d in used if d.grad_enabled), self.dialect), is_recorded)
        self.watcher = Watcher(name, used, traced_class, shows_changes, is_recorded)
        self.has_weak_operand = any(
            d.is_weak(x) for d, x in zip(self._dialects, operands, strict=True)
        )
        self._tensors: dict[int, Any] = {}  # by the identity of their Places

    def run(self, args: Any, kwargs: Any) -> Outcome:
        """The arguments hold an Expr for each operand."""
        exprs, emptied = take_tensors((args, kwargs))
        by_identity: dict[int, tuple[int, Traced]] = {}
        for at, tensor in enumerate(self._operands):
            if id(tensor) not in by_identity:
                by_identity[id(tensor)] = at, self._operand(at, exprs[at])
        args, kwargs = put_tensors(emptied, [by_identity[id(t)][1] for t in self._operands])
        args = args if self._instance is None else (self._instance, *args)

        given = list(nested_in([*args, *kwargs.values()]))
        before = [(each, items_of(each)) for each in given if issubclass(type(each), list | dict)]
        constants = [each for each in given if not is_nesting(each, self._traced_class)]
        outer, _current.session = getattr(_current, "session", None), self
        try:
            result = self.watcher.run(self._body, constants, *args, **kwargs)
            results, nesting = take_tensors(result)
            if any(map(dialect_of, results)):
                results = [self.constant(y) if dialect_of(y) else y for y in results]
                result = put_tensors(nesting, results)
        except Exception as error:
            self.dialect.name_refusal(error)
            raise
        finally:
            _current.session = outer
        for container, items in before:
            self._refuse_change(container, items)
        writes = [
            Write(at, traced, traced._place.records_writes)
            for at, traced in by_identity.values()
            if traced._place.is_written
        ]
        for write in writes:
            self.watcher.note_write(self._operands[write.operand], self._dialects[write.operand])
        summary = results, spelled(nesting), writes
        return Outcome(result, writes, _native.conclude(summary))

    def attribute_of(self, place: Place, name: str) -> Any:
        """One that is not its class's. ABSENT if there is none."""
        tensor = self._tensors.get(id(place))
        if not type(tensor).__dictoffset__:
            return _native.ABSENT
        return self.watcher.follow_attribute(tensor, name)

    def show(self, extent: Any) -> Any:
        """What the body gets for an extent that changes."""
        self.has_shown |= self._shows_changes
        return extent if self._shows_changes else pinned(extent)

    def show_shape(self, dialect: Dialect, extents: tuple[Any, ...]) -> Any:
        shown = tuple(map(self.show, extents))
        return changing_shape(dialect, shown) if self._shows_changes else dialect.shape(shown)

    def settle_outside(self) -> None:
        """No changing number may stay in the state that the body has reached."""
        self.watcher.settle(Settler(hint, self.watcher.is_own))

    def fresh(self, value: Expr, dialect: Dialect) -> "Traced":
        """A result of one of our operations, which is a row-major copy."""
        laid_out = Layout(lambda: row_major(value.shape))
        return self._traced_class(Place(self.memory, value, laid_out), dialect)

    def device(self) -> Any:
        """That of the call, as its first tensor's library names it."""
        pairs = zip(self._dialects, self._operands, strict=True)
        devices = [own.device_of(x) for own, x in pairs if own is self.dialect]
        return next((device for device in devices if str(device) != "cpu"), devices[0])

    def constant(self, tensor: Any) -> Expr:
        """A tensor that the function has built."""
        if hasattr(tensor, "_ixjit_traced"):  # and has written a traced value to
            value: Expr = tensor._ixjit_traced._expr
            return value
        dialect, is_captured = dialect_of(tensor), self.watcher.knows(tensor)
        tensor, shape = (tensor, ()) if dialect is None else dialect.as_built(tensor)
        kind = type(tensor).__name__
        if dialect is None or is_captured:
            why = f"it captures a value of class {kind}"
        elif dialect.needs_gradient(tensor):
            why = "it uses a tensor that needs a gradient and is no argument"
        elif (
            dialect.is_plain(type(tensor))
            and (found := constant_of(dialect, tensor, shape)) is not None
        ):
            depend_on_modes(dialect)
            return found
        else:
            why = f"it builds a {kind} that is too large or too special to be a constant"
        raise _errors.TypeError(f"{self.name}: {why}; pass it in as an argument")

    def traced_constant(self, tensor: Any, is_row_major: bool = False) -> "Traced":
        value, dialect = self.constant(tensor), dialect_of(tensor) or self.dialect
        laid_out = Layout(lambda: row_major(value.shape)) if is_row_major else UNTOLD
        return self._traced_class(Place(self.memory, value, laid_out), dialect)

    def _operand(self, at: int, value: Expr) -> "Traced":
        tensor, dialect = self._operands[at], self._dialects[at]
        laid_out = Layout(lambda: _native.operand_strides(at)) if dialect.tells_strides else UNTOLD
        place = Place(self.memory, value, laid_out)
        place.is_operand = True
        self._tensors[id(place)] = tensor
        return self._traced_class(place, dialect, None if dialect is NO_LIBRARY else type(tensor))

    def _refuse_change(self, container: Any, before: list[Any]) -> None:
        after = items_of(container)
        if len(after) != len(before) or any(a is not b for a, b in zip(after, before, strict=True)):
            raise _errors.TypeError(
                f"{self.name}: it changes a {type(container).__name__} that was passed in, and "
                "would do so only while it is traced; return the new items, or write into the "
                "tensors that it holds, as in `cache['k'][...] = k`"
            )


def current() -> Session:
    session = running()
    if session is None:
        raise _errors.TypeError(
            "a traced value is good only inside the call of the jitted function that made it; "
            "return it from there"
        )
    return session


def running() -> Session | None:
    session: Session | None = getattr(_current, "session", None)
    return session


def constant(tensor: Any) -> Expr:
    """For the native side, when an operation is given a tensor that is not traced."""
    return current().constant(tensor)


def is_nesting(value: Any, traced_class: type) -> bool:
    return type(value) in (slice, traced_class) or issubclass(type(value), list | dict | tuple)


def items_of(container: Any) -> list[Any]:
    items = [*container, *dict.values(container)] if isinstance(container, dict) else [*container]
    return [*items, *vars(container).values()] if type(container).__dictoffset__ else items


def nested_in(values: list[Any]) -> Iterator[Any]:
    while values:
        value = values.pop()
        yield value
        if type(value) is slice:
            values += [value.start, value.stop, value.step]
        elif issubclass(type(value), list | dict | tuple):
            values += items_of(value)
