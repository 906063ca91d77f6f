"""PyTorch: its lazy bits, its autograd, and on a GPU its stream and allocator."""

import functools
import re
import sys
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import torch
import torch._subclasses.functional_tensor

from .. import _errors
from .._autograd import Node, record
from .._function import Function
from .._native import Tensor, put_tensors, take_tensors
from .base import DTYPE_NAMES, Adapter
from .dialect import Dialect


class IxjitFunction(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, node: Node, *edges: Any) -> tuple[Any, ...]:
        results, saved = node.hand_over()
        context.node = node
        context.save_for_backward(*saved)
        context.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(context: Any, *gs: Any) -> tuple[Any, ...]:
        return None, *context.node.backward(context.saved_tensors, list(map(with_memory, gs)))


def with_memory(g: Any) -> Any:
    """Some of PyTorch's own backward passes give a sparse tensor, or zeros that have no memory."""
    if g is None or g._is_zerotensor():
        return None
    return g if g.layout is torch.strided else g.to_dense()


def is_lazy(tensor: Any) -> bool:
    return isinstance(tensor, torch.Tensor) and (tensor.is_conj() or tensor.is_neg())


def resolved(tensor: Any) -> Any:
    return tensor.resolve_conj().resolve_neg() if is_lazy(tensor) else tensor


def has_no_data(kind: type) -> bool:
    """Whether it is one that PyTorch's tracers put in the place of a tensor or a number."""
    tensors = torch._subclasses.FakeTensor, torch._subclasses.functional_tensor.FunctionalTensor
    return issubclass(kind, (*tensors, torch.SymInt, torch.SymFloat, torch.SymBool))


def is_in_tracer() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool((proxies and proxies.get_proxy_mode()) or torch._guards.active_fake_mode())


class Symbolic(Adapter):
    """Every call with such a value becomes a call of the custom operator."""

    lazy_bits = (lambda _: True,)

    def locate(self, tensor: Any) -> tuple[int, int]:
        raise _errors.TypeError(f"a {type(tensor).__name__} has no data; give a type, as 'f32[8]'")

    def resolve(self, function: Function, args: Any, kwargs: Any, out: Any) -> Any:
        from ..torch._recording import record_call  # it imports much of PyTorch

        return record_call(function, args, kwargs, out)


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
        modes = torch.utils._python_dispatch
        self.transform_signs = (
            (functools.partial(getattr, torch.autograd.forward_ad, "_current_level"), -1),
            (functools.partial(getattr, modes, "_is_in_torch_dispatch_mode"), False),
            (torch._C._is_tracing, False),
        )
        self.note_writes = torch._C._increment_version

    def owns(self, value: Any) -> bool:
        if has_no_data(type(value)) or not isinstance(value, torch.Tensor):
            return has_no_data(type(value))
        if type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise _errors.TypeError(
                f"a {type(value).__name__} defines its own operations and may have no memory; "
                "pass a plain torch.Tensor"
            )
        return True

    def for_class(self, kind: type) -> Adapter:
        return SYMBOLIC if has_no_data(kind) else self

    def export(self, tensor: Any, stream: int | None) -> object:
        with torch.cuda.device_of(tensor):  # it refuses a tensor of another GPU than the current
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

    def is_traced(self, tensor: Any) -> bool:
        if torch._C._is_tracing():
            raise _errors.TypeError(
                "torch.jit.trace would record ixjit's result as a constant; use torch.export"
            )
        if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise _errors.TypeError("ixjit has no forward-mode gradients; use backward()")
        return is_in_tracer()

    def adopt(self, result: Tensor, positions: bool) -> Any:
        return torch.from_dlpack(result)

    def current_stream(self, gpu: int) -> int:
        return int(torch.cuda.current_stream(gpu).cuda_stream)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        element = getattr(torch, DTYPE_NAMES[dtype])
        return torch.empty(shape, dtype=element, device=torch.device("cuda", gpu))

    def record(self, *call: Any) -> list[Any]:
        return record(IxjitFunction.apply, DIALECT, *call)

    def resolve(self, function: Function, args: Any, kwargs: Any, out: Any) -> Any:
        if is_in_tracer() or any(has_no_data(type(x)) for x in take_tensors((args, kwargs))[0]):
            return SYMBOLIC.resolve(function, args, kwargs, out)
        if any(map(is_lazy, take_tensors(out)[0])):
            raise _errors.ValueError(
                f"{function.__qualname__}: out has PyTorch's lazy conjugate or negative bit, so "
                "its memory does not hold its values; pass a tensor without it"
            )
        tensors, emptied = take_tensors((args, kwargs))
        copies = {id(tensor): resolved(tensor) for tensor in tensors}
        args, kwargs = put_tensors(emptied, [copies[id(tensor)] for tensor in tensors])
        result = function(*args, **kwargs, **({} if out is None else {"out": out}))
        for tensor in filter(is_lazy, tensors if function._has_written else ()):
            if not torch.equal(tensor, copies[id(tensor)]):
                tensor.copy_(copies[id(tensor)])
        return result


