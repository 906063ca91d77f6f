"""The stand-in for a tensor inside a jitted function."""

import dis
import functools
import importlib
import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from . import _errors, _native
from ._libraries import dialect_of
from ._libraries.dialect import Dialect
from ._native import Expr
from ._tracing import conversions, layout, operators, subscripts, views
from ._tracing.layout import UNTOLD, Layout
from ._tracing.numbers import Changing, hint
from ._tracing.places import Place, View
from ._tracing.session import current, running
from ._tracing.strict import apply, operation
from ._unknown import UNKNOWN, as_element

Method = TypeVar("Method", bound=Callable[..., Any])

NUMBERS = (int, float, complex, np.number, np.bool_)

# The instructions by which Python code asks for a class, other than through `isinstance`.
ASKS_FOR_CLASS = {dis.opmap["MATCH_CLASS"], dis.opmap["LOAD_ATTR"]}
LOADS_ATTRIBUTE = {dis.opmap["LOAD_ATTR"], dis.opmap.get("LOAD_METHOD"), dis.opmap["EXTENDED_ARG"]}

NO_NUMBER = (
    "has no data yet, so it is no Python number; give it as it is to an ixjit operation, "
    "or pass a number to the function. To index a captured tensor, pass it in as an argument"
)


class MissingMethod(_errors.TypeError, AttributeError):
    """A method of the library's tensors was called, and a traced value lacks it."""


def _idioms(library: str) -> Any:
    return importlib.import_module(f"._idioms.{library}", __package__)


def _with_keywords(method: Method) -> Method:
    """A call with keywords has the library's own signature."""

    @functools.wraps(method)
    def choose(value: "Traced", *args: Any, **kwargs: Any) -> Any:
        theirs: Any = value._librarys(method.__name__) if kwargs else _native.ABSENT
        return (
            method(value, *args, **kwargs) if theirs is _native.ABSENT else theirs(*args, **kwargs)
        )

    return cast(Method, choose)


def _operator(sign: str) -> Callable[["Traced", Any], "Traced"]:
    return lambda left, right: left._combine(sign, left, right)


def _operators(sign: str) -> tuple[Callable[["Traced", Any], "Traced"], ...]:
    """Plain, reflected and augmented."""

    def augment(left: "Traced", right: Any) -> "Traced":
        if left._is_scalar or not operators.augments_in_place(left._dialect):
            return left._combine(sign, left, right)
        return left._augment(sign, right)

    return _operator(sign), lambda right, left: right._combine(sign, left, right), augment


def _without_modulus(power: Callable[["Traced", Any], "Traced"]) -> Callable[..., "Traced"]:
    def checked(value: "Traced", other: Any, modulus: Any = None) -> "Traced":
        if modulus is not None:
            raise _errors.TypeError("pow(a, b, m): a tensor takes no modulus; write a ** b % m")
        return power(value, other)

    return checked


def _refusal(advice: str, is_final: bool = False) -> Callable[..., NoReturn]:
    """`is_final`: the tensor would have answered, so an `except` must not go on without it."""

    def refuse(value: "Traced", *_: object, **__: object) -> NoReturn:
        if is_final and (session := running()) is not None:
            session.watcher.object(f"{value} {advice}")
        raise _errors.TypeError(f"{value} {advice}")

    return refuse


def _one_or_spread(values: tuple[Any, ...]) -> Any:
    return _frozen(values[0] if len(values) == 1 else values)


def _frozen(setting: Any) -> Any:
    """As it is now, whatever is later written to a tensor or a list in it."""
    if type(setting) is Traced:
        return setting._expr
    if type(setting) is slice:
        return slice(*map(_frozen, (setting.start, setting.stop, setting.step)))
    if isinstance(setting, list | tuple):
        return (list if isinstance(setting, list) else tuple)(map(_frozen, setting))
    return setting if dialect_of(setting) is None else current().constant(setting)


class _own_spelling:
    """A method that some libraries lack. Code may call it, but `hasattr` tells what they have."""

    def __init__(self, method: Callable[..., "Traced"]) -> None:
        self._method = method

    def __get__(self, value: "Traced | None", _: type) -> Callable[..., "Traced"]:
        if value is None:
            return self._method
        is_lacking = value._kind is not None and not hasattr(value._kind, self._method.__name__)
        if is_lacking and _instruction_of(sys._getframe(1)) not in LOADS_ATTRIBUTE:
            raise AttributeError(self._method.__name__)
        return functools.partial(self._method, value)


