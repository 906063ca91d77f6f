"""Pads a batch of images, then gives each its own crop and, for some, a flip: one kernel.

Neither the padded batch nor its windows are ever stored. Indexing the windows picks a corner for
each image, and the kernel copies rows from there.
"""

from typing import Any

import numpy as np
from timing import compare

import ixjit

BATCH, SIZE, MARGIN = 64, 224, 16
WIDTHS = ((0, 0), (0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN))


@ixjit.jit
def crop_and_flip(padded: Any, top: Any, left: Any, flips: Any) -> Any:
    windows = ixjit.sliding_window_view(padded, (SIZE, SIZE), axis=(2, 3))
    crops = windows[ixjit.arange(BATCH), :, top, left]
    return ixjit.where(flips[:, None, None, None], crops[..., ::-1], crops)


@ixjit.jit
def pad_crop_and_flip(images: Any, top: Any, left: Any, flips: Any) -> Any:
    return crop_and_flip(ixjit.pad(images, WIDTHS), top, left, flips)


def crop_and_flip_in_numpy(padded: Any, top: Any, left: Any, flips: Any) -> Any:
    crops = np.empty((BATCH, 3, SIZE, SIZE), padded.dtype)
    for k in range(BATCH):
        crop = padded[k, :, top[k] : top[k] + SIZE, left[k] : left[k] + SIZE]
        crops[k] = crop[..., ::-1] if flips[k] else crop
    return crops


def pad_crop_and_flip_in_numpy(images: Any, top: Any, left: Any, flips: Any) -> Any:
    return crop_and_flip_in_numpy(np.pad(images, WIDTHS), top, left, flips)


def main() -> None:
    random = np.random.default_rng(0)
    top, left = random.integers(0, 2 * MARGIN + 1, (2, BATCH))
    flips = random.random(BATCH) < 0.5
    pixels = random.integers(0, 256, (BATCH, 3, SIZE, SIZE), np.uint8)
    for images in (pixels, pixels.astype(np.float32)):
        choices = (top, left, flips)
        name = f"crop and flip, {images.dtype}"
        compare(name, crop_and_flip, crop_and_flip_in_numpy, np.pad(images, WIDTHS), *choices)
        compare(f"pad, {name}", pad_crop_and_flip, pad_crop_and_flip_in_numpy, images, *choices)


if __name__ == "__main__":
    main()
