"""Sees each function that a trace enters, and hands its sites to `Outside`."""

import functools
import re
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, ModuleType
from typing import Any

from .. import _errors, _native
from .._libraries import is_array_library
from .._libraries.dialect import Dialect
from .._native import ABSENT, Way
from .._tracing.numbers import hint
from .._tracing.settling import Settler
from .inspections import inspects_numbers
from .lengths import Lengths
from .outside import IMMUTABLE, Outside, getter
from .readings import Readings
from .sites import Item, ItemAt, Root, Site, Use, parameters, sites_of

# Nothing that these read decides a result, and much of it changes at every call.
UNWATCHED = {"ixjit", "jax", "jaxlib", "importlib", "_frozen_importlib", "logging", "warnings"}
UNWATCHED |= {"abc", "bdb", "inspect", "pdb", "re", "traceback", "typing"}

STANDARD_LIBRARY = sys.stdlib_module_names - {"__main__"}

# Built-ins, by their package and name.
DRAWS = re.compile(
    r"posix\.(urandom|getrandom)|(torch|paddle)\."
    r"(rand|bernoulli|multinomial|poisson|uniform|gaussian|exponential|geometric|cauchy"
    r"|(log_)?normal_?$|binomial)"
)
ASKS_THE_WORLD = re.compile(
    r"(time|posix)\.|datetime\.(now|utcnow|today)|(_?io|builtins)\.(open|input)$"
)


