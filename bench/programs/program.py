"""What the benchmark needs to know of a model."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Program(NamedTuple):
    model: Any
    batches: list[tuple[Any, ...]]  # the arguments of its calls, which differ in size
    is_trained: bool
    result: Callable[[Any], Any] = lambda y: y  # the tensor in what it returns
