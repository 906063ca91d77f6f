"""What ixjit asks of an array library. As it stands, it serves any that speaks DLPack."""

from collections.abc import Callable
from typing import Any

from .._native import Tensor

DLPACK_VERSION = (1, 1)


class Adapter:
    # The native side reads these once. A warm call runs the callables among them, so they should be
    # native too.

    exchange_api: object = None  # DLPack's C table, for `locate`, `export`, `adopt` and the stream
    integers_first = False
    byte_masks = False  # whether it reads a uint8 subscript as a mask
    writable = True
    allocates = False  # whether it has `empty(shape, dtype, gpu)`, for results and workspace
    lends_threads = False  # whether its CPU calls run on PyTorch's threads

    # A flag of its tensors that changes what operators give, and that DLPack does not carry.
    telling_attribute: str | None = None

    # After a call, `record(recorded, operands, results, tape_inputs)` is told of it if a tensor has
    # this attribute at this value while gradients are enabled.
    gradient_attribute: str | None = None
    gradient_value: bool | None = None
    grad_enabled: Callable[[], bool] | None = None
    records_apart = False  # whether results that depend on other operands get nodes of their own

    # A call with a tensor that has one of these goes to `resolve(function, args, kwargs, out)`.
    lazy_bits: tuple[Callable[[Any], bool], ...] = ()

    # Each getter with the very object that it gives at rest. While one gives another, a call also
    # goes to `resolve` if `is_traced(tensor)` is True of one of its tensors.
    transform_signs: tuple[tuple[Callable[[], Any], Any], ...] = ()

    # Told of the tensors that a call writes to.
    note_writes: Callable[[tuple[Any, ...]], None] | None = None

    def owns(self, value: Any) -> bool:
        """Whether objects of this one's class are its tensors. It raises for those it refuses."""
        return hasattr(type(value), "__dlpack__")

    def for_class(self, kind: type) -> "Adapter":
        """The adapter of a class that it owns."""
        return self

    def locate(self, tensor: Any) -> tuple[int, int]:
        """DLPack's device type and number."""
        kind, index = tensor.__dlpack_device__()
        return int(kind), int(index or 0)

    def export(self, tensor: Any, stream: int | None) -> object:
        """A DLPack capsule, whose data is ready for work on `stream`."""
        ordered = {} if stream is None else {"stream": stream}
        try:
            return tensor.__dlpack__(max_version=DLPACK_VERSION, **ordered)
        except TypeError:  # a producer from before 1.0
            return tensor.__dlpack__(**ordered)

    def why_not(self, tensor: Any) -> str | None:
        """Why a tensor could not be read, if the library's own error would not say."""
        return None

    def adopt(self, result: Tensor, positions: bool) -> Any:
        """A result as the library's tensor. `positions`: an i64 one holds positions or counts."""
        return result

    def current_stream(self, gpu: int) -> int:
        return 0


# NumPy's names, which the other libraries follow.
DTYPE_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
    "bf16": "bfloat16",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}
