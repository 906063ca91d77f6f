"""What the idioms of every library are made of."""

import inspect
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from .. import _errors, _native
from .._libraries.dialect import Dialect
from .._native import Expr, put_tensors, take_tensors
from .._terms import Term, spell
from .._traced import Traced
from .._tracing import views
from .._tracing.layout import UNTOLD, Layout, row_major
from .._tracing.places import View


def refuse(name: str, lack: str = "ixjit has no such operation") -> NoReturn:
    raise _errors.TypeError(
        f"{name} cannot take a traced value: {lack}; call it outside the jitted function, or "
        "write it with ixjit's operations"
    )


def call_as(name: str, body: Callable[..., Any], args: Any, kwargs: Mapping[str, Any]) -> Any:
    """`body` has those parameters of the library's function `name` that ixjit can follow."""
    try:
        inspect.signature(body).bind(*args, **kwargs)
    except TypeError as error:
        refuse(name, f"ixjit does not know that form of it ({error})")
    return body(*args, **kwargs)


def evaluate(term: Any, replaced: tuple[Any, Expr] | None = None) -> Any:
    """The Expr of a Term, or a list of them. `replaced` is one part, with what to read there."""
    operands: list[Any] = []

    def name_of(part: Any) -> str:
        if replaced is not None and part is replaced[0]:
            part = replaced[1]
        operands.append(part._own_expr if type(part) is Traced else part)
        return f"x{len(operands)}"

    # Numbers are operands too, so that the text is the same whether or not they change.
    text = spell([term], name_of, literals=(bool, str, type(None), type(...)))
    names = ", ".join(f"x{at + 1}" for at in range(len(operands)))
    return _native.Formula(f"lambda {names}: {text}").evaluate(tuple(operands))[0]


def computed(
    term: Any, dialect: Dialect, like: list[Any] | None = None, is_scalar: bool = False
) -> Any:
    """A copy, laid out as the tensors in `like` are: row-major for none, and any way for None."""
    values, emptied = take_tensors([evaluate(term)])
    return put_tensors(emptied, [Traced._computed(y, dialect, like, is_scalar) for y in values])[0]


def write(x: Traced, value: Any) -> Traced:
    """Replaces all of its elements."""
    x._before_write()
    x._place.write(evaluate(value))
    return x


def view_by(x: Traced, term: Any, put: Callable[[Expr, Expr], Term] | None) -> Traced:
    """`term` reads `x`. `put` gives its base, from the old one and the view's new elements."""
    back = put and (lambda base, new: evaluate(put(base, new)))
    return x._viewed(View(lambda base: evaluate(term, (x, base)), back), evaluate(term), UNTOLD)


def read_only(name: str, x: Traced, term: Term) -> Traced:
    """A view of `x` that follows writes to it."""

    def put(*_: Expr) -> NoReturn:
        raise _errors.ValueError(
            f"ixjit cannot write through {name}; write to its source, or copy it"
        )

    return view_by(x, term, put)


def perhaps_view(x: Traced, term: Any) -> Traced:
    """The library may have made a copy, so a write that the other side could see is refused."""
    return view_by(x, term, None)


def contiguous(x: Traced) -> Traced:
    """`x` itself if it is row-major, and else a copy."""
    value = x._own_expr
    view = views.made_contiguous(value, x._place.layout)
    return x._viewed(view, value, Layout(lambda: row_major(value.shape)))


def axis_of(axis: Any, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise _errors.ValueError(f"axis {axis} is out of range for a tensor of rank {rank}")
    return operator.index(axis) % rank


def axes_of(axes: Any, rank: int) -> list[int]:
    found = [axis_of(each, rank) for each in (axes if isinstance(axes, Sequence) else [axes])]
    if len(set(found)) < len(found):
        raise _errors.ValueError(f"an axis is repeated in {axes}")
    return found


def count_over(a: Traced, axis: Any) -> Any:
    return math.prod(
        a.shape[at] for at in (range(a.ndim) if axis is None else axes_of(axis, a.ndim))
    )


def on_axis(axis: int, item: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, item)


def moved(rank: int, source: Any, destination: Any) -> list[int]:
    """The order of the axes after `moveaxis`."""
    sources, destinations = axes_of(source, rank), axes_of(destination, rank)
    if len(sources) != len(destinations):
        raise _errors.ValueError(f"moveaxis: {source} and {destination} differ in length")
    placed = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(rank) if axis not in sources)
    return [placed[at] if at in placed else next(others) for at in range(rank)]
