"""Writes down in the text form what a call would do, for a framework that keeps it in a graph.

The function is traced on types. A number or an extent that is to stay open becomes an *input*, and
what follows from those is a formula: an integer, `("input", k)`, or an operator with its operands.
"""

import ast
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._function import Description, Function
from ._native import Expr, TensorType, put_tensors, take_tensors
from ._terms import Term, call, spell
from ._tracing.numbers import Changing
from ._tracing.session import Write
from ._unknown import MAY_GUESS

Formula = Any

# Guards beyond this keep sizes within a word. They would bound an extent that was declared free.
FARTHEST_BOUND = (1 << 31) - 1


class Transcription(NamedTuple):
    text: str  # it gives the new value of each operand that is written, and then the other results
    numbers: list[Formula]
    types: list[tuple[str, list[Formula]]]  # with None for an extent that depends on data
    writes: list[tuple[int, bool]]  # an operand, and whether autograd is to see the write
    returned: Any  # without its tensors, as `take_tensors` leaves it
    places: list[int]  # of those among the text's results
    detached: list[int]  # the results through which no gradient reaches a learned operand
    guards: list[tuple[Formula, int | None, int | None]]  # with the least and the most it may be
    watch: _native.Watch


def joined(sign: str, operands: list[Formula]) -> Formula:
    return operands[0] if len(operands) == 1 else (sign, *operands)


class Formulas:
    """Of the current tape. An atom that has no formula is held at its value."""

    def __init__(self) -> None:
        self._atoms, listed = _native.list_tape()
        self._known: dict[int, Formula] = {}
        self.guards: list[tuple[Formula, int | None, int | None]] = []
        for formula, *ends in listed:
            least, most = (None if n is None or abs(n) >= FARTHEST_BOUND else n for n in ends)
            if ends[0] == ends[1]:
                least, most = ends
            if (least, most) != (None, None):
                self.guards.append((self.of_listed(formula), least, most))

    def of(self, number: Any) -> Formula:
        is_open = isinstance(number, Changing)
        return self.of_listed(_native.list_formula(number._size)) if is_open else number

    def of_listed(self, products: "_native.Listed") -> Formula:
        terms = [
            joined("*", [factor] * (factor != 1 or not atoms) + [*map(self._of_atom, atoms)])
            for factor, atoms in products
        ]
        return joined("+", terms or [0])

    def _of_atom(self, atom: int) -> Formula:
        if atom not in self._known:
            kind, place, a, b, value = self._atoms[atom]
            if kind == "applied":
                for inner in {inner for _, atoms in (*a, *b) for inner in atoms}:
                    held = self._atoms[inner][-1]
                    if not isinstance(formula := self._of_atom(inner), int):
                        self.guards.append((formula, held, held))
                self._known[atom] = value
            else:
                operands = [place] if kind == "input" else [self.of_listed(a), self.of_listed(b)]
                self._known[atom] = (kind, *operands)
        return self._known[atom]


class Renamer(ast.NodeTransformer):
    """Makes a text into the form of a Term. Its operands become parts, and its names its own."""

    def __init__(self, operands: list[str]) -> None:
        self._names = {name: f"\1{at}\2" for at, name in enumerate(operands)}

    def form_of(self, text: str) -> str:
        tree = ast.parse(f"({text}\n)", mode="eval").body
        tree = tree.body if isinstance(tree, ast.Lambda) else tree
        spelled = ast.unparse(self.visit(tree)).replace("{", "{{").replace("}", "}}")
        return spelled.replace("\1", "{").replace("\2", "}")

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        value = self.visit(node.value)
        self._names[node.target.id] = f"\1own\2_{node.target.id}"
        return ast.NamedExpr(self.visit(node.target), value)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = node.func if isinstance(node.func, ast.Name) else self.visit(node.func)
        return ast.Call(callee, [*map(self.visit, node.args)], [*map(self.visit, node.keywords)])

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._names.get(node.id, node.id))


