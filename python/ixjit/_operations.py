"""Every operation of the library's table, as a Function. `_operations.pyi` gives their types."""

import inspect
import re
import textwrap
from typing import Any

from . import _errors, _native
from ._function import Description, Function
from ._libraries.dialect import Dialect
from ._tracing.conversions import with_default_dtype
from ._unknown import as_element

TABLE = _native.operations()
__all__ = [name for name, *_ in TABLE]


def signature_from(parameters: list[tuple[str, str, list[Any], bool]]) -> inspect.Signature:
    Parameter = inspect.Parameter
    listed = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY if keyword_only else Parameter.POSITIONAL_OR_KEYWORD,
            default=default[0] if default else Parameter.empty,
        )
        for name, _, default, keyword_only in parameters
    ]
    return inspect.Signature([*listed, Parameter("out", Parameter.KEYWORD_ONLY, default=None)])


def docstring_from(name: str, summary: str, example: str) -> str:
    call = re.sub(r"\b(\w+\(|s_\[)", r"ixjit.\1", example)
    if name == "vjp":
        call = f"ixjit.jit(lambda x: {call})(x)"
    lines = ["x = numpy.arange(6, dtype=numpy.float32).reshape(2, 3)", f"y = {call}"]
    return (
        textwrap.fill(summary, 96) + "\n\nExample:" + "".join(f"\n    >>> {line}" for line in lines)
    )


class Operation(Function):
    def __init__(self, name: str, parameters: list[Any], summary: str, example: str) -> None:
        # The places and names of the parameters that take an element.
        elements = {k for at, p in enumerate(parameters) if p[1] == "operand" for k in (at, p[0])}

        def apply(*args: Any, **kwargs: Any) -> Any:
            args = tuple(as_element(x) if at in elements else x for at, x in enumerate(args))
            kwargs = {key: as_element(x) if key in elements else x for key, x in kwargs.items()}
            return _native.apply(name, args, kwargs)

        super().__init__(apply)
        del self.__dict__["__wrapped__"]
        self.__name__ = self.__qualname__ = name
        self.__module__ = "ixjit"
        self.__doc__ = docstring_from(name, summary, example)
        self._signature = signature_from(parameters)
        self._binds = self._runs_python = False

    def _evaluate(self, dialect: Dialect, args: Any, kwargs: Any) -> Any:
        result = self._body(*args, **kwargs)
        if self.__name__ != "where":
            return result
        sides = [*args[1:], *(kwargs[name] for name in ("a", "b") if name in kwargs)]
        return (
            result if _native.take_tensors(sides)[0] else with_default_dtype(dialect, result, sides)
        )

    def _describe(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Description:
        if self.__name__ == "vjp":
            raise _errors.ValueError(
                "vjp: a finished tensor does not tell what it was computed from; "
                "call vjp inside a jitted function"
            )
        return super()._describe(args, kwargs)


globals().update({entry[0]: Operation(*entry) for entry in TABLE})
