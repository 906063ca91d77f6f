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


def test_idle_results_leave_room_for_numpy():
    run_in_tight_quarters(
        """
        for megabytes in range(40, 100, 10):
            ixjit.full([megabytes << 20], 1, "u8")
        np.empty(300 << 20, np.uint8)
        """,
        spare_megabytes=600,
    )


def test_fresh_lists_do_not_pile_up():
    run_in_tight_quarters(
        """
        table = np.arange(30000)
        for start in range(300):
            assert ixjit.take(table, list(range(start, start + 20000)), 0)[0] == start
        """,
        spare_megabytes=200,
    )


def test_ctrl_c_ends_a_long_planning():
    run_python("""
import signal, numpy as np, pytest, ixjit
x, rounds = np.arange(4), 10000
@ixjit.jit
def long(x):
    for round in range(rounds):
        x = ixjit.update(x, ixjit.s_[x % 4], round)
    signal.setitimer(signal.ITIMER_REAL, 0.01 if rounds else 0)
    return x
signal.signal(signal.SIGALRM, signal.default_int_handler)
with pytest.raises(KeyboardInterrupt):
    long(x)
assert ixjit.stats()["plans"] == 0
rounds = 0
assert long(x).tolist() == x.tolist()
""")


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
