"""The table of other libraries' names in docs/operations.md: each does what ours does."""

import re
from pathlib import Path

import numpy as np
import pytest

import ixjit

OPERANDS = {
    "x": np.arange(12, dtype=np.float32).reshape(3, 4),
    "v": -np.arange(8, dtype=np.float32).reshape(2, 4),
    "i": np.array([2, 0]),
    "twice": np.array([1, 1]),
    "line": np.array([[2], [0], [1]]),
    "ends": np.array([0, 1, 3]),
    "keys": np.array([1, 0, 1]),
    "corner": np.array([[2, 0], [1, 2]]),
    "m": np.arange(12).reshape(3, 4) % 5 == 0,
}

# Ours, then the calls that the table names. `L` is the library, and `F` its nn.functional.
NUMPY = {
    "copy(x.T)": ["L.ascontiguousarray(x.T)"],
    "transpose(x, [1, 0])": ["L.transpose(x, [1, 0])"],
    "swapaxes(x, 0, 1)": ["L.swapaxes(x, 0, 1)"],
    "reshape(x, [1, 3, 4])": ["L.reshape(x, [1, 3, 4])", "L.expand_dims(x, 0)"],
    "reshape(line, [3])": ["L.squeeze(line)"],
    "roll(flip(x, 1), 1, 0)": ["L.roll(L.flip(x, 1), 1, 0)"],
    "broadcast_to(line, [3, 2])": ["L.broadcast_to(line, [3, 2])"],
    "tile(x, [1, 2])": ["L.tile(x, [1, 2])"],
    "repeat(x, 2, 1)": ["L.repeat(x, 2, 1)"],
    "sliding_window_view(x, 2, 1)": ["L.lib.stride_tricks.sliding_window_view(x, 2, 1)"],
    "concat([x, v])": ["L.concatenate([x, v])"],
    "stack([x, x], 1)": ["L.stack([x, x], 1)"],
    "split(x, [1, 3], 1)[1]": ["L.split(x, [1], 1)[1]"],
    "pad(x, [[0, 1], [2, 0]])": ["L.pad(x, [[0, 1], [2, 0]])"],
    "full([3], 7, 'i64') + arange(3)": ["L.full([3], 7) + L.arange(3)"],
    "take(x, i, 1)": ["L.take(x, i, 1)"],
    "take_along_axis(x, line, 1)": ["L.take_along_axis(x, line, 1)"],
    "update(x, twice, v, reduce='add')": ["L.add.at(x, twice, v) or x"],
    "index_reduce(x, i, -1, None)": ["L.put(x, i, -1) or x"],
    "put_along_axis(x, line, -1, 1)": ["L.put_along_axis(x, line, -1, 1) or x"],
    "x[m]": ["L.compress(m.ravel(), x)"],
    "nonzero(m)[1]": ["L.nonzero(m)[1]"],
    "where(m, x, -x)": ["L.where(m, x, -x)"],
    "astype(x, 'i32')": ["x.astype('int32')"],
    "segment_reduce(x, ends)": ["L.add.reduceat(x, ends[:-1])"],
    "group_by(keys, 2)[0]": ["L.argsort(keys, kind='stable')"],
    "group_by(keys, 2)[1][1:]": ["L.bincount(keys).cumsum()"],
    "searchsorted(ends, i)": ["L.searchsorted(ends, i)"],
    "bitcast(x, 'i16')": ["x.view('int16')"],
}
TORCH = {
    "copy(x.T)": ["x.T.contiguous()", "x.T.clone()"],
    "transpose(x, [1, 0])": ["x.permute(1, 0)"],
    "swapaxes(x, 0, 1)": ["x.transpose(0, 1)"],
    "reshape(x, [12])": ["x.reshape(12)", "x.view(12)", "x.flatten()"],
    "roll(flip(x, 1), 1, 0)": ["x.flip(1).roll(1, 0)"],
    "broadcast_to(line, [3, 2])": ["line.expand(3, 2)"],
    "tile(x, [1, 2])": ["x.repeat(1, 2)", "x.tile(1, 2)"],
    "repeat(x, 2, 1)": ["x.repeat_interleave(2, 1)"],
    "slice(x, axes=[1], starts=[1], ends=[3])": ["x.narrow(1, 1, 2)"],
    "slice(x, axes=[1], starts=[1], ends=[2], decrease_axes=[1])": ["x.select(1, 1)"],
    "sliding_window_view(x, 2, 1)": ["x.unfold(1, 2, 1)"],
    "concat([x, v])": ["L.cat([x, v])"],
    "stack([x, x], 1)": ["L.stack([x, x], 1)"],
    "split(x, 4, 1)[1]": ["x.split(1, 1)[1]", "x.chunk(4, 1)[1]"],
    "pad(x, [[0, 1], [2, 0]])": ["F.pad(x, [2, 0, 0, 1])"],
    "pad(x, [[0, 0], [2, 1]], 'edge')": ["F.pad(x, [2, 1], 'replicate')"],
    "pad(x, [[0, 0], [2, 1]], 'wrap')": ["F.pad(x, [2, 1], 'circular')"],
    "full([3], 7, 'i64') + arange(3)": ["L.full([3], 7) + L.arange(3)"],
    "take(x, i, 0)": ["x.index_select(0, i)", "F.embedding(i, x)"],
    "take(x, i)": ["x.take(i)"],
    "take_along_axis(x, line.T, 1)": ["x.take_along_dim(line.T, 1)"],
    "take_along_axis(x, corner, 1, broadcast=False)": ["x.gather(1, corner)"],
    "update(x, i, v)": ["x.index_put([i], v)"],
    "update(x, m, -1)": ["x.masked_fill(m, -1)"],
    "update(x, s_[1:], v)": ["x.slice_scatter(v, 0, 1)"],
    "index_reduce(x, i, v, 0)": ["x.index_copy(0, i, v)"],
    "index_reduce(x, i, -1, 0)": ["x.index_fill(0, i, -1)"],
    "index_reduce(x, twice, v, 0, reduce='add')": ["x.index_add(0, twice, v)"],
    "index_reduce(x, twice, v, 0, reduce='mul')": ["x.index_reduce(0, twice, v, 'prod')"],
    "put_along_axis(x, corner, v, 1, broadcast=False)": ["x.scatter(1, corner, v)"],
    "put_along_axis(x, corner, v, 1, reduce='add', broadcast=False)": [
        "x.scatter_add(1, corner, v)",
        "x.scatter_reduce(1, corner, v, 'sum')",
    ],
    "x[m]": ["x.masked_select(m)"],
    "nonzero(m)[1]": ["m.nonzero(as_tuple=True)[1]"],
    "where(m, x, -x)": ["L.where(m, x, -x)"],
    "astype(x, 'i32')": ["x.to(L.int32)"],
    "segment_reduce(x, ends)": ["L.segment_reduce(x, 'sum', offsets=ends)"],
    "segment_reduce(x[keys], ends)": ["F.embedding_bag(keys, x, ends[:-1], mode='sum')"],
    "segment_pad(x, ends, 2)": [
        "L.nn.utils.rnn.pad_sequence([x[:1], x[1:]], batch_first=True)",
        "L.nested.nested_tensor_from_jagged(x, ends, max_seqlen=2).to_padded_tensor(0.0)",
    ],
    "group_by(keys, 2)[0]": ["keys.argsort(stable=True)"],
    "group_by(keys, 2)[1][1:]": ["keys.bincount().cumsum(0)"],
    "searchsorted(ends, i)": ["L.searchsorted(ends, i)", "L.bucketize(i, ends)"],
    "bitcast(x, 'i16')": ["x.view(L.int16)"],
    "stop_gradient(x)": ["x.detach()"],
}
PADDLE = {
    "copy(x.T)": ["L.assign(x.T)", "x.T.contiguous()"],
    "transpose(x, [1, 0])": ["L.transpose(x, [1, 0])"],
    "swapaxes(x, 0, 1)": ["L.swapaxes(x, 0, 1)"],
    "reshape(x, [12])": ["L.reshape(x, [12])"],
    "roll(flip(x, 1), 1, 0)": ["L.roll(L.flip(x, 1), 1, 0)"],
    "broadcast_to(line, [3, 2])": ["L.expand(line, [3, 2])"],
    "tile(x, [1, 2])": ["L.tile(x, [1, 2])"],
    "repeat(x, 2, 1)": ["L.repeat_interleave(x, 2, 1)"],
    "slice(x, axes=[1], starts=[1], ends=[3])": ["L.slice(x, [1], [1], [3])"],
    "slice(x, axes=[1], starts=[1], ends=[4], steps=[2])": [
        "L.strided_slice(x, [1], [1], [4], [2])"
    ],
    "sliding_window_view(x, 2, 1)": ["x.unfold(1, 2, 1)"],
    "concat([x, v])": ["L.concat([x, v])"],
    "stack([x, x], 1)": ["L.stack([x, x], 1)"],
    "split(x, [1, -1], 1)[1]": ["L.split(x, [1, -1], 1)[1]"],
    "pad(x, [[0, 1], [2, 0]])": ["F.pad(x, [0, 1, 2, 0])"],
    "full([3], 7, 'i64') + arange(3)": ["L.full([3], 7, 'int64') + L.arange(3)"],
    "take(x, i, 1)": ["L.gather(x, i, 1)", "L.index_select(x, i, 1)"],
    "take_along_axis(x, line, 1)": ["L.take_along_axis(x, line, 1)", "L.index_sample(x, line)"],
    "gather_nd(x, corner)": ["L.gather_nd(x, corner)"],
    "update(x, i, v)": ["L.index_put(x, (i,), v)"],
    "update(x, m, -1)": ["L.masked_fill(x, m, -1)"],
    "index_reduce(x, i, v, 0)": ["L.scatter(x, i, v)"],
    "index_reduce(x, twice, v, 0, reduce='add')": ["L.index_add(x, twice, 0, v)"],
    "put_along_axis(x, line, -1, 1)": ["L.put_along_axis(x, line, -1.0, 1)"],
    "scatter_nd(x, corner, v[0, 2:], reduce='add')": ["L.scatter_nd_add(x, corner, v[0, 2:])"],
    "x[m]": ["L.masked_select(x, m)"],
    "nonzero(m)[1]": ["L.nonzero(m, as_tuple=True)[1]"],
    "where(m, x, -x)": ["L.where(m, x, -x)"],
    "astype(x, 'i32')": ["L.cast(x, 'int32')"],
    "segment_reduce(x, ends)": ["L.geometric.segment_sum(x, L.to_tensor([0, 1, 1]))"],
    "group_by(keys, 2)[0]": ["L.argsort(keys, stable=True)"],
    "group_by(keys, 2)[1][1:]": ["L.bincount(keys).cumsum(0)"],
    "searchsorted(ends, i)": ["L.searchsorted(ends, i)"],
    "bitcast(x, 'i16')": ["x.view('int16')"],
    "stop_gradient(x)": ["x.detach()"],
}


