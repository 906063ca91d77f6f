import csv
import json
import os
import pty
from pathlib import Path
from xml.etree import ElementTree

import pytest


def points(ixjit, *arguments):
    return json.loads(ixjit.text("bench", *arguments, "--json"))


def test_a_sweep_has_a_point_for_each_choice(ixjit):
    found = points(ixjit, "take(x, i, axis=0)", "i=i64[50]", "x=u8|f32[100,3|16]")
    types = [point["operands"]["x"]["type"] for point in found]
    assert types == ["u8[100,3]", "u8[100,16]", "f32[100,3]", "f32[100,16]"]
    # The indices, and each row once read and once written.
    assert [point["bytes"] for point in found] == [400 + 100 * row for row in (3, 16, 12, 64)]
    for point in found:
        assert point["gb_per_second"] == pytest.approx(point["bytes"] / point["seconds"] / 1e9)
        assert point["share_of_copy"] > 0


def test_a_named_value_sweeps_extents_and_constants_together(ixjit):
    found = points(ixjit, "x[:, ::S].T", "x=T[N,N]", "N=4..16*2", "S=1|2", "T=u8")
    assert [(p["values"]["N"], p["values"]["S"]) for p in found] == [
        (n, s) for n in (4, 8, 16) for s in (1, 2)
    ]
    assert [p["bytes"] for p in found] == [2 * n * n // s for n in (4, 8, 16) for s in (1, 2)]
    assert all(p["schedule"] and p["compile_seconds"] > 0 for p in found)


def test_fills_and_threads_sweep(ixjit):
    arguments = ["x[m]", "x=f32[64]", "m=bool[64]", "--fill", "m=true:0|1", "--threads", "1..2"]
    rows = csv.DictReader(ixjit.text("bench", *arguments, "--csv").splitlines())
    assert [(row["m_fill"], row["threads"], int(row["bytes"])) for row in rows] == [
        (f"true:{share}", threads, 64 + share * 512) for share in (0, 1) for threads in "12"
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        # Two indices for each edge, and a row that is read and added to another.
        (
            "index_reduce(y,d,x[s],0,reduce='add') y=f32[9,8] x=f32[9,8] "
            "d=i64[50] s=i64[50] --out y",
            50 * (8 + 8 + 3 * 32),
        ),
        ("update(x,s_[i],0) x=f32[9000,8] i=i64[5] --out x", 5 * (8 + 32)),
        ("sum(t[i],1) t=f32[90,8] i=i32[6,4]", 24 * (4 + 32) + 6 * 32),
        ("segment_reduce(x,o) x=f32[40,8] o=i64[6] --fill o=offsets:40", 45 * 32 + 5 * 16),
    ],
)
def test_bytes_are_those_of_the_transfers(ixjit, arguments, expected):
    assert points(ixjit, *arguments.split())[0]["bytes"] == expected


def test_it_takes_files_and_leaves_the_cache_alone(ixjit, x, monkeypatch):
    monkeypatch.setenv("IXJIT_CACHE_DIR", "kernels")
    monkeypatch.delenv("IXJIT_CACHE_SIZE")
    [point] = points(ixjit, "x[i]", "x=x.npy", "i=i64[3]")
    assert point["operands"] == {
        "x": {"type": "f32[4,6]"},
        "i": {"type": "i64[3]", "fill": "uniform:4"},
    }
    assert os.listdir() == ["x.npy"]


def test_names_stay_text_in_csv_and_in_a_plot(ixjit):
    names = ["=cmd|' /C calc'!A0", "<script>&\x01", "left out"]
    lines = [
        {"name": name, "expr": "x.T", "operands": {"x": {"type": "u8[4,4]"}}} for name in names
    ]
    Path("w.jsonl").write_text("\n".join(map(json.dumps, lines)))
    rows = csv.DictReader(
        ixjit.text("bench", "w.jsonl", "--match", "c", "--csv", "--plot", "w.svg").splitlines()
    )
    assert [row["workload"] for row in rows] == ["'" + names[0], names[1]]
    texts = [element.text for element in ElementTree.parse("w.svg").iter()]
    assert {names[0], "<script>& ", "GB/s"} <= set(texts)


def test_a_baseline_is_compared_by_row(ixjit):
    arguments = ["bench", "x.T", "x=f32[N,8]", "N=4|8", "--baseline", "old.json"]
    [old] = points(ixjit, "x.T", "x=f32[N,8]", "N=8")
    Path("old.json").write_text(json.dumps([old | {"seconds": 1000}]))
    new, known = json.loads(ixjit.text(*arguments, "--json", "--fail-below", "0.9"))
    assert "share_of_baseline" not in new
    assert known["share_of_baseline"] == pytest.approx(1000 / known["seconds"])
    Path("old.json").write_text(json.dumps([old | {"seconds": 1e-15}]))
    assert (
        b"1 of 2 rows have less than 90%"
        in ixjit(*arguments, "--fail-below", "0.9", status=1).stderr
    )
    Path("old.json").write_text("[" * 100_000)
    assert "old.json: it is not what" in ixjit.refusal(*arguments)


