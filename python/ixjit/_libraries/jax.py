"""JAX: immutable arrays, tracers, and no 64-bit dtypes unless x64 is on."""

from typing import Any

import jax

from .. import _errors
from .._function import jit
from .._native import Tensor
from .base import Adapter

WIDE_DTYPES = {"i64", "u64", "f64", "c128"}

# The positions as i32, and those of them that this changes.
narrow = jit("(astype(x, 'i32'), x[(x < -2147483648) | (x > 2147483647)])")


class Jax(Adapter):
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


ADAPTER = Jax()
