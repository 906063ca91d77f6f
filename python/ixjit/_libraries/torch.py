"""PyTorch: its lazy bits, its autograd, and on a GPU its stream and allocator."""

import functools
from typing import Any

import torch

from .. import _errors
from .._autograd import RecordedCall, run_recorded
from .._function import Function
from .._native import Tensor, put_tensors, take_tensors
from .base import DTYPE_NAMES, Adapter


class IxjitFunction(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, call: RecordedCall, *tensors: Any) -> tuple[Any, ...]:
        results = call.forward(tensors)
        context.call = call
        context.save_for_backward(*tensors)
        context.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(context: Any, *gs: Any) -> tuple[Any, ...]:
        needed = context.needs_input_grad[1:]
        return None, *context.call.backward(
            context.saved_tensors, needed, list(map(with_memory, gs))
        )


def with_memory(g: Any) -> Any:
    """Some of PyTorch's own backward passes give a sparse tensor, or zeros that have no memory."""
    if g is None or g._is_zerotensor():
        return None
    return g if g.layout is torch.strided else g.to_dense()


def is_lazy(tensor: Any) -> bool:
    return isinstance(tensor, torch.Tensor) and (tensor.is_conj() or tensor.is_neg())


def resolved(tensor: Any) -> Any:
    return tensor.resolve_conj().resolve_neg() if is_lazy(tensor) else tensor


class Torch(Adapter):
    exchange_api = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    integers_first = True
    byte_masks = True
    allocates = True
    lends_threads = True
    gradient_attribute = "requires_grad"
    gradient_value = True

    def __init__(self) -> None:
        self.grad_enabled = torch.is_grad_enabled
        self.lazy_bits = (torch.Tensor.is_conj, torch.Tensor.is_neg)
        self.forward_level = functools.partial(getattr, torch.autograd.forward_ad, "_current_level")
        self.note_writes = torch._C._increment_version

    def owns(self, value: Any) -> bool:
        if not isinstance(value, torch.Tensor):
            return False
        if type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise _errors.TypeError(
                f"a {type(value).__name__} defines its own operations and may have no memory; "
                "pass a plain torch.Tensor"
            )
        return True

    def export(self, tensor: Any, stream: int | None) -> object:
        return super().export(tensor.detach(), stream)

    def why_not(self, tensor: Any) -> str | None:
        if tensor.is_nested:
            return "it is a nested tensor; pass its pieces, from unbind()"
        if tensor.layout != torch.strided:
            return f"its layout is {tensor.layout}; to_dense() makes a strided one"
        if tensor.is_meta:
            return "it is a meta tensor, which has no data; infer() takes a type, such as 'f32[8]'"
        if tensor.is_quantized:
            return "it is quantized; pass int_repr() or dequantize()"
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return "torch.func has wrapped it; use torch.autograd, and batch by indexing"
        if str(tensor.dtype).removeprefix("torch.") not in DTYPE_NAMES.values():
            return f"its dtype {tensor.dtype} is not one of ixjit's"
        return None

    def refuse_tangent(self, tensor: Any) -> None:
        if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise _errors.TypeError("ixjit has no forward-mode gradients; use backward()")

    def adopt(self, result: Tensor, positions: bool) -> Any:
        return torch.from_dlpack(result)

    def current_stream(self, gpu: int) -> int:
        return int(torch.cuda.current_stream(gpu).cuda_stream)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        element = getattr(torch, DTYPE_NAMES[dtype])
        return torch.empty(shape, dtype=element, device=torch.device("cuda", gpu))

    def record(self, function: Function, args: Any, kwargs: Any, out: Any, first: int) -> Any:
        return run_recorded(IxjitFunction.apply, torch.Tensor, function, (args, kwargs), out, first)

    def resolve(self, function: Function, args: Any, kwargs: Any, out: Any, first: int) -> Any:
        if any(map(is_lazy, take_tensors(out)[0])):
            raise _errors.ValueError(
                f"{function.__qualname__}: out has PyTorch's lazy conjugate or negative bit, so "
                "its memory does not hold its values; pass a tensor without it"
            )
        tensors, emptied = take_tensors((args, kwargs))
        args, kwargs = put_tensors(emptied, list(map(resolved, tensors)))
        return function(*args, **kwargs, **({} if out is None else {"out": out}))


ADAPTER = Torch()