class Watcher:
    """For one trace. `_native.observe` calls `enter`, `leave` and `call`."""

    def __init__(
        self, name: str, dialects: Iterable[Dialect], traced_class: type, replaces_len: bool
    ) -> None:
        self.inspects_numbers = False  # some code may tell a changing number from a plain one
        self._lengths = Lengths(traced_class) if replaces_len else None
        self._name = name
        self._traced_class = traced_class
        self._modes = {key: ask for each in dialects for key, ask in each.modes.items()}
        self._readings = Readings()
        self._outside = Outside(self._readings)
        self._entered: set[CodeType] = set()
        self._followed: set[tuple[int, Any]] = set()
        self._objection: str | None = None

    def knows(self, value: Any) -> bool:
        """Whether the object comes from outside the trace."""
        return self._outside.knows(value)

    def is_own(self, value: Any) -> bool:
        """Whether the trace may have made it, and put numbers into it."""
        is_inert = issubclass(type(value), (*IMMUTABLE, type, ModuleType, self._traced_class))
        return not is_inert and not self.knows(value)

    def settle(self, settler: Settler) -> None:
        self._readings.settle(settler)

    def undo(self) -> bool:
        """Whether the state that the trace has reached could be put back as it was."""
        return not self._outside.has_iterator and self._readings.undo_writes()

    def run(
        self, body: Callable[..., Any], constants: list[Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """`constants` are the objects among the arguments."""
        for value in (body, *constants):
            self._outside.follow(value)
        try:
            result, was_observed = _native.observe(self, body, args, kwargs)
        finally:
            if self._lengths is not None:
                self._lengths.withdraw()
            stored = self._readings.undo_writes_of(self._traced_class)
        if stored:
            where = "a variable" if stored[0].way is Way.cell else repr(stored[0].key)
            self._objection = (
                f"it stores a traced value in {where}, which outlives the trace; "
                "return the value, and store it outside"
            )
        if self._outside.drew_numbers():
            self._object_to_drawing()
        if self._objection is not None:
            raise _errors.TypeError(f"{self._name}: {self._objection}")
        self._readings.keep()
        if self._outside.is_volatile or not was_observed:
            _native.watch_in_vain()
        return result

    def enter(self, frame: FrameType) -> bool:
        """Whether to watch what this frame calls."""
        code = frame.f_code
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in UNWATCHED:
            return code.co_name == "_inline"
        if code in self._modes:
            self._readings.read(Way.call, self._modes[code], None)
        sites = sites_of(code)
        is_users = not (is_array_library(module) or module.partition(".")[0] in STANDARD_LIBRARY)
        self.inspects_numbers = self.inspects_numbers or inspects_numbers(frame, is_users)
        if is_users and self._lengths is not None:
            self._lengths.enter(frame)
        if is_array_library(module):
            # Its layers hold the user's state. Its `__getattr__` would read all of that.
            if code.co_name == "__getattr__":
                return False
            self._enter_variables(frame, sites, floats=False)
            return True
        if code not in self._entered:
            self._entered.add(code)
            self._enter_code(frame, sites)
        self._enter_function(frame, sites)
        self._enter_variables(frame, sites, floats=True)
        return True

    def leave(self, frame: FrameType) -> None:
        for name in classified_in(frame.f_code):
            is_traced = type(frame.f_locals.get(name)) is self._traced_class
            if is_traced and not is_array_library(str(frame.f_globals.get("__name__"))):
                self._objection = (
                    f"it compares type({name}), which is ixjit.Traced here; write isinstance"
                )

    def call(self, builtin: Any) -> bool:
        """As `enter`, for a function in C."""
        owner = builtin.__self__
        module = (
            builtin.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
        )
        name = f"{module.partition('.')[0]}.{builtin.__name__}"
        if builtin.__name__ == "append":
            self._readings.note_append(owner)
        elif DRAWS.match(name):
            self._object_to_drawing()
        elif ASKS_THE_WORLD.match(name):
            self._outside.is_volatile = True
        elif is_array_library(module) and builtin.__name__ in self._modes:
            self._readings.read(Way.call, self._modes[builtin.__name__], None)
        return builtin is not print

    def _object_to_drawing(self) -> None:
        self._objection = (
            "it draws random numbers, which would be the same at every call; "
            "draw them outside, and pass them in"
        )

    def _enter_code(self, frame: FrameType, sites: tuple[Site, ...]) -> None:
        code = frame.f_code
        is_nested = any(code in outer.co_consts for outer in self._entered)
        if set(code.co_freevars) - {"__class__"} and not (
            is_nested or code in self._outside.functions
        ):
            self._outside.find_methods()
        for site in sites:
            if site.root is Root.UNKNOWN:
                self._outside.float((site.steps, site.use))
            elif site.root is Root.MODULE:
                package = site.name.partition(".")[0]
                self._outside.follow((sys.modules.get(site.name), sys.modules.get(package)))

    def _enter_function(self, frame: FrameType, sites: tuple[Site, ...]) -> None:
        """Its globals, and the cells and defaults of each function from outside with its code."""
        code = frame.f_code
        functions = tuple(self._outside.functions.get(code, ()))
        for function in functions:
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name) and self._is_new(function, name):
                    self._outside.follow(self._readings.read(Way.call, function, getter(name)))
        for site in sites:
            if site.root is Root.GLOBAL:
                self._read_root(frame, site, Way.item, frame.f_globals, site.name)
            elif site.root is Root.VARIABLE and site.name in code.co_freevars:
                for function in functions:
                    cell = function.__closure__[code.co_freevars.index(site.name)]
                    self._read_root(frame, site, Way.cell, cell, None)

    def _read_root(self, frame: FrameType, site: Site, way: Way, holder: Any, key: Any) -> None:
        path = path_in(frame, site)
        if not self._is_new(holder, (key, path)):
            return
        is_write = path == ((), Use.WRITTEN)
        value = self._readings.read(way, holder, key, counts=not is_write)
        if is_write:
            self._readings.expect_write(way, holder, key)
        elif value is not ABSENT:
            self._outside.follow(value, path, writes_count=False)

    def _enter_variables(self, frame: FrameType, sites: tuple[Site, ...], floats: bool) -> None:
        variables = frame.f_locals
        for site in sites:
            value = variables.get(site.name) if site.root is Root.VARIABLE else None
            if type(value) is self._traced_class or issubclass(type(value), IMMUTABLE):
                continue
            path = path_in(frame, site)
            if not self.knows(value):
                if floats and path[0]:
                    self._outside.float(path)
            elif self._is_new(value, path):
                self._outside.follow(value, path, site.name in parameters(frame.f_code))

    def _is_new(self, holder: Any, what: Any) -> bool:
        count = len(self._followed)
        self._followed.add((id(holder), what))
        return len(self._followed) > count


def path_in(frame: FrameType, site: Site) -> tuple[tuple[Any, ...], Use]:
    """With the keys that this frame was given."""
    steps = list(site.steps)
    for at, step in enumerate(steps):
        key = hint(frame.f_locals.get(step.variable)) if type(step) is ItemAt else None
        if type(key) in (int, str):  # to look it up will pin it
            steps[at] = Item(key)
    return tuple(steps), site.use


@functools.lru_cache(maxsize=4096)
def classified_in(code: CodeType) -> tuple[str, ...]:
    sites = sites_of(code)
    return tuple(s.name for s in sites if s.use is Use.CLASSIFIED and s.root is Root.VARIABLE)
