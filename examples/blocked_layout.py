"""Slices a tensor in oneDNN's nChw8c or nChw16c layout, into a plain or a blocked result.

A blocked tensor is [N, C / block, H, W, block]. Unblocking it, slicing it and blocking it again is
a chain like any other, so it is one kernel, also where a slice of channels cuts through blocks.
"""

from functools import partial
from typing import Any

import numpy as np
from timing import compare

import ixjit

SLICES = {
    "[1:7]": np.s_[1:7],
    "[:, 16:48]": np.s_[:, 16:48],
    "[:, 3:45]": np.s_[:, 3:45],
    "[:, :, 4:52]": np.s_[:, :, 4:52],
    "[..., ::2]": np.s_[..., ::2],
}


# `xp` is ixjit or NumPy: the same words serve both.
def to_plain(xp: Any, x: Any) -> Any:
    n, blocks, h, w, block = x.shape
    return xp.reshape(xp.transpose(x, (0, 1, 4, 2, 3)), (n, blocks * block, h, w))


def to_blocked(xp: Any, x: Any, block: int) -> Any:
    """The last block is filled up with zeros."""
    n, channels, h, w = x.shape
    if channels % block != 0:
        x = xp.pad(x, ((0, 0), (0, -channels % block), (0, 0), (0, 0)))
    return xp.transpose(xp.reshape(x, (n, -1, block, h, w)), (0, 1, 3, 4, 2))


def sliced(xp: Any, key: Any, stays_blocked: bool, x: Any) -> Any:
    part = to_plain(xp, x)[key]
    return to_blocked(xp, part, x.shape[-1]) if stays_blocked else part


def sliced_in_numpy(key: Any, stays_blocked: bool, x: Any) -> Any:
    return np.ascontiguousarray(sliced(np, key, stays_blocked, x))


def main() -> None:
    images = np.random.default_rng(0).random((8, 64, 56, 56), np.float32)
    for block in (8, 16):
        x = np.ascontiguousarray(to_blocked(np, images, block))
        for name, key in SLICES.items():
            for stays_blocked in (False, True):
                compare(
                    f"nChw{block}c{name} to {'blocked' if stays_blocked else 'plain'}",
                    ixjit.jit(partial(sliced, ixjit, key, stays_blocked)),
                    partial(sliced_in_numpy, key, stays_blocked),
                    x,
                )


if __name__ == "__main__":
    main()