def autocast_state() -> tuple[Any, ...]:
    asked = (torch.is_autocast_enabled, torch.get_autocast_dtype)
    return tuple(ask(device) for ask in asked for device in ("cpu", "cuda"))


class TorchDialect(Dialect):
    tensor_class = torch.Tensor
    has_scalars = reverses_in_views = size_is_count = False
    tells_strides = True
    duplicates_share_gradient = True
    idioms = "torch"
    modes = MappingProxyType(
        dict.fromkeys(["is_autocast_enabled", "get_autocast_dtype"], autocast_state)
    )
    custom_gradients = (torch.autograd.Function,)
    setting_getters = re.compile(r"_?(get|is|are)_|initial_seed")
    defaults = staticmethod(torch.get_default_dtype)
    grad_enabled = staticmethod(torch.is_grad_enabled)

    def dtype(self, name: str) -> Any:
        return getattr(torch, DTYPE_NAMES[name])

    def shape(self, extents: tuple[int, ...]) -> Any:
        return torch.Size(extents)

    def tensor(self, values: Any, dtype: str | None = None) -> Any:
        return torch.tensor(values, dtype=dtype and self.dtype(dtype), device="cpu")

    def cast(self, tensor: Any, dtype: str) -> Any:
        return tensor.to(self.dtype(dtype))

    def describe(self, tensor: Any) -> tuple[Any, ...]:
        return *super().describe(tensor), self.needs_gradient(tensor)

    def contents(self, tensor: Any) -> bytes:
        dense = resolved(tensor.detach()).to(
            "cpu", memory_format=torch.contiguous_format, copy=True
        )
        return bytes(dense.reshape(-1).view(torch.uint8).numpy().tobytes())

    def may_overlap(self, a: Any, b: Any) -> bool:
        return bool(a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr())

    def random_state(self) -> bytes:
        return self.contents(torch.get_rng_state())

    def building_modes(self) -> list[Callable[[], Any]]:
        is_on = torch._C._is_any_autocast_enabled
        return [is_on, autocast_state] if is_on() else [is_on]

    def needs_gradient(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad and torch.is_grad_enabled())

    def no_grad(self) -> Any:
        return torch.no_grad()

    def as_built(self, tensor: Any) -> tuple[Any, Any]:
        if not hasattr(tensor, "_ixjit_shape"):
            return tensor, tensor.shape
        with torch._C.DisableTorchFunctionSubclass():
            return tensor.as_subclass(torch.Tensor), tensor._ixjit_shape

    def device_of(self, tensor: Any) -> Any:
        """A tiny tensor that stands in for a fake one tells the device of that."""
        return getattr(tensor, "_ixjit_device", tensor.device)

    def is_plain(self, kind: type) -> bool:
        return kind is torch.nn.Parameter or super().is_plain(kind)


ADAPTER, SYMBOLIC, DIALECT = Torch(), Symbolic(), TorchDialect()
