"""Writes Paddle's operations on LoD tensors, which are batches of sequences laid end to end.

A LoD is a list of offsets, so each operation is a line or two of ixjit on a plain tensor and those
offsets. Paddle 3 has dropped slice, concat and pad, which NumPy defines here. It still has kernels
for pool, expand and softmax, though its public API reaches them only from a static graph.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle import _legacy_C_ops as kernels
from timing import race

import ixjit

WIDTH, LONGEST, PADDED = 32, 60, 48


@ixjit.jit
def sequence_slice(x: Any, offsets: Any, skip: Any, length: Any) -> Any:
    """Cuts the rows into wanted runs and the gaps between them, and takes every other one."""
    start = offsets[:-1] + skip
    cuts = ixjit.stack([start, start + length], 1).reshape([-1])
    return ixjit.segment_take(x, cuts, 2 * ixjit.arange(len(start)))


@ixjit.jit
def sequence_concat(x: Any, x_offsets: Any, y: Any, y_offsets: Any) -> Any:
    """Takes a sequence of each batch in turn, so that each pair lies together."""
    both = ixjit.concat([x_offsets[:-1], y_offsets + len(x)])
    turns = ixjit.arange(len(both) - 1).reshape([2, -1]).T.reshape([-1])
    rows, _ = ixjit.segment_take(ixjit.concat([x, y]), both, turns, size=len(x) + len(y))
    return rows, x_offsets + y_offsets


@ixjit.jit
def sequence_expand(x: Any, offsets: Any) -> Any:
    return ixjit.repeat(x, offsets[1:] - offsets[:-1], axis=0)


def slice_in_numpy(x: Any, offsets: Any, skip: Any, length: Any) -> tuple[Any, Any]:
    parts = np.split(x, offsets[1:-1])
    rows = [part[s : s + n] for part, s, n in zip(parts, skip, length, strict=True)]
    return np.concatenate(rows), np.cumsum([0, *map(len, rows)])


def concat_in_numpy(x: Any, x_offsets: Any, y: Any, y_offsets: Any) -> tuple[Any, Any]:
    pairs = zip(np.split(x, x_offsets[1:-1]), np.split(y, y_offsets[1:-1]), strict=True)
    return np.concatenate([part for pair in pairs for part in pair]), x_offsets + y_offsets


def pad_in_numpy(x: Any, offsets: Any) -> Any:
    padded = np.zeros((len(offsets) - 1, PADDED, WIDTH), x.dtype)
    for row, part in zip(padded, np.split(x, offsets[1:-1]), strict=True):
        row[: len(part)] = part[:PADDED]
    return padded


def random_batch(count: int, width: int) -> tuple[Any, Any]:
    """A tensor that carries a LoD, for Paddle's kernels, and the same offsets for ixjit."""
    lengths = paddle.randint(1, LONGEST, [count]).tolist()
    rows = paddle.randn([sum(lengths), width]).numpy()
    batch = paddle.base.create_lod_tensor(rows, [lengths], paddle.CPUPlace())
    return paddle.to_tensor(batch), paddle.to_tensor(batch.lod()[0])


def check(result: Any, expected: Any) -> None:
    if isinstance(result, tuple):  # rows and their offsets
        np.testing.assert_array_equal(result[1].numpy(), expected[1])
        result, expected = result[0], expected[0]
    np.testing.assert_allclose(result.numpy(), np.asarray(expected), rtol=1e-4, atol=1e-5)


def main(count: int = 8_000) -> None:
    paddle.set_device("cpu")
    paddle.seed(0)
    x, offsets = random_batch(count, WIDTH)
    lengths = offsets.diff()
    pad = partial(ixjit.segment_pad, length=PADDED)
    dropped: list[tuple[str, Callable[..., Any], Callable[..., Any], list[Any]]] = [
        ("slice", sequence_slice, slice_in_numpy, [x, offsets, lengths // 4, lengths // 2]),
        ("concat", sequence_concat, concat_in_numpy, [x, offsets, *random_batch(count, WIDTH)]),
        ("pad", pad, pad_in_numpy, [x, offsets]),
    ]
    for name, ours, in_numpy, operands in dropped:
        print(f"sequence_{name}")
        arrays = [operand.numpy() for operand in operands]
        race(check, {"ixjit": partial(ours, *operands), "NumPy": partial(in_numpy, *arrays)})

    summaries = paddle.randn([count, WIDTH])
    scores, score_offsets = random_batch(count, 1)
    kept = {
        "pool": (
            lambda: ixjit.segment_reduce(x, offsets, "mean"),
            lambda: kernels.sequence_pool(x, "pooltype", "AVERAGE")[0],
        ),
        "expand": (
            lambda: sequence_expand(summaries, offsets),
            lambda: kernels.sequence_expand(summaries, x, "ref_level", 0),
        ),
        "softmax": (
            lambda: ixjit.segment_softmax(scores, score_offsets),
            lambda: kernels.sequence_softmax(scores),
        ),
    }
    for name, (in_ixjit, in_paddle) in kept.items():
        print(f"sequence_{name}")
        race(check, {"ixjit": in_ixjit, "Paddle": in_paddle})


if __name__ == "__main__":
    main()
