"""The everyday methods of Paddle's tensors. Its functions have no way to take a traced value."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import paddle

from .. import _compositions, _errors, _native
from .._libraries.paddle import DIALECT
from .._terms import Term, ix
from .._traced import Traced
from .._tracing.conversions import assigned_number
from .._tracing.session import current
from .steps import (
    axes_of,
    axis_of,
    call_as,
    computed,
    count_over,
    moved,
    on_axis,
    perhaps_view,
    refuse,
    write,
)

SIGNS = {
    "add": "+",
    "subtract": "-",
    "sub": "-",
    "multiply": "*",
    "mul": "*",
    "divide": "/",
    "div": "/",
}
SIGNS |= {"floor_divide": "//", "remainder": "%", "mod": "%", "pow": "**", "equal": "=="}
SIGNS |= {"not_equal": "!=", "less_than": "<", "less_equal": "<=", "greater_than": ">"}
SIGNS |= {"greater_equal": ">=", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}

# Each gives a traced value, or a Term for a copy. With `_` after its name it writes that to `x`.
METHODS: dict[str, Callable[..., Any]] = {}


def method(names: str) -> Callable[[Any], Any]:
    def add(body: Any) -> Any:
        METHODS.update(dict.fromkeys(names.split(), body))
        return body

    return add


def require(condition: Any, name: str, lack: str) -> None:
    if not condition:
        refuse(f"Paddle's {name}", lack)


def dtype_of(x: Traced) -> str:
    return str(x._place.type.dtype)


def element(value: Any, x: Traced) -> Any:
    if isinstance(value, int | float):
        return assigned_number(DIALECT, value, dtype_of(x))
    return ix.astype(value, dtype_of(x))


def listed(given: tuple[Any, ...], named: Any) -> Any:
    return named if not given else given[0] if len(given) == 1 else list(given)


method("dim ndimension")(lambda x: x.ndim)
method("numel")(lambda x: ix.full([], x.size, "i64"))
method("is_floating_point")(lambda x: dtype_of(x) in ("f16", "bf16", "f32", "f64"))
method("astype")(lambda x, dtype: x.astype(dtype))
method("cast")(lambda x, dtype: ix.copy(x.astype(dtype)))
for name, converted in {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "int": "int32",
    "long": "int64",
    "bool": "bool",
}.items():
    method(name)(
        lambda x, *, _is=converted: (
            perhaps_view(x, x) if x.dtype == getattr(paddle, _is) else x.astype(_is)
        )
    )
method("view")(lambda x, *extents, shape=None: x.reshape(listed(extents, shape)))
method("diagonal")(
    lambda x, offset=0, axis1=0, axis2=1: perhaps_view(
        x, _compositions.diagonal(x, offset, *axes_of([axis1, axis2], x.ndim))
    )
)
method("slice")(
    lambda x, axes, starts, ends: perhaps_view(x, ix.slice(x, axes=axes, starts=starts, ends=ends))
)
method("clone")(lambda x: ix.copy(x))
method("contiguous")(lambda x: perhaps_view(x, x))
method("detach")(lambda x: perhaps_view(x, ix.stop_gradient(x)))
method("reshape")(lambda x, shape: x.reshape(shape))
method("t")(lambda x: x.permute([1, 0]) if x.ndim > 1 else x)
method("moveaxis")(lambda x, source, destination: x.permute(moved(x.ndim, source, destination)))
method("tile")(lambda x, *times, repeat_times=None: ix.tile(x, listed(times, repeat_times)))
method("flip")(lambda x, axis: perhaps_view(x, ix.flip(x, axis)))
method("roll")(lambda x, shifts, axis=None: ix.roll(x, shifts, axis))
method("tril")(lambda x, diagonal=0: _compositions.triangle(operator.le, x, diagonal))
method("triu")(lambda x, diagonal=0: _compositions.triangle(operator.ge, x, diagonal))
method("repeat_interleave")(lambda x, repeats, axis=None: ix.repeat(x, repeats, axis))


@method("transpose")
def transpose(x: Traced, perm: Any, other: int | None = None) -> Traced:
    return x.permute(perm) if other is None else x.swapaxes(perm, other)


@method("unsqueeze")
def unsqueeze(x: Traced, axis: Any) -> Traced:
    shape = list(x.shape)
    for each in axis if isinstance(axis, list | tuple) else [axis]:
        shape.insert(axis_of(each, len(shape) + 1), 1)
    return perhaps_view(x, ix.reshape(x, shape))


@method("squeeze")
def squeeze(x: Traced, axis: Any = None) -> Traced:
    axes = range(x.ndim) if axis is None or axis in ([], ()) else axes_of(axis, x.ndim)
    shape = [n for at, n in enumerate(x.shape) if not (at in axes and n == 1)]
    return perhaps_view(x, ix.reshape(x, shape))


@method("flatten")
def flatten(x: Traced, start_axis: int = 0, stop_axis: int = -1) -> Traced:
    shape = list(x.shape) or [1]
    first, last = axis_of(start_axis, len(shape)), axis_of(stop_axis, len(shape))
    require(first <= last, "flatten", "axes that fall")
    shape[first : last + 1] = [math.prod(shape[first : last + 1])]
    return perhaps_view(x, ix.reshape(x, shape))


@method("expand broadcast_to")
def expand(x: Traced, *extents: Any, shape: Any = None) -> Traced:
    wanted = listed(extents, shape)
    own = [1] * (len(wanted) - x.ndim) + list(x.shape)
    kept = [mine if n == -1 else n for n, mine in zip(wanted, own, strict=True)]
    return perhaps_view(x, ix.broadcast_to(x, kept))


method("expand_as")(lambda x, y: expand(x, list(y.shape)))


@method("split")
def split(x: Traced, num_or_sections: Any, axis: int = 0) -> list[Traced]:
    axis = axis_of(axis, x.ndim)
    pieces = computed(ix.split(x, num_or_sections, axis), DIALECT)
    cuts = itertools.accumulate((piece.shape[axis] for piece in pieces), initial=0)
    return [
        perhaps_view(x, ix.getitem(x, on_axis(axis, slice(*cut))))
        for cut in itertools.pairwise(cuts)
    ]


method("chunk")(lambda x, chunks, axis=0: split(x, chunks, axis))


@method("unbind unstack")
def unbind(x: Traced, axis: int = 0) -> list[Traced]:
    keys = (on_axis(axis_of(axis, x.ndim), at) for at in range(x.shape[axis]))
    return [perhaps_view(x, ix.getitem(x, key)) for key in keys]


@method("gather index_select")
def gather(x: Traced, index: Traced, axis: int | None = 0) -> Term:
    require(index.ndim == 1, "gather", "an index that is no vector")
    return ix.take(x, index, axis or 0)


@method("take_along_axis")
def take_along_axis(arr: Traced, indices: Traced, axis: int, broadcast: bool = True) -> Term:
    return ix.take_along_axis(arr, indices, axis, broadcast=broadcast)


@method("put_along_axis")
def put_along_axis(
    arr: Traced, indices: Traced, values: Any, axis: int, reduce: str = "assign"
) -> Term:
    require(reduce in ("assign", "add"), "put_along_axis", f"its gradient for {reduce!r}")
    return ix.put_along_axis(arr, indices, element(values, arr), axis, reduce=reduce)


method("gather_nd")(lambda x, index: ix.gather_nd(x, index))
method("index_sample")(lambda x, index: ix.take_along_axis(x, _compositions.not_negative(index), 1))
method("index_add")(
    lambda x, index, axis, value: ix.index_reduce(x, index, value, axis, reduce="add")
)
method("index_fill")(
    lambda x, index, axis, value: ix.index_reduce(x, index, element(value, x), axis)
)
method("scatter_nd_add")(lambda x, index, updates: ix.scatter_nd(x, index, updates, reduce="add"))
method("masked_fill")(lambda x, mask, value: ix.where(mask, element(value, x), x))
method("masked_select")(lambda x, mask: ix.getitem(x, ix.broadcast_to(mask, list(x.shape))))
method("nonzero")(
    lambda x, as_tuple=False: (
        tuple(computed(ix.nonzero(x), DIALECT)) if as_tuple else ix.stack(ix.nonzero(x), 1)
    )
)
method("fill")(lambda x, value: ix.update(x, ..., element(value, x)))
method("zero")(lambda x: ix.update(x, ..., 0))


@method("scatter")
def scatter(x: Traced, index: Traced, updates: Traced, overwrite: bool = True) -> Term:
    """Each of the rows that go to one place gets all of its gradient."""
    require(index.ndim == 1 and updates.shape[0] == index.shape[0], "scatter", "such shapes")
    summed = ix.index_reduce(x, index, updates, 0, reduce="add", include_self=False)
    return (
        ix._differentiated_as(ix.index_reduce(x, index, updates, 0), summed)
        if overwrite
        else summed
    )


@method("where")
def where(condition: Traced, x: Traced, y: Traced) -> Term:
    require(type(x) is type(y) is Traced, "where", "a side that is no tensor")
    return ix.where(condition, x, y)


def fold(name: str, x: Traced, axis: Any = None, keepdim: bool = False) -> Term:
    require(
        name != "mean" or dtype_of(x)[0] not in "iub" or dtype_of(x) == "bf16", name, "integers"
    )
    require(
        name != "prod" or not current().is_recorded, name, "its gradient, which is NaN at a zero"
    )
    result: Term = getattr(ix, name)(x, None if axis in ([], ()) else axis, keepdim)
    return ix.astype(result, dtype_of(x)) if name == "prod" else result


for name in ("mean", "prod", "amax", "amin", "any", "all"):
    method(name)(functools.partial(fold, name))


@method("sum")
def total(x: Traced, axis: Any = None, dtype: Any = None, keepdim: bool = False) -> Any:
    summed = computed(fold("sum", x if dtype is None else x.astype(dtype), axis, keepdim), DIALECT)
    return summed.astype(DIALECT.tensor([1], dtype_of(x)).sum(dtype=dtype).dtype)


def position(
    name: str, x: Traced, axis: Any = None, keepdim: bool = False, dtype: Any = "int64"
) -> Any:
    """Only an element that beats the most extreme number wins, so a NaN never does."""
    if dtype_of(x)[0] == "f" or dtype_of(x) == "bf16":
        most = float(paddle.finfo(x.dtype).max)
        beats, start = (x > -most, -most) if name == "amax" else (x < most, most)
        x = computed(ix.where(beats, x, start), DIALECT)
    found = _compositions.first_extreme(
        name, x, None if axis is None else axis_of(axis, x.ndim), keepdim
    )
    return computed(found, DIALECT).astype(dtype)


for name in ("max", "min"):
    method(name)(functools.partial(fold, f"a{name}"))
    method(f"arg{name}")(functools.partial(position, f"a{name}"))


@method("var")
def variance(x: Traced, axis: Any = None, unbiased: bool = True, keepdim: bool = False) -> Any:
    count = count_over(x, axis)
    require(count > 1 and dtype_of(x) in ("f32", "f64"), "var", "too few elements, or that dtype")
    deviations = x - computed(fold("mean", x, axis, True), DIALECT)
    return total(deviations * deviations, axis, keepdim=keepdim) / (count - unbiased)


method("std")(lambda x, *how, **named: ix.sqrt(variance(x, *how, **named)))


@method("cumsum")
def cumsum(x: Traced, axis: int | None = None) -> Any:
    return computed(ix.cumsum(x, axis), DIALECT).astype(
        DIALECT.tensor([1], dtype_of(x)).cumsum().dtype
    )


@method("clip")
def clip(x: Traced, min: Any = None, max: Any = None) -> Term:
    """At a bound, all of the gradient passes."""
    is_whole = dtype_of(x)[0] in "iu"
    bounds = [bound for bound in (min, max) if bound is not None]
    is_plain = all(isinstance(bound, int if is_whole else int | float) for bound in bounds)
    require(is_plain and len(bounds) > 0 and bounds == sorted(bounds), "clip", "such bounds")
    if is_whole:
        return ix.clip(x, min, max)
    widest = {"f16": paddle.float16, "f64": paddle.float64}.get(dtype_of(x), paddle.float32)
    most = float(paddle.finfo(widest).max)
    low, high = -most if min is None else min, most if max is None else max
    clipped = ix.clip(x, low, high)
    return ix._differentiated_as(clipped, ix.where((x >= low) & (x <= high), x, 0))


for name in ("abs", "exp", "log", "sqrt", "floor", "ceil"):
    method(name)(lambda x, *, _is=name: getattr(ix, _is)(x))
for name in ("maximum", "minimum"):
    method(name)(lambda x, y, *, _is=name: getattr(ix, _is)(x, y))
for name, logic in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
    method(f"logical_{name}")(
        lambda x, y, *, _is=logic: _is(ix.astype(x, "bool"), ix.astype(y, "bool"))
    )
for name, sign in SIGNS.items():
    method(name)(lambda x, y, *, _is=sign: x._combine(_is, x, y))
method("logical_not")(lambda x: ~ix.astype(x, "bool"))
method("square")(lambda x: x * x)
method("neg")(lambda x: -x)
method("isnan")(lambda x: x != x)
method("isinf")(lambda x: _compositions.is_infinite(x))
method("isfinite")(lambda x: ix.abs(x) < math.inf)
method("reciprocal")(lambda x: 1 / ix.copy(x))
method("rsqrt")(lambda x: 1 / ix.sqrt(x))
method("scale")(lambda x, scale=1.0, bias=0.0: ix.copy(x) * scale + bias)

# These change the tensor's shape in place.
RESHAPING = "reshape view t transpose squeeze unsqueeze flatten cast detach where".split()


def call(method_name: str, x: Traced, /, *args: Any, name: Any = None, **kwargs: Any) -> Any:
    pure = method_name.removesuffix("_")
    if "dim" in kwargs and pure not in ("max", "min", "split"):  # there it has PyTorch's meaning
        kwargs["axis"] = kwargs.pop("dim")
    if (
        pure != method_name
        and SIGNS.get(pure) in ("+", "-", "*", "/")
        and len(args) == 1
        and not kwargs
    ):
        return x._augment(SIGNS[pure], *args)
    result = call_as(f"Paddle's {method_name}", METHODS[pure], (x, *args), kwargs)
    result = computed(result, DIALECT) if isinstance(result, Term) else result
    if pure == method_name:
        return result
    if (result.dtype, result.shape) != (x.dtype, x.shape):
        raise _errors.ValueError(f"Paddle's {method_name} would make {result} of {x}")
    return write(x, result)


def attribute(x: Traced, name: str) -> Any:
    if name == "mT":
        return x.swapaxes(-1, -2)
    pure = name.removesuffix("_")
    is_known = (
        pure in METHODS
        and hasattr(DIALECT.tensor_class, name)
        and not (pure != name and pure in RESHAPING)
    )
    return functools.partial(call, name, x) if is_known else _native.ABSENT
