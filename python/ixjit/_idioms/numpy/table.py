"""The table of NumPy's functions. Each entry has NumPy's own parameters, but for `out`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ... import _errors, _native
from ..._constants import dtype_name
from ..._libraries import dialect_of
from ..._libraries.dialect import NO_LIBRARY, NUMPY, Dialect
from ..._native import take_tensors
from ..._terms import ix
from ..._traced import Traced
from ..._tracing import conversions
from ..._tracing.numbers import hint
from ..._tracing.session import current
from ..steps import call_as, computed, refuse, write

Body = TypeVar("Body", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}
METHODS: dict[str, Callable[..., Any]] = {}
PROPERTIES: dict[str, Callable[..., Any]] = {}

# They ask only for attributes, which the tensors of every library have.
FOR_ANY_LIBRARY = {"shape": lambda a: a.shape, "ndim": lambda a: a.ndim}


def function(names: str) -> Callable[[Body], Body]:
    """A name that starts with a dot is a method's, and one that ends in a dot is both."""

    def add(body: Body) -> Body:
        for name in names.split():
            for table, is_in in (
                (FUNCTIONS, name[0] != "."),
                (METHODS, "." in (name[0], name[-1])),
            ):
                table.update({name.strip("."): body} if is_in else {})
        return body

    return add


def dialect() -> Dialect:
    return NO_LIBRARY if current().dialect is NO_LIBRARY else NUMPY


def made(term: Any, like: list[Any] | None = None, is_scalar: bool = False) -> Any:
    return computed(term, dialect(), like, is_scalar)


def is_weak(value: Any) -> bool:
    """Whether it is one of Python's numbers, which take the dtype of an array."""
    return type(hint(value)) in (bool, int, float, complex)


def array(value: Any, dtype: Any = None) -> Traced:
    """`np.asarray`."""
    if type(value) is Traced:
        return value if dtype is None else cast(value, dtype)
    if isinstance(value, list | tuple) and any(type(x) is Traced for x in take_tensors(value)[0]):
        return array(FUNCTIONS["stack"](value), dtype)
    if dialect_of(value) is None:
        value = np.array(value, dtype)
    return array(Traced._computed(current().constant(value), dialect(), None, False), dtype)


def dtype_of(x: Traced) -> np.dtype[Any]:
    found: np.dtype[Any] = NUMPY.dtype(x._place.type.dtype)
    return found


def ours(dtype: Any) -> str:
    """The name of what NumPy reads as a dtype."""
    given = NUMPY.dtype(dtype) if type(dtype).__name__ == "DType" else np.dtype(dtype)
    return _native.dtype_name(str(dtype_name(given)))


def cast(x: Traced, dtype: Any) -> Traced:
    if ours(dtype) == x._place.type.dtype:
        return x
    value = conversions.convert(NUMPY, x._own_expr, ours(dtype))
    return Traced._computed(value, x._dialect, [x], x._is_scalar)


def common_dtype(*values: Any) -> np.dtype[Any]:
    return np.result_type(*(hint(x) if is_weak(x) else dtype_of(array(x)) for x in values))


def operand(value: Any, dtype: Any) -> Any:
    """An array of that dtype, or a number that it holds."""
    if is_weak(value):
        return conversions.assigned_number(NUMPY, value, ours(dtype))
    return array(value, dtype) if not isinstance(value, list | tuple) else cast(array(value), dtype)


def require(condition: Any, name: str, lack: str) -> None:
    if not condition:
        refuse(f"np.{name}", lack)


def destination(name: str, value: Any) -> Traced:
    if type(value) is not Traced:
        # After a TypeError Python would try `a + x` for `a += x`, and so lose the write.
        raise _errors.ValueError(
            f"{name} cannot write a traced value into a plain array; pass that array in as an "
            "argument, or make it with np.zeros(shape, like=x) or np.zeros_like(x, shape=shape)"
        )
    return value


def store(name: str, out: Any, value: Traced, casting: Any = "same_kind", where: Any = True) -> Any:
    target = destination(name, out)
    if not np.can_cast(dtype_of(value), dtype_of(target), casting):
        raise _errors.TypeError(
            f"{name}: {value.dtype} cannot be cast to {target.dtype} by {casting!r}"
        )
    new = ix.update(target, ..., cast(value, dtype_of(target)))
    return write(target, new if where is True else ix.where(where, new, target))


def refuse_other_libraries(name: str, given: Any) -> None:
    for x in take_tensors(given)[0]:
        if type(x) is Traced and x._dialect not in (NUMPY, NO_LIBRARY):
            refuse(name, "it is not one of NumPy's arrays")


def call(name: str, body: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    refuse_other_libraries(name, (args, kwargs))
    out = kwargs.pop("out", None)
    kwargs = {
        key: value for key, value in kwargs.items() if key != "device" or value not in (None, "cpu")
    }
    result = call_as(name, body, args, kwargs)
    if out is None:
        return result
    if type(out) is Traced and (out.shape, out.dtype) != (result.shape, result.dtype):
        refuse(name, "out= has another shape or dtype than the result")
    return store(name, out, result)


def call_function(func: Any, args: Any, kwargs: Any) -> Any:
    module = str(func.__module__).removeprefix("numpy").removesuffix(".lib.stride_tricks")
    name = f"{module}.{func.__name__}"[1:]
    if name in FOR_ANY_LIBRARY:
        return FOR_ANY_LIBRARY[name](*args, **kwargs)
    if name not in FUNCTIONS:
        refuse(f"np.{name}")
    return call(f"np.{name}", FUNCTIONS[name], *args, **kwargs)


def attribute(x: Traced, name: str) -> Any:
    if name in METHODS:
        return functools.partial(call, f"ndarray.{name}", METHODS[name], x)
    return PROPERTIES[name](x) if name in PROPERTIES else _native.ABSENT