def _instruction_of(frame: FrameType) -> int:
    return frame.f_code.co_code[frame.f_lasti]


class Traced:
    """A tensor inside a jitted function. It has a dtype and a shape, but no data.

    Its operators, methods and writes mean what they mean in the library that it stands in for.
    """

    __slots__ = ("_dialect", "_is_scalar", "_kind", "_place")

    def __init__(self, place: Place, dialect: Dialect, kind: type | None = None) -> None:
        self._place = place
        self._dialect = dialect
        self._kind = kind or dialect.tensor_class
        self._is_scalar = False  # one of NumPy's, which are immutable

    @property
    def shape(self) -> Any:
        """The extents. Under `infer` one may be `?`, on which arithmetic gives `?`."""
        extents: Any = self._place.type.shape
        if None in extents:
            return tuple(UNKNOWN if extent is None else extent for extent in extents)
        if any(isinstance(extent, Changing) for extent in extents):
            return current().show_shape(self._dialect, extents)
        return self._dialect.shape(extents)

    @property
    def size(self) -> Any:
        """The number of elements. On PyTorch data it is a method, which gives extents."""
        if self._dialect.size_is_count:
            return math.prod(self.shape)
        return lambda dim=None: self.shape if dim is None else self.shape[dim]

    @property
    def ndim(self) -> int:
        return self._place.type.ndim

    @property
    def dtype(self) -> Any:
        return self._dialect.dtype(self._place.type.dtype)

    @property
    def T(self) -> "Traced":
        """The axes in reverse order."""
        return self.permute(range(self.ndim)[::-1])

    @_own_spelling
    @_with_keywords
    def permute(self, *axes: Any) -> "Traced":
        order = _one_or_spread(axes)
        return self._viewed(*views.permuted(self._own_expr, self._place.layout, order))

    @_with_keywords
    def swapaxes(self, a: Any, b: Any) -> "Traced":
        return self._viewed(*views.swapped(self._own_expr, self._place.layout, *_frozen((a, b))))

    @_with_keywords
    def reshape(self, *shape: Any) -> "Traced":
        x, wanted = self._own_expr, _one_or_spread(shape)
        return self._viewed(*views.reshaped(self._dialect, x, self._place.layout, wanted))

    @_own_spelling
    @_with_keywords
    def astype(self, dtype: Any) -> "Traced":
        value = conversions.cast_by_method(self._dialect, self._own_expr, dtype)
        if value.dtype == self._place.type.dtype and conversions.cast_may_alias(self._dialect):
            return self
        return self._computed(value, self._dialect, [self], is_scalar=self._is_scalar)

    def __getitem__(self, key: Any) -> "Traced":
        items, is_basic = self._subscript(key)
        value = operation("getitem", self._own_expr, items)
        dialect = self._dialect
        if dialect.has_scalars and value.ndim == 0 and not any(item is ... for item in items):
            return self._computed(value, dialect, [])
        if is_basic:
            view = views.sliced(dialect, key, items)
            cut = Layout(lambda strides: layout.sliced(strides, items), self._place.layout)
            return self._viewed(view, value, cut)
        is_of_rows = len(items) == 1 and type(key) is Traced
        return self._computed(value, dialect, [self, key] if is_of_rows else None, is_scalar=False)

    def __setitem__(self, key: Any, value: Any) -> None:
        items, _ = self._subscript(key)
        if type(value) is Traced and value._place.is_already_in(self._place, key):
            return  # the end of `x[key] += v`, which has written already
        self._before_write()
        session = current()
        shares = session.is_recorded and self._dialect.duplicates_share_gradient
        self._place.write(
            subscripts.assigned(self._own_expr, items, self._assignable(value), shares)
        )

    def __len__(self) -> int:
        return int(self._length())

    def __iter__(self) -> Iterator["Traced"]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        extents = ("?" if n is None else str(hint(n)) for n in self._place.type.shape)
        return f"<traced {self._place.type.dtype}[{','.join(extents)}]>"

    def __neg__(self) -> "Traced":
        return self._computed(apply("-", self._own_expr), self._dialect, [self])

    def __pos__(self) -> "Traced":
        is_itself = self._dialect.idioms == "torch"
        return self if is_itself else self._computed(self._own_expr, self._dialect, [self])

    def __divmod__(self, other: Any) -> tuple["Traced", "Traced"]:
        return self // other, self % other

    def __abs__(self) -> "Traced":
        return self._computed(operation("abs", self._own_expr), self._dialect, [self])

    def __invert__(self) -> "Traced":
        return self._computed(apply("~", self._own_expr), self._dialect, [self])

    __add__, __radd__, __iadd__ = _operators("+")
    __sub__, __rsub__, __isub__ = _operators("-")
    __mul__, __rmul__, __imul__ = _operators("*")
    __truediv__, __rtruediv__, __itruediv__ = _operators("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("//")
    __mod__, __rmod__, __imod__ = _operators("%")
    __and__, __rand__, __iand__ = _operators("&")
    __or__, __ror__, __ior__ = _operators("|")
    __xor__, __rxor__, __ixor__ = _operators("^")
    __lshift__, __rlshift__, __ilshift__ = _operators("<<")
    __rshift__, __rrshift__, __irshift__ = _operators(">>")
    __pow__, __rpow__, __ipow__ = map(_without_modulus, _operators("**"))
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]

    def __hash__(self) -> int:
        if self._place.is_operand and (session := running()) is not None:
            session.watcher.identities.note_comparison()
        return id(self)

    __bool__ = _refusal(
        "has no data yet, so Python cannot branch on it; "
        "write ixjit.where(condition, a, b), and & | ~ for and, or, not",
        is_final=True,
    )
    __int__ = __float__ = __complex__ = item = tolist = _refusal(NO_NUMBER, is_final=True)
    __index__ = _refusal(NO_NUMBER)
    __array__ = _refusal(
        "has no data yet, so NumPy cannot read it. In place of np.asarray(x) write x, or add "
        "like=x. To index or write to a plain array, pass it in as an argument, or build it "
        "with like=x"
    )
    __reduce_ex__ = _refusal("has no data yet to copy or pickle; write ixjit.copy(x)")
    __matmul__ = __rmatmul__ = _refusal(
        "has no @, as ixjit has no matrix product; multiply outside the jitted function"
    )

    def __array_ufunc__(self, ufunc: Any, way: str, /, *inputs: Any, **kwargs: Any) -> Any:
        return _idioms("numpy").call_ufunc(self, ufunc, way, inputs, kwargs)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        return _idioms("numpy").call_function(function, args, kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _idioms("torch").call(function, args, kwargs or {})

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The library's class, but to Python code alone: C would take our word, and crash."""
        asker = sys._getframe(1)
        if self._kind is None or not (
            _native.is_in_isinstance() or _instruction_of(asker) in ASKS_FOR_CLASS
        ):
            return Traced
        return (
            self._dialect.dtype(self._place.type.dtype).type
            if self._is_scalar and self._kind is np.ndarray
            else self._kind
        )

    def __getattr__(self, name: str) -> Any:
        if (found := self._librarys(name)) is not _native.ABSENT:
            return found
        message = f"a traced value has no attribute {name!r}"
        # Code in C looks for protocols, by names that the running function does not have.
        asker = sys._getframe(1).f_code
        is_named = name in asker.co_consts or name in asker.co_names
        if name.startswith("_") and not is_named:
            raise AttributeError(message)
        if not hasattr(self._kind, name):
            session = running() if self._kind is not None and not name.startswith("__") else None
            found = _native.ABSENT if session is None else session.attribute_of(self._place, name)
            if found is _native.ABSENT:
                raise AttributeError(message)
            return found
        # The tensor has it, so `hasattr` must not say otherwise.
        if not callable(getattr(self._kind, name)):
            raise _errors.TypeError(f"{message}; read it outside, and pass it in")

        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise MissingMethod(f"{message}; use ixjit's operations")

        return refuse

    @property
    def _expr(self) -> Expr:
        """Its elements now. The native side reads this."""
        return self._place.read()

    @property
    def _own_expr(self) -> Expr:
        """The same for an operator or a method, to which a subclass may give another meaning."""
        kind = self._kind
        if (
            kind is not None
            and kind is not self._dialect.tensor_class
            and not self._dialect.is_plain(kind)
        ):
            raise _errors.TypeError(
                f"a {kind.__name__} has operators of its own, which ixjit cannot follow; "
                "pass a plain array or tensor, or use ixjit's functions"
            )
        return self._place.read()

    def _librarys(self, name: str) -> Any:
        """One of its library's methods or properties, or ABSENT."""
        if name.startswith("_") or self._dialect.idioms is None:
            return _native.ABSENT
        if self._kind is not None and getattr(self._kind, name, None) is not getattr(
            self._dialect.tensor_class, name, None
        ):
            return _native.ABSENT
        return _idioms(self._dialect.idioms).attribute(self, name)

    def _length(self) -> Any:
        """The native side asks this for `len`, and takes a changing number."""
        extent = self._place.type.shape[0] if self.ndim else None
        if extent is None:
            raise _errors.TypeError(f"{self} has no length that is known while it is traced")
        return current().show(extent) if isinstance(extent, Changing) else extent

    def _viewed(self, view: View, value: Expr, laid_out: Layout) -> "Traced":
        if self._is_scalar:
            return self._computed(value, self._dialect, [])
        return Traced(self._place.viewed(view, value, laid_out), self._dialect)

    @staticmethod
    def _computed(
        value: Expr, dialect: Dialect, sources: list[Any] | None, is_scalar: bool = True
    ) -> "Traced":
        """A copy, which the library lays out like its `sources`, or as it pleases if None."""
        made = current().fresh(value, dialect)
        made._is_scalar = is_scalar and dialect.has_scalars and value.ndim == 0
        if value.ndim > 1 and sources is None:
            made._place.layout = UNTOLD
        elif value.ndim > 1:
            places = [each._place for each in sources or () if type(each) is Traced]
            made._place.layout = layout.following(value, [(p.type, p.layout) for p in places])
        return made

    def _subscript(self, key: Any) -> tuple[tuple[Any, ...], bool]:
        """Its items, and whether they give a view."""
        given = subscripts.items_of(self._dialect, key)
        items = _frozen(given)
        return items, all(
            subscripts.is_basic(
                item,
                not self._dialect.has_scalars or (type(original) is Traced and original._is_scalar),
            )
            for item, original in zip(items, given, strict=True)
        )

    def _operand(self, value: Any) -> Any:
        """An Expr or a number, for an operator."""
        if type(value) is Traced:
            return value._own_expr
        if isinstance(value, list | tuple | range) and self._dialect.has_scalars:
            value = np.array(value)
        if isinstance(value, NUMBERS) or value is UNKNOWN:
            return as_element(value)
        if isinstance(value, np.generic):
            value = np.array(value)
        if dialect_of(value) is None:
            raise _errors.TypeError(f"an operator cannot take {self} and a {type(value).__name__}")
        return current().constant(value)

    def _combine(self, sign: str, left: Any, right: Any) -> "Traced":
        other = right if left is self else left
        dialect = self._dialect
        if (other._dialect if type(other) is Traced else dialect) is not dialect:
            dialect = current().dialect
        if type(other) is Traced and current().has_weak_operand and other.dtype != self.dtype:
            raise _errors.TypeError(
                "an argument is weakly typed, which ixjit cannot follow beside another dtype; "
                "give it a dtype, or pass a Python number"
            )
        value = operators.binary(dialect, sign, self._operand(left), self._operand(right))
        is_known = (
            type(other) is Traced or np.ndim(hint(other)) < 2 if other is not UNKNOWN else True
        )
        return self._computed(value, dialect, [left, right] if is_known else None)

    def _augment(self, sign: str, other: Any) -> "Traced":
        self._before_write()
        self._place.write(
            operators.augmented(self._dialect, sign, self._own_expr, self._operand(other))
        )
        return self

    def _before_write(self) -> None:
        if self._is_scalar or not self._dialect.is_mutable:
            raise _errors.TypeError(
                f"{self} is immutable in its library; write x = ixjit.update(x, ixjit.s_[...], v)"
            )
        if self._place.is_in_operand():
            _native.expect_writes()

    def _assignable(self, value: Any) -> Any:
        dtype = str(self._place.type.dtype)
        if isinstance(value, list | tuple | range):
            value = self._dialect.tensor(value, dtype)
        value = self._operand(value)
        if isinstance(value, Expr):
            return conversions.convert(self._dialect, value, dtype)
        return conversions.assigned_number(self._dialect, value, dtype)
