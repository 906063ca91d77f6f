"""The objects that a trace reaches from its arguments, globals and closures."""

import array
import collections
import contextvars
import functools
import gc
import io
import operator
import pickle
import random
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from .. import _native
from .._libraries import dialect_of, is_array_library
from .._libraries.dialect import Dialect
from .._native import ABSENT, Way
from .._tracing.numbers import Changing
from .leaks import Leaks
from .readings import Readings
from .sites import Attribute, Item, Step, Use

Path = tuple[tuple[Step, ...], Use]

IMMUTABLE: tuple[type, ...] = (
    int,
    float,
    complex,
    str,
    bytes,
    range,
    type(None),
    type(...),
    np.number,
    np.dtype,
)
IMMUTABLE += (Changing,)
CONTAINERS = (dict, list, set, collections.deque, bytearray, array.array)
ADDING_METHODS = {"append", "appendleft", "extend", "add", "insert"}
METADATA = {"shape", "ndim", "dtype", "device", "place", "size", "dim", "numel", "itemsize"}

# Written in C, so no frame shows what they read of that which they hold.
WRAPPERS: tuple[type, ...] = (
    *(functools.partial, functools.partialmethod, type(functools.cache(len))),
    *(types.MethodType, types.MappingProxyType, staticmethod, classmethod, property),
    *(type({}.keys()), type({}.values()), type({}.items()), tuple, frozenset, slice),
)

# The methods in C of these packages' classes give the same each time, or are followed otherwise.
STEADY_PACKAGES = {"builtins", "collections", "array", "functools", "re", "datetime", "decimal"}
STEADY_PACKAGES |= {"_thread", "_struct", "_contextvars", "weakref", "types"}

# Comparing more at every call would cost about what tracing again does.
MOST_COMPARED_ELEMENTS = 1 << 16

getter = functools.cache(operator.attrgetter)


