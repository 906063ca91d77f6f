"""CuPy: its stream and its allocator."""

from typing import Any

import cupy

from .base import DTYPE_NAMES, Adapter
from .dialect import Numpy


class Cupy(Adapter):
    allocates = True

    def current_stream(self, gpu: int) -> int:
        with cupy.cuda.Device(gpu):
            return int(cupy.cuda.get_current_stream().ptr)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        with cupy.cuda.Device(gpu):
            return cupy.empty(shape, DTYPE_NAMES[dtype])


class CupyDialect(Numpy):
    """NumPy answers for it, as it has no CPU to ask on."""

    tensor_class = cupy.ndarray
    idioms = None
    has_scalars = False


ADAPTER, DIALECT = Cupy(), CupyDialect()
