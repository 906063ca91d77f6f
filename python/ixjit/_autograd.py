"""What PyTorch's and Paddle's autograd nodes have in common.

A backward pass is one more jitted function: `vjp` of the forward's own body. When it is given
tensors that need a gradient it is recorded like any other call, and that is double backward.
"""

from collections.abc import Callable, Sequence
from typing import Any

from . import _errors, _native
from ._function import Function
from ._native import put_tensors, take_tensors
from ._operations import copy


def gradient_of(function: Function) -> Function:
    """Made once, and kept in the function's attributes, which all its bound methods share."""
    if "_gradient" not in vars(function):
        body = function._body

        def gradient(*instance: Any, gs: Any, args: Any, kwargs: Any, wanted: Any) -> Any:
            inputs, _ = take_tensors((args, kwargs))
            results, _ = take_tensors(body(*instance, *args, **kwargs))
            used = [(y, g) for y, g in zip(results, gs, strict=True) if g is not None]
            ys, seeds = [y for y, _ in used], [g for _, g in used]
            return _native.apply("vjp", (ys, [inputs[at] for at in wanted], seeds), {})

        gradient.__qualname__ = f"the gradient of {function.__qualname__}"
        vars(function)["_gradient"] = Function(gradient, function._deterministic)
    found: Function = vars(function)["_gradient"]
    return found if function._instance is None else found.__get__(function._instance)


class RecordedCall:
    """A call without its framework's tensors, which the framework saves and watches itself."""

    def __init__(self, function: Function, emptied: Any, foreign: dict[int, Any]) -> None:
        self._function = function
        self._arguments = emptied
        self._foreign = foreign  # other libraries' tensors, by their places among all
        self._results: Any = None

    def forward(self, tensors: Sequence[Any]) -> tuple[Any, ...]:
        args, kwargs = self._filled(tensors)
        results, self._results = take_tensors(self._function(*args, **kwargs))
        return tuple(results)

    def nested(self, results: Sequence[Any]) -> Any:
        """The results of `forward`, as the function returned them."""
        return put_tensors(self._results, results)

    def backward(
        self, tensors: Sequence[Any], needed: Sequence[bool], gs: Sequence[Any]
    ) -> list[Any]:
        """A gradient for each tensor that needs one, and None for the others."""
        if all(g is None for g in gs):
            return [None] * len(tensors)
        places = [at for at in range(len(tensors) + len(self._foreign)) if at not in self._foreign]
        wanted = [at for at, need in zip(places, needed, strict=True) if need]
        args, kwargs = self._filled(tensors)
        gradient = gradient_of(self._function)
        found = iter(gradient(gs=list(gs), args=args, kwargs=kwargs, wanted=wanted))
        return [next(found) if need else None for need in needed]

    def _filled(self, tensors: Sequence[Any]) -> Any:
        every = list(tensors)
        for at, tensor in self._foreign.items():
            every.insert(at, tensor)
        return put_tensors(self._arguments, every)


def run_recorded(
    record: Callable[..., Any],
    tensor_class: type,
    function: Function,
    arguments: Any,
    out: Any,
    first: int,
) -> Any:
    """Runs a call in which a tensor needs a gradient, through `record(call, *tensors)`."""
    name = function.__qualname__
    tensors, emptied = take_tensors(arguments)
    if out is not None:
        raise _errors.ValueError(
            f"{name}: out= would hide this call from autograd, and a tensor in it needs a "
            "gradient; use the returned result, or call under no_grad()"
        )
    if not isinstance(tensors[first], tensor_class):
        raise _errors.TypeError(
            f"{name}: a tensor needs a gradient, but the result would be of the library of the "
            f"first one, a {type(tensors[first]).__name__}; convert that one, or detach the other"
        )
    own, foreign = [], {}
    for at, tensor in enumerate(tensors):
        if isinstance(tensor, tensor_class):
            own.append(tensor)
        else:  # nobody would notice a change to it
            foreign[at] = copy(tensor)
    call = RecordedCall(function, emptied, foreign)
    results = record(call, *own)
    return call.nested(results if isinstance(results, (list, tuple)) else [results])
