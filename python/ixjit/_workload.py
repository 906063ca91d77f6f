"""The arguments of a call in the text form, as a workload file spells them."""

import itertools
import json
from typing import Any

from ._native import take_numbers, take_tensors


def operands_of(arguments: dict[str, Any]) -> str:
    """`Identity::operands` of `calls.hpp`. Empty if a workload has no way to say one of them."""
    tensors, numbers = itertools.count(), itertools.count()

    def is_tensor(value: Any) -> bool:
        return any(found is value for found in take_tensors(value)[0])

    def constant(value: Any) -> Any:
        if isinstance(value, list):
            return [constant(item) for item in value]
        if any(found is value for found in take_numbers(value)[0]):
            return f"${'f' if isinstance(value, float) else 'i'}{next(numbers)}"
        if isinstance(value, bool | None) or (isinstance(value, str) and "$" not in value):
            return value
        raise ValueError

    def operand(value: Any) -> Any:
        if is_tensor(value):
            return {"type": f"$t{next(tensors)}"}
        if isinstance(value, list) and value and all(map(is_tensor, value)):
            return [f"$t{next(tensors)}" for _ in value]
        return {"value": constant(value)}

    try:
        return json.dumps({name: operand(value) for name, value in arguments.items()})
    except ValueError:
        return ""
