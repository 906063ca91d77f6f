"""An adapter for each array library. Each is imported when its first tensor arrives."""

import functools
import importlib
import sys
from typing import Any

import numpy as np

from .. import _errors
from .base import Adapter
from .dialect import NUMPY, Dialect

# By the package that defines a tensor's class, or one of its bases.
ADAPTERS = {"torch": "torch", "paddle": "paddle", "jax": "jax", "jaxlib": "jax", "cupy": "cupy"}
ANY_LIBRARY = Adapter()


def adapter_for(value: Any) -> Adapter | None:
    """Asked once for each class. None if DLPack is not the way to read it."""
    for base in type(value).__mro__:
        package = str(base.__module__).partition(".")[0]
        if (package, base.__name__) == ("numpy", "MaskedArray"):
            raise _errors.TypeError("a masked array would lose its mask; pass x.filled() or x.data")
        if package in ADAPTERS:
            adapter: Adapter = importlib.import_module(f".{ADAPTERS[package]}", __name__).ADAPTER
            if adapter.owns(value):
                return adapter.for_class(type(value))
    return ANY_LIBRARY if hasattr(type(value), "__dlpack__") else None


def dialect_of(value: Any) -> Dialect | None:
    """None unless it is a tensor of a library that ixjit knows."""
    kind: type = type(value)
    return dialect_of_class(kind)


@functools.lru_cache(maxsize=1024)
def dialect_of_class(kind: type) -> Dialect | None:
    if issubclass(kind, np.ndarray):
        return NUMPY
    packages = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
    for package in packages & ADAPTERS.keys() if hasattr(kind, "__dlpack__") else ():
        dialect: Dialect = importlib.import_module(f".{ADAPTERS[package]}", __name__).DIALECT
        return dialect
    return None


def dialect_named(library: Any) -> Dialect:
    names = ["numpy", *dict.fromkeys(ADAPTERS.values())]
    if library not in names:
        raise _errors.ValueError(f"plan: library is {library!r}, but must be one of {names}")
    return NUMPY if library == "numpy" else importlib.import_module(f".{library}", __name__).DIALECT


def dialects_in_use() -> list[Dialect]:
    """Of the libraries with state of their own, which a function may read with no such operand."""
    return [dialect_named(name) for name in ("torch", "paddle") if name in sys.modules]


def is_array_library(module: str) -> bool:
    return module.partition(".")[0] in ("numpy", "ml_dtypes", *ADAPTERS)


def in_loader_worker() -> bool:
    """Whether this process is a worker of PyTorch's DataLoader."""
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None
