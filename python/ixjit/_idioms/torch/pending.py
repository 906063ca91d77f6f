"""`torch.arange(n)` of a changing `n`, which need not pin it. `torch.zeros` asks for its value.

The tensor is real, and is built at the size of this call. If it goes straight to an operation of
ours, that reads it as `arange` of its changing length. Any other use pins the length.
"""

from typing import Any

import torch

from ..._traced import Traced
from ..._tracing.numbers import call_on_plain, hint, pinned
from .operators import leaves_of, mapped

# Their answers do not depend on the extents.
STEADY = ("dtype", "device", "ndim", "dim", "requires_grad", "is_contiguous", "untyped_storage")

# With only such arguments, they give a vector more axes of extent 1, or leave it as it is.
RESHAPES = {
    "__getitem__": lambda item: item is None or item is ... or item == slice(None),
    "unsqueeze": lambda item: type(item) is int,
    "to": lambda item: isinstance(item, torch.dtype | torch.device | str),
    **dict.fromkeys(["view", "reshape"], lambda item: type(item) is int and abs(item) == 1),
}


class Pending(torch.Tensor):  # type: ignore[misc]
    _ixjit_shape: list[Any]

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = leaves_of((args, kwargs or {}))
        if any(type(x) is Traced for x in given):
            return NotImplemented
        name = (function.__self__ if function.__name__ == "__get__" else function).__name__
        extents = [n for n in getattr(given[0], "_ixjit_shape", ()) if type(n) is not int or n != 1]
        others = given[1:]
        is_reshape = (
            len(extents) == 1 and name in RESHAPES and not any(map(torch.is_tensor, others))
        )
        is_reshape = is_reshape and all(map(RESHAPES[name], others)) and extents[0] > 1
        if name not in STEADY and not is_reshape:
            for x in given:
                settle(x)
            return function(*args, **(kwargs or {}))
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*args, **(kwargs or {}))
            return (
                pending(result, [1 if n == 1 else extents[0] for n in result.shape])
                if is_reshape
                else result
            )


def pending(tensor: Any, shape: list[Any]) -> Any:
    tensor._ixjit_shape, tensor.__class__ = shape, Pending
    return tensor


def settle(value: Any) -> None:
    if type(value) is Pending:
        mapped(pinned, value._ixjit_shape)
        del value._ixjit_shape
        value.__class__ = torch.Tensor


def call_with_numbers(function: Any, args: Any, kwargs: Any) -> Any:
    """One of PyTorch's functions, with a changing number among its arguments."""
    if any(type(x) is Traced for x in leaves_of((args, kwargs))):
        return NotImplemented
    is_range = function is torch.arange and len(args) == 1 and isinstance(args[0], int)
    if not is_range or "out" in kwargs or args[0] < 0:
        return call_on_plain(function, args, kwargs)
    return pending(call_on_plain(function, [hint(args[0])], kwargs), [args[0]])
