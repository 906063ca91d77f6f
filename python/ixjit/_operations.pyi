import builtins
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Protocol, SupportsIndex, TypeAlias

from typing_extensions import Buffer

from ._traced import Traced

class _SupportsDLPack(Protocol):
    def __dlpack_device__(self, /) -> tuple[Any, int]: ...

_Tensor: TypeAlias = Traced | _SupportsDLPack | Buffer
_Setting: TypeAlias = SupportsIndex | _Tensor | Sequence[_Setting] | None
_Key: TypeAlias = _Setting | builtins.slice | EllipsisType | tuple[_Key, ...]
_DType: TypeAlias = object  # a name such as "f32", or any library's dtype
_Out: TypeAlias = _Tensor | Sequence[_Tensor | None] | None

__all__ = [
    "abs",
    "all",
    "amax",
    "amin",
    "any",
    "arange",
    "astype",
    "bitcast",
    "broadcast_to",
    "ceil",
    "clip",
    "compact",
    "concat",
    "concat_grad",
    "copy",
    "cumsum",
    "exp",
    "flip",
    "floor",
    "full",
    "gather_nd",
    "getitem",
    "getitem_grad",
    "group_by",
    "index_reduce",
    "log",
    "maximum",
    "mean",
    "minimum",
    "nonzero",
    "pad",
    "prod",
    "put_along_axis",
    "put_along_axis_grad",
    "repeat",
    "reshape",
    "roll",
    "round",
    "scatter_nd",
    "searchsorted",
    "segment_ids",
    "segment_pad",
    "segment_reduce",
    "segment_softmax",
    "segment_take",
    "segment_unpad",
    "slice",
    "slice_grad",
    "sliding_window_view",
    "split",
    "sqrt",
    "stack",
    "stop_gradient",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tile",
    "transpose",
    "update",
    "vjp",
    "where",
]

