"""Puts one call of the custom operator in the place of some nodes of an ATen graph."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import (
    has_free_unbacked_symbols,
    optimization_hint,
    statically_known_true,
)
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import _errors
from .._aten import Operand, translate
from .._aten.table import dtype_of, require
from .._compositions import not_negative
from .._terms import Term, ix, spell
from ._operator import call, function_of, spell_results

aten = torch.ops.aten

# Inductor makes `index` or `index_put` of these, which would take -1.
REFUSING_NEGATIVES = (aten.index_select, aten.index_add, aten.index_copy, aten.gather)


class Text(NamedTuple):
    text: str
    tensors: list[Node]
    numbers: list[Any]


def comparison(holds: Callable[[Any, Any], Any], otherwise: Any) -> Any:
    def compare(number: "Number", other: Any) -> Any:
        if type(other) is int:
            truth = holds(number.parts[0], other)
            if statically_known_true(truth) or statically_known_true(torch.sym_not(truth)):
                return statically_known_true(truth)
        return otherwise(number, other)

    return compare


class Number(Term):
    """A symbolic integer. A backward graph is compiled too late for a guard, so it leaves none."""

    __lt__, __le__ = comparison(operator.lt, Term.__lt__), comparison(operator.le, Term.__le__)
    __gt__, __ge__ = comparison(operator.gt, Term.__gt__), comparison(operator.ge, Term.__ge__)
    __eq__, __ne__ = comparison(operator.eq, Term.__eq__), comparison(operator.ne, Term.__ne__)
    __hash__ = Term.__hash__


def number(value: Any) -> Any:
    if isinstance(value, int) or value.node.expr.is_number:
        return value if isinstance(value, int) else int(value.node.expr)
    return Number("{}", value)


def value_of(node: Node) -> Any:
    return node.meta.get("val")


def refuses_negatives(node: Node) -> bool:
    origin = getattr(node.meta.get("original_aten"), "overloadpacket", None)
    return origin in REFUSING_NEGATIVES and node.target in (
        aten.index.Tensor,
        aten.index_put.default,
    )


def operand(node: Node, value: Any) -> Operand:
    example = value_of(node)
    is_plain = isinstance(example, torch.Tensor) and example.layout is torch.strided
    require(is_plain and not example.is_nested, "an operand that is no strided tensor")
    return Operand(value, example, [number(extent) for extent in example.shape])


def term_of(node: Node, known: dict[Node, Any]) -> Any:
    """`known` has the terms of the nodes that are computed in the same call."""
    if node.target is operator.getitem:
        found = known[node.args[0]][node.args[1]]
        require(found is not None, "a result that serves PyTorch's own backward pass")
        return found

    def argument(each: Node) -> Any:
        if isinstance(value_of(each), int | torch.SymInt):
            return number(value_of(each))
        return operand(each, known.get(each, each))

    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), argument)
    if refuses_negatives(node):
        indices = [
            i if i is None else Operand(not_negative(i), i.example, i.shape) for i in args[1]
        ]
        args = (args[0], indices, *args[2:])
    return translate(node.target, args, kwargs, tree_leaves(value_of(node))[0].dtype)


def text_of(results: list[Any]) -> Text:
    tensors: dict[Node, str] = {}
    numbers: dict[Any, tuple[str, Any]] = {}

    def name_of(part: Any) -> str:
        if isinstance(part, Node):
            return tensors.setdefault(part, f"x{len(tensors)}")
        require(isinstance(part, torch.SymInt), f"an argument that is a {type(part).__name__}")
        return numbers.setdefault(part.node.expr, (f"n{len(numbers)}", part))[0]

    return Text(
        spell(results, name_of, merges=True), list(tensors), [n for _, n in numbers.values()]
    )


def type_of(value: Any) -> str:
    return f"{dtype_of(value.dtype)}[{','.join(str(optimization_hint(n)) for n in value.shape)}]"


@functools.lru_cache(maxsize=4096)
def inferred(text: str, types: tuple[str, ...], numbers: tuple[int, ...]) -> list[str] | str:
    """The types of its results, or why it has none."""
    try:
        function = function_of(text, len(types), len(numbers), True)
        return [str(each).replace(" ", "") for each in function.infer(*types, *numbers)]
    except _errors.Error as error:
        return str(error)


def checked_text(results: list[Any], values: list[Any]) -> Text:
    """It has the types that PyTorch expects, at the sizes of the example."""
    text = text_of(results)
    types = tuple(type_of(value_of(each)) for each in text.tensors)
    found = inferred(text.text, types, tuple(map(optimization_hint, text.numbers)))
    require(not isinstance(found, str), str(found))
    require(found == list(map(type_of, values)), f"it would give {', '.join(found)}")
    return text


def lack_of(node: Node) -> str | None:
    """Why ixjit cannot run this node."""
    values = tree_map_only(Node, value_of, [node, *node.all_input_nodes])
    devices = {each.device for each in tree_leaves(values) if isinstance(each, torch.Tensor)}
    try:
        require(len(devices) == 1 and devices.pop().type in ("cpu", "cuda"), "its devices")
        require(not node.meta.get("unbacked_bindings"), "its shape depends on data")
        known = {node: term_of(node, {})}
        parts = list(node.users) if isinstance(known[node], list) else [node]
        require(all(each is node or each.target is operator.getitem for each in parts), "a list")
        terms = [known[node] if each is node else term_of(each, known) for each in parts]
        checked_text(terms, list(map(value_of, parts)))
    except Exception as lack:  # whatever it is, Inductor can have the node
        return str(lack).partition("\n")[0]
    return None


def axes_in_memory(value: Any) -> list[int]:
    """From the outermost. The result of a call is row-major, and PyTorch may promise another."""
    strides = [optimization_hint(stride) for stride in value.stride()]
    moving = [axis for axis, n in enumerate(value.shape) if optimization_hint(n) != 1]
    ordered = iter(sorted(moving, key=lambda axis: -strides[axis]))
    return [next(ordered) if axis in moving else axis for axis in range(value.ndim)]


def add_node(graph: Graph, target: Any, *args: Any) -> Node:
    node = graph.call_function(target, args)
    node.meta["val"] = target(*torch.fx.map_arg(args, value_of))
    return node


def nodes_of(graph: Graph, numbers: list[Any], tensors: list[Node]) -> list[Any]:
    """One that depends on data must be an extent of one of `tensors`."""
    is_unbacked = [has_free_unbacked_symbols([n]) for n in numbers]
    backed = [0 if unbacked else n for n, unbacked in zip(numbers, is_unbacked, strict=True)]
    made: list[Any] = graph.materialize_symints(backed)
    places = {
        extent.node.expr: (x, axis)
        for x in tensors
        for axis, extent in enumerate(value_of(x).shape)
        if isinstance(extent, torch.SymInt)
    }
    for at in itertools.compress(range(len(numbers)), is_unbacked):
        require(numbers[at].node.expr in places, "a number that depends on data")
        made[at] = add_node(graph, aten.sym_size.int, *places[numbers[at].node.expr])
    return made


def insert_call(before: Node, terms: Sequence[Term], values: Sequence[Any]) -> list[Node]:
    """Nodes that compute `terms`, each with the type and the strides of one of `values`."""
    graph, orders = before.graph, list(map(axes_in_memory, values))
    with values[0].fake_mode, graph.inserting_before(before):
        stored = [value.permute(order) for value, order in zip(values, orders, strict=True)]
        pairs = zip(terms, orders, strict=True)
        text = checked_text([y if o == sorted(o) else y.permute(o) for y, o in pairs], stored)
        results, extents = spell_results([(dtype_of(y.dtype), y.shape) for y in stored])
        numbers = nodes_of(graph, [*text.numbers, *extents], text.tensors)
        numbers, extents = numbers[: len(text.numbers)], numbers[len(text.numbers) :]
        # On a GPU, PyTorch's own scatters add in any order unless it is told otherwise.
        is_fixed = values[0].is_cpu or torch.are_deterministic_algorithms_enabled()
        whole = add_node(graph, call, text.text, text.tensors, numbers, results, extents, is_fixed)
        made = [add_node(graph, operator.getitem, whole, at) for at in range(len(values))]
        for at, order in enumerate(orders):
            if order != sorted(order):
                back = [order.index(axis) for axis in range(len(order))]
                made[at] = add_node(graph, aten.permute.default, made[at], back)
    return made


def replace(nodes: Iterable[Node], results: list[Node], before: Node) -> None:
    """`nodes` are in the graph's order, and `results` are those of them that others read."""
    known: dict[Node, Any] = {}
    for node in nodes:
        known[node] = term_of(node, known)
    made = insert_call(before, [known[node] for node in results], list(map(value_of, results)))
    for old, new in zip(results, made, strict=True):
        old.replace_all_uses_with(new)
    for node in reversed(known):
        for question in [each for each in node.users if isinstance(value_of(each), torch.SymInt)]:
            answer_without(question)
        if not node.users:
            node.graph.erase_node(node)


def answer_without(question: Node) -> None:
    """An extent of a tensor, which need not be computed for that."""
    if has_free_unbacked_symbols([value_of(question)]):
        return
    graph = question.graph
    with graph.inserting_before(question):
        (answer,) = graph.materialize_symints([value_of(question)])
    if isinstance(answer, Node):
        question.replace_all_uses_with(answer)
        graph.erase_node(question)


def check_indices(node: Node) -> None:
    """For a scatter that is left to Inductor, which would take -1."""
    shape, checked = value_of(node).shape, []
    for extent, i in zip(shape, node.args[1], strict=False):
        if i is not None:
            positions = ix.arange(number(extent), dtype_of(value_of(i).dtype))
            (i,) = insert_call(
                node, [ix.take(positions, not_negative(operand(i, i)))], [value_of(i)]
            )
        checked.append(i)
    node.update_arg(1, checked)