class Outside:
    """Follows sites into objects, and notes each attribute and item on the way.

    Code may hand an object on through variables and calls. So a site whose root is unknown
    *floats*: it is followed in every object that has its first attribute.
    """

    def __init__(self, readings: Readings, traced_class: type) -> None:
        self.is_volatile = False  # it reached something that cannot be compared
        self.has_iterator = False  # which cannot be put back either
        self.functions: dict[types.CodeType, list[Any]] = collections.defaultdict(list)
        self.tensors: list[Any] = []
        self.compared_tensors: list[Any] = []  # whose elements count
        self._readings = readings
        self._known: dict[int, Any] = {}
        self.leaks = Leaks(traced_class, self._known)
        self._used: set[tuple[int, Use]] = set()
        self._objects: list[Any] = []
        self._floating: dict[Path, None] = {}
        self._generators: list[tuple[Any, bytes]] = []
        self._pending: collections.deque[tuple[Any, Path, bool]] = collections.deque()

    def knows(self, value: Any) -> bool:
        return id(value) in self._known

    def drew_numbers(self) -> bool:
        return any(pickle.dumps(generator) != state for generator, state in self._generators)

    def follow(self, value: Any, path: Path = ((), Use.READ), writes_count: bool = True) -> None:
        self._pending.append((value, path, writes_count))
        self._drain()

    def float(self, path: Path) -> None:
        self._float(path)
        self._drain()

    def find_methods(self) -> None:
        """Learns of those that Python calls unnamed, such as `__call__`."""
        for kind in {base for value in self._objects for base in type(value).__mro__}:
            for method in vars(kind).values():
                if type(method) is types.FunctionType and method.__closure__:
                    self.follow(method)

    def _drain(self) -> None:
        while self._pending:
            value, (steps, use), writes_count = self._pending.popleft()
            if value is ABSENT or issubclass(type(value), IMMUTABLE):
                continue
            if (dialect := dialect_of(value)) is not None:
                self._read_tensor(value, dialect, steps, use)
                continue
            self._know(value)
            if is_buffer(value):
                self._read_buffer(value)
            elif steps:
                self._step(value, steps[0], (steps[1:], use), writes_count)
            elif (id(value), use) not in self._used:
                self._used.add((id(value), use))
                self._use(value, use)

    def _later(self, value: Any, path: Path = ((), Use.READ), writes_count: bool = True) -> None:
        self._pending.append((value, path, writes_count))

    def _know(self, value: Any) -> None:
        if self.knows(value):
            return
        self._known[id(value)] = value
        self.leaks.remember(value)
        if is_random(value):
            self._generators.append((value, pickle.dumps(value)))
        elif value is sys.modules.get("numpy.random"):
            self._later(vars(value)["random"])  # a method of the generator that it shares
        elif type(value) is types.FunctionType:
            self.functions[value.__code__].append(value)
        elif isinstance(value, _native.Callable):
            self._later((value._body, value._instance))
        elif type(value) not in CONTAINERS + WRAPPERS and not isinstance(value, types.ModuleType):
            self._admit(value)

    def _admit(self, value: Any) -> None:
        self._objects.append(value)
        for path in self._floating:
            self._try(value, path)

    def _float(self, path: Path) -> None:
        # An object of the function's own may hold one from outside, so each tail floats too.
        steps, use = path
        tails = [steps[at:] for at, step in enumerate(steps) if isinstance(step, Attribute)]
        for tail in [*tails, ()] if use is Use.OPENED and not steps else tails:
            if (tail, use) not in self._floating:
                self._floating[tail, use] = None
                for value in self._objects:
                    self._try(value, (tail, use))

    def _try(self, value: Any, path: Path) -> None:
        first = path[0][0] if path[0] else None
        if dialect_of(value) is not None:
            if isinstance(first, Attribute) and is_held_by(value, first.name, if_absent=False):
                self._later(value, path)
        elif (
            not isinstance(first, Attribute)
            or _native.peek(Way.attribute, value, first.name) is not ABSENT
            or registries_with(value, first.name)
        ):
            self._later(value, path)

    def _step(self, value: Any, step: Step, rest: Path, writes_count: bool) -> None:
        is_write = rest == ((), Use.WRITTEN)
        way, key = (Way.attribute, step.name) if isinstance(step, Attribute) else (Way.item, None)
        if isinstance(step, Item) and has_plain_items(value, step.key):
            key = step.key
        elif way is Way.item or isinstance(value, CONTAINERS + WRAPPERS):
            if key in ADDING_METHODS and isinstance(value, CONTAINERS):
                self._readings.read(Way.call, value, tuple, writes_count)
                self._readings.expect_write(Way.call, value, tuple)
                return
            self._later(value)
            self._float(rest)
            if way is Way.item or type(value) in CONTAINERS:
                return
        if is_library(value):
            self._later(getattr(value, str(key), ABSENT), rest)
            return

        found = self._readings.read(way, value, key, writes_count or not is_write)
        if is_write:
            self._readings.expect_write(way, value, key)
        if way is Way.attribute:
            found = self._bound(value, str(key), found, rest)
        if not is_write:
            self._later(found, rest, writes_count)
        elif dialect_of(found) is not None or (writes_count and isinstance(found, CONTAINERS)):
            self._later(found)  # `+=` changes it in place

    def _bound(self, value: Any, name: str, found: Any, rest: Path) -> Any:
        """The attribute itself, given what the object or its class holds under that name."""
        kind = type(found)
        if found is ABSENT:
            for registry in registries_with(value, name):
                return self._readings.read(Way.item, registry, name)
            if hasattr(type(value), "__getattr__"):  # its frame will tell
                self._float(rest)
            elif cast(Any, type(value)).__getattribute__ is not object.__getattribute__:
                return self._readings.read(Way.call, value, getter(name))
        elif isinstance(value, type) or not hasattr(kind, "__get__"):
            pass
        elif kind is types.MemberDescriptorType:
            return self._readings.read(Way.call, value, getter(name))
        elif kind is types.GetSetDescriptorType:
            if name in ("__dict__", "__class__"):
                return getattr(value, name, ABSENT)
            self._ask_in_c(value, found)
            return ABSENT
        elif kind in (types.MethodDescriptorType, types.WrapperDescriptorType):
            self._ask_in_c(value, found)
            self._later(value)
        else:
            self._float(rest)
            return self._later(found)
        return found

    def _ask_in_c(self, value: Any, descriptor: Any) -> None:
        """What such an object holds cannot be seen."""
        module = str(descriptor.__objclass__.__module__)
        is_steady = module in STEADY_PACKAGES or is_array_library(module) or is_random(value)
        self.is_volatile |= not is_steady and not is_output(value)

    def _read_buffer(self, value: Any) -> None:
        if memoryview(value).nbytes > MOST_COMPARED_ELEMENTS:
            self.is_volatile = True
        else:
            self._readings.read(Way.call, value, bytes_of)

    def _use(self, value: Any, use: Use) -> None:
        if use is Use.MEASURED and isinstance(value, CONTAINERS):
            self._readings.read(Way.call, value, len)
        elif use in (Use.READ, Use.MEASURED, Use.OPENED):
            for part in self._parts_of(value):
                self._later(part)
        if use is Use.OPENED or (isinstance(value, types.SimpleNamespace) and use is Use.READ):
            for name in attribute_names(value):
                self._later(value, ((Attribute(name),), Use.READ))

    def _parts_of(self, value: Any) -> Iterator[Any]:
        """What code in C may read of an object that is handed to it."""
        read = self._readings.read
        if isinstance(value, CONTAINERS):
            items = read(Way.call, value, tuple)
            yield from items
            if isinstance(value, dict):
                yield from (read(Way.item, value, key) for key in items)
        elif isinstance(value, WRAPPERS):
            yield from (part for part in gc.get_referents(value) if not is_library(part))
        elif isinstance(value, types.BuiltinMethodType | types.MethodWrapperType):
            yield value.__self__
        elif isinstance(value, weakref.ref | contextvars.ContextVar):
            yield read(Way.call, value, held_by)
        elif isinstance(value, operator.attrgetter | operator.methodcaller):
            self._float(((), Use.OPENED))
        elif isinstance(value, types.ModuleType) and not is_library(value):
            self._admit(value)
        elif type(getattr(type(value), "__next__", None)) is types.WrapperDescriptorType:
            self.has_iterator |= not is_output(value)
            self.is_volatile |= self.has_iterator

    def _read_tensor(
        self, tensor: Any, dialect: Dialect, steps: tuple[Step, ...], use: Use
    ) -> None:
        if not self.knows(tensor):
            self._known[id(tensor)] = tensor
            self.tensors.append(tensor)
            self._admit(tensor)
        asked = steps[0].name if steps and isinstance(steps[0], Attribute) else None
        if asked is not None and is_held_by(tensor, asked, if_absent=True):
            self._later(self._readings.read(Way.call, tensor, getter(asked)), (steps[1:], use))
        elif asked in METADATA or (not steps and use is Use.MEASURED):
            self._readings.read(Way.call, tensor, dialect.describe)
        elif not dialect.is_mutable or (not steps and use is Use.NAMED):
            pass
        elif dialect.count(tensor) > MOST_COMPARED_ELEMENTS or holds_objects(tensor):
            self.is_volatile = True
            self.compared_tensors.append(tensor)
        else:
            self.compared_tensors.append(tensor)
            self._readings.read(Way.call, tensor, dialect.describe)
            self._readings.read(Way.call, tensor, dialect.contents)


