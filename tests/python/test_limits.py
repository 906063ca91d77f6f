"""Both sides of each limit, in a process with little memory, on a thread with little stack."""

import textwrap

from judge import run_python


def run_in_tight_quarters(body, spare_megabytes):
    run_python(f"""
import concurrent.futures, functools, pathlib, resource, threading, numpy as np, pytest, ixjit
x = np.array([1, 2, 0])
def refused(words, call, kind=ValueError):
    with pytest.raises(kind, match=words) as caught:
        call()
    assert isinstance(caught.value, ixjit.Error)
def body():
{textwrap.indent(textwrap.dedent(body), "    ")}
mapped = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, [mapped + ({spare_megabytes} << 20)] * 2)
threading.stack_size(128 << 10)
concurrent.futures.ThreadPoolExecutor().submit(body).result()
""")


def test_what_is_past_a_limit_is_refused():
    run_in_tight_quarters(
        """
        refused("32", lambda: ixjit.reshape(x, [3] + [1] * 32))
        refused("32", lambda: ixjit.jit("x").infer("u8[" + "1," * 33 + "]"))
        refused("65536", lambda: ixjit.concat([x] * 65537))
        refused("65536", lambda: ixjit.split(np.broadcast_to(x[0], 1 << 40), 1 << 40))
        refused("1048576", lambda: ixjit.jit("x" + " " * (1 << 20)))
        refused("200 deep", lambda: ixjit.jit("(" * 201 + "x" + ")" * 201))
        refused("63 bits", lambda: ixjit.tile(x, [1 << 62]))
        spread = np.lib.stride_tricks.as_strided(x, (3, 3), (1 << 62, 8))
        refused("63 bits", lambda: ixjit.copy(spread))
        nest = lambda leaf: functools.reduce(lambda inner, _: [inner], range(100000), leaf)
        refused("deep", lambda: ixjit.concat(nest(x)))
        refused("deep", lambda: ixjit.take(x, nest(0)))
        refused("deep", lambda: ixjit.jit(lambda x: x)(nest(x)))
        refused("deep", lambda: ixjit.jit(nest)(x))
        """,
        spare_megabytes=256,
    )


def test_what_memory_cannot_hold_is_a_memory_error():
    run_in_tight_quarters(
        """
        refused("allocate", lambda: ixjit.tile(x, [1 << 30]), MemoryError)
        needs_workspace = ixjit.jit("update(tile(x, [1 << 30]), s_[x], 7)[:2]")
        refused("allocate", lambda: needs_workspace(x), MemoryError)
        refused("memory", lambda: ixjit.jit("x" + "+1" * 500000)(x), MemoryError)
        assert ixjit.flip(x).tolist() == [0, 2, 1]
        """,
        spare_megabytes=200,
    )


def test_what_is_just_inside_a_limit_works():
    run_in_tight_quarters(
        """
        cube = np.arange(64).reshape([2] * 6 + [1] * 26)
        assert np.array_equal(ixjit.transpose(cube), cube.T)
        pieces = np.arange(65536).reshape(-1, 1)
        assert np.array_equal(ixjit.concat(list(pieces)), pieces.ravel())
        assert ixjit.jit("x[" * 200 + "x" + "]" * 200)(x).tolist() == [0, 1, 2]
        nested = ixjit.jit("[" * 200 + "x" + "]" * 200)(x)
        assert functools.reduce(lambda outer, _: outer[0], range(200), nested).tolist() == [1, 2, 0]
        assert ixjit.jit(("x" + "[::-1]" * 20001).ljust(1 << 20))(x).tolist() == [0, 2, 1]
        """,
        spare_megabytes=1024,
    )
