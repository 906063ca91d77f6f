"""Elementwise operators. Each converts its operands as PyTorch's promotion does."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._compositions import is_infinite, toward_zero, triangle
from .._terms import Term, ix
from .table import (
    Kind,
    Operand,
    cast,
    dtype_of,
    is_inexact,
    is_literal,
    require,
    rule,
    with_gradient_of,
    working_float,
)


def common_dtype(a: Any, b: Any) -> str:
    def sample(value: Any) -> Any:
        if isinstance(value, Operand):
            return value.example
        return value if is_literal(value) else 1.0 if isinstance(value, float) else 1

    return dtype_of(torch.result_type(sample(a), sample(b)))


def in_result_dtype(names: str, compute: Callable[..., Any]) -> None:
    rule(Kind.VALUE, names)(lambda *args, dtype: compute(*(cast(each, dtype) for each in args)))


def in_f32_or_more(names: str, compute: Callable[..., Any]) -> None:
    """For a formula of several steps, which PyTorch rounds once."""

    def body(*args: Any, dtype: str) -> Term:
        require(is_inexact(dtype) and dtype[0] != "c", f"that operation on {dtype}")
        inner = working_float(dtype)
        return ix.astype(compute(*(cast(each, inner) for each in args)), dtype)

    rule(Kind.VALUE, names)(body)


def both(name: str) -> str:
    return f"{name}.Tensor {name}.Scalar"


@rule(Kind.VALUE, "_to_copy prims.convert_element_type")
def convert(x: Operand, *_: Any, dtype: str) -> Term:
    return ix.copy(cast(x, dtype))


def scaled_sum(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def body(a: Any, b: Any, alpha: Any = 1, *, dtype: str) -> Any:
        if alpha == 1:
            return combine(cast(a, dtype), cast(b, dtype))
        # PyTorch fuses the multiplication, so it rounds a 16-bit float once.
        inner = "f32" if dtype in ("f16", "bf16") else dtype
        return ix.astype(combine(cast(a, inner), cast(b, inner) * cast(alpha, inner)), dtype)

    return body


rule(Kind.VALUE, both("add"))(scaled_sum(operator.add))
rule(Kind.VALUE, both("sub"))(scaled_sum(operator.sub))
rule(Kind.VALUE, both("rsub"))(
    lambda a, b, alpha=1, *, dtype: scaled_sum(operator.sub)(b, a, alpha, dtype=dtype)
)
in_result_dtype(both("mul"), operator.mul)
in_result_dtype(both("div"), operator.truediv)
in_result_dtype("neg", operator.neg)
in_result_dtype("bitwise_not", operator.invert)
in_result_dtype(both("bitwise_and"), operator.and_)
in_result_dtype(both("bitwise_or"), operator.or_)
in_result_dtype(both("bitwise_xor"), operator.xor)
in_result_dtype("bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar", operator.lshift)
in_result_dtype("bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar", operator.rshift)
in_result_dtype("reciprocal", lambda x: 1 / x)
for name in ("minimum", "maximum", "floor", "ceil", "round", "exp", "log", "sqrt"):
    in_result_dtype(name, getattr(ix, name))
in_f32_or_more("rsqrt", lambda x: 1 / ix.sqrt(x))
in_f32_or_more("leaky_relu", lambda x, slope=0.01: ix.where(x > 0, x, x * slope))
rule(Kind.VALUE, "abs")(lambda x: ix.abs(x))
rule(Kind.VALUE, "relu")(lambda x: ix.where(x <= 0, cast(0, x.dtype), x))
rule(Kind.VALUE, "trunc")(toward_zero)
rule(Kind.VALUE, "isnan")(lambda x: x != x)


def sigmoid(x: Term) -> Term:
    # Neither side overflows, so the gradient is never infinity over infinity.
    small = ix.exp(ix.where(x < 0, x, -x))
    return ix.where(x < 0, small, 1) / (1 + small)


in_f32_or_more("sigmoid", sigmoid)
in_f32_or_more("silu", lambda x: x * sigmoid(x))


@rule(Kind.VALUE, "isinf")
def isinf(x: Operand) -> Term:
    require(x.dtype[0] != "c", "that operation on complex numbers")
    return is_infinite(x) if is_inexact(x.dtype) else x != x


rule(Kind.VALUE, "isposinf")(lambda x: isinf(x) & (x > cast(0, x.dtype)))
rule(Kind.VALUE, "isneginf")(lambda x: isinf(x) & (x < cast(0, x.dtype)))


@rule(Kind.VALUE, "sign")
def sign(x: Operand, *, is_recorded: bool) -> Term:
    require(x.dtype != "bool", "the sign of a bool")
    signs = ix.astype(x > 0, x.dtype) - ix.astype(x < 0, x.dtype)
    return with_gradient_of(ix.floor(x), signs) if is_recorded else signs


@rule(Kind.VALUE, "pow.Tensor_Scalar")
def power(x: Operand, exponent: Any, *, dtype: str) -> Term:
    if type(exponent) is float and exponent == -0.5 and dtype[0] != "c":
        return ix.astype(1 / ix.sqrt(cast(x, working_float(dtype))), dtype)
    is_taken = type(exponent) in (int, float) and (exponent == 0.5 or exponent % 1 == 0)
    require(is_taken, "a power that is neither whole nor 0.5")
    return Term("{} ** {}", cast(x, dtype), exponent if exponent == 0.5 else int(exponent))


def by_positive_integer(compute: Callable[[Any, Any], Term]) -> Callable[..., Term]:
    """Where a divisor may be 0, PyTorch raises and ixjit does not."""

    def body(x: Any, divisor: Any, *, dtype: str) -> Term:
        is_taken = dtype[0] in "iu" and not isinstance(divisor, Operand) and divisor > 0
        require(is_taken, "that division, but of integers by a positive number")
        return compute(cast(x, dtype), divisor)

    return body


floor_divide = by_positive_integer(operator.floordiv)
rule(Kind.VALUE, "floor_divide floor_divide.Scalar")(floor_divide)
rule(Kind.VALUE, both("remainder"))(by_positive_integer(operator.mod))
rule(Kind.VALUE, both("fmod"))(
    by_positive_integer(lambda x, n: ix.where((x < 0) & (x % n != 0), x % n - n, x % n))
)
truncate = by_positive_integer(lambda x, n: ix.where((x < 0) & (x % n != 0), x // n + 1, x // n))


@rule(Kind.VALUE, "div.Tensor_mode div.Scalar_mode")
def divide(a: Any, b: Any, *, rounding_mode: str | None, dtype: str) -> Any:
    if rounding_mode is None:
        return cast(a, dtype) / cast(b, dtype)
    return (floor_divide if rounding_mode == "floor" else truncate)(a, b, dtype=dtype)


def compare(holds: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    dtype = common_dtype(a, b)
    return holds(cast(a, dtype), cast(b, dtype))


for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    rule(Kind.VALUE, both(name))(functools.partial(compare, getattr(operator, name)))
in_result_dtype("logical_not", operator.invert)
in_result_dtype("logical_and", operator.and_)
in_result_dtype("logical_or", operator.or_)
in_result_dtype("logical_xor", operator.xor)


@rule(Kind.VALUE, "where.self")
def where(condition: Operand, a: Operand, b: Operand, *, dtype: str) -> Term:
    return ix.where(cast(condition, "bool"), cast(a, dtype), cast(b, dtype))


@rule(Kind.VALUE, both("masked_fill"))
def masked_fill(x: Operand, mask: Operand, value: Any) -> Term:
    if is_inexact(x.dtype) and type(value) in (int, float) and math.isfinite(value):
        require(abs(value) <= torch.finfo(x.example.dtype).max, "a value that overflows")
    return ix.where(mask, cast(value, x.dtype), x)


@functools.cache
def share_at_a_bound(is_tensor: bool) -> float:
    """Of the gradient, for an element that equals its bound. Versions of PyTorch differ."""
    with _disable_current_modes(), torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros(1, requires_grad=True, device="cpu")
        (share,) = torch.autograd.grad(x.clamp(x.detach() if is_tensor else 0), x)
        return float(share)


@rule(Kind.VALUE, "clamp clamp.Tensor clamp_min clamp_min.Tensor")
def clamp(x: Operand, low: Any = None, high: Any = None, *, dtype: str, is_recorded: bool) -> Term:
    is_tensor = isinstance(low, Operand) or isinstance(high, Operand)
    chosen = cast(x, dtype)
    low, high = (each if each is None else cast(each, dtype) for each in (low, high))
    result = ix.clip(chosen, low, high)
    if not (is_recorded and is_inexact(dtype)):
        return result
    share = share_at_a_bound(is_tensor)
    for bound, is_inside in ((low, operator.gt), (high, operator.lt)):
        if bound is not None:
            at_bound = with_gradient_of(chosen * share + bound * (1 - share), chosen)
            chosen = ix.where(
                chosen == bound, at_bound, ix.where(is_inside(chosen, bound), chosen, bound)
            )
    return with_gradient_of(chosen, result)


@rule(Kind.VALUE, "hardtanh")
def hardtanh(x: Operand, low: Any = -1, high: Any = 1) -> Term:
    low, high = cast(low, x.dtype), cast(high, x.dtype)
    return ix.where(x <= low, low, ix.where(x >= high, high, x))


@rule(Kind.VALUE, "clamp_max clamp_max.Tensor")
def clamp_max(x: Operand, high: Any, *, dtype: str, is_recorded: bool) -> Term:
    return clamp(x, None, high, dtype=dtype, is_recorded=is_recorded)


rule(Kind.VALUE, "tril")(functools.partial(triangle, operator.le))
rule(Kind.VALUE, "triu")(functools.partial(triangle, operator.ge))