def is_held_by(tensor: Any, name: str, if_absent: bool) -> bool:
    """Whether that attribute is an object of its own, and is not computed from the elements."""
    if name == "grad" and hasattr(type(tensor), name):
        return bool(tensor.is_leaf)
    is_own = name in getattr(tensor, "__dict__", ())
    return is_own or (if_absent and not hasattr(type(tensor), name))


def holds_objects(tensor: Any) -> bool:
    return isinstance(tensor, np.ndarray) and tensor.dtype.hasobject


def is_buffer(value: Any) -> bool:
    kind = type(value)
    is_of_ctypes = any(base.__module__ == "_ctypes" for base in kind.__mro__)
    return kind in (memoryview, np.void) or (is_of_ctypes and not callable(value))


def bytes_of(buffer: Any) -> bytes:
    return memoryview(buffer).tobytes()


def is_output(value: Any) -> bool:
    """Writing to a stream is a side effect."""
    streams = (sys.stdout, sys.stderr)
    return isinstance(value, io.IOBase) and (
        value in streams or value.closed or not value.readable()
    )


def held_by(reference: Any) -> Any:
    return reference() if callable(reference) else reference.get(None)


def is_random(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, random.Random):
        return not issubclass(kind, random.SystemRandom)  # whose call of `urandom` is seen
    return any(str(base.__module__).startswith("numpy.random") for base in kind.__mro__)


def is_library(value: Any) -> bool:
    """Whether it is a module or a class that programs do not change."""
    if isinstance(value, types.ModuleType):
        name = value.__name__
    elif isinstance(value, type):
        name = str(value.__module__)
    else:
        return False
    return is_array_library(name) or name in ("ixjit", "builtins", "math", "operator")


def has_plain_items(value: Any, key: Any) -> bool:
    if isinstance(value, list):
        return type(value).__getitem__ is list.__getitem__ and type(key) is int
    return isinstance(value, dict) and type(value).__getitem__ is dict.__getitem__


def registries_with(value: Any, name: str) -> list[dict[str, Any]]:
    """The dicts in which a framework's layer keeps a part that it shows as an attribute."""
    method = _native.peek(Way.attribute, type(value), "__getattr__")
    if method is ABSENT or not is_array_library(str(getattr(method, "__module__", ""))):
        return []
    held = getattr(value, "__dict__", {}).values()
    return [each for each in held if isinstance(each, dict) and name in each]


def attribute_names(value: Any) -> list[str]:
    if is_library(value):
        return []
    holders = [value, *(value if isinstance(value, type) else type(value)).__mro__]
    spaces = [getattr(holder, "__dict__", {}) for holder in holders if not is_library(holder)]
    names = {name for space in spaces for name in space if not name.startswith("__")}
    return (
        [*names, "__dict__"]
        if type(value).__dictoffset__ and not isinstance(value, type)
        else [*names]
    )