def copy(x: _Tensor, *, out: _Out = None) -> Any: ...
def transpose(x: _Tensor, axes: _Setting = None, *, out: _Out = None) -> Any: ...
def swapaxes(x: _Tensor, a: _Setting, b: _Setting, *, out: _Out = None) -> Any: ...
def reshape(x: _Tensor, shape: _Setting, *, out: _Out = None) -> Any: ...
def flip(x: _Tensor, axis: _Setting = None, *, out: _Out = None) -> Any: ...
def roll(x: _Tensor, shift: _Setting, axis: _Setting = None, *, out: _Out = None) -> Any: ...
def broadcast_to(x: _Tensor, shape: _Setting, *, out: _Out = None) -> Any: ...
def tile(x: _Tensor, reps: _Setting, *, out: _Out = None) -> Any: ...
def repeat(
    x: _Tensor,
    repeats: _Setting,
    axis: _Setting = None,
    size: _Setting = None,
    fill: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def slice(
    x: _Tensor | Sequence[_Tensor],
    *,
    starts: _Setting,
    ends: _Setting,
    axes: _Setting = None,
    steps: _Setting = None,
    decrease_axes: _Setting = (),
    out: _Out = None,
) -> Any: ...
def sliding_window_view(
    x: _Tensor, window_shape: _Setting, axis: _Setting = None, *, out: _Out = None
) -> Any: ...
def concat(xs: _Tensor | Sequence[_Tensor], axis: _Setting = 0, *, out: _Out = None) -> Any: ...
def stack(xs: _Tensor | Sequence[_Tensor], axis: _Setting = 0, *, out: _Out = None) -> Any: ...
def full(shape: _Setting, value: _Tensor | complex, dtype: _DType, *, out: _Out = None) -> Any: ...
def arange(n: _Setting, dtype: _DType = "i64", *, out: _Out = None) -> Any: ...
def split(x: _Tensor, sizes: _Setting, axis: _Setting = 0, *, out: _Out = None) -> Any: ...
def pad(
    x: _Tensor,
    widths: _Setting,
    mode: str = "constant",
    value: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def getitem(
    x: _Tensor,
    key: _Key,
    *,
    mode: str = "raise",
    fill: _Tensor | complex = 0,
    integers_first: bool = False,
    out: _Out = None,
) -> Any: ...
def take(
    x: _Tensor,
    i: _Tensor | _Setting,
    axis: _Setting = None,
    *,
    mode: str = "raise",
    fill: _Tensor | complex = 0,
    out: _Out = None,
) -> Any: ...
def take_along_axis(
    x: _Tensor,
    i: _Tensor | _Setting,
    axis: _Setting,
    *,
    broadcast: bool = True,
    mode: str = "raise",
    fill: _Tensor | complex = 0,
    out: _Out = None,
) -> Any: ...
def gather_nd(
    x: _Tensor,
    i: _Tensor | _Setting,
    batch_dims: _Setting = 0,
    *,
    mode: str = "raise",
    fill: _Tensor | complex = 0,
    out: _Out = None,
) -> Any: ...
def update(
    x: _Tensor,
    key: _Key,
    values: _Tensor | complex,
    *,
    reduce: str = "assign",
    include_self: bool = True,
    mode: str = "raise",
    unique: bool = False,
    integers_first: bool = False,
    out: _Out = None,
) -> Any: ...
def index_reduce(
    x: _Tensor,
    i: _Tensor | _Setting,
    values: _Tensor | complex,
    axis: _Setting,
    *,
    reduce: str = "assign",
    include_self: bool = True,
    mode: str = "raise",
    unique: bool = False,
    out: _Out = None,
) -> Any: ...
def put_along_axis(
    x: _Tensor,
    i: _Tensor | _Setting,
    values: _Tensor | complex,
    axis: _Setting,
    *,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
    mode: str = "raise",
    unique: bool = False,
    out: _Out = None,
) -> Any: ...
def scatter_nd(
    x: _Tensor,
    i: _Tensor | _Setting,
    values: _Tensor | complex,
    *,
    reduce: str = "assign",
    include_self: bool = True,
    mode: str = "raise",
    unique: bool = False,
    out: _Out = None,
) -> Any: ...
def nonzero(m: _Tensor, *, out: _Out = None) -> Any: ...
def where(m: _Tensor, a: _Tensor | complex, b: _Tensor | complex, *, out: _Out = None) -> Any: ...
def compact(
    x: _Tensor, m: _Tensor, size: _Setting, *, fill: _Tensor | complex = 0, out: _Out = None
) -> Any: ...
def sum(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def prod(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def mean(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def amax(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def amin(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def any(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def all(x: _Tensor, axis: _Setting = None, keepdims: bool = False, *, out: _Out = None) -> Any: ...
def cumsum(
    x: _Tensor, axis: _Setting = None, include_initial: bool = False, *, out: _Out = None
) -> Any: ...
def segment_reduce(
    values: _Tensor,
    offsets: _Tensor | _Setting,
    reduce: str = "add",
    fill: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def segment_softmax(values: _Tensor, offsets: _Tensor | _Setting, *, out: _Out = None) -> Any: ...
def segment_ids(offsets: _Tensor | _Setting, size: _Setting, *, out: _Out = None) -> Any: ...
def segment_pad(
    values: _Tensor,
    offsets: _Tensor | _Setting,
    length: _Setting,
    fill: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def segment_unpad(
    x: _Tensor,
    offsets: _Tensor | _Setting,
    size: _Setting = None,
    fill: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def segment_take(
    values: _Tensor,
    offsets: _Tensor | _Setting,
    i: _Tensor | _Setting,
    size: _Setting = None,
    fill: _Tensor | complex = 0,
    *,
    out: _Out = None,
) -> Any: ...
def group_by(
    keys: _Tensor | _Setting, count: _Setting, mode: str = "raise", *, out: _Out = None
) -> Any: ...
def searchsorted(
    a: _Tensor, v: _Tensor | complex, side: str = "left", *, out: _Out = None
) -> Any: ...
def bitcast(x: _Tensor, dtype: _DType, *, out: _Out = None) -> Any: ...
def exp(x: _Tensor, *, out: _Out = None) -> Any: ...
def log(x: _Tensor, *, out: _Out = None) -> Any: ...
def sqrt(x: _Tensor, *, out: _Out = None) -> Any: ...
def abs(x: _Tensor, *, out: _Out = None) -> Any: ...
def floor(x: _Tensor, *, out: _Out = None) -> Any: ...
def ceil(x: _Tensor, *, out: _Out = None) -> Any: ...
def round(x: _Tensor, *, out: _Out = None) -> Any: ...
def clip(
    x: _Tensor,
    low: _Tensor | complex | None = None,
    high: _Tensor | complex | None = None,
    *,
    out: _Out = None,
) -> Any: ...
def astype(x: _Tensor, dtype: _DType, *, out: _Out = None) -> Any: ...
def minimum(a: _Tensor | complex, b: _Tensor | complex, *, out: _Out = None) -> Any: ...
def maximum(a: _Tensor | complex, b: _Tensor | complex, *, out: _Out = None) -> Any: ...
def slice_grad(
    g: _Tensor | Sequence[_Tensor],
    shape: _Setting,
    *,
    starts: _Setting,
    ends: _Setting,
    axes: _Setting = None,
    steps: _Setting = None,
    decrease_axes: _Setting = (),
    out: _Out = None,
) -> Any: ...
def getitem_grad(
    g: _Tensor,
    shape: _Setting,
    key: _Key,
    *,
    mode: str = "raise",
    integers_first: bool = False,
    out: _Out = None,
) -> Any: ...
def concat_grad(
    g: _Tensor,
    sizes: _Setting,
    axis: _Setting = 0,
    wanted: Sequence[bool] | None = None,
    *,
    out: _Out = None,
) -> Any: ...
def put_along_axis_grad(
    g: _Tensor,
    x: _Tensor,
    i: _Tensor | _Setting,
    values: _Tensor | complex,
    axis: _Setting,
    *,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
    mode: str = "raise",
    unique: bool = False,
    out: _Out = None,
) -> Any: ...
def stop_gradient(x: _Tensor, *, out: _Out = None) -> Any: ...
def vjp(
    y: _Tensor | Sequence[_Tensor],
    wrt: _Tensor | Sequence[_Tensor],
    g: _Tensor | Sequence[_Tensor],
    *,
    out: _Out = None,
) -> Any: ...
