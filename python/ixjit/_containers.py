"""Subclasses of dict, list and tuple keep their class on the way into a function, and out."""

import copy
import operator
from collections import defaultdict
from typing import Any

from . import _errors
from ._tracing.numbers import Changing
from ._tracing.shapes import of_class


def rebuilt(original: Any, values: list[Any]) -> Any:
    """A copy with other values. An attribute that mirrors one of the old ones follows it."""
    old = list(dict.values(original) if isinstance(original, dict) else original)
    if isinstance(original, tuple):
        if all(map(operator.is_, old, values)):
            return original
        if not hasattr(original, "numel"):
            return original.__class__(values)
        is_changing = any(isinstance(extent, Changing) for extent in values)  # a shape holds ints
        return of_class(original.__class__, values) if is_changing else tuple(values)
    made = copy.copy(original) if original.__class__ is type(original) else type(original)()
    if isinstance(made, dict):
        by_key = dict(zip(original.keys(), values, strict=True))
        old = [dict.__getitem__(original, key) for key in by_key]
        dict.update(made, by_key)
    else:
        list.__setitem__(made, slice(None), values)
    if type(made).__dictoffset__:
        new = dict(zip(map(id, old), values, strict=True))
        vars(made).update({name: new.get(id(held), held) for name, held in vars(original).items()})
    return made


def check_returned(container: Any) -> None:
    """Each call will make it anew, from a plain one."""
    plain = next(base for base in (dict, list, tuple) if isinstance(container, base))
    try:
        made = type(container)(plain(container))
        is_alike = state_of(made, plain) == state_of(container, plain)
    except Exception:  # its constructor wants something else
        is_alike = False
    if not is_alike:
        raise _errors.TypeError(
            f"a {type(container).__name__} that is returned cannot be made again from its items; "
            f"return a plain {plain.__name__}"
        )


def state_of(container: Any, plain: type) -> Any:
    items = dict.items(container) if plain is dict else enumerate(container)
    attributes = vars(container).items() if type(container).__dictoffset__ else ()
    factory = container.default_factory if isinstance(container, defaultdict) else None
    return factory, [(key, id(value)) for key, value in (*items, *attributes)]
