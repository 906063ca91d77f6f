"""`ixjit.jit`. A warm call is the native base class's alone; what is here runs when it misses."""

import functools
import importlib
import inspect
import keyword
import pkgutil
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsIndex, overload

from . import _errors, _native
from ._constants import check_count
from ._identity import code_of, spelled
from ._libraries import dialect_of
from ._libraries.dialect import NO_LIBRARY, Dialect
from ._native import Plan, TensorType, put_tensors, take_numbers, take_tensors
from ._rehearsals import as_vector, ranges_in, with_stand_ins
from ._traced import Traced
from ._tracing.runs import Runner
from ._tracing.session import Session, Write, current
from ._workload import operands_of


class Description(NamedTuple):
    """What the native side needs to know of a call with new constants."""

    name: str
    operands: list[str]
    first: int  # the operand that the signature puts first
    deterministic: bool
    code: str  # these five are an `Identity` of `calls.hpp`
    constants: str
    numbers: list[str]
    text: str = ""
    workload: str = ""


def invoke(hook: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """The one function that `torch.compile` is told to leave alone, with all that it calls."""
    return hook(*arguments)


def meet_dynamo() -> None:
    """Dynamo runs a function with this mark, where it only reads others."""
    if "torch._dynamo" in sys.modules:
        importlib.import_module("ixjit.torch._dynamo")  # Paddle's copy of this has no package


meet_dynamo._dynamo_marked_constant = True  # type: ignore[attr-defined]


def call_natively(function: "Function", args: Any, kwargs: Any, instance: Any = None) -> Any:
    """Dynamo sees `call_in_graph` in its place, once they have met."""
    bound = function if instance is None else _native.Callable.__get__(function, instance)
    return _native.Callable.__call__(bound, *args, **kwargs)


def bind_natively(function: "Function", instance: Any) -> Any:
    """Likewise `bind_in_graph`."""
    return _native.Callable.__get__(function, instance)


def signature_of(body: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(body)
    except ValueError:  # a built-in may have none
        return inspect.signature(lambda *x, **keywords: None)


class Function(_native.Callable):
    """An expression over tensors of any shapes, strides and dtypes. `ixjit.jit` makes one.

    Call it as you would the function or text that it was made from, with `out=` if you like.
    """

    __name__: str
    __qualname__: str

    def __init__(self, body: Callable[..., Any], deterministic: bool = True) -> None:
        self.__name__ = self.__qualname__ = type(body).__name__
        functools.update_wrapper(self, body, updated=())
        self._body = body
        self._deterministic = deterministic
        self._signature = signature_of(body)
        self._binds = inspect.isfunction(body)
        self._runs_python = not isinstance(body, Text)
        self._has_written = False
        self._runner = Runner()
        self._takes_out = "out" not in self._signature.parameters or isinstance(body, Function)

    # Python goes straight to the native class's. These two are for `torch.compile` to read.

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        meet_dynamo()
        return call_natively(self, args, kwargs)

    def __get__(self, instance: object, owner: type | None = None, /) -> Any:
        meet_dynamo()
        return bind_natively(self, instance)

    def __init_subclass__(cls) -> None:
        if not {"__call__", "__get__"} & vars(cls).keys():
            _native.restore_slots(cls)

    def plan(
        self,
        /,
        *args: Any,
        in_place: Sequence[int | None] | None = None,
        alignment: int | None = None,
        **kwargs: Any,
    ) -> Plan:
        """Compiles for these arguments. A tensor, in `out=` too, may be a type: "f32[8,64]".

        `in_place` gives for each result the number of the operand that it is, or None; by default
        that is where `out` holds the very tensor or TensorType of an argument, which a string
        never is. `alignment` is in bytes.

        A type may name extents, and `extents={"b": (1, 32)}` gives their ranges: calls within those
        then compile nothing. `library="torch"` says whose tensors the types stand for. A function
        with a parameter of either name keeps it.
        """
        extents, library = (
            None if name in self._signature.parameters else kwargs.pop(name, None)
            for name in ("extents", "library")
        )
        if not isinstance(in_place, list | tuple | None):
            raise _errors.TypeError("plan: in_place is a list, with an entry for each result")
        for place in in_place or ():
            check_count("plan: an entry of in_place", place)
        check_count("plan: alignment", alignment)
        values, names = as_vector(args, kwargs)
        values, stand_ins = (values, []) if library is None else with_stand_ins(values, library)
        return _native.plan(self, values, names, in_place, alignment, ranges_in(extents), stand_ins)

    def infer(self, /, *args: Any, **kwargs: Any) -> list[TensorType]:
        """The results' types, without compiling. An extent may be unknown: "f32[?,8]"."""
        return _native.infer(self, *as_vector(args, kwargs))

    @property
    def __signature__(self) -> inspect.Signature:
        parameters = list(self._signature.parameters.values())
        if self._instance is not None and parameters[0].kind != parameters[0].VAR_POSITIONAL:
            return self._signature.replace(parameters=parameters[1:])
        return self._signature

    def __repr__(self) -> str:
        return f"<ixjit.Function {self.__qualname__}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if self._instance is not None:
            return getattr, (self._instance, self.__name__)
        is_named = find_name(self.__module__, self.__qualname__) is self
        if not is_named:
            return Function, (self._body, self._deterministic)
        # Before protocol 4, as in torch.save, the twin's dotted name would lead back here.
        if self.__module__ == "__main__" and inspect.isfunction(self._body) and int(protocol) >= 4:
            return unpickle, (self._named_body, self._deterministic)
        return self.__qualname__

    @functools.cached_property
    def _named_body(self) -> Callable[..., Any]:
        """A twin of the body that has a name of its own, as the body's was taken by this Function.

        `pickle` sends that name. `cloudpickle`, whose reader has another `__main__`, sends code.
        """
        body = self._body
        twin = types.FunctionType(
            body.__code__, body.__globals__, body.__name__, body.__defaults__, body.__closure__
        )
        twin.__kwdefaults__ = body.__kwdefaults__
        twin.__qualname__ = f"{self.__qualname__}._named_body"
        return twin

    @functools.cached_property
    def _parameters(self) -> tuple[list[str], str, dict[str, int]]:
        """The names that take arguments by position, the one for the rest, and each name's rank."""
        listed = self._signature.parameters.values()
        return (
            [p.name for p in listed if p.kind <= p.POSITIONAL_OR_KEYWORD],
            next((p.name for p in listed if p.kind == p.VAR_POSITIONAL), "args"),
            {p.name: rank for rank, p in enumerate(listed)},
        )

    def _describe(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Description:
        names, rest, rank_of = self._parameters
        names = names[0 if self._instance is None else 1 :][: len(args)]
        names += [f"{rest}[{at}]" for at in range(len(args) - len(names))]

        operands, ranks, numbers = [], [], []
        named = [*zip(names, args, strict=True), *kwargs.items()]
        for at, (name, value) in enumerate(named):
            rank = at if at < len(args) else len(args) + rank_of.get(name, len(rank_of) + at)
            for place, tensor in enumerate(take_tensors(value)[0]):
                operands.append(name if tensor is value else f"{name}[{place}]")
                ranks.append(rank)
            for place, number in enumerate(take_numbers(value)[0]):
                numbers.append(name if number is value else f"{name}[{place}]")
        first = ranks.index(min(ranks)) if ranks else 0
        constants = spelled(take_tensors([take_numbers(x)[1] for x in (*args, kwargs)])[1])
        name, code = self.__qualname__, self._code
        text, workload = (
            (code, operands_of(dict(named))) if isinstance(self._body, Text) else ("", "")
        )
        return Description(
            name,
            operands,
            first,
            bool(self._deterministic),
            code,
            constants,
            numbers,
            text,
            workload,
        )

    @functools.cached_property
    def _code(self) -> str:
        return code_of(self._body) if self._runs_python else self.__qualname__

    def _trace(
        self, args: Any, kwargs: Any, operands: list[Any], first: int, is_recorded: bool
    ) -> tuple[Any, list[Write]]:
        """The arguments hold an Expr in place of each of `operands`."""
        dialect = (dialect_of(operands[first]) if operands else None) or NO_LIBRARY
        writes: list[Write] = []
        if self._runs_python:
            callee = self.__qualname__, self._body, self._instance
            new_session = functools.partial(Session, *callee, Traced, operands, first, is_recorded)
            result, writes, _ = self._runner.run(new_session, (args, kwargs))
            self._has_written |= bool(writes)
        else:
            result = self._evaluate(dialect, args, kwargs)
        for value in take_tensors(result)[0] if dialect.lacking else ():
            dtype = getattr(value, "_expr", value).dtype
            if dtype in dialect.lacking:
                raise _errors.TypeError(
                    f"{self.__qualname__}: a result is {dtype}, which the library of the first "
                    "tensor would take for another dtype; convert it with astype"
                )
        return result, writes

    def _evaluate(self, dialect: Dialect, args: Any, kwargs: Any) -> Any:
        """A body that is not Python's, and gives bare expressions."""
        return self._body(*args, **kwargs)

    def _inline(self, /, *args: Any, **kwargs: Any) -> Any:
        """A call from inside another jitted function. The watcher knows this by its name."""
        if self._takes_out and kwargs.pop("out", None) is not None:
            raise _errors.ValueError(
                f"{self.__qualname__}: out= has no meaning inside a jitted function; "
                "return the result, and pass out= to the outermost call"
            )
        if not self._runs_python:
            return self._evaluate_inside(args, kwargs)
        instance = () if self._instance is None else (self._instance,)
        return self._body(*instance, *args, **kwargs)

    def _evaluate_inside(self, args: Any, kwargs: Any) -> Any:
        session = current()
        first = next(iter(take_tensors((args, kwargs))[0]), None)
        dialect = first._dialect if type(first) is Traced else dialect_of(first) or session.dialect
        results, emptied = take_tensors(self._evaluate(dialect, args, kwargs))
        return put_tensors(emptied, [session.fresh(value, dialect) for value in results])


_native.restore_slots(Function)


def find_name(module: str, name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"{module}:{name}")
    except (AttributeError, ImportError, ValueError):
        return None


def unpickle(named_body: Callable[..., Any], deterministic: bool) -> Any:
    """The Function that has this body, with its plans, if it is in this process."""
    name = named_body.__qualname__.removesuffix("._named_body")
    owner = find_name("__main__", name)
    if getattr(owner, "_named_body", None) is named_body:
        return owner
    named_body.__qualname__ = name
    return Function(named_body, deterministic)


class Text:
    """The text form as a Python callable. It pickles as its text."""

    def __init__(self, text: str) -> None:
        self._formula = _native.Formula(text.encode(errors="backslashreplace").decode())
        self.__name__ = self.__qualname__ = self.__doc__ = text
        for name in filter(keyword.iskeyword, self._formula.operands):
            raise _errors.ValueError(f"{text}: '{name}' is a keyword, so it cannot name an operand")
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature(
            [inspect.Parameter(name, kind) for name in self._formula.operands]
        )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) == len(self.__signature__.parameters):
            return self._formula.evaluate(args)  # binding would take a tenth of the trace
        try:
            operands = self.__signature__.bind(*args, **kwargs).args
        except TypeError as error:
            message = f"{self.__name__}: {error}; its operands are {self.__signature__}"
            raise _errors.TypeError(message) from None
        return self._formula.evaluate(operands)

    def __reduce__(self) -> tuple[Any, ...]:
        return Text, (self.__name__,)


@overload
def jit(function: str | Callable[..., Any], /, *, deterministic: bool = True) -> Function: ...
@overload
def jit(*, deterministic: bool = True) -> Callable[[str | Callable[..., Any]], Function]: ...
def jit(function: Any = None, /, *, deterministic: bool = True) -> Any:
    """Fuses a function of ixjit's operations, or its text form, into as few kernels as it can.

    It is traced for each new kind of call, and again when state that it has read changes. Extents
    and numbers that keep changing soon share one plan. `deterministic=False` lets float scatters
    give other bits from run to run, where that is faster.

        @ixjit.jit
        def gather_sum(y, x, src, dst):
            return ixjit.index_reduce(y, dst, x[src], axis=0, reduce="add")

        crop = ixjit.jit("x[i, 16:240, 16:240]")
    """
    if function is None:
        return functools.partial(jit, deterministic=deterministic)
    if isinstance(function, str):
        return Function(Text(function), deterministic)
    if not callable(function):
        raise _errors.TypeError(f"jit takes a function or text, not {type(function).__name__}")
    return Function(function, deterministic)
