"""Python's arithmetic on 64-bit numbers, as formulas that hold wherever the guards pass.

Integer formulas are guarded against overflow by the tape. Where Python would raise, or leave 64
bits, a guard here keeps that case out. In a call that is such a case there is no formula.
"""

import functools
import math
from typing import Any

from .._native import Size, compute, holds

Term = Size | int | float

EXACT_IN_A_FLOAT = 2**53
FAR_FROM_OVERFLOW = 2**62
HIGHEST_POWER = 4  # a formula grows with it, and a size is rarely raised to more

COMPARISONS = ("<", "<=", "==", "!=")
ROUNDINGS = ("floor", "ceil", "trunc", "round")


def require(condition: bool) -> None:
    if not condition:
        raise ArithmeticError("there is no formula")


def apply(name: str, result: Any, terms: list[Term]) -> Size | bool:
    """`result` is Python's in this call. Its class tells which arithmetic Python uses."""
    require(len(terms) <= 2)
    if isinstance(result, float) or any(map(is_float, terms)):
        # An integer's power is a float only in some calls, and NumPy has a `pow` of its own.
        require(name != "**" or (type(result) is float and any(map(is_float, terms))))
        return on_floats(name, *map(as_float, terms))
    return on_integers(name, *terms)


def is_float(term: Term) -> bool:
    return term.is_float if isinstance(term, Size) else isinstance(term, float)


def is_within(term: Term, limit: Any) -> bool:
    return holds("<", -limit, term) and holds("<", term, limit)


def as_float(term: Term) -> Term:
    if is_float(term):
        return term
    require(is_within(term, EXACT_IN_A_FLOAT))
    return compute("float", term, 0) if isinstance(term, Size) else float(term)


def compare(sign: str, a: Term, b: Term) -> bool:
    return not holds("==", a, b) if sign == "!=" else holds(sign, a, b)


def on_integers(name: str, a: Term, b: Term = 0) -> Size | bool:
    if name in COMPARISONS:
        return compare(name, a, b)
    match name:
        case "//":
            return floor_quotient(a, b)
        case "%":
            return compute("-", a, compute("*", floor_quotient(a, b), b))
        case "**":
            require(isinstance(b, int) and 0 < b <= HIGHEST_POWER)
            factors = [a] * int(b)  # type: ignore[arg-type]
            return functools.reduce(functools.partial(compute, "*"), factors, compute("+", 1, 0))
        case "<<" | ">>":
            require(isinstance(b, int) and b < FAR_FROM_OVERFLOW.bit_length())
            return compute("*" if name == "<<" else "//", a, 2**b)  # type: ignore[operator]
        case "neg" | "invert":
            return compute("-", 0 if name == "neg" else -1, a)
        case "abs":
            require(is_within(a, FAR_FROM_OVERFLOW))
            return compute("max", a, compute("-", 0, a))
        case "floor" | "ceil" | "trunc" | "round":
            require(is_within(a, EXACT_IN_A_FLOAT))  # NumPy rounds by way of a float
            return compute("+", a, 0)
    return compute(name, a, b)


def floor_quotient(a: Term, b: Term) -> Size:
    require(is_within(a, FAR_FROM_OVERFLOW) and is_within(b, FAR_FROM_OVERFLOW))
    if holds("<", 0, b):
        return compute("//", a, b)
    require(holds("<", b, 0))
    return compute("//", compute("-", 0, a), compute("-", 0, b))


def on_floats(name: str, a: Term, b: Term = 0.0) -> Size | bool:
    if name in COMPARISONS:
        return compare(name, a, b)
    if name in ("/", "//", "%"):
        require(not holds("==", b, 0.0))
    if name in ROUNDINGS:
        require(is_within(a, float(FAR_FROM_OVERFLOW)))
    if name == "**":
        require((isinstance(b, float) and b >= 0 and b.is_integer()) or holds("<", 0.0, a))
        require(is_within(compute(name, a, b), math.inf))
    return compute(name, a, b)
