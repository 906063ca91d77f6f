import json
import os
import re
import time
from pathlib import Path

import numpy as np
import pytest

COLUMNS = '{"expr": "x[:, 2:5]", "operands": {"x": {"type": "f32[1000,8]"}}}'
TRANSPOSE = '{"expr": "x.T", "operands": {"x": {"type": "f64[300,200]"}}}'


@pytest.fixture
def cache(ixjit, monkeypatch):
    """Runs `ixjit cache ... --json`, on a folder that has been warmed with two kernels."""
    monkeypatch.setenv("IXJIT_CACHE_DIR", str(Path("kernels").resolve()))
    monkeypatch.setenv("IXJIT_CACHE_SIZE", "1G")
    Path("two.jsonl").write_bytes(f"\ufeff{COLUMNS}\r\n\r\n{TRANSPOSE}\r\n".encode())

    def run(*arguments, status=0):
        return json.loads(ixjit("cache", *arguments, "--json", status=status).stdout)

    assert run("warm", "two.jsonl") == {"workloads": 2, "failed": 0, "compiled": 2, "cached": 0}
    return run


def test_a_warmed_kernel_serves_a_run(ixjit, cache, monkeypatch):
    assert cache("warm", "two.jsonl")["cached"] == 2
    x = np.arange(8000, dtype=np.float32).reshape(1000, 8)
    ixjit.check("x[:, 2:5]", x[:, 2:5], x=x)
    monkeypatch.setenv("IXJIT_LOG", "1")
    log = ixjit("run", "x[:, 2:5]", "x=x.npy", "-o", "y.npy").stderr.decode()
    assert "disk hit" in log and "compiled" not in log
    log = ixjit("run", "x[:, 2:6]", "x=x.npy", "-o", "y.npy").stderr.decode()
    assert "compiled" in log and "for x[:, 2:5] on f32[1000,8]; this one differs in" in log


def compiles_of_a_run(ixjit, expression, expected, **operands):
    """Checks a run in a process of its own, and counts what its log says it compiled."""
    for name, array in operands.items():
        np.save(f"{name}.npy", array)
    bindings = [f"{name}={name}.npy" for name in operands]
    log = ixjit("run", expression, *bindings, "-o", "result.npy").stderr.decode()
    np.testing.assert_array_equal(np.load("result.npy"), expected)
    return log.count("compiled")


@pytest.mark.parametrize("threads", ["1", "2", "32"])
def test_a_warmed_range_compiles_nothing_at_any_size(ixjit, cache, monkeypatch, threads):
    scatter = "index_reduce(y, i, v, 0, reduce='add')"
    lines = [
        ("take(y, i, 0)", {"y": "i32[50000,8]", "i": "i64[n]"}),
        (scatter, {"y": "i32[50000,8]", "i": "i64[n]", "v": "i32[n,8]"}),
        ("i[i < 100]", {"i": "i64[n]"}),
    ]
    with open("ranges.jsonl", "w") as file:
        for expr, types in lines:
            operands = {name: {"type": type} for name, type in types.items()}
            line = {"expr": expr, "operands": operands, "extents": {"n": [1, 1_000_000]}}
            print(json.dumps(line), file=file)
    monkeypatch.setenv("IXJIT_THREADS", "2")
    assert cache("warm", "ranges.jsonl")["compiled"] > 0

    monkeypatch.setenv("IXJIT_THREADS", threads)
    monkeypatch.setenv("IXJIT_LOG", "1")
    y = np.arange(400_000, dtype=np.int32).reshape(-1, 8)
    for length in (1, 2, 512, 8192, 400_000):
        i = np.random.default_rng(length).integers(0, len(y), length)
        summed = y.copy()
        np.add.at(summed, i, y[i])
        assert compiles_of_a_run(ixjit, "take(y, i, 0)", y[i], y=y, i=i) == 0
        assert compiles_of_a_run(ixjit, scatter, summed, y=y, i=i, v=y[i]) == 0
        assert compiles_of_a_run(ixjit, "i[i < 100]", i[i < 100], i=i) == 0


