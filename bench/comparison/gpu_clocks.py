"""How `bench/gpu.py` times an idiom: on the device by a captured graph, and on the host apart."""

import contextlib
import importlib
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

Idiom = Callable[..., Any]
Operands = Sequence[Any]


class Timer:
    """Seconds a call, over one call on each set of operands."""

    is_captured = False

    def __init__(self, idiom: Idiom, sets: Sequence[Operands]) -> None:
        self._idiom, self._sets = idiom, sets
        self.call_each()

    def call_each(self) -> list[Any]:
        """While the results live, each has memory of its own."""
        return [self._idiom(*operands) for operands in self._sets]

    def on_host(self) -> float:
        start = time.perf_counter()
        self.call_each()
        return (time.perf_counter() - start) / len(self._sets)

    def on_device(self) -> float:
        return self.on_host()


class GpuTimer(Timer):
    def __init__(self, idiom: Idiom, sets: Sequence[Operands]) -> None:
        super().__init__(idiom, sets)
        self._run: Callable[[], Any] = self.call_each
        if self._waits():
            return
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with contextlib.suppress(Exception), as_cupys(stream), torch.cuda.stream(stream):
            self.call_each()  # CuPy's pool must not ask the driver for memory during the capture
            with torch.cuda.graph(graph, stream=stream):
                self._results = self.call_each()
            self._run, self.is_captured = graph.replay, True

    def _waits(self) -> bool:
        """Whether a call returns only after earlier work is done. To capture it would fail."""
        torch.cuda.synchronize()
        torch.cuda._sleep(20_000_000)  # cycles
        earlier = torch.cuda.current_stream().record_event()
        self._idiom(*self._sets[0])
        return bool(earlier.query())

    def on_host(self) -> float:
        torch.cuda.synchronize()
        return super().on_host()

    def on_device(self) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self._run()
        start.record()
        self._run()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / len(self._sets)


def as_cupys(stream: Any) -> Any:
    if "cupy" not in sys.modules:
        return contextlib.nullcontext()
    return importlib.import_module("cupy").cuda.ExternalStream(stream.cuda_stream)


class Clock:
    device: str
    cache_bytes: int
    timer: type[Timer]


class HostClock(Clock):
    device, cache_bytes, timer = "cpu", 1 << 12, Timer


class GpuClock(Clock):
    device, timer = "cuda", GpuTimer

    def __init__(self) -> None:
        self.cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
