"""A call of a Function under one of PyTorch's tracers becomes a call of the custom operator.

`prepare` gives plain data, and `replay` follows that in code which Dynamo can read. A call's
*leaves* are its tensors and symbolic numbers, in any order.
"""

import contextlib
import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch._C._dynamo.guards import compute_overlapping_tensors
from torch._prims_common import is_contiguous_or_false
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols, optimization_hint
from torch.overrides import _pop_mode_temporarily
from torch.utils._python_dispatch import _disable_current_modes

from .. import _errors
from .._aten.table import DTYPES
from .._function import Function
from .._libraries.torch import ADAPTER, DIALECT
from .._native import TensorType, put_tensors, take_numbers, take_tensors
from .._transcription import Formula, Transcriber, Transcription, transcribe
from ._operator import call, call_into, spell_results

NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool)
FAR_AWAY = 1 << 62  # a number that no caller passes


class Call(NamedTuple):
    text: str
    tensors: tuple[int, ...]  # by their places among the leaves
    inputs: tuple[tuple[int, str, int], ...]  # a leaf, with "shape" or "stride" and an axis, or ""
    numbers: tuple[Formula, ...]
    results: str
    extents: tuple[Formula, ...]
    fresh: tuple[tuple[Any, tuple[Formula, ...]], ...] | None  # to allocate, if it is `call_into`
    targets: tuple[tuple[int, bool], ...]  # of the first results, and whether autograd sees that
    detached: tuple[int, ...]  # the results that depend on no tensor that needs a gradient
    deterministic: bool


def evaluate(formula: Formula, inputs: list[Any]) -> Any:
    if isinstance(formula, int):
        return formula
    if formula[0] == "input":
        return inputs[formula[1]]
    operands = [evaluate(each, inputs) for each in formula[1:]]
    if formula[0] == "quotient":
        return operands[0] // operands[1]
    if formula[0] == "least":
        return torch.sym_min(operands[0], operands[1])
    return functools.reduce(operator.add if formula[0] == "+" else operator.mul, operands)


def inputs_in(leaves: list[Any], places: Any) -> list[Any]:
    return [
        leaves[at].shape[axis]
        if what == "shape"
        else leaves[at].stride(axis)
        if what
        else leaves[at]
        for at, what, axis in places
    ]


def replay(fields: tuple[Any, ...], leaves: list[Any]) -> list[Any]:
    """The results of a Call's text. For one that is written to a tensor, that tensor."""
    text, places, asked, numbers, results, extents, fresh, targets, detached, deterministic = fields
    inputs = inputs_in(leaves, asked)
    numbers = [evaluate(each, inputs) for each in numbers]
    written = [leaves[at] for at, _ in targets]
    if fresh is not None:
        shapes = [([evaluate(each, inputs) for each in shape], dtype) for dtype, shape in fresh]
        out = written + [written[0].new_empty(shape, dtype=dtype) for shape, dtype in shapes]
        call_into(out, text, [leaves[at] for at in places], numbers, deterministic)
        return out
    # The backward pass may read what an operand held before.
    changed = [at for at, _ in targets]
    tensors = [leaves[at].clone() if at in changed else leaves[at] for at in places]
    extents = [evaluate(each, inputs) for each in extents]
    values = call(text, tensors, numbers, results, extents, deterministic)
    values = [y.detach() if at in detached else y for at, y in enumerate(values)]
    for at, (_, is_seen) in enumerate(targets):
        (written[at] if is_seen else written[at].detach()).copy_(values[at])
    return [*written, *values[len(written) :]]


@contextlib.contextmanager
def outside_tracers() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(_disable_current_modes())
        for _ in range(torch._C._len_torch_function_stack()):
            stack.enter_context(_pop_mode_temporarily())
        yield


def is_open(number: Any) -> bool:
    return isinstance(number, torch.SymInt) and not number.node.expr.is_number


def type_of(tensor: Any) -> tuple[TensorType, list[tuple[str, int, Any]]]:
    """With each number that it spells."""
    if not isinstance(tensor, torch.Tensor):
        kind = type(tensor).__name__
        raise _errors.TypeError(f"a graph of PyTorch's cannot hold a {kind}; pass a torch.Tensor")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.dtype not in DTYPES:
        raise _errors.TypeError(f"a tensor cannot be read: {ADAPTER.why_not(tensor)}")
    is_unknown = [has_free_unbacked_symbols([extent]) for extent in tensor.shape]
    numbers = [
        ("shape", axis, None if is_unknown[axis] else n) for axis, n in enumerate(tensor.shape)
    ]
    spelled = ",".join("?" if n is None else str(optimization_hint(n)) for _, _, n in numbers)
    text = f"{DTYPES[tensor.dtype]}[{spelled}]"
    if not any(is_unknown) and not is_contiguous_or_false(tensor):
        numbers += [("stride", axis, stride) for axis, stride in enumerate(tensor.stride())]
        text += f"{{{','.join(str(optimization_hint(stride)) for stride in tensor.stride())}}}"
    return TensorType(text), numbers


def stand_in_for(tensor: Any) -> Any:
    tiny = torch.zeros(1, device="cpu")
    tiny._ixjit_device = tensor.device
    return tiny


def plain(number: Any) -> Any:
    """It leaves a guard on the value."""
    kinds = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return kinds[type(number)](number)


