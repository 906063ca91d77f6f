"""The stand-in for a tensor inside a jitted function."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import _errors, _native
from ._constants import DType
from ._unknown import UNKNOWN, as_element


def _operator(symbol: str) -> Callable[..., "Traced"]:
    return lambda *operands: _native.apply_operator(symbol, tuple(map(as_element, operands)))


def _reflected(symbol: str) -> Callable[["Traced", Any], "Traced"]:
    return lambda right, left: _native.apply_operator(symbol, (as_element(left), right))


def _refusal(advice: str) -> Callable[..., NoReturn]:
    def refuse(value: "Traced", *_: object, **__: object) -> NoReturn:
        raise _errors.TypeError(f"{value} {advice}")

    return refuse


def _one_or_spread(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


class Traced:
    """A tensor inside a jitted function. It has a dtype and a shape, but no data."""

    __slots__ = ("_expr",)

    def __init__(self, expr: _native.Expr) -> None:
        self._expr = expr

    @property
    def shape(self) -> tuple[Any, ...]:
        """The extents. Under `infer` one may be `?`, on which arithmetic gives `?`."""
        return tuple(UNKNOWN if extent is None else extent for extent in self._expr.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return self._expr.dtype

    @property
    def T(self) -> "Traced":
        """The axes in reverse order."""
        return self._apply("transpose")

    def reshape(self, *shape: Any) -> "Traced":
        return self._apply("reshape", _one_or_spread(shape))

    def permute(self, *axes: Any) -> "Traced":
        return self._apply("transpose", _one_or_spread(axes))

    def swapaxes(self, a: Any, b: Any) -> "Traced":
        return self._apply("swapaxes", a, b)

    def astype(self, dtype: Any) -> "Traced":
        return self._apply("astype", dtype)

    def __getitem__(self, key: Any) -> "Traced":
        return self._apply("getitem", key)

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is UNKNOWN:
            raise _errors.TypeError(f"{self} has no length that is known while it is traced")
        return int(self.shape[0])

    def __iter__(self) -> Iterator["Traced"]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced {self.dtype}[{','.join(map(str, self.shape))}]>"

    def _apply(self, operation: str, *args: Any) -> "Traced":
        result: Traced = _native.apply(operation, (self, *args), {})
        return result

    def __getattr__(self, name: str) -> NoReturn:
        advice = ""
        if name == "transpose":
            advice = "; NumPy's and PyTorch's disagree, so write x.permute(...) or x.swapaxes(a, b)"
        raise AttributeError(f"a traced value has no attribute {name!r}{advice}")

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("-"), _reflected("-")
    __mul__, __rmul__ = _operator("*"), _reflected("*")
    __truediv__, __rtruediv__ = _operator("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _operator("//"), _reflected("//")
    __mod__, __rmod__ = _operator("%"), _reflected("%")
    __and__, __rand__ = _operator("&"), _reflected("&")
    __or__, __ror__ = _operator("|"), _reflected("|")
    __neg__, __invert__ = _operator("-"), _operator("~")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    __bool__ = _refusal(
        "has no data yet, so Python cannot branch on it; "
        "write ixjit.where(condition, a, b), and & | ~ for and, or, not"
    )
    __int__ = __float__ = __complex__ = __index__ = item = tolist = _refusal(
        "has no data yet, so it is no Python number; give it as it is to an ixjit operation, "
        "or pass a number to the function. To index a captured tensor, pass it in as an argument"
    )
    __array__ = _refusal(
        "has no data yet, so NumPy cannot read it; use ixjit's operations. "
        "To index a captured tensor, pass it in as an argument"
    )
    __setitem__ = _refusal(
        "cannot be assigned to; write x = ixjit.update(x, ixjit.s_[...], values)"
    )

    # Makes NumPy leave `numpy.float32(2) * x` to `__rmul__`.
    __array_ufunc__ = None
