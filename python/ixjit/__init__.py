"""A JIT compiler for tensor index kernels: slices, gathers, scatters and masks.

Each operation runs at once on NumPy, PyTorch, Paddle, JAX or CuPy tensors, and answers in the
library of the first one. `jit` fuses several into one kernel.
"""

# The native side looks its hooks up in sys.modules, where no thread may find one half imported.
from . import _libraries, _native, _operations  # noqa: F401
from ._constants import s_
from ._errors import Error
from ._function import Function, jit
from ._native import Plan, Tensor, TensorType
from ._operations import *  # noqa: F403
from ._runtime import configure, empty_pool, stats, synchronize
from ._traced import Traced

__version__ = _native.version()

__all__ = [
    "Error",
    "Function",
    "Plan",
    "Tensor",
    "TensorType",
    "Traced",
    "configure",
    "empty_pool",
    "jit",
    "s_",
    "stats",
    "synchronize",
]
# `from ixjit import *` must not hide these built-ins.
__all__ += [
    name for name in _operations.__all__ if name not in ("abs", "all", "any", "round", "sum")
]