def test_choices_that_do_not_go_together_are_left_out(ixjit):
    done = ixjit("bench", "concat([a, b], axis=1)", "a=f32[4|8,1]", "b=f32[4|8,2]", "--csv")
    rows = csv.DictReader(done.stdout.decode().splitlines())
    assert [(row["a"], row["b"], row["bytes"]) for row in rows] == [
        ("f32[4,1]", "f32[4,2]", "96"),
        ("f32[8,1]", "f32[8,2]", "192"),
    ]
    assert b"left out 2 of 4" in done.stderr


@pytest.mark.parametrize(
    ("expression", "arguments", "fills"),
    [
        ("x[i, j]", "x=i32[70,9] i=i64[5] j=u8[5]", {"i": "uniform:70", "j": "uniform:9"}),
        ("x[i // 16, i % 16]", "x=f32[10,16] i=i32[99]", {"i": "uniform:160"}),
        ("x[i + j]", "x=f32[100] i=i64[99] j=i64[99]", {"i": "uniform:50", "j": "uniform:50"}),
        ("x[t[i]]", "x=f32[30] t=i32[7] i=i32[99]", {"t": "uniform:30", "i": "uniform:7"}),
        ("x[i]", "x=f32[1000] i=i8[99]", {}),  # Any i8 will do.
        ("take(pad(x, 1, mode='wrap'), i, mode='clip')", "x=f32[8] i=i64[9]", {"i": "uniform:10"}),
        ("x[m]", "x=f32[99] m=bool[99]", {"m": "true:0.5"}),
        ("update(x, i, 1, unique=True)", "x=f32[20] i=i64[9] --out x", {"i": "unique:20"}),
        ("x[i]", "x=f32[20] i=i64[9] --fill i=skewed:5", {"i": "skewed:5"}),
        ("tile(x, n)", "x=f32[20] n=i64[] --fill n=constant:3", {"n": "constant:3"}),
    ],
)
def test_indices_and_masks_are_made_valid(ixjit, expression, arguments, fills):
    [point] = points(ixjit, expression, *arguments.split())
    operands = point["operands"]
    assert {name: operands[name]["fill"] for name in operands if "fill" in operands[name]} == fills


def test_the_table_goes_to_a_pipe_and_progress_only_to_a_terminal(ixjit):
    arguments = ["bench", "x.T", "x=f32[8,9]{-1,8}"]
    done = ixjit(*arguments)
    heading, row = done.stdout.decode().splitlines()
    assert heading.split() == ["x", "time", "GB/s", "of", "a", "copy", "compile", "schedule"]
    assert row.startswith("f32[8,9]{-1,8} ")
    assert not done.stderr

    ours, terminal = pty.openpty()
    ixjit(*arguments, stderr=terminal)
    os.close(terminal)
    with open(ours, "rb", buffering=0) as screen:
        assert b"[1/1] x=f32[8,9]" in screen.read(4096)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("x x=f32[4] --json --csv", 2, "excludes"),
        ("x x=f32[4] N=1|2", 2, "has the name N"),
        ("x x=f32[N] N=0..8*2", 2, "not a range that rises"),
        ("x x=f32[N] N=1..2000000000", 2, "more than 10000 points"),
        ("x x=f32[4] --threads 0", 2, "number of threads"),
        ("x x=f32[4] --plot x.png", 2, ".svg"),
        ("x x=f32[4|four]", 2, "f32[four]"),
        ("x x=f32[" + "1|2," * 20 + "]", 2, "more than 10000 points"),
        ("x x=f32[4] --fill x=uniform:4", 2, "for integers"),
        ("x x=u8[4] --fill x=uniform:257", 2, "does not fit in u8"),
        ("x x=u8[4] --fill x=uniform:0", 2, "1 or more"),
        ("x x=u8[4] --fill x=unique:3", 2, "too few values"),
        ("x x=bool[4] --fill x=true:nan", 2, "probability"),
        ("x x=u8[4] --fill x=zipf:3", 2, "not a fill"),
        ("x x=u8[4] --fill y=uniform:3", 2, "no operand y"),
        ("x[i] x=f32[4] i=i64[99] --fill i=uniform:50", 1, "out of range"),
        ("x[i] x=f32[0] i=i64[99]", 1, "extent 0"),
        ("tile(x,n) x=f32[4] n=i64[]", 1, "--fill n=constant"),
        ("x[::s] x=f32[4] s=i64[]", 1, "--fill NAME=constant"),
        ("concat([a,b]) a=f32[4] b=f32[4,4]", 1, "concat"),
    ],
)
def test_refusals(ixjit, arguments, status, cause):
    assert cause in ixjit.refusal("bench", *arguments.split(), status=status)
