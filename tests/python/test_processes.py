"""Imports, settings, threads, forks and the interpreter's exit."""

import concurrent.futures
import importlib.util
import sys
import threading

import numpy as np
import pytest
from judge import assert_same, run_python

import ixjit

LARGE = np.arange(1 << 22, dtype=np.float32).reshape(2048, -1)


def test_importing_starts_nothing():
    run_python("""
        import os, sys, numpy
        threads = os.listdir("/proc/self/task")
        import ixjit
        ixjit.synchronize()
        assert os.listdir("/proc/self/task") == threads
        assert not {"torch", "jax", "paddle", "cupy", "ml_dtypes"} & set(sys.modules)
        assert set(ixjit.stats().values()) == {0}
    """)


def test_a_second_process_finds_the_kernel_on_disk(tmp_path):
    program = f"""
        import ixjit
        ixjit.configure(cache_dir={str(tmp_path / "cache")!r}, cache_size="10M")
        ixjit.configure(threads=1)
        assert ixjit.arange(3).tolist() == [0, 1, 2]
        print(ixjit.stats()["compiles"], ixjit.stats()["disk_hits"])
    """
    assert [run_python(program), run_python(program)] == ["1 0", "0 1"]


def test_configure_reaches_functions_that_have_run():
    run_python("""
        import ixjit
        kept = ixjit.arange(3)
        ixjit.configure(threads=1)
        assert ixjit.arange(3).tolist() == kept.tolist() and ixjit.stats()["plans"] == 1
    """)


@pytest.mark.parametrize(
    "setting", [{"threads": 0}, {"cache_size": "lots"}, {"cache_size": -1}, {"cpu": "z80"}]
)
def test_a_bad_setting_changes_nothing(setting):
    with pytest.raises(ValueError):
        ixjit.configure(**setting)
    assert_same(ixjit.flip(LARGE[0]), LARGE[0, ::-1])


def test_many_threads_share_a_function():
    @ixjit.jit
    def rolled(x, shift):
        threading.Event().wait(0.001)  # lets the others in while this one traces
        return ixjit.roll(x, shift, 1)

    def work(task):
        x = LARGE[: 1 << (task % 3 * 5)]
        assert_same(rolled(x, task % 4), np.roll(x, task % 4, 1))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(96)))


@pytest.mark.parametrize("work", ["compile", "large kernel"])
def test_long_work_releases_the_gil(work):
    function, x = (
        ixjit.jit("x.T[::-1] * 3 // 7"),
        LARGE if work == "large kernel" else LARGE[:5, :11],
    )
    if work == "large kernel":
        function(x)
    gate, passed = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: passed.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # the other thread runs only if the GIL is given up
    try:
        other.start()
        gate.release()
        for _ in range(200 if work == "large kernel" else 1):
            if not passed:
                function(x)
        assert passed
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools_of_processes(method):
    run_python(f"""
        import multiprocessing, numpy as np, ixjit
        x = np.arange(1 << 22, dtype=np.float32).reshape(2048, -1)
        function = ixjit.jit("x.T")
        function(x)
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            inputs = [x, x[:5], x[::2]]
            for got, source in zip(pool.map(function, inputs), inputs):
                assert np.array_equal(got, source.T)
    """)


def test_a_scripts_function_pickles_by_name_and_cloudpickles_by_value(tmp_path):
    pytest.importorskip("cloudpickle")
    program = """
        import cloudpickle, pickle, ixjit
        STEP = 2
        @ixjit.jit
        def strided(n, *, start=1):
            return ixjit.arange(n)[start::STEP]
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            assert pickle.loads(pickle.dumps(strided, protocol)) is strided
        with open("sent", "wb") as file:
            cloudpickle.dump(strided, file)
    """
    run_python(program, cwd=tmp_path)
    reader = "import pickle; f = pickle.load(open('sent', 'rb')); print(f, f(6))"
    assert run_python(reader, cwd=tmp_path) == "<ixjit.Function strided> [1 3 5]"


def test_a_fork_while_another_thread_compiles():
    run_python("""
        import itertools, os, signal, threading, numpy as np, ixjit
        def compile_for_ever():
            for n in itertools.count(2):
                ixjit.jit(f"x.T // {n}")(np.zeros((n, 3), int))
        threading.Thread(target=compile_for_ever, daemon=True).start()
        for _ in range(8):
            threading.Event().wait(0.01)
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(ixjit.flip(np.arange(3)).tolist() != [2, 1, 0])
            assert os.wait()[1] == 0
    """)


def test_exit_while_daemon_threads_work():
    output = run_python("""
        import atexit, itertools, threading, time, numpy as np, ixjit
        x = np.zeros((2048, 2048), np.float32)
        works = [
            lambda n: ixjit.transpose(x),
            lambda n: ixjit.jit(f"x.T // {n}")(np.zeros((n, 3), int)),
            lambda n: ixjit.jit(lambda x: time.sleep(0.001) or x)(x[0]),
        ]
        def repeat(work):
            for n in itertools.count(2):
                work(n)
        for work in works:
            threading.Thread(target=repeat, args=[work], daemon=True).start()
        atexit.register(lambda: print(ixjit.arange(2)))
        kept = ixjit.transpose(x)
        time.sleep(0.2)
    """)
    assert output == "[0 1]"


@pytest.mark.parametrize("order", ["ixjit, torch, jax, numba", "numba, jax, torch, ixjit"])
def test_lives_beside_other_llvms(order):
    if not all(importlib.util.find_spec(name) for name in order.split(", ")):
        pytest.skip("needs PyTorch, JAX and Numba")
    run_python(f"""
        import {order}
        assert ixjit.flip(torch.arange(3)).tolist() == [2, 1, 0]
        assert numba.njit(lambda n: n + 1)(1) == 2
        assert ixjit.roll(jax.jit(lambda: jax.numpy.arange(3))(), 1).tolist() == [2, 0, 1]
    """)
