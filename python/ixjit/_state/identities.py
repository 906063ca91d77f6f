"""Code that asks which object a tensor is, or of which very class. A traced value cannot say."""

import functools
import re
from types import CodeType, FrameType
from typing import Any

from .sites import IDENTIFYING, Attribute, Item, Site, Use, sites_of

# PyTorch answers `isinstance` for these in C.
TYPED_TENSOR = re.compile(r"(Float|Double|Half|BFloat16|Long|Int|Short|Char|Byte|Bool)Tensor$")


class Identities:
    def __init__(self, traced_class: Any) -> None:
        self._traced_class = traced_class
        self._objection: str | None = None
        self._compares_operand = False

    def note_comparison(self) -> None:
        """An operand is told from other tensors, as a key or by `is`."""
        self._compares_operand = True

    def leave(self, frame: FrameType) -> None:
        sites, typed_tensor = questions_in(frame.f_code)
        if typed_tensor is not None:
            self._objection = f"it tests for torch.{typed_tensor}; compare x.dtype instead"
        for site in sites:
            value = value_at(frame, site)
            if type(value) is not self._traced_class:
                continue
            if site.use is Use.CLASSIFIED:
                self._objection = (
                    f"it compares type({site.name}), which is ixjit.Traced here; write isinstance"
                )
            elif value._place.is_operand and site.use is Use.NUMBERED:
                self._objection = f"it asks for id({site.name}); do that outside"
            elif value._place.is_operand:
                self.note_comparison()

    def objection(self, captures_tensors: bool) -> str | None:
        if self._compares_operand and captures_tensors:
            return (
                "it uses an argument as a key, or with `is`, beside tensors that it captures; "
                "look it up outside, and pass in what you find"
            )
        return self._objection


def value_at(frame: FrameType, site: Site) -> Any:
    """As far as it can be found without running code."""
    value: Any = frame.f_locals.get(site.name)
    for step in site.steps:
        if isinstance(step, Attribute):
            value = vars(value).get(step.name) if type(value).__dictoffset__ else None
            continue
        key = step.key if isinstance(step, Item) else frame.f_locals.get(step.variable)
        if type(value) in (list, tuple) and type(key) is int:
            value = value[key] if -len(value) <= key < len(value) else None
        else:
            value = value.get(key) if type(value) is dict and type(key) in (int, str) else None
    return value


@functools.lru_cache(maxsize=4096)
def questions_in(code: CodeType) -> tuple[tuple[Site, ...], str | None]:
    names = code.co_names if "isinstance" in code.co_names else ()
    sites = tuple(site for site in sites_of(code) if site.use in IDENTIFYING)
    return sites, next(filter(TYPED_TENSOR.match, names), None)
