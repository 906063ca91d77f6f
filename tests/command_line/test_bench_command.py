import csv
import json
import os
import pty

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
    assert heading.split() == ["x", "time", "GB/s", "of", "a", "copy"]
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
