"""JAX: immutable arrays, tracers, and no 64-bit dtypes unless x64 is on."""

from typing import Any

import jax
import numpy as np

from .. import _errors
from .._function import jit
from .._native import Tensor
from .base import DTYPE_NAMES, Adapter
from .dialect import Dialect

WIDE_DTYPES = {"i64", "u64", "f64", "c128"}

# The positions as i32, and those of them that this changes.
narrow = jit("(astype(x, 'i32'), x[(x < -2147483648) | (x > 2147483647)])")


class Jax(Adapter):
    telling_attribute = "weak_type"
    writable = False

    def owns(self, value: Any) -> bool:
        if isinstance(value, jax.core.Tracer):
            raise _errors.TypeError(
                "a JAX tracer has no data: call ixjit outside jax.jit, jax.grad and jax.vmap, or "
                "through jax.pure_callback, with jax.custom_vjp and ixjit.vjp for a gradient"
            )
        return isinstance(value, jax.Array)

    def adopt(self, result: Tensor, positions: bool) -> Any:
        if result.dtype in WIDE_DTYPES and not jax.config.jax_enable_x64:
            advice = "set jax_enable_x64, or convert it with astype"
            if not (positions and result.dtype == "i64"):
                raise _errors.TypeError(
                    f"JAX would narrow a result of dtype {result.dtype}; {advice}"
                )
            result, too_wide = narrow(result)
            if too_wide.shape != (0,):
                raise _errors.TypeError(f"a position or count does not fit JAX's int32; {advice}")
        return jax.dlpack.from_dlpack(result)


def has_x64() -> bool:
    return bool(jax.config.jax_enable_x64)


class JaxDialect(Dialect):
    tensor_class = jax.Array
    idioms = None
    is_mutable = has_scalars = False
    defaults = staticmethod(has_x64)

    def dtype(self, name: str) -> Any:
        return np.dtype(DTYPE_NAMES[name])

    def tensor(self, values: Any, dtype: str | None = None) -> Any:
        return jax.numpy.array(values, dtype and DTYPE_NAMES[dtype])

    def is_weak(self, tensor: Any) -> bool:
        return bool(tensor.weak_type)

    def is_plain(self, kind: type) -> bool:
        return True


ADAPTER, DIALECT = Jax(), JaxDialect()
