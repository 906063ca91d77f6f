"""Paddle: its autograd, and on a GPU its stream and allocator."""

import pickle
from types import MappingProxyType
from typing import Any

import paddle

from .. import _errors
from .._autograd import Node, record
from .._native import Tensor
from .base import DTYPE_NAMES, Adapter
from .dialect import Dialect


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
    def forward(context: Any, node: Node, anchored: list[Any]) -> tuple[Any, ...]:
        results, saved = node.hand_over()
        context.node = node
        context.versions = [tensor.inplace_version for tensor in saved]
        context.save_for_backward(*saved)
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
        return ([None, *context.node.backward(tensors, gs)],)


def apply_layer(node: Node, *edges: Any) -> Any:
    return IxjitLayer.apply(node, [Anchor.apply(*edges), *edges])


def bump_versions(tensors: tuple[Any, ...]) -> None:
    for tensor in tensors:
        tensor._bump_inplace_version()


class Paddle(Adapter):
    exchange_api = getattr(paddle.Tensor, "__dlpack_c_exchange_api__", None)
    integers_first = True
    allocates = True
    gradient_attribute = "stop_gradient"
    gradient_value = False
    records_apart = True  # it crashes on the way back if None is all that one of its nodes is given

    def __init__(self) -> None:
        self.grad_enabled = paddle.base.core._has_grad
        self.note_writes = bump_versions

    def owns(self, value: Any) -> bool:
        # Its rows alone would run the sequences together.
        if isinstance(value, paddle.base.core.DenseTensor):
            raise _errors.TypeError(
                "a Paddle LoD tensor would lose its offsets; pass paddle.to_tensor(x) for its "
                "rows, and paddle.to_tensor(x.lod()[-1]) where an operation takes offsets"
            )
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

    def record(self, *call: Any) -> list[Any]:
        return record(apply_layer, DIALECT, *call)


class PaddleDialect(Dialect):
    tensor_class = paddle.Tensor
    has_scalars = False
    tells_strides = reshape_keeps_zeros = True
    aliases_share_history = False
    lacking = frozenset(["u16"])  # its Python half reads that as bfloat16
    writing_methods = MappingProxyType(
        {"add_": "+", "sub_": "-", "subtract_": "-", "mul_": "*", "multiply_": "*"}
        | {"div_": "/", "divide_": "/", "fill_": "=", "zero_": "="}
    )
    modes = MappingProxyType(
        {
            "_has_grad": paddle.base.core._has_grad,
            paddle.get_default_dtype.__code__: paddle.get_default_dtype,
        }
    )
    defaults = staticmethod(paddle.get_default_dtype)
    grad_enabled = staticmethod(paddle.base.core._has_grad)

    def dtype(self, name: str) -> Any:
        return getattr(paddle, DTYPE_NAMES[name])

    def shape(self, extents: tuple[int, ...]) -> Any:
        return getattr(paddle, "Size", list)(extents)

    def tensor(self, values: Any, dtype: str | None = None) -> Any:
        return paddle.to_tensor(values, dtype and self.dtype(dtype), paddle.CPUPlace())

    def describe(self, tensor: Any) -> tuple[Any, ...]:
        return (
            tuple(tensor.shape),
            tensor.dtype.name,
            str(tensor.place),
            self.needs_gradient(tensor),
        )

    def contents(self, tensor: Any) -> bytes:
        return bytes(tensor.numpy().tobytes())

    def may_overlap(self, a: Any, b: Any) -> bool:
        return bool(a._is_shared_buffer_with(b))

    def random_state(self) -> bytes:
        return pickle.dumps(paddle.get_rng_state("cpu"))

    def needs_gradient(self, tensor: Any) -> bool:
        return bool(not tensor.stop_gradient and paddle.is_grad_enabled())

    def no_grad(self) -> Any:
        return paddle.no_grad()


ADAPTER, DIALECT = Paddle(), PaddleDialect()
