"""Paddle: its autograd, and on a GPU its stream and allocator."""

from typing import Any

import paddle

from .. import _errors
from .._autograd import RecordedCall, run_recorded
from .._function import Function
from .._native import Tensor
from .base import DTYPE_NAMES, Adapter


class Anchor(paddle.autograd.PyLayer):  # type: ignore[misc]
    """An empty tensor that depends on all of a call's tensors, and passes them no gradient.

    `paddle.grad` prunes the inputs that do not lead to what it was asked for, and then refuses a
    PyLayer's gradient for one, without telling which. Of a list it looks at the first item alone.
    So IxjitLayer takes one list that begins with this, which is pruned only if all the rest are.
    """

    @staticmethod
    def forward(context: Any, *tensors: Any) -> Any:
        context.count = len(tensors)
        context.set_materialize_grads(False)
        return paddle.empty([0])

    @staticmethod
    def backward(context: Any, _: Any) -> tuple[None, ...]:
        return (None,) * int(context.count)


class IxjitLayer(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, call: RecordedCall, anchored: list[Any]) -> tuple[Any, ...]:
        tensors = anchored[1:]
        results = call.forward(tensors)
        context.call = call
        context.needed = [not tensor.stop_gradient for tensor in tensors]
        context.versions = [tensor.inplace_version for tensor in tensors]
        context.save_for_backward(*tensors)
        context.mark_non_differentiable(*(y for y in results if not is_differentiable(y)))
        context.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(context: Any, *gs: Any) -> tuple[Any, ...]:
        tensors = context.saved_tensor()
        # Paddle makes this check for its own operations, but not for a PyLayer.
        if [tensor.inplace_version for tensor in tensors] != context.versions:
            raise _errors.RuntimeError(
                "an operand of an ixjit call was changed in place before the backward pass"
            )
        return ([None, *context.call.backward(tensors, context.needed, gs)],)


def apply_layer(call: RecordedCall, *tensors: Any) -> Any:
    return IxjitLayer.apply(call, [Anchor.apply(*tensors), *tensors])


def is_differentiable(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def bump_versions(tensors: tuple[Any, ...]) -> None:
    for tensor in tensors:
        tensor._bump_inplace_version()


class Paddle(Adapter):
    exchange_api = getattr(paddle.Tensor, "__dlpack_c_exchange_api__", None)
    integers_first = True
    allocates = True
    gradient_attribute = "stop_gradient"
    gradient_value = False

    def __init__(self) -> None:
        self.grad_enabled = paddle.base.core._has_grad
        self.note_writes = bump_versions

    def owns(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor)

    def export(self, tensor: Any, stream: int | None) -> object:
        return super().export(tensor.detach(), stream)

    def why_not(self, tensor: Any) -> str | None:
        return "it is sparse; to_dense() makes a strided one" if tensor.is_sparse() else None

    def adopt(self, result: Tensor, positions: bool) -> Any:
        return paddle.from_dlpack(result)

    def current_stream(self, gpu: int) -> int:
        return int(paddle.device.current_stream(paddle.CUDAPlace(gpu)).stream_base.raw_stream)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        return paddle.empty(shape, DTYPE_NAMES[dtype], device=paddle.CUDAPlace(gpu))

    def record(self, function: Function, args: Any, kwargs: Any, out: Any, first: int) -> Any:
        return run_recorded(apply_layer, paddle.Tensor, function, (args, kwargs), out, first)


ADAPTER = Paddle()
