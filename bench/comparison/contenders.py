"""Each contender turns a workload into calls, one an idiom. It imports its library when asked."""

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from . import numpy_idioms, numpy_steps
from .steps import spell
from .workloads import Array, Idioms, Workload

Call = Callable[[], Any]
Contender = Callable[[Workload, list[Array]], Iterator[Call]]


def unshared(workload: Workload, operands: list[Array]) -> list[Array]:
    """Everyone reads the same memory, but each idiom updates a destination of its own."""
    return [
        workload.operands[at].holding(each) if at == workload.out else each
        for at, each in enumerate(operands)
    ]


def model_idioms(workload: Workload, peer: str) -> list[Callable[..., Any]]:
    if peer == "paddle":
        return []
    module = importlib.import_module(f".models.{peer}_idioms", __package__)
    if workload.family == "dense" and peer != "numba":
        return [eval(f"lambda x: {workload.expr}", dict(module.NAMES))]
    return list(module.IDIOMS.get(workload.kind, []))


def idioms_of(workload: Workload, by_name: Idioms, library: ModuleType) -> list[Callable[..., Any]]:
    """Those written for the workload, or else those that the library's spellings give."""
    if workload.is_of_a_model:
        return model_idioms(workload, library.__name__.rpartition(".")[2].removesuffix("_steps"))
    if not workload.steps:
        return by_name[workload.name]
    kinds = [step.kind for step in workload.steps]
    if workload.out is not None or kinds[-1] in ("split", "nonzero"):
        finished = "{}"
    else:
        finished = library.COPY if library.VIEWS.issuperset(kinds) else library.CONTIGUOUS
    destination = library.COPY.format("y") if workload.out is None else "y"
    names = ", ".join(operand.name for operand in workload.operands)
    return [
        eval(f"lambda {names}: {finished.format(text)}", vars(library))
        for text in spell(workload.steps, library.SPELLINGS, destination)
    ]


def viewed(workload: Workload, parents: Sequence[Any]) -> list[Any]:
    pairs = zip(workload.operands, parents, strict=True)
    return [operand.view.of(parent) if operand.view else parent for operand, parent in pairs]


def parents_of(workload: Workload, operands: list[Array]) -> list[Array]:
    """For the libraries that would make a strided array contiguous as they took it."""
    return [each.parent_of(array) for each, array in zip(workload.operands, operands, strict=True)]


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
    for idiom in idioms_of(workload, numpy_idioms.IDIOMS, numpy_steps):
        yield partial(idiom, *unshared(workload, operands))


def torch_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import torch

    from . import torch_idioms, torch_steps
    from .models.torch_idioms import PREPARED

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    for idiom in idioms_of(workload, torch_idioms.IDIOMS, torch_steps):
        yield partial(idiom, *map(torch.from_numpy, unshared(workload, operands)))
    for prepare in PREPARED.get(workload.kind, []):
        yield prepare(*map(torch.from_numpy, operands))


def torch_compile_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import torch

    from . import torch_idioms, torch_steps

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.compiler.reset()  # workloads share idioms, and one function is compiled only so often
    compiled = torch.compile(
        idioms_of(workload, torch_idioms.IDIOMS, torch_steps)[0], dynamic=False
    )
    yield partial(compiled, *map(torch.from_numpy, unshared(workload, operands)))


def jax_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import jax

    from . import jax_idioms, jax_steps

    def on_parents(idiom: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *parents: idiom(*viewed(workload, parents))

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
    is_eager = workload.name in jax_idioms.NOT_JITTABLE or any(
        step.kind in jax_steps.NOT_JITTABLE for step in workload.steps
    )
    donated = () if workload.out is None else (workload.out,)
    for idiom in map(on_parents, idioms_of(workload, jax_idioms.IDIOMS, jax_steps)):
        function = idiom if is_eager else jax.jit(idiom, donate_argnums=donated)
        arrays = [
            jax.device_put(each, may_alias=at != workload.out)
            for at, each in enumerate(parents_of(workload, unshared(workload, operands)))
        ]
        yield partial(run, function, jax.block_until_ready(arrays))


def paddle_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    import paddle

    from . import paddle_idioms, paddle_steps

    paddle.set_device("cpu")
    for idiom in idioms_of(workload, paddle_idioms.IDIOMS, paddle_steps):
        parents = [paddle.to_tensor(each) for each in parents_of(workload, operands)]
        yield partial(idiom, *viewed(workload, parents))


def numba_calls(workload: Workload, operands: list[Array]) -> Iterator[Call]:
    for idiom in model_idioms(workload, "numba") if workload.is_of_a_model else []:
        yield partial(idiom, *operands)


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
    "numba": numba_calls,
}
CONTENDERS: dict[str, Contender] = {"ixjit": ixjit_calls, **PEERS}
