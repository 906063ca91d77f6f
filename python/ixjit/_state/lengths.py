"""Python's `len` gives only plain integers, so it would pin the extent that it measures."""

from types import FrameType
from typing import Any

from .. import _native
from .inspections import inspections_in


class Lengths:
    """While a trace runs, the modules whose code it enters call our `len`, which acts the same."""

    def __init__(self, traced_class: type) -> None:
        self._length = _native.Length(traced_class)
        self._modules: dict[int, dict[str, Any]] = {}

    def enter(self, frame: FrameType) -> None:
        only_calls_len, scope = inspections_in(frame.f_code).only_calls_len, frame.f_globals
        if only_calls_len is None:
            return
        if not only_calls_len:  # it may compare `len` with another function
            self._withdraw_from(scope)
        elif id(scope) not in self._modules and frame.f_builtins.get("len") is len:
            scope.setdefault("len", self._length)
        self._modules[id(scope)] = scope

    def withdraw(self) -> None:
        for scope in self._modules.values():
            self._withdraw_from(scope)

    def _withdraw_from(self, scope: dict[str, Any]) -> None:
        if scope.get("len") is self._length:
            del scope["len"]
