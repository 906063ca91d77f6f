"""A call of one of PyTorch's functions or methods that has a traced value among its arguments."""

import functools
import operator
import re
from collections.abc import Callable
from typing import Any

import torch

from ... import _errors, _native
from ..._aten import Unsupported
from ..._aten.table import require
from ..._compositions import not_negative
from ..._libraries.torch import DIALECT
from ..._terms import ix
from ..._traced import Traced
from ..._tracing import layout
from ..._tracing.operators import depend_on_modes
from ..._tracing.session import current
from ..steps import computed, contiguous, perhaps_view, refuse, write
from .numbers import unwrapped
from .operators import Operators, StandIn, leaves_of, mapped
from .pending import Pending

WRITING_NAME = re.compile(
    r"[a-z]\w*_|__(setitem|i(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor|[lr]shift))__"
)

# A stand-in has the tensor's answers to these. Others that give no tensor are refused.
QUESTIONS = """device dim element_size get_device is_complex is_cpu is_cuda is_floating_point
is_meta is_nested is_quantized is_same_size is_signed is_sparse itemsize layout nbytes ndimension
nelement numel result_type type""".split()
VIEWS = ("H", "T", "mH", "mT", "real")


class Adopted(torch.Tensor):  # type: ignore[misc]
    """A tensor that the function built and then wrote a traced value to. It now stands for that."""

    _ixjit_traced: Traced

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function.__name__ == "__get__":
            return getattr(args[0]._ixjit_traced, function.__self__.__name__)
        return call(function, args, kwargs or {})


def adopt(name: str, tensor: Any) -> None:
    # The tensor and the object that is asked for the count are two.
    is_alone = torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) <= 2
    if (
        type(tensor) not in (torch.Tensor, Pending)
        or current().watcher.knows(tensor)
        or not is_alone
    ):
        # After a TypeError Python would try `c + x` for `c += x`, and so lose the write.
        raise _errors.ValueError(
            f"PyTorch's {name} cannot write a traced value into a tensor that is captured, or "
            "shares its memory; pass it in as an argument, or make it with x.new_zeros"
        )
    tensor._ixjit_traced = current().traced_constant(tensor, tensor.is_contiguous())
    tensor.__class__ = Adopted


def as_traced(value: Any) -> Any:
    if type(value) is Pending:
        return current().traced_constant(value, is_row_major=True)
    return value._ixjit_traced if type(value) is Adopted else value


def made_contiguous(x: Traced, memory_format: Any = torch.contiguous_format) -> Traced:
    return contiguous(x) if memory_format is torch.contiguous_format else perhaps_view(x, x)


def is_contiguous(x: Traced) -> bool:
    strides = x._place.layout.strides()
    require(strides is not None, "only PyTorch could tell its layout")
    return layout.is_row_major(x._place.type.shape, strides or ())


def one_hot(tensor: Traced, num_classes: Any = -1) -> Any:
    require(tensor.dtype is torch.int64, "classes that are not int64")
    classes = ix.arange(ix.amax(tensor) + 1 if num_classes == -1 else num_classes)
    checked = ix.take(classes, not_negative(tensor))
    return computed(ix.astype(checked[..., None] == classes, "i64"), DIALECT, [])


# PyTorch's own would ask for data or for the layout.
OWN: dict[str, Callable[..., Any]] = {
    "contiguous": made_contiguous,
    "is_contiguous": is_contiguous,
    "ravel": lambda x: contiguous(x).reshape(-1),
    "one_hot": one_hot,
}


def run(function: Any, args: Any, kwargs: Any, pins: bool = False) -> Any:
    operators = Operators(pins)
    shown_args, shown_kwargs = mapped(operators.shown, (args, kwargs))
    try:
        with operators:
            result = function(*shown_args, **shown_kwargs)
    except (RuntimeError, TypeError, AttributeError) as error:
        require("data is not allocated" not in str(error), "it reads a tensor's data")
        # Some of PyTorch's code takes no symbolic numbers.
        if (
            operators.has_symbols
            and not operators.has_written
            and not isinstance(error, _errors.Error)
        ):
            return run(function, args, kwargs, pins=True)
        raise
    stand_ins = [y for y in leaves_of(result) if isinstance(y, StandIn)]
    require(not any(y.requires_grad for y in stand_ins), "a new leaf of autograd")
    is_write = WRITING_NAME.fullmatch(getattr(function, "__name__", ""))
    require(operators.has_written or not is_write, "it changes more than a tensor's elements")
    return mapped(lambda y: y.traced if isinstance(y, StandIn) else unwrapped(y), result)


def answer(name: str, function: Any, args: Any, kwargs: Any) -> Any:
    if name in OWN:
        return OWN[name](*args, **kwargs)
    if name.startswith("__") and name in vars(Traced):
        x = args[0] if type(args[0]) is Traced else current().traced_constant(args[0])
        return getattr(x, name)(*args[1:])
    if name == "size":
        return args[0].size(*args[1:], **kwargs)
    out = kwargs.pop("out", None)
    result = run(function, args, kwargs)
    has_tensor = any(type(y) is Traced or isinstance(y, torch.Tensor) for y in leaves_of(result))
    require(
        has_tensor or name in QUESTIONS or result == (), "its answer is not known while tracing"
    )
    if name == "to" and kwargs.get("memory_format") and not kwargs.get("copy"):
        return perhaps_view(args[0], result) if result.dtype is args[0].dtype else result
    if out is None:
        return result
    require(
        type(out) is Traced and (out.dtype, out.shape) == (result.dtype, result.shape), "that out="
    )
    return write(out, result)


def call(function: Any, args: Any, kwargs: Any, name: str | None = None) -> Any:
    name = name or str(getattr(function, "__name__", function))
    written = [args[0]] if WRITING_NAME.fullmatch(name) and args else []
    for tensor in [*written, kwargs.get("out")]:
        if type(tensor) not in (Traced, Adopted) and isinstance(tensor, torch.Tensor):
            adopt(name, tensor)
    args, kwargs = mapped(as_traced, (args, kwargs))
    if any(type(x) is Traced and x._dialect is not DIALECT for x in leaves_of((args, kwargs))):
        refuse(f"PyTorch's {name}", "it is not one of PyTorch's tensors")
    depend_on_modes(DIALECT)
    try:
        return answer(name, function, args, kwargs)
    except Unsupported as lack:
        refuse(f"PyTorch's {name}", str(lack))


def attribute(x: Traced, name: str) -> Any:
    if name == "data":
        return call(torch.Tensor.detach, (x,), {})
    found = getattr(torch.Tensor, name, None)
    if callable(found):
        return functools.partial(call_method, found, name, x)
    is_known = name in QUESTIONS or name in VIEWS
    return call(operator.attrgetter(name), (x,), {}, name) if is_known else _native.ABSENT


def call_method(method: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return call(method, args, kwargs, name)
