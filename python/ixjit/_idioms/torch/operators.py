"""The ATen operators that PyTorch's own code comes down to, on stand-ins for traced values."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..._aten import Kind, Operand, Unsupported, kind_of, translate
from ..._aten.table import dtype_of, require
from ..._compositions import diagonal
from ..._libraries.torch import DIALECT
from ..._terms import Term, ix
from ..._traced import Traced
from ..._tracing.numbers import Changing, hint, pinned
from ..._tracing.session import current
from ..._unknown import UNKNOWN
from ..steps import computed, read_only, view_by, write
from .numbers import SYMBOLIC, supposed, symbolic, unwrapped

aten = torch.ops.aten

# With two arguments these are Python's operators, which know how PyTorch rounds a number.
SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "floor_divide": "//", "remainder": "%"}
SIGNS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

# PyTorch's own definitions of these have its values, errors and gradients.
DECOMPOSED = """addcdiv addcmul aminmax block_diag channel_shuffle count_nonzero diag_embed
glu im2col lerp logsumexp mse_loss nan_to_num nansum nll_loss_forward pixel_shuffle
pixel_unshuffle rot90 smooth_l1_loss trace upsample_nearest1d upsample_nearest2d
upsample_nearest3d""".split()


def mapped(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mapped(convert, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return convert(value)
    is_result = type(value).__module__ == "torch.return_types"
    kind = type(value) if is_result else list if isinstance(value, list) else tuple
    return kind([mapped(convert, item) for item in value])


def leaves_of(value: Any) -> list[Any]:
    leaves: list[Any] = []
    mapped(leaves.append, value)
    return leaves


class StandIn(torch.Tensor):  # type: ignore[misc]
    """It has no memory, and says that it is row-major. Its traced value knows better."""

    traced: Traced
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operator: Any, *_: Any, **__: Any) -> Any:
        raise Unsupported(f"{operator} is called where ixjit cannot see it")


class Operators(TorchDispatchMode):  # type: ignore[misc]
    """For one call. `pins`: whether PyTorch gets plain numbers in place of the changing ones."""

    def __init__(self, pins: bool) -> None:
        super().__init__()
        self.has_symbols = self.has_written = False
        self._pins = pins

    def shown(self, value: Any) -> Any:
        """What PyTorch gets for a value."""
        if issubclass(type(value), Changing):
            self.has_symbols |= not self._pins
            return pinned(value) if self._pins else symbolic(value)
        if type(value) is not Traced:
            return symbolic(value) if value is UNKNOWN else value
        shape = list(value.shape)
        steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        sizes, strides = mapped(self.shown, (shape, steps))
        made = torch.Tensor._make_wrapper_subclass(
            StandIn, sizes, strides, dtype=value.dtype, device=current().device()
        )
        made.traced = value
        return made

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, operator.overloadpacket.__name__
        is_write = name.endswith("_") and not name.endswith("__")
        pure = functional(operator) if is_write else operator
        kind = None if torch.Tag.inplace_view in operator.tags else kind_of(pure)
        has_ours = any(isinstance(x, (StandIn, *SYMBOLIC)) for x in leaves_of((args, kwargs)))
        if not has_ours and kind is not Kind.CONSTANT:
            return operator(*args, **kwargs)
        if kind is None:
            with self:
                return decomposed(operator, args, kwargs)

        device = kwargs.get("device")
        require(
            device is None or kind is Kind.CONSTANT or device.type == current().device().type,
            "another device",
        )
        values, options = mapped(traced_of, (args, kwargs))
        expected = example_of(operator, values, options)
        if is_write:
            self.has_written = True
            return write_to(args[0], pure, values, options)
        result = result_of(operator, kind, values, options, expected)
        for ours, theirs in zip(leaves_of(result), leaves_of(expected), strict=False):
            is_compared = (
                ours is not None
                and theirs is not None
                and all(n is not UNKNOWN for n in ours.shape)
            )
            if is_compared and (ours.dtype, [*map(hint, ours.shape)]) != (
                theirs.dtype,
                [*theirs.shape],
            ):
                raise Unsupported(f"ixjit's {operator} would give {ours}")
        # What only PyTorch's own backward pass would read.
        return mapped(lambda y: torch.empty(0) if y is None else self.shown(y), result)


def functional(operator: Any) -> Any:
    """The twin of one that writes to its first argument, or None."""
    name, overload = operator.overloadpacket.__name__[:-1], operator._overloadname
    overload = f"Tensor_{overload}" if name == "pow" else overload
    return getattr(getattr(aten, name, None), overload, None)


def decomposed(operator: Any, args: Any, kwargs: Any) -> Any:
    if operator is aten._local_scalar_dense.default:
        return args[0].traced.item()
    packet = operator.overloadpacket
    if packet.__name__ in DECOMPOSED and operator in torch._decomp.decomposition_table:
        return torch._decomp.decomposition_table[operator](*args, **kwargs)
    result = operator.decompose(*args, **kwargs)
    require(result is not NotImplemented, f"ixjit has no {packet}")
    return result


def traced_of(value: Any) -> Any:
    if isinstance(value, StandIn):
        return value.traced
    if isinstance(value, torch.Tensor):
        return current().traced_constant(value)
    return unwrapped(value)


def empty_like(x: Any) -> Any:
    return torch.empty([hint(supposed(n)) for n in x.shape], dtype=x.dtype, device="meta")


def example_of(operator: Any, args: Any, kwargs: Any) -> Any:
    """PyTorch's result without its data, or its error. None if its shape depends on data."""
    if torch.Tag.dynamic_output_shape in operator.tags:
        return None

    def example(value: Any) -> Any:
        return empty_like(value) if type(value) is Traced else hint(supposed(value))

    is_placed = any(each.name == "device" for each in operator._schema.arguments)
    args, kwargs = mapped(example, (args, kwargs))
    return operator(*args, **kwargs | ({"device": "meta"} if is_placed else {}))


