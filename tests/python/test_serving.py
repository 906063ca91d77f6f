"""Policies, records and bundles, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("IXJIT_COMMAND", ROOT / "build/bin/ixjit")).resolve()

TRAFFIC = """
import ixjit, json, sys, numpy as np
random = np.random.default_rng(int(sys.argv[1]))
take, join = ixjit.jit("x[i] * s"), ixjit.jit("concat(xs, axis)")
add, keep = ixjit.jit("index_reduce(y, i, v, 0, reduce='add')"), ixjit.jit("x[x > 0]")
ends, turn = ixjit.jit("a[: b.shape[0]] + b"), ixjit.jit("x.T")
table = random.integers(-9, 9, (3000, 48)).astype("f4")
for n in [1, 4000, *random.integers(1, 4000, 40)]:
    i = random.integers(0, 3000, n)
    rows, few = table[i], table[: 1 + n % 7, 0].copy()
    assert np.array_equal(take(table, i, 2.0), rows * 2)
    assert np.array_equal(join([rows, table], 0), np.concatenate([rows, table]))
    assert np.array_equal(keep(rows), rows[rows > 0])
    assert np.array_equal(turn(rows[:, :5]), rows[:, :5].T)
    long = np.resize(few, n + 7)
    assert np.array_equal(ends(long, few), 2 * few)
    y, expected = table.copy(), table.copy()
    np.add.at(expected, i, rows)
    assert add(y, i, rows, out=y) is y and np.array_equal(y, expected)
first = keep(table)
assert np.array_equal(first, table[table > 0])
print(json.dumps(ixjit.stats()))
"""

BITS = """
import hashlib, ixjit, numpy as np
random = np.random.default_rng(0)
every_half = np.arange(2**16, dtype="u2").view("f2")
singles = random.integers(0, 2**32, 2**18, dtype="u4").view("f4")
between = (every_half.astype("f4").view("u4") + 0x1000).view("f4")
results = [ixjit.astype(every_half, "f32"), *(ixjit.astype(x, "f16") for x in (singles, between))]
sizes = [("f4", 200_000, 3, 50), ("f4", 40_000, 64, 9000), ("f2", 9000, 40, 7)]
for dtype, rows, width, targets in sizes:
    v = random.standard_normal((rows, width)).astype(dtype)
    i = random.zipf(1.3, rows) % targets
    offsets = np.sort(random.integers(0, rows, 9))
    for reduce in ("add", "mean"):
        results.append(ixjit.index_reduce(v[:targets], i, v, 0, reduce=reduce))
        results.append(ixjit.segment_reduce(v, offsets, reduce))
    results += [ixjit.sum(v), ixjit.sum(v, 0), ixjit.cumsum(v, 0)]
    results.append(ixjit.segment_softmax(v, offsets))
print(*(hashlib.sha1(result.tobytes()).hexdigest() for result in results))
print(ixjit.stats()["fallbacks"] == len(results))
"""


def run(program, *arguments, status=0, **settings):
    variables = {f"IXJIT_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "model.jsonl"
    counts = json.loads(run(TRAFFIC, 0, record=path, compile="never"))
    assert (counts["compiles"], counts["fallbacks"]) == (0, 42 * 6 + 1)
    return path


def test_a_record_has_a_few_lines_for_shapes_that_change(recorded):
    lines = [json.loads(line) for line in recorded.read_text().splitlines()]
    takes = [line for line in lines if line["expr"] == "x[i] * s"]
    assert len(lines) <= 20
    assert takes[0]["operands"] == {
        "x": {"type": "f32[3000,48]"},
        "i": {"type": "i64[1]"},
        "s": {"value": 2.0},
    }
    assert list(takes[-1]["extents"].values()) == [[1, 4096]]


def test_a_bundle_of_the_record_serves_other_sizes_on_any_threads(recorded):
    bundle = recorded.with_suffix(".ixb")
    subprocess.run([COMMAND, "bundle", recorded, "-o", bundle], check=True)
    for seed, threads in enumerate([1, 2, 7, 32]):
        counts = json.loads(run(TRAFFIC, seed, bundle=bundle, compile="error", threads=threads))
        assert (counts["compiles"], counts["fallbacks"]) == (0, 0)
    other = "import ixjit, numpy; ixjit.jit('x[::-3]')(numpy.ones(50))"
    message = run(other, status=1, bundle=bundle, compile="error")
    assert "RuntimeError: no kernel is ready for x[::-3] on f64[50]" in message


def test_nothing_is_recorded_of_kernels_that_were_on_disk(tmp_path):
    program = "import ixjit, numpy; ixjit.jit('x[::2]')(numpy.ones(50))"
    for _ in range(2):
        run(program, record=tmp_path / "lines", cache_dir=tmp_path / "cache", cache_size="9M")
    assert len((tmp_path / "lines").read_text().splitlines()) == 1


def test_a_call_that_no_line_can_say_is_reported_and_the_others_are_kept(tmp_path):
    program = """
import ixjit, numpy as np, os
os.dup2(1, 2)
x = np.ones((9, 4))
for n in range(1, 40):
    ixjit.jit("x[::2] \\f* 2")(np.ones(n))
    ixjit.take(x, [1], axis=0)
ixjit.jit("x[s]")(x, (1, 2))
ixjit.jit("x + 1")(x, out=np.empty((4, 9)).T)
ixjit.jit("x * s")(x, np.inf)
"""
    warnings = run(program, record=tmp_path / "lines").splitlines()
    assert [line.split()[7] for line in warnings] == ["take:", "x[s]:", "x", "x"]
    lines = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    assert [line["expr"] for line in lines] == ["x[::2]  * 2"] * 4


def test_an_answer_without_a_kernel_has_the_same_bits():
    compiled, interpreted = (run(BITS, compile=policy).split("\n") for policy in ("wait", "never"))
    assert interpreted[0].split() == compiled[0].split()
    assert (compiled[1], interpreted[1]) == ("False", "True")


def test_a_process_may_configure_and_exit_while_it_compiles():
    program = """
import ixjit, numpy as np, sys, time
for _ in range(2):
    ixjit.configure(compile="background")
    for width in range(2, 12):
        x = np.arange(40 * width).reshape(40, width)
        assert np.array_equal(ixjit.jit(f"x.T * {width}")(x), x.T * width)
    assert ixjit.stats()["fallbacks"] > 0
time.sleep(float(sys.argv[1]))
"""
    for seconds in (0, 0.002, 0.01):
        run(program, seconds)
