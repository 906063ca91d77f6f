"""What tells a Function from others in the next process too, which finds by it what changes."""

import functools
import hashlib
from types import CodeType
from typing import Any

from ._constants import dtype_name
from ._native import TensorType


def code_of(body: Any) -> str:
    """Two lambdas have one name, but other code."""
    while isinstance(body, functools.partial):
        body = body.func
    body = getattr(body, "_body", body)
    named = body if hasattr(body, "__qualname__") else type(body)
    code = getattr(body, "__code__", None) or getattr(type(body).__call__, "__code__", None)
    return f"{named.__qualname__} {digest_of(code) if code else ''}"


@functools.lru_cache(maxsize=1024)
def digest_of(code: CodeType) -> str:
    parts = code.co_code, code.co_names, spelled(code.co_consts)
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def spelled(value: Any) -> str:
    """With no address, and by no code of the user's. Of most objects only the class is told."""
    if isinstance(value, list | tuple):
        return f"({','.join(map(spelled, value))})"
    if isinstance(value, dict):
        return spelled(list(value.items()))
    if isinstance(value, slice):
        return ":".join(map(spelled, (value.start, value.stop, value.step)))
    if isinstance(value, CodeType):
        return digest_of(value)
    if type(value) in (bool, float, complex, str) or value is None or value is ...:
        return repr(value)
    if type(value) is int:
        return hex(value)
    if isinstance(value, TensorType):
        return "tensor"
    if isinstance(value, type):
        return value.__name__
    is_dtype = type(value).__name__.lower().endswith("dtype")
    return (is_dtype and dtype_name(value)) or type(value).__name__
