"""What `torch.compile` does at a call of a Function: it puts the custom operator in its graph.

Dynamo reads the first four functions here as it reads the user's. At `prepare_now` it stops and
runs ours, on its fake tensors.
"""

import collections
import functools
from typing import Any

import torch
from torch._dynamo.exc import unimplemented
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.variables import (
    LambdaVariable,
    NewGlobalVariable,
    SymNodeVariable,
    VariableTracker,
)
from torch._dynamo.variables.builder import VariableBuilder

from .._function import Function, bind_natively, call_natively
from .._libraries.torch import DIALECT, autocast_state
from .._native import put_tensors
from .._transcription import Transcriber
from ._recording import prepare, replay

PLAIN_CONTAINERS = (list, tuple, dict, collections.OrderedDict, torch.Size)

# Dynamo guards these itself, and knows when the compiled code changes them.
GLOBAL_STATE = (torch.is_grad_enabled, DIALECT.defaults, autocast_state)
GLOBAL_STATE += (torch._C._is_any_autocast_enabled,)  # type: ignore[assignment]


def nesting_of(value: Any, leaves: list[Any]) -> Any:
    """A container's class, keys and items. Anything else goes to `leaves`, and is its place."""
    kind = type(value)
    if kind is slice:
        return (
            slice,
            (),
            tuple([nesting_of(n, leaves) for n in (value.start, value.stop, value.step)]),
        )
    if kind in PLAIN_CONTAINERS or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        keys, items = (tuple(value), value.values()) if isinstance(value, dict) else ((), value)
        return (
            tuple if kind is torch.Size else kind,
            keys,
            tuple([nesting_of(x, leaves) for x in items]),
        )
    leaves.append(value)
    return len(leaves) - 1


def nested(nesting: Any, leaves: list[Any]) -> Any:
    if isinstance(nesting, int):
        return leaves[nesting]
    kind, keys, inner = nesting
    items = [nested(each, leaves) for each in inner]
    if issubclass(kind, dict):
        return kind(zip(keys, items, strict=True))
    return kind(items) if kind in (list, tuple) else kind(*items)


def call_in_graph(function: Function, args: Any, kwargs: Any, instance: Any = None) -> Any:
    leaves: list[Any] = []
    nesting = nesting_of((function, instance, args, kwargs), leaves)
    fields, returned, places, has_out = prepare_now(nesting, leaves)
    values = replay(fields, leaves)
    results = [None if at is None else values[at] for at in places]
    return kwargs["out"] if has_out else nested(returned, results)


def bind_in_graph(function: Function, instance: Any) -> Any:
    if instance is None or not is_method(function):
        return function
    return lambda *args, **kwargs: call_natively(function, args, kwargs, instance)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def is_method(function: Function) -> bool:
    return function._binds


def prepare_now(nesting: Any, leaves: list[Any]) -> Any:
    raise AssertionError("only Dynamo reaches this, and it does not call it")


def break_graph(why: str) -> Any:
    unimplemented(gb_type="ixjit call", context="", explanation=why, hints=[])


def translator() -> Any:
    return torch._dynamo.symbolic_convert.InstructionTranslator.current_tx()


def value_of(variable: Any) -> Any:
    """A fake tensor, a symbolic number, or a constant with a guard."""
    variable = variable.realize()
    if isinstance(variable, SymNodeVariable):
        return variable.sym_num
    if variable.is_tensor():
        return variable.as_proxy().node.meta["example_value"]
    if variable.is_python_constant():
        return variable.guard_as_python_constant()
    if variable.source is None or not hasattr(variable, "value"):
        break_graph(f"its argument {variable} is neither one of PyTorch's tensors nor a constant")
    install_guard(variable.make_guard(GuardBuilder.ID_MATCH))
    return variable.value


def is_changed_earlier(holders: list[int]) -> bool:
    """Whether the compiled code writes to what the trace has read. Dynamo puts such writes off."""
    effects = translator().output.side_effects
    changed = {at: each for at, each in effects.id_to_variable.items() if effects.is_modified(each)}
    has_new_global = any(isinstance(each, NewGlobalVariable) for each in changed.values())
    dicts = {
        id(vars(x.value)) for x in changed.values() if hasattr(getattr(x, "value", 0), "__dict__")
    }
    return bool(holders) and (has_new_global or not (changed.keys() | dicts).isdisjoint(holders))


def guard_on_state(transcriber: Transcriber, watch: Any, source: Any) -> None:
    def add(builder: Any, guard: Any) -> None:
        told = [f"the state that {transcriber.__qualname__} reads is as it was"]
        builder.guard_manager.root.add_lambda_guard(lambda _: watch.holds(), told, guard.user_stack)

    install_guard(source.make_guard(add))


def prepare_variables(nesting: Any, listed: Any) -> Any:
    leaves = list(map(value_of, listed.items))
    function, instance, args, kwargs = nested(nesting.as_python_constant(), leaves)
    out = kwargs.pop("out", None) if function._takes_out else None
    transcriber = Transcriber(function if instance is None else bind_natively(function, instance))
    try:
        call, transcription = prepare(
            transcriber, args, kwargs, out, leaves, is_guarded=not torch.compiler.is_exporting()
        )
    except Exception as error:  # the call outside the graph raises it again, or does better
        break_graph(f"{function.__qualname__}: {error}")

    watch = transcription.watch
    for getter in GLOBAL_STATE:
        watch.forget(getter)
    if not watch.holds() or is_changed_earlier(watch.holders()):
        break_graph(f"{function.__qualname__} reads state that changes while the graph runs")
    guard_on_state(transcriber, watch, listed.items[0].source)

    places: list[Any] = []
    returned = nesting_of(put_tensors(transcription.returned, transcription.places), places)
    if not all(at is None or type(at) is int for at in places):
        break_graph(f"{function.__qualname__} returns a container of a class of its own")
    return VariableTracker.build(translator(), (tuple(call), returned, places, out is not None))


def read_instead(function: Any, *_: Any) -> Any:
    def inline(*arguments: Any) -> Any:
        inlined = VariableTracker.build(translator(), function)
        return inlined.call_function(translator(), list(arguments), {})

    return LambdaVariable(inline)


VariableBuilder._id_dispatch().update(
    {
        id(call_natively): functools.partial(read_instead, call_in_graph),
        id(bind_natively): functools.partial(read_instead, bind_in_graph),
        id(prepare_now): lambda *_: LambdaVariable(prepare_variables),
    }
)
