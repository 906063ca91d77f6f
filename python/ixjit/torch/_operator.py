"""The custom operators. Each carries its function as a text, so it means the same in any process.

The text calls the tensors `x0`, `x1`, … and the numbers `n0`, `n1`, …, and gives a list. `results`
spells their types, as in `f32[#,64] i64[?]`: each `#` is the next of `extents`, and a `?` depends
on data. `call_into` writes its results to `out`, and has no gradient.

Exported programs hold all this, so it must keep its meaning.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from .. import _errors
from .._aten.table import dtype_of
from .._function import Function, Text
from .._libraries.torch import DIALECT

LIBRARY = torch.library.Library("ixjit", "DEF")
LIBRARY.define(
    "call(str text, Tensor[] tensors, SymInt[] numbers, str results, SymInt[] extents, "
    "bool deterministic) -> Tensor[]",
    tags=[torch.Tag.flexible_layout, torch.Tag.pt2_compliant_tag],
)
LIBRARY.define(
    "call_into(Tensor(a!)[] out, str text, Tensor[] tensors, SymInt[] numbers, "
    "bool deterministic) -> ()",
    tags=[torch.Tag.flexible_layout, torch.Tag.pt2_compliant_tag],
)
call, call_into = torch.ops.ixjit.call.default, torch.ops.ixjit.call_into.default


class BadIndex(_errors.IndexError, RuntimeError):
    """Some of PyTorch's operators raise the one for a bad index, and some the other."""


@functools.lru_cache(maxsize=4096)
def function_of(text: str, tensors: int, numbers: int, deterministic: bool) -> Function:
    names = [*(f"x{at}" for at in range(tensors)), *(f"n{at}" for at in range(numbers))]
    return Function(Text(f"lambda {', '.join(names)}: {text}"), deterministic)


def spell_results(types: Sequence[tuple[str, Sequence[Any]]]) -> tuple[str, list[Any]]:
    """`results` and `extents`, from each dtype and shape. An extent of None depends on data."""
    extents = [n for _, shape in types for n in shape if n is not None and type(n) is not int]
    shapes = (
        ",".join("?" if n is None else str(n) if type(n) is int else "#" for n in shape)
        for _, shape in types
    )
    spelled = (f"{dtype}[{shape}]" for (dtype, _), shape in zip(types, shapes, strict=True))
    return " ".join(spelled), extents


def run_into(out: Any, text: str, tensors: list[Any], numbers: list[int], is_fixed: bool) -> Any:
    function = function_of(text, len(tensors), len(numbers), is_fixed)
    try:
        # The gradient is this operator's, not that of the call inside it.
        with torch.no_grad():
            return function(*tensors, *numbers, out=out)
    except _errors.IndexError as error:
        raise BadIndex(*error.args) from None


def run(text: str, tensors: Any, numbers: Any, _: str, __: Any, deterministic: bool) -> Any:
    return run_into(None, text, tensors, numbers, deterministic)


def write(out: list[Any], text: str, tensors: list[Any], *rest: Any) -> None:
    if any(map(DIALECT.needs_gradient, (*out, *tensors))):
        raise _errors.ValueError("out= would hide this call from autograd; run it under no_grad()")
    run_into(out, text, tensors, *rest)


def empty_results(
    _: str, tensors: list[Any], __: Any, results: str, extents: list[Any], ___: bool
) -> list[Any]:
    given = iter(extents)

    def extent(word: str) -> Any:
        if word == "?":
            return torch.library.get_ctx().new_dynamic_size()
        return next(given) if word == "#" else int(word)

    device = next((x.device for x in tensors if x.device.type != "cpu"), tensors[0].device)
    made = []
    for spelled in results.split():
        dtype, words = spelled.removesuffix("]").split("[")
        shape = [extent(word) for word in words.split(",") if word]
        made.append(torch.empty(shape, dtype=DIALECT.dtype(dtype), device=device))
    return made


def save(ctx: Any, inputs: tuple[Any, ...], output: list[Any]) -> None:
    ctx.text, tensors, ctx.numbers, _, ctx.extents, ctx.deterministic = inputs
    ctx.save_for_backward(*tensors)
    ctx.set_materialize_grads(False)


def backward(ctx: Any, gs: list[Any]) -> tuple[Any, ...]:
    """One more call, whose text is `vjp` of this one's."""
    tensors = ctx.saved_tensors
    wanted = [at for at, x in enumerate(tensors) if x.requires_grad]
    seeded = [at for at, g in enumerate(gs) if g is not None]
    gradients = {}
    if seeded:
        y = f"y{len(tensors)}"
        ys = ", ".join(f"{y}[{at}]" for at in seeded)
        wrt = ", ".join(f"x{at}" for at in wanted)
        seeds = ", ".join(f"x{len(tensors) + at}" for at in range(len(seeded)))
        text = f"[({y} := {ctx.text}), vjp([{ys}], [{wrt}], [{seeds}])][-1]"
        types = [(dtype_of(tensors[at].dtype), tensors[at].shape) for at in wanted]
        operands = [*tensors, *(gs[at] for at in seeded)]
        found = call(text, operands, ctx.numbers, *spell_results(types), ctx.deterministic)
        gradients = dict(zip(wanted, found, strict=True))
    # PyTorch takes an empty list for one of tensors.
    numbers, extents = (None if each else list(each) for each in (ctx.numbers, ctx.extents))
    return None, [gradients.get(at) for at in range(len(tensors))], numbers, None, extents, None


LIBRARY.impl("call", run, "CompositeExplicitAutograd")
LIBRARY.impl("call_into", write, "CompositeExplicitAutograd")
torch.library.register_fake(call_into, lambda *_: None, lib=LIBRARY)
torch.library.register_fake(call, empty_results, lib=LIBRARY)
torch.library.register_autograd(call, backward, setup_context=save, lib=LIBRARY)