def names_in_column(column):
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    rows = re.findall(r"^\| `.*", manual.partition("## From other libraries")[2], re.MULTILINE)
    return set(re.findall(r"`([\w.]+)`", " ".join(row.split("|")[column] for row in rows)))


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize(
    ("name", "column", "wrap", "table"),
    [
        ("numpy", 2, "array", NUMPY),
        ("torch", 3, "tensor", TORCH),
        ("paddle", 4, "to_tensor", PADDLE),
    ],
    ids=["numpy", "torch", "paddle"],
)
def test_another_librarys_name_does_what_ours_does(name, column, wrap, table):
    library = pytest.importorskip(name)
    scope = {"L": library, "F": None if library is np else library.nn.functional}
    for ours, calls in table.items():
        used = {
            key: array for key, array in OPERANDS.items() if re.search(rf"\b{key}\b(?!=)", ours)
        }
        expected = ixjit.jit(ours)(**used)
        for call in calls:
            operands = {key: getattr(library, wrap)(array) for key, array in used.items()}
            theirs = np.asarray(eval(call, scope, operands))
            np.testing.assert_array_equal(theirs, expected, err_msg=call, strict=True)

    tried = " ".join(call for calls in table.values() for call in calls)
    listed = {each.removeprefix("Tensor.") for each in names_in_column(column)}
    assert len(listed) > 20
    assert {each for each in listed if not re.search(rf"\b{each}\b", tried)} == set()