def operand_of(value: Any) -> Any:
    return Operand(value, empty_like(value), value.shape) if type(value) is Traced else value


def sign_of(operator: Any, args: Any, kwargs: Any) -> str | None:
    name = operator.overloadpacket.__name__
    if name == "div" and kwargs == {"rounding_mode": "floor"}:
        return "//"
    if name == "div" and type(args[0]) is not Traced:  # unlike `/`, it rounds the number first
        require(args[1].dtype.itemsize != 2, "a number over 16-bit elements; write it with /")
    return SIGNS.get(name) if len(args) == 2 and not kwargs else None


def view_of(name: str, args: Any, term: Term) -> Traced:
    """For the views that no subscript or method of a traced value gives."""
    x = args[0]
    if name == "detach":
        return view_by(x, term, lambda base, new: ix._differentiated_as(new, base))
    if name != "diagonal":
        return read_only(name, x, term)

    def put(base: Any, new: Any) -> Term:
        positions = computed(ix.arange(x.numel()).reshape(list(x.shape)), DIALECT)
        flat = ix.update(ix.reshape(base, -1), diagonal(positions, *args[1:]), new, unique=True)
        return flat.reshape(list(x.shape))

    return view_by(x, term, put)


def result_of(operator: Any, kind: Kind, args: Any, kwargs: Any, expected: Any) -> Any:
    tensors = [x for x in leaves_of(args) if type(x) is Traced]
    if sign := sign_of(operator, args, kwargs):
        return tensors[0]._combine(sign, *args)
    dtype = next((y.dtype for y in leaves_of(expected) if y is not None), None)
    name = operator.overloadpacket.__name__
    if kind is Kind.VIEW:
        view = translate(operator, args, kwargs, dtype)
        return view_of(name, args, view) if isinstance(view, Term) else view
    operands, options = mapped(operand_of, (args, kwargs))
    term = translate(operator, operands, options, dtype, current().is_recorded)
    memory_format = kwargs.get("memory_format") or torch.preserve_format
    like = None
    if memory_format is torch.contiguous_format or (kind is Kind.CONSTANT and "like" not in name):
        like = []
    elif memory_format is torch.preserve_format and (
        kind in (Kind.VALUE, Kind.CONSTANT) or name == "clone"
    ):
        like = tensors
    return computed(term, DIALECT, like)


def write_to(target: Any, operator: Any, args: Any, kwargs: Any) -> Any:
    require(isinstance(target, StandIn), "a write to a tensor that is no argument")
    x = target.traced
    sign = sign_of(operator, args, kwargs)
    if sign in ("+", "-", "*", "/", "//", "%"):
        x._augment(sign, args[1])
        return target
    expected = example_of(operator, args, kwargs)
    value = result_of(operator, kind_of(operator) or Kind.VALUE, args, kwargs, expected)
    write(x, ix.astype(value, dtype_of(x.dtype)))
    return target
