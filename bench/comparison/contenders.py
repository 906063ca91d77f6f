"""Each contender turns a workload into calls, one an idiom. It imports its library when asked."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from . import numpy_idioms
from .workloads import Array, Workload, aligned_copy

Call = Callable[[], Any]
Contender = Callable[[Workload, list[Array]], Iterator[Call]]


def unshared(workload: Workload, operands: list[Array]) -> list[Array]:
    """Everyone reads the same memory, but each idiom updates a destination of its own."""
    return [aligned_copy(each) if at == workload.out else each for at, each in enumerate(operands)]


def ixjit_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import ixjit

    names = ", ".join(operand.name for operand in workload.operands)
    function = ixjit.jit(f"lambda {names}: {workload.expr}")
    own = tuple(unshared(workload, operands))
    # The lambda costs ixjit the one Python frame that each peer's idiom costs.
    if workload.out is None:
        yield lambda: function(*own)
    else:
        out = own[workload.out]
        yield lambda: function(*own, out=out)


def numpy_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    for idiom in numpy_idioms.IDIOMS[workload.name]:
        yield partial(idiom, *unshared(workload, operands))


def torch_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import torch

    from .torch_idioms import IDIOMS

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    for idiom in IDIOMS[workload.name]:
        yield partial(idiom, *map(torch.from_numpy, unshared(workload, operands)))


def torch_compile_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import torch

    from .torch_idioms import IDIOMS

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.compiler.reset()  # workloads share idioms, and one function is compiled only so often
    compiled = torch.compile(IDIOMS[workload.name][0], dynamic=False)
    yield partial(compiled, *map(torch.from_numpy, unshared(workload, operands)))


def jax_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import jax

    from .jax_idioms import IDIOMS, NOT_JITTABLE

    def run(function: Callable[..., Any], arrays: list[Any]) -> Any:
        result = function(*arrays)
        if workload.out is not None:
            arrays[workload.out] = result
        return (
            result.block_until_ready()
            if hasattr(result, "shape")
            else jax.block_until_ready(result)
        )

    jax.clear_caches()  # so that each first call is one
    for idiom in IDIOMS[workload.name]:
        donated = () if workload.out is None else (workload.out,)
        function = (
            idiom if workload.name in NOT_JITTABLE else jax.jit(idiom, donate_argnums=donated)
        )
        arrays = [
            jax.device_put(each, may_alias=at != workload.out)
            for at, each in enumerate(unshared(workload, operands))
        ]
        yield partial(run, function, jax.block_until_ready(arrays))


def paddle_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import paddle

    from .paddle_idioms import IDIOMS

    paddle.set_device("cpu")
    for idiom in IDIOMS[workload.name]:
        yield partial(idiom, *map(paddle.to_tensor, operands))


def copy_call(bytes_moved: int) -> Call:
    """The yardstick: a threaded copy that reads and writes that many bytes in all."""
    import torch

    source = torch.from_numpy(np.ones(bytes_moved // 8 + 1, np.float32))
    return partial(torch.from_numpy(np.ones(len(source), np.float32)).copy_, source)


PEERS: dict[str, Contender] = {
    "numpy": numpy_calls,
    "torch": torch_calls,
    "torch.compile": torch_compile_calls,
    "jax": jax_calls,
    "paddle": paddle_calls,
}
CONTENDERS: dict[str, Contender] = {"ixjit": ixjit_calls, **PEERS}
