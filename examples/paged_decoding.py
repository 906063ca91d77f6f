"""Decodes a batch of sequences, a token at a time, with keys and values in a paged cache.

A cache is [pages, PAGE, HEADS, WIDTH], and row b of a table lists the pages of sequence b. Each
step writes one slot for each sequence, and gathers all of its past for PyTorch's attention. The
length grows at every step, yet ixjit compiles only a few kernels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from timing import race

import ixjit

BATCH, LAYERS, HEADS, WIDTH, PAGE = 8, 2, 4, 64, 16
MODEL = HEADS * WIDTH


def extend_in_torch(cache: Any, table: Any, positions: Any, new: Any, length: int) -> Any:
    """Stores `new` at each sequence's position, and gives [BATCH, length, HEADS, WIDTH]."""
    cache[table[torch.arange(BATCH), positions // PAGE], positions % PAGE] = new
    pages = table[:, : (length + PAGE - 1) // PAGE]
    past = cache.index_select(0, pages.flatten()).view(BATCH, -1, HEADS, WIDTH)
    return past[:, :length]


@ixjit.jit
def store(cache: Any, table: Any, positions: Any, new: Any) -> Any:
    slots = ixjit.s_[table[ixjit.arange(BATCH), positions // PAGE], positions % PAGE]
    return ixjit.update(cache, slots, new)


@ixjit.jit
def gather(cache: Any, table: Any, length: int) -> Any:
    return cache[table].reshape(BATCH, -1, HEADS, WIDTH)[:, :length]


def extend(cache: Any, table: Any, positions: Any, new: Any, length: int) -> Any:
    store(cache, table, positions, new, out=cache)
    return gather(cache, table, length)


def decode(
    extend: Callable[..., Any], layers: list[Any], table: Any, prompts: Any, steps: int
) -> Any:
    """The last hidden state. Writing a slot comes before reading it, so runs may share a cache."""
    x = torch.ones(BATCH, MODEL)
    for step in range(steps):
        positions = prompts + step
        length = int(positions.max()) + 1
        visible = (torch.arange(length) <= positions[:, None])[:, None, None]
        for to_qkv, to_output, key_cache, value_cache in layers:
            q, k, v = to_qkv(F.layer_norm(x, [MODEL])).view(BATCH, 3, HEADS, WIDTH).unbind(1)
            keys = extend(key_cache, table, positions, k, length).transpose(1, 2)
            values = extend(value_cache, table, positions, v, length).transpose(1, 2)
            mixed = F.scaled_dot_product_attention(q[:, :, None], keys, values, visible)
            x = x + to_output(mixed.reshape(BATCH, MODEL))
    return x


def main(longest_prompt: int = 512, steps: int = 128) -> None:
    torch.manual_seed(0)
    pages = BATCH * ((longest_prompt + steps) // PAGE + 1)
    table = torch.randperm(pages).view(BATCH, -1)
    prompts = torch.randint(longest_prompt // 2, longest_prompt, (BATCH,))
    layers = [
        (
            torch.nn.Linear(MODEL, 3 * MODEL),
            torch.nn.Linear(MODEL, MODEL),
            *torch.randn(2, pages, PAGE, HEADS, WIDTH),  # as if the prompts had been read
        )
        for _ in range(LAYERS)
    ]
    run = partial(decode, layers=layers, table=table, prompts=prompts, steps=steps)
    with torch.inference_mode():
        race(
            partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4),
            {"ixjit": partial(run, extend), "PyTorch": partial(run, extend_in_torch)},
        )


if __name__ == "__main__":
    main()