def transcription_of(
    transcriber: Transcriber, arguments: Any, places: dict[int, int], is_recorded: bool
) -> tuple[Transcription, list[tuple[int, str, int]]]:
    """With the place of each of its inputs."""
    given, emptied = take_tensors(arguments)
    tensors = [each for each in given if not isinstance(each, NUMBERS)]
    stand_ins = {id(x): (stand_in_for(x), *type_of(x)) for x in tensors}

    # A first guess shows which of the integers are passed to the call, and in what order.
    marks = [FAR_AWAY + at if is_open(each) else each for at, each in enumerate(given)]
    marks = [plain(each) if isinstance(each, NUMBERS) else each for each in marks]
    passed = [
        given[n - FAR_AWAY] if type(n) is int and 0 <= n - FAR_AWAY < len(given) else n
        for n in take_numbers(put_tensors(emptied, marks))[0]
    ]
    if has_free_unbacked_symbols(list(filter(is_open, passed))):
        raise _errors.TypeError("a number depends on data; pass it as a tensor, without item()")
    stays_open = {id(n) for n in passed if is_open(n)}

    def replaced(leaf: Any) -> Any:
        if id(leaf) in stand_ins:
            return stand_ins[id(leaf)][0]
        return optimization_hint(leaf) if id(leaf) in stays_open else plain(leaf)

    numbers = [(x, *number) for x in tensors for number in stand_ins[id(x)][2]]
    numbers += [(n, "", 0, n) for n in passed]
    transcription = transcribe(
        transcriber,
        put_tensors(emptied, list(map(replaced, given))),
        [(tiny, its_type) for tiny, its_type, _ in stand_ins.values()],
        is_recorded,
        [is_open(n) for *_, n in numbers],
    )
    inputs = [(places[id(leaf)], what, axis) for leaf, what, axis, n in numbers if is_open(n)]
    return transcription, inputs


def require_guards(transcription: Transcription, inputs: list[Any]) -> None:
    """To ask is to make PyTorch guard on the answer."""
    for formula, least, most in transcription.guards:
        value = evaluate(formula, inputs)
        if least == most:
            holds = bool(value == least)
        else:
            holds = (least is None or bool(value >= least)) and (
                most is None or bool(value <= most)
            )
        assert holds, "the example breaks a guard that was made for it"


def refuse_overlap(name: str, written: list[Any], tensors: list[Any]) -> None:
    for a in written:
        for b in tensors:
            shares = a is not b and torch._C._is_alias_of(a, b)
            if shares and compute_overlapping_tensors([a, b], symbolic=True):
                raise _errors.ValueError(
                    f"{name}: it writes to an argument that may overlap another"
                )


def prepare(
    transcriber: Transcriber, args: Any, kwargs: Any, out: Any, leaves: list[Any], is_guarded: bool
) -> tuple[Call, Transcription]:
    """A graph that is not guarded may be run with gradients, even if its example needs none."""
    name, places = transcriber.__qualname__, {id(leaf): at for at, leaf in enumerate(leaves)}
    given, outs = take_tensors((args, kwargs))[0], take_tensors(out)[0]
    tensors = list({id(x): x for x in given if not isinstance(x, NUMBERS)}.values())
    if not tensors:
        raise _errors.TypeError(
            f"{name}: with no tensor its result is NumPy's, which no graph holds"
        )
    with outside_tracers():
        needs = [isinstance(x, torch.Tensor) and DIALECT.needs_gradient(x) for x in tensors + outs]
        if outs and any(needs):
            raise _errors.ValueError(f"{name}: out= would hide this call from autograd")
        if not (is_guarded or outs):
            needs = [
                isinstance(x, torch.Tensor) and (x.is_floating_point() or x.is_complex())
                for x in tensors
            ]
        transcriber.learned = list(itertools.compress(range(len(tensors)), needs))
        is_recorded = any(needs)
        made, inputs = transcription_of(transcriber, (args, kwargs), places, is_recorded)
        require_guards(made, inputs_in(leaves, inputs))
        written = [tensors[at] for at, _ in made.writes]
        refuse_overlap(name, written, tensors)

    is_known = all(None not in shape for _, shape in made.types)
    if outs and not (is_known and len(written) + len(outs) == len(made.types)):
        raise _errors.ValueError(f"{name}: in a graph, out= takes a tensor of known shape a result")
    targets = [(places[id(tensors[at])], is_seen) for at, is_seen in made.writes]
    targets += [(places[id(y)], False) for y in outs]
    fresh = tuple(
        (DIALECT.dtype(dtype), tuple(shape)) for dtype, shape in made.types[len(targets) :]
    )
    results, extents = spell_results(made.types)
    return Call(
        made.text,
        tuple(places[id(x)] for x in tensors),
        tuple(inputs),
        tuple(made.numbers),
        results,
        tuple(extents),
        fresh if targets and is_known and not is_recorded else None,
        tuple(targets),
        tuple(made.detached) if is_recorded else (),
        bool(transcriber.deterministic),
    ), made


def record_call(function: Function, args: Any, kwargs: Any, out: Any) -> Any:
    leaves = take_tensors((args, kwargs, out))[0]
    prepared, transcription = prepare(
        Transcriber(function), args, kwargs, out, leaves, is_guarded=False
    )
    values = replay(prepared, leaves)
    if out is not None:
        return out
    return put_tensors(transcription.returned, [values[at] for at in transcription.places])
