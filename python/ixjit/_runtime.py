"""The settings and counters of the process's runtime."""

import os

from . import _native
from ._constants import check_count


def configure(
    *,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_size: int | str | None = None,
    threads: int | None = None,
    cpu: str | None = None,
    log: bool | None = None,
    compile: str | None = None,
    record: str | os.PathLike[str] | None = None,
    bundle: str | os.PathLike[str] | None = None,
) -> None:
    """Changes the settings that are given, each in place of its IXJIT_* environment variable.

    It starts a new runtime: functions plan again, and `stats` counts from zero.

    Args:
        cache_dir: the folder of compiled kernels.
        cache_size: its bound, in bytes or such as "500M". 0 turns it off.
        threads: how many CPU threads a kernel may use.
        cpu: the CPU to compile for, such as "x86-64-v2".
        log: whether to print a line for each compile and cache event.
        compile: what to do about a kernel that is not ready: "wait", "background", "never" or
            "error".
        record: a workload file, to which functions in the text form append what they lack.
        bundle: a file of `ixjit bundle` to serve from. "" turns this or `record` off.
    """
    size = None if cache_size is None else _native.parse_size(str(cache_size))
    check_count("configure: threads", threads, least=1)
    folder = None if cache_dir is None else os.path.abspath(cache_dir)
    logs = None if log is None else bool(log)
    files = (
        None if path is None else os.fspath(path) and os.path.abspath(path)
        for path in (record, bundle)
    )
    _native.configure(folder, size, threads, cpu, logs, compile, *files)


def stats() -> dict[str, int]:
    """Counts of `compiles`, `plans`, and the kernels found ready: `memory_hits` and `disk_hits`.

    `fallbacks` counts the calls that were answered without their kernel.
    """
    return _native.stats()


def empty_pool() -> None:
    """Gives back to the system the memory that is kept for large results."""
    _native.empty_pool()


def synchronize(stream: int | None = None) -> None:
    """Waits for ixjit's GPU work, and raises the error of a bad index that a kernel met.

    It waits for `stream`, a CUDA stream's handle, or by default for the current stream of each
    library on each GPU that ixjit has run on. With no GPU in use it does nothing.
    """
    _native.synchronize(stream)
