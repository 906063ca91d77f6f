import json
import re

import numpy as np
import pytest

SLICE = ["explain", "x[:, 2:5]", "x=f32[1000,8]"]


@pytest.mark.parametrize("name", ["move/narrow_columns", "move/hwc_to_chw", "move/transpose"])
def test_avx2_code_loads_shuffles_and_stores_vectors_and_never_divides(ixjit, name):
    workloads = map(json.loads, ixjit.workloads.read_text().splitlines())
    workload = next(workload for workload in workloads if workload["name"] == name)
    operand = "x=" + workload["operands"]["x"]["type"]
    code = ixjit.text("explain", workload["expr"], operand, "--stage", "asm", "--arch", "x86-64-v3")

    # AT&T syntax has the destination last, and Intel's first.
    move = r"\bvmov(?:nt)?(?:[au]?p[sd]|dq[au]?)\s+"
    assert re.search(move + r"([^%\s]*\(.*\), %[xy]mm|[xy]mm\d+, .*\[)", code), "no vector load"
    assert re.search(move + r"(%ymm\d+, .*\(|ymmword .*\], ymm)", code), "no vector store"
    assert re.search(r"\bv(p?shuf|perm|p?unpck|p?blend|palignr)", code), "no shuffle"
    assert not re.search(r"^\s*i?div", code, re.MULTILINE)
    assert "zmm" not in code


def test_a_stage_is_printed_alone_and_the_default_is_the_first_two(ixjit):
    transfer, schedule, llvm = (
        ixjit.text(*SLICE, "--stage", stage) for stage in ("transfer", "schedule", "llvm")
    )
    both = ixjit.text(*SLICE)
    for stage in (transfer, schedule):
        assert stage.strip()
        assert all(line in both for line in stage.splitlines())
    assert schedule not in transfer
    assert "define " in llvm
    assert "define " not in both


def test_a_file_stands_for_its_type(ixjit):
    np.save("x.npy", np.zeros((5, 7), np.int16, order="F"))
    from_file = ixjit.text("explain", "x[1:]", "x=x.npy")
    assert from_file == ixjit.text("explain", "x[1:]", "x=i16[5,7]{1,5}")
    assert from_file != ixjit.text("explain", "x[1:]", "x=i16[5,7]")


def test_a_plan_in_place_is_another_plan(ixjit):
    arguments = ["explain", "update(x, s_[2], 0)", "x=f32[100,8]"]
    assert ixjit.text(*arguments, "--out", "x") != ixjit.text(*arguments)


def test_a_mask_has_a_stage_that_counts_and_one_that_compacts(ixjit):
    text = ixjit.text("explain", "x[m]", "x=f32[9000]", "m=bool[9000]", "--stage", "transfer")
    assert re.search(r"## stage 1 of 2\n.*count.*## stage 2 of 2\n.*compact", text, re.DOTALL)


def test_gpu_code_needs_no_gpu(ixjit, nvrtc):
    assert "__global__" in ixjit.text(*SLICE, "--stage", "cuda", "--arch", "sm_90")
    assert ".target sm_75" in ixjit.text(*SLICE, "--stage", "ptx", "--arch", "sm_75")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("x x=f32[4] --stage binary", 2, "binary"),
        ("x x=f32[4", 2, "not a type"),
        ("x x=f32[?]", 2, "unknown extent"),
        ("x x=f32[4] --out y", 2, "no operand y"),
        ("x x=absent.npy", 1, "absent.npy: cannot read it"),
        ("x x=f32[4] --arch z80", 1, "z80"),
        ("reshape(x,[3]) x=f32[4]", 1, "reshape"),
    ],
)
def test_refusals(ixjit, arguments, status, cause):
    assert cause in ixjit.refusal("explain", *arguments.split(), status=status)


def test_named_extents_show_in_formulas_and_split_into_cases(ixjit):
    arguments = ["explain", "x + y", "x=f32[b,t]", "y=f32[b,t]", "--stage", "transfer"]
    text = ixjit.text(*arguments, "--extent", "b=2..32")
    assert text.startswith("## case 1 of ")
    assert re.search(r"\b(b \* t|t \* b)\b", text)
    assert "no type has that name" in ixjit.refusal(*arguments, "--extent", "n=1..2")
    assert "not a range" in ixjit.refusal(*arguments, "--extent", "b=1-32", status=2)
