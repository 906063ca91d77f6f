"""Loads augmented batches in a DataLoader: pad, random crop, random flip, then normalise.

Workers send bytes, a quarter the size of floats, and the training process normalises them. PyTorch
transforms each image in turn and stacks them. ixjit makes a batch with one kernel: indexing the
windows of the padded images picks a corner for each, and neither windows nor padding are stored.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from timing import race
from torch.utils.data import DataLoader

import ixjit

BATCH, MARGIN, WORKERS = 64, 16, 2
MEAN = torch.tensor([124.0, 116.0, 104.0])[:, None, None]
DEVIATION = torch.tensor([58.0, 57.0, 57.0])[:, None, None]


@ixjit.jit
def augment(images: Any, picks: Any, corners: Any, flips: Any) -> Any:
    padded = ixjit.pad(images, ((0, 0), (0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)))
    windows = ixjit.sliding_window_view(padded, images.shape[2:], axis=(2, 3))
    crops = windows[picks, :, corners[:, 0], corners[:, 1]]
    return ixjit.where(flips[:, None, None, None], crops[..., ::-1], crops)


normalise = ixjit.jit("(astype(batch, 'f32') - mean) / deviation")


def normalise_in_torch(batch: Any, mean: Any, deviation: Any) -> Any:
    return batch.float().sub_(mean).div_(deviation)


class Images:
    """Bytes in [count, 3, height, width]. An epoch's random choices are drawn beforehand."""

    def __init__(self, count: int, size: int) -> None:
        self.images = torch.randint(256, (count, 3, size, size), dtype=torch.uint8)
        self.corners = torch.randint(2 * MARGIN + 1, (count, 2))
        self.flips = torch.rand(count) < 0.5

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, pick: int) -> torch.Tensor:
        """One image, in PyTorch."""
        height, width = self.images.shape[2:]
        top, left = self.corners[pick].tolist()
        crop = F.pad(self.images[pick], [MARGIN] * 4)[:, top : top + height, left : left + width]
        return crop.flip(2) if self.flips[pick] else crop

    def batch(self, picks: list[int]) -> Any:
        """A whole batch, in ixjit."""
        return augment(self.images, torch.tensor(picks), self.corners[picks], self.flips[picks])


def epoch(finish: Callable[..., Any], dataset: Any, **options: Any) -> list[torch.Tensor]:
    """In place of a model's output, the sum of each column of each image."""
    order = torch.Generator().manual_seed(0)
    loader = DataLoader(dataset, BATCH, True, num_workers=WORKERS, generator=order, **options)
    return [finish(batch, MEAN, DEVIATION).sum(2) for batch in loader]


def main(count: int = 4096, size: int = 224) -> None:
    torch.manual_seed(0)
    images = Images(count, size)
    race(
        torch.testing.assert_close,
        {
            "ixjit": partial(epoch, normalise, range(count), collate_fn=images.batch),
            "PyTorch": partial(epoch, normalise_in_torch, images),
        },
    )


if __name__ == "__main__":
    main()
