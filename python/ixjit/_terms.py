"""Writing the text form from Python."""

from collections.abc import Callable, Iterator
from typing import Any

LITERALS = (bool, int, float, complex, str, type(None), type(...))


def _operator(sign: str) -> Callable[["Term", Any], "Term"]:
    return lambda a, b: Term(f"{{}} {sign} {{}}", a, b)


def _operators(sign: str) -> tuple[Callable[["Term", Any], "Term"], ...]:
    """Plain and reflected."""
    return _operator(sign), lambda b, a: Term(f"{{}} {sign} {{}}", a, b)


class Term:
    """One step of a text: `form`, with its parts in the braces. `{own}` is its own name.

    A part is a Term, a literal, or a list, tuple or slice of parts. Anything else is an operand.
    """

    def __init__(self, form: str, *parts: Any) -> None:
        self.form = form
        self.parts = parts

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __and__, __rand__ = _operators("&")
    __or__, __ror__ = _operators("|")
    __xor__, __rxor__ = _operators("^")
    __lshift__, __rshift__, __pow__ = _operator("<<"), _operator(">>"), _operator("**")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__
    __iter__ = None

    def __bool__(self) -> bool:
        raise TypeError("it depends on the value of a number that changes")

    def __neg__(self) -> "Term":
        return Term("-{}", self)

    def __invert__(self) -> "Term":
        return Term("~{}", self)

    def __getitem__(self, key: Any) -> "Term":
        return Term("{}[{}]", self, key)

    def reshape(self, shape: Any) -> "Term":
        return call("reshape", self, shape)

    def permute(self, axes: Any) -> "Term":
        return call("transpose", self, axes)


def call(name: str, /, *args: Any, **kwargs: Any) -> Term:
    listed = ", ".join(["{}"] * len(args) + [f"{key}={{}}" for key in kwargs])
    return Term(f"{name}({listed})", *args, *kwargs.values())


class Operations:
    """`ix.take(x, i)` is the Term of that call."""

    def __getattr__(self, name: str) -> Callable[..., Term]:
        return lambda *args, **kwargs: call(name, *args, **kwargs)


ix = Operations()


def terms_in(part: Any) -> Iterator[Term]:
    if isinstance(part, Term):
        yield part
    elif type(part) is slice:
        yield from terms_in((part.start, part.stop, part.step))
    elif isinstance(part, list | tuple):
        for item in part:
            yield from terms_in(item)


def spell(
    results: list[Any],
    name_of: Callable[[Any], str],
    merges: bool = False,
    literals: tuple[type, ...] = LITERALS,
) -> str:
    """A text that gives the list of `results`. It names each step, so it never nests deeply.

    `merges` makes equal steps one, which is wrong only where `vjp` must tell them apart.
    """
    names: dict[int, str] = {}
    steps: list[str] = []
    earlier: dict[str, str] = {}

    def spelled(part: Any) -> str:
        if isinstance(part, Term):
            return names[id(part)]
        if type(part) is slice:
            ends = part.start, part.stop, part.step
            return f"s_[{':'.join('' if end is None else spelled(end) for end in ends)}]"
        if isinstance(part, list | tuple):
            items = ", ".join(map(spelled, part))
            return f"[{items}]" if isinstance(part, list) else f"({items}{',' * (len(part) == 1)})"
        return literal(part) if type(part) in literals else name_of(part)

    waiting = list(terms_in(results))[::-1]
    while waiting:
        term = waiting[-1]
        if id(term) in names:
            waiting.pop()
        elif unnamed := [each for each in terms_in(term.parts) if id(each) not in names]:
            waiting += unnamed[::-1]
        elif term.form == "{}" or term.form.isidentifier():
            names[id(term)] = term.form.format(*map(spelled, term.parts))
        else:
            name = f"t{len(steps)}"
            step = term.form.format(*map(spelled, term.parts), own=name)
            names[id(term)] = earlier.setdefault(step, name) if merges else name
            steps += [f"({name} := {step})"] if names[id(term)] == name else []
    return f"[{', '.join([*steps, spelled(results)])}][-1]"


def literal(value: Any) -> str:
    text = "..." if value is ... else repr(value)
    return f"({text})" if text.startswith("-") else text