class Steps:
    """The Term of each value that the current trace has made."""

    def __init__(self, operands: list[Expr], places: list[int]) -> None:
        self.has_unknowns = False
        named = zip(operands, places, strict=True)
        self._terms = {_native.identity_of(x): Term(f"x{at}") for x, at in named}
        for name, given, result in _native.list_steps():
            if name != "return":
                self._learn(result, self._term_of(name, self.parts_of(given)))

    def parts_of(self, given: Any) -> Any:
        values, emptied = take_tensors(given)
        return put_tensors(emptied, [self._terms[_native.identity_of(x)] for x in values])

    def _learn(self, result: Any, term: Term) -> None:
        if isinstance(result, Expr):
            self.has_unknowns |= None in result.shape
            self._terms.setdefault(_native.identity_of(result), term)
        elif isinstance(result, list | tuple):
            for at, item in enumerate(result):
                self._learn(item, term[at])

    @staticmethod
    def _term_of(name: str, given: Any) -> Term:
        if name in OPERATIONS:
            args, keys, values = given
            return call(name, *args, **dict(zip(keys, values, strict=True)))
        if name in SIGNS:
            return Term(f"{name}{{}}" if len(given) == 1 else f"{{}} {name} {{}}", *given)
        return Term(Renamer(_native.Formula(name).operands).form_of(name), *given)


OPERATIONS = {name for name, *_ in _native.operations()} | {"_constant", "_differentiated_as"}
SIGNS = set("+ - * / // % ** & | ^ ~ << >> < <= > >= == !=".split())


class Transcriber(Function):
    """For one call. It has plans and a watch of its own, and lets `original` do the tracing."""

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._original, self.deterministic = original, original._deterministic
        self._runs_python, self._takes_out = original._runs_python, False
        self.learned: list[int] = []  # of the distinct operands, those that may need a gradient
        self.transcription: Transcription | None = None

    def _describe(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Description:
        return self._original._describe(args, kwargs)

    def _trace(
        self, args: Any, kwargs: Any, operands: list[Any], first: int, is_recorded: bool
    ) -> tuple[Any, list[Write]]:
        result, writes = self._original._trace(args, kwargs, operands, first, is_recorded)
        distinct = {id(x): at for at, x in enumerate({id(x): x for x in operands}.values())}
        places = [distinct[id(x)] for x in operands]

        returned, emptied = take_tensors(result)
        values = [write.traced for write in writes]
        written = {id(traced): at for at, traced in enumerate(values)}
        slots = []
        for value in returned:
            slots.append(written.get(id(value), len(values)))
            values += [] if id(value) in written else [value]
        exprs: list[Any] = [getattr(value, "_expr", value) for value in values]

        given = take_tensors((args, kwargs))[0]
        steps = Steps(given, places)
        terms = steps.parts_of(exprs)
        learned = [at for at, place in enumerate(places) if place in self.learned]
        attached: Sequence[int] = range(len(exprs))
        if not steps.has_unknowns:  # such a value does not tell what it was made from
            attached = _native.differentiable(given, exprs, learned)
        shapes = [x.shape for x in exprs]
        formulas = Formulas()
        numbers: dict[Formula, str] = {}

        def name_of(part: Any) -> str:
            return numbers.setdefault(formulas.of(part), f"n{len(numbers)}")

        self.transcription = Transcription(
            spell(terms, name_of),
            list(numbers),
            [(x.dtype, [*map(formulas.of, shape)]) for x, shape in zip(exprs, shapes, strict=True)],
            [(places[write.operand], write.is_recorded) for write in writes],
            emptied,
            slots,
            [at for at in range(len(exprs)) if at not in attached],
            formulas.guards,
            _native.current_watch(),
        )
        return result, writes


def transcribe(
    transcriber: Transcriber,
    arguments: tuple[Any, dict[str, Any]],
    stand_ins: Sequence[tuple[Any, TensorType]],
    is_recorded: bool,
    is_input: Sequence[bool],
) -> Transcription:
    """`is_input`: of each tensor its extents and the strides that it spells; then each number."""
    args, kwargs = arguments
    values, names = (*args, *kwargs.values()), tuple(kwargs)
    before = MAY_GUESS.set(False)
    try:
        _native.infer_on_tape(transcriber, values, names, stand_ins, is_recorded, is_input)
    finally:
        MAY_GUESS.reset(before)
    assert transcriber.transcription is not None
    return transcriber.transcription
