"""What Python code sees of a library's tensors, which a traced value must show in its place."""

import contextlib
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _errors
from .._constants import DType
from .base import DTYPE_NAMES


class Dialect:
    """As it stands it is that of no library, as for a type: NumPy's rules, with our dtypes."""

    tensor_class: type | None = None
    is_mutable = True
    has_scalars = True  # an element is an immutable scalar, and not a view of rank 0
    reverses_in_views = True
    tells_strides = False  # whether a reshape is a view by the strides that we are given
    size_is_count = True  # else `size()` gives the shape, and `numel()` the count
    reshape_keeps_zeros = False  # whether 0 in a new shape stands for the old extent
    duplicates_share_gradient = False  # whether each value assigned to one element gets it all
    aliases_share_history = True  # whether autograd sees a write in each alias of its target
    lacking: frozenset[str] = frozenset()  # the dtypes that it would mislabel

    # The module in `_idioms` that has its methods.
    idioms: str | None = "numpy"

    # What gives the state of the process that a function reads, by the name of the built-in or by
    # the code that it calls for that.
    modes: Mapping[Any, Callable[[], Any]] = {}

    # The classes from which a program derives an operation with a gradient of its own.
    custom_gradients: tuple[type, ...] = ()

    # The built-ins that take no argument and tell a setting of the process.
    setting_getters: re.Pattern[str] | None = None

    # It gives what decides the dtype of a number that has no tensor to follow.
    defaults: Callable[[], Any] | None = None
    grad_enabled: Callable[[], bool] | None = None

    def dtype(self, name: str) -> Any:
        return DType(name)

    def shape(self, extents: tuple[int, ...]) -> Any:
        return extents

    def tensor(self, values: Any, dtype: str | None = None) -> Any:
        """One of its own on the CPU, to ask what an operation gives."""
        return np.array(values, dtype and DTYPE_NAMES[dtype])

    def cast(self, tensor: Any, dtype: str) -> Any:
        return tensor.astype(DTYPE_NAMES[dtype])

    def count(self, tensor: Any) -> int:
        return math.prod(tensor.shape)

    def describe(self, tensor: Any) -> tuple[Any, ...]:
        """All but its elements, in values that compare without running Python."""
        return tuple(tensor.shape), str(tensor.dtype), str(getattr(tensor, "device", None))

    def contents(self, tensor: Any) -> bytes:
        """Its elements, row-major."""
        return np.asarray(tensor).tobytes()

    def may_overlap(self, a: Any, b: Any) -> bool:
        return a is b

    def is_weak(self, tensor: Any) -> bool:
        """Whether it takes the dtype of another, as a number does."""
        return False

    def random_state(self) -> bytes:
        """That of the generator which its functions share on the CPU."""
        return b""

    def building_modes(self) -> list[Callable[[], Any]]:
        """They give what else decides the elements of a tensor that it computes."""
        return []

    def needs_gradient(self, tensor: Any) -> bool:
        return False

    def no_grad(self) -> Any:
        return contextlib.nullcontext()

    def name_refusal(self, error: Exception) -> None:
        """Raises a clearer error, if this one is from a function that was given a traced value."""

    def as_built(self, tensor: Any) -> tuple[Any, Any]:
        """A plain tensor, and its shape with the changing numbers that it was built from."""
        return tensor, tensor.shape

    def device_of(self, tensor: Any) -> Any:
        return getattr(tensor, "device", None)

    def is_plain(self, kind: type) -> bool:
        """Whether a class of its tensors leaves the meaning of operators alone."""
        if self.tensor_class is None:
            return True
        added = [base for base in kind.__mro__ if base not in self.tensor_class.__mro__]
        return not any(OVERRIDES & vars(base).keys() for base in added)


OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"]
OPERATORS += ["lshift", "rshift"]
OVERRIDES = {f"__{prefix}{name}__" for name in OPERATORS for prefix in ("", "r", "i")}
OVERRIDES |= {
    f"__{name}__"
    for name in ["eq", "ne", "lt", "le", "gt", "ge", "neg", "invert", "getitem", "setitem"]
}
OVERRIDES |= {"__array_ufunc__", "__torch_function__", "reshape", "astype", "T"}


class Numpy(Dialect):
    tensor_class: type | None = np.ndarray
    tells_strides = True

    def dtype(self, name: str) -> Any:
        try:
            return np.dtype(DTYPE_NAMES[name])
        except TypeError:
            raise _errors.TypeError(
                f"NumPy has no {name} of its own; `import ml_dtypes` gives it one"
            ) from None

    def describe(self, tensor: Any) -> tuple[Any, ...]:
        return tensor.shape, tensor.dtype.str, tensor.dtype.num

    def contents(self, tensor: Any) -> bytes:
        return bytes(tensor.tobytes())

    def may_overlap(self, a: Any, b: Any) -> bool:
        return bool(np.may_share_memory(a, b))

    def is_plain(self, kind: type) -> bool:
        return kind is np.memmap or super().is_plain(kind)


NO_LIBRARY = Dialect()
NUMPY = Numpy()
