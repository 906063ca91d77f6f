"""Sees each function that a trace enters, and hands its sites to `Outside`."""

import random
import re
import sys
import threading
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, ModuleType
from typing import Any

from .. import _errors, _native
from .._libraries import dialect_of, dialects_in_use, is_array_library
from .._libraries.dialect import Dialect
from .._native import ABSENT, Way
from .._tracing.numbers import hint
from .._tracing.settling import Settler
from .identities import Identities
from .inspections import inspects_numbers
from .lengths import Lengths
from .outside import IMMUTABLE, Outside, getter
from .readings import Readings
from .sites import IDENTIFYING, Item, ItemAt, Root, Site, Use, parameters, sites_of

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
LIBRARY_STATE = re.compile(r"_global_\w+_hooks$|_worker_info$")
ASKS_THE_WORLD = re.compile(
    r"(time|posix)\.|datetime\.(now|utcnow|today)|(_?io|builtins)\.(open|input|globals|eval|exec)$"
)


class Watcher:
    """For one trace. `_native.observe` calls `enter`, `leave` and `call`."""

    def __init__(
        self,
        name: str,
        dialects: Iterable[Dialect],
        traced_class: type,
        replaces_len: bool,
        is_recorded: bool,
    ) -> None:
        self.identities = Identities(traced_class)
        self._dialects = list(dict.fromkeys([*dialects, *dialects_in_use()]))
        self._is_recorded = is_recorded
        self._body: Any = None
        self.inspects_numbers = False  # some code may tell a changing number from a plain one
        self._lengths = Lengths(traced_class) if replaces_len else None
        self._name = name
        self._traced_class = traced_class
        self._modes = {key: ask for each in self._dialects for key, ask in each.modes.items()}
        self._readings = Readings()
        self._outside = Outside(self._readings, traced_class)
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

    def object(self, why: str) -> None:
        """The trace is refused as it ends, even if the function catches an error before that."""
        self._objection = why

    def follow_attribute(self, operand: Any, name: str) -> Any:
        """One that was set on this very tensor. The next call may have another tensor."""
        self._outside.is_volatile = True
        found = vars(operand).get(name, ABSENT)
        self._outside.follow(found)
        return found

    def note_write(self, operand: Any, dialect: Dialect) -> None:
        """What was read of a captured tensor is stale if the write reaches it."""
        for tensor in self._outside.compared_tensors:
            if dialect_of(tensor) is not dialect:
                continue
            _native.watch_in_vain()  # the next call's operand may be that one
            if dialect.may_overlap(operand, tensor):
                raise _errors.TypeError(
                    f"{self._name}: it writes to an argument that it also captures; "
                    "read that through the argument"
                )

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
        self._body = body
        random_states = [each.random_state() for each in self._dialects]
        try:
            result, was_observed = _native.observe(self, body, args, kwargs)
        finally:
            if self._lengths is not None:
                self._lengths.withdraw()
            self._take_back_leaks()
        if random_states != [each.random_state() for each in self._dialects]:
            self._outside.is_volatile = True
            if threading.active_count() == 1:  # else another thread may have drawn them
                self._object_to_drawing()
        if self._outside.drew_numbers():
            self._object_to_drawing()
        self._objection = self._objection or self.identities.objection(bool(self._outside.tensors))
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
        if module == "logging" and code.co_name in ("isEnabledFor", "getEffectiveLevel"):
            self._readings.read(Way.call, frame.f_locals["self"].getEffectiveLevel, None)
        if module.partition(".")[0] in UNWATCHED:
            return code.co_name == "_inline"
        if code is random.Random.seed.__code__ and frame.f_locals.get("a") is None:
            self._object_to_drawing()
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
            self._enter_library_globals(frame, sites)
            self._enter_variables(frame, sites, floats=False)
            return True
        if code not in self._entered:
            self._entered.add(code)
            self._enter_code(frame, sites)
        self._enter_function(frame, sites)
        self._enter_variables(frame, sites, floats=True)
        return True

    def leave(self, frame: FrameType) -> None:
        if not is_array_library(str(frame.f_globals.get("__name__"))):
            self.identities.leave(frame)

    def call(self, builtin: Any) -> bool:
        """As `enter`, for a function in C."""
        owner = builtin.__self__
        module = (
            builtin.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
        )
        name = f"{module.partition('.')[0]}.{builtin.__name__}"
        if builtin.__name__ == "append":
            self._readings.note_append(owner)
        elif self._is_recorded and isinstance(owner, type) and builtin.__name__ == "apply":
            if any(issubclass(owner, each.custom_gradients) for each in self._dialects):
                self.object(f"{owner.__name__} has a gradient of its own; apply it outside")
        elif DRAWS.match(name):
            self._object_to_drawing()
        elif ASKS_THE_WORLD.match(name):
            self._outside.is_volatile = True
        elif is_array_library(module) and builtin.__name__ in self._modes:
            self._readings.read(Way.call, self._modes[builtin.__name__], None)
        elif is_array_library(module) and dialect_of(owner) is None:
            self._read_setting(builtin, module)
        return builtin is not print

    def _read_setting(self, builtin: Any, module: str) -> None:
        for dialect in self._dialects:
            getters = dialect.setting_getters
            is_own = dialect.tensor_class.__module__ == module.partition(".")[0]
            is_getter = is_own and getters and getters.match(builtin.__name__)
            if is_getter and is_setting(_native.peek(Way.call, builtin, None)):
                self._readings.read(Way.call, builtin, None)

    def _take_back_leaks(self) -> None:
        leaks = self._outside.leaks
        undone = self._readings.undo_writes_of(lambda value: leaks.holds_traced([value]))
        places = ["a variable" if each.way is Way.cell else repr(each.key) for each in undone]
        for where in [*places, *leaks.take_back()][:1]:
            self.object(
                f"it stores a traced value in {where}, which outlives the trace; "
                "return the value, and store it outside"
            )

    def _enter_library_globals(self, frame: FrameType, sites: tuple[Site, ...]) -> None:
        """Those that hold its hooks, or tell which worker this is."""
        for site in sites:
            if site.root is Root.GLOBAL and LIBRARY_STATE.match(site.name):
                self._read_root(frame, site, Way.item, frame.f_globals, site.name)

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
        if code.co_name.startswith("__") and code.co_argcount:  # Python finds it in the class
            instance = frame.f_locals.get(code.co_varnames[0])
            if self.knows(instance):
                self._readings.read(Way.attribute, type(instance), code.co_name)
        for function in functions:
            if function is not self._body:  # reloading a module replaces it
                self._readings.read(Way.call, function, getter("__code__"))
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name) and self._is_new(function, name):
                    self._outside.follow(self._readings.read(Way.call, function, getter(name)))
        for site in sites:
            if site.root is Root.GLOBAL:
                self._read_root(frame, site, Way.item, frame.f_globals, site.name)
            elif site.name in code.co_freevars and site.use not in IDENTIFYING:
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
            if dialect_of(value) is not None:  # `+=` changes it in place
                self._outside.follow(value)
        elif value is not ABSENT:
            self._outside.follow(value, path, writes_count=False)

    def _enter_variables(self, frame: FrameType, sites: tuple[Site, ...], floats: bool) -> None:
        variables = frame.f_locals
        for site in sites:
            is_read = site.root is Root.VARIABLE and site.use not in IDENTIFYING
            value = variables.get(site.name) if is_read else None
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


def is_setting(value: Any) -> bool:
    return (
        value is None or type(value) in (bool, int, float, str) or type(value).__name__ == "dtype"
    )
