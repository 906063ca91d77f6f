"""Pads ragged sequences, given as values and offsets (Paddle's LoD), into a batch: one kernel.

Sequence k is values[offsets[k]:offsets[k + 1]]. The index of each row is computed on the way, and
is -1 past the end of its sequence, where mode='skip' reads the fill.
"""

from typing import Any

import numpy as np
from timing import compare

import ixjit

SEQUENCES, LONGEST = 256, 128


@ixjit.jit
def padded(values: Any, offsets: Any) -> Any:
    rows = offsets[:-1, None] + ixjit.arange(LONGEST)
    rows = ixjit.where(rows < offsets[1:, None], rows, -1)
    return ixjit.take(values, rows, axis=0, mode="skip", fill=0)


def padded_in_numpy(values: Any, offsets: Any) -> Any:
    batch = np.zeros((SEQUENCES, LONGEST, *values.shape[1:]), values.dtype)
    for k in range(SEQUENCES):
        batch[k, : offsets[k + 1] - offsets[k]] = values[offsets[k] : offsets[k + 1]]
    return batch


def main() -> None:
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *random.integers(0, LONGEST + 1, SEQUENCES)])
    tokens = random.integers(1, 50_000, offsets[-1], np.int32)
    features = random.random((offsets[-1], 128), np.float32)
    compare("tokens", padded, padded_in_numpy, tokens, offsets)
    compare("rows of 128 features", padded, padded_in_numpy, features, offsets)


if __name__ == "__main__":
    main()