def test_a_line_may_have_lists_constants_and_options(ixjit, cache, monkeypatch):
    joined = {"xs": ["f32[3,n]", "f32[3,m]"], "axis": {"value": 1}}
    picked = {"x": {"type": "f32[2,3,4]"}, "i": {"type": "i64[5]"}, "k": {"value": 0}}
    lines = [
        {"expr": "concat(xs, axis)", "operands": joined},
        {"expr": "x[k, :, i]", "operands": picked, "integers_first": True, "deterministic": False},
    ]
    Path("more.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cache("warm", "more.jsonl")
    monkeypatch.setenv("IXJIT_LOG", "1")
    a, b = np.ones((3, 70), np.float32), np.zeros((3, 9), np.float32)
    assert compiles_of_a_run(ixjit, "concat([a, b], 1)", np.hstack([a, b]), a=a, b=b) == 0
    x, i = np.arange(24, dtype=np.float32).reshape(2, 3, 4), np.array([3, 0, 1, 1, 2])
    assert compiles_of_a_run(ixjit, "x[0][:, i]", x[0][:, i], x=x, i=i) == 0


def test_ls_sorts_and_filters(ixjit, cache):
    def origins(*options):
        return [entry["origin"] for entry in cache("ls", *options)]

    assert origins("--sort", "expr") == ["x.T on f64[300,200]", "x[:, 2:5] on f32[1000,8]"]
    assert origins("--sort", "expr", "--reverse", "--match", "x") == origins("--reverse")
    assert origins("--match", "f64") == ["x.T on f64[300,200]"]
    cache("warm", "two.jsonl", "--arch", "neoverse-v1")
    assert len(origins("--target", "neoverse-v1")) == 2
    assert cache("stats")["targets"]["neoverse-v1"] == 2
    listed = ixjit.text("cache", "ls", "--target", "neoverse-v1")
    assert "2 kernels of 2 expressions for neoverse-v1" in listed


@pytest.fixture
def columns(ixjit, cache):
    """The keys of two more kernels of one expression, whose rows differ in length."""
    for length in (9, 10):
        ixjit("explain", "x[:, 2:5] + y", f"x=f32[1000,{length}]", "y=f32[1000,3]")
    return [entry["key"] for entry in cache("ls", "--match", "+ y", "--sort", "expr")]


@pytest.mark.parametrize("width", [60, 80, 200])
def test_ls_fits_the_terminal_and_groups_by_expression(ixjit, columns, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = ixjit.text("cache", "ls").splitlines()
    assert max(map(len, lines)) <= width
    assert next(line for line in lines if line[0] != " ").startswith("x[:, 2:5] + y  (2 kernels")
    assert "f32[1000,10], f32[1000,3]:" in " ".join(" ".join(lines).split())


def test_diff_tells_why_two_kernels_differ(ixjit, columns):
    text = ixjit.text("cache", "diff", columns[0][:6], columns[1][:6])
    assert "only in numbers that are baked in" in text
    assert re.search(r"^- .*\b40\*i0.*\n\+ .*\b36\*i0", text, re.MULTILINE)
    assert "one kernel" in ixjit.text("cache", "diff", columns[0], columns[0])


def test_rm_removes_all_of_its_keys_or_none(ixjit, cache, columns):
    ixjit.refusal("cache", "rm", columns[0], "xyz")
    ixjit.refusal("cache", "rm", "")
    assert cache("rm", columns[0][:8], *columns)["removed"] == 2
    assert len(cache("ls")) == 2


def test_show_takes_a_prefix(ixjit, cache):
    key = cache("ls")[0]["key"]
    shown = cache("show", key[:8])
    assert shown["key"] == key
    assert "for i0" in shown["spec"] and "define" in shown["source"] and "ret" in shown["assembly"]
    assert shown["assembly"] in ixjit.text("cache", "show", key)
    assert "no key" in ixjit.refusal("cache", "show", "nothing")


def test_verify_fails_on_damage_until_it_is_pruned(cache):
    assert cache("verify") == {"entries": 2, "damaged": []}
    key = cache("ls")[0]["key"]
    os.truncate(f"kernels/{key}.ixjit", 100)
    assert [entry["key"] for entry in cache("verify", status=1)["damaged"]] == [key]
    assert cache("prune") == {"removed": 1, "bytes": 100}
    assert cache("verify")["entries"] == 1


def test_prune_and_clear_spare_other_files(ixjit, cache):
    assert cache("stats")["bytes"] == sum(path.stat().st_size for path in Path("kernels").iterdir())
    Path("kernels/notes.txt").write_text("mine")
    old = time.time() - 3 * 86400
    os.utime(f"kernels/{cache('ls')[0]['key']}.ixjit", (old, old))
    assert cache("prune", "--age", "4d")["removed"] == 0
    assert cache("prune", "--age", "2d")["removed"] == 1
    assert cache("prune", "--size", "1K")["removed"] == 1
    cache("warm", "two.jsonl")
    assert cache("clear")["removed"] == 2
    assert os.listdir("kernels") == ["notes.txt"]
    assert "--age" in ixjit.refusal("cache", "prune", "--age", "soon", status=2)


def test_warm_reports_what_it_could_not_do(ixjit, cache, monkeypatch):
    Path("broken.jsonl").write_text(f"{COLUMNS}\n\n{{\n")
    assert "3" in ixjit.refusal("cache", "warm", "broken.jsonl")
    Path("empty.jsonl").write_text("\n")
    assert "no workload" in ixjit.refusal("cache", "warm", "empty.jsonl")
    Path("wrong.jsonl").write_text(f"{COLUMNS.replace('2:5', '1, 1')}\n{TRANSPOSE}\n")
    assert b"wrong.jsonl, line 1" in ixjit("cache", "warm", "wrong.jsonl", status=1).stderr
    cache("clear")
    monkeypatch.setenv("IXJIT_CACHE_SIZE", "1K")
    assert "did not stay" in ixjit.refusal("cache", "warm", "two.jsonl")
    monkeypatch.setenv("IXJIT_CACHE_SIZE", "0")
    assert "size is 0" in ixjit.refusal("cache", "warm", "two.jsonl")
