"""Paddle: its autograd, and on a GPU its stream and allocator."""

import pickle
import traceback
from types import MappingProxyType
from typing import Any

import paddle

from .. import _errors
from .._autograd import Node, record
from .._native import Tensor, take_tensors
from .base import DTYPE_NAMES, Adapter
from .dialect import Dialect


class Anchor(paddle.autograd.PyLayer):  # type: ignore[misc]
    """An empty tensor that depends on all of a call's tensors, and passes them no gradient.

    `paddle.grad` prunes the inputs that do not lead to what it was asked for, and then refuses a
    PyLayer's gradient for one, without telling which. Of a list it looks at the first item alone.
    So IxjitLayer takes one list that begins with this, which is pruned only if all the rest are.
    A single tensor needs none.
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
        gradients = context.node.backward(tensors, gs)
        return ([None, *gradients] if len(gradients) > 1 else gradients,)


def apply_layer(node: Node, *edges: Any) -> Any:
    return IxjitLayer.apply(node, [Anchor.apply(*edges), *edges] if len(edges) > 1 else [*edges])


def bump_versions(tensors: tuple[Any, ...]) -> None:
    for tensor in tensors:
        tensor._bump_inplace_version()


def empty_on(place: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """`paddle.empty` lacks the wider unsigned dtypes."""
    if dtype not in ("u32", "u64"):
        return paddle.empty(shape, DTYPE_NAMES[dtype], device=place)
    signed = paddle.empty(shape, f"int{dtype[1:]}", device=place)
    return paddle._C_ops.view_dtype(signed, DIALECT.dtype(dtype))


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
        if type(value) in (
            paddle.pir.Value,
            paddle.static.Variable,
        ):  # `isinstance` takes a Tensor too
            raise _errors.TypeError(
                "a static graph of Paddle's cannot hold an ixjit call; use paddle.jit.to_static "
                "with full_graph=False, which makes the call between two graphs"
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
        return empty_on(paddle.CUDAPlace(gpu), shape, dtype)

    def record(self, *call: Any) -> list[Any]:
        return record(apply_layer, DIALECT, *call)


class PaddleDialect(Dialect):
    tensor_class = paddle.Tensor
    has_scalars = False
    tells_strides = reshape_keeps_zeros = True
    aliases_share_history = False
    lacking = frozenset(["u16"])  # its Python half reads that as bfloat16
    idioms = "paddle"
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

    def name_refusal(self, error: Exception) -> None:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        inside = [f for f in frames if str(f.f_globals.get("__name__")).startswith("paddle.")]
        arguments = [list(frame.f_locals.values()) for frame in inside[-1:]]
        has_traced = any(type(x).__name__ == "Traced" for x in take_tensors(arguments)[0])
        if has_traced or ("Traced" in str(error) and not isinstance(error, _errors.Error)):
            names = [
                frame.f_code.co_name.strip("_")
                for frame in inside
                if frame.f_code.co_name != "wrapper"
            ]
            name = next(iter(names), "function")
            raise _errors.TypeError(
                f"Paddle's {name} cannot take a traced value, as none of its functions can; "
                "use the tensor's method, or ixjit's operation"
            ) from error

    def no_grad(self) -> Any:
        return paddle.no_grad()


ADAPTER, DIALECT = Paddle(), PaddleDialect()
