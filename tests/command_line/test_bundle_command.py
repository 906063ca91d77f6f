import json
import os
import platform
from pathlib import Path

import numpy as np
import pytest

LINE = {"expr": "x.T", "operands": {"x": {"type": "f32[n,6]"}}, "extents": {"n": [1, 64]}}


@pytest.fixture
def bundle(ixjit):
    Path("model.jsonl").write_text(json.dumps(LINE))
    ixjit("bundle", "model.jsonl", "-o", "model.ixb")
    return Path("model.ixb")


@pytest.fixture
def serve(ixjit, x):
    """Runs x.T with compiles forbidden. Gives the refusal, if one is expected."""

    def run(path, status=0, **more):
        variables = os.environ | {"IXJIT_BUNDLE": str(path), "IXJIT_COMPILE": "error"} | more
        done = ixjit("run", "x.T", "x=x.npy", "-o", "y.npy", status=status, env=variables)
        assert status or np.array_equal(np.load("y.npy"), x.T)
        return done.stderr.decode()

    return run


def targets_in(ixjit, path):
    return {entry["target"] for entry in json.loads(ixjit.text("cache", "ls", path, "--json"))}


def test_a_bundle_is_served_listed_shown_and_verified(ixjit, bundle, serve):
    serve(bundle)
    entry = json.loads(ixjit.text("cache", "ls", bundle, "--json"))[0]
    assert entry["origin"].startswith("x.T on f32[")
    assert "ret" in ixjit.text("cache", "show", entry["key"][:8], bundle).split("# assembly")[1]
    assert "none is damaged" in ixjit.text("cache", "verify", bundle)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86 CPUs")
def test_the_ablest_target_that_runs_here_is_served(ixjit, bundle, serve):
    archs = ["neoverse-n1", "x86-64", "x86-64-v2"]
    ixjit("bundle", "model.jsonl", "-o", "many.ixb", *(f"--arch={arch}" for arch in archs))
    assert "bundle's x86-64-v2" in serve("many.ixb", IXJIT_LOG="1")
    assert "bundle's x86-64:" in serve("many.ixb", IXJIT_LOG="1", IXJIT_CPU="x86-64")
    ixjit("bundle", "many.ixb", "-o", "again.ixb")
    assert targets_in(ixjit, "again.ixb") == {"generic", "x86-64", "x86-64-v2"}
    ixjit("bundle", "many.ixb", "-o", "arm.ixb", "--arch=neoverse-n1")
    assert "has no target for" in serve("arm.ixb", status=1)


def test_a_bundle_holds_code_for_gpus(ixjit, bundle, nvrtc):
    ixjit("bundle", "model.jsonl", "-o", "gpu.ixb", "--arch=sm_80", "--arch=sm_90")
    assert targets_in(ixjit, "gpu.ixb") == {"sm_80", "sm_90"}
    variables = os.environ | {"IXJIT_BUNDLE": "gpu.ixb", "IXJIT_COMPILE": "error"}
    explain = ["explain", "x.T", "x=f32[n,6]", "--extent=n=1..64"]
    ixjit(*explain, "--arch=sm_86", env=variables)
    assert "no target for sm_75" in ixjit.refusal(*explain, "--arch=sm_75", env=variables)


def test_a_damaged_bundle_is_refused(ixjit, bundle, serve):
    whole = bundle.read_bytes()
    middle = len(whole) // 2
    altered = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (whole[:5], whole[:middle], whole[:-1], whole + b"\0", altered):
        bundle.write_bytes(damaged)
        assert "cut short or altered" in serve(bundle, status=1)
        assert "cut short or altered" in ixjit.refusal("cache", "verify", bundle)
    assert "is not a bundle" in serve("model.jsonl", status=1)
    assert "cannot be opened" in serve("absent.ixb", status=1)


def test_a_bundle_that_others_may_write_is_refused_and_never_made(ixjit, bundle, serve):
    bundle.chmod(0o664)
    assert "can be written by others" in serve(bundle, status=1)
    ixjit("bundle", "model.jsonl", "-o", bundle, umask=0)
    serve(bundle)


def test_a_failed_bundle_leaves_the_files_as_they_were(ixjit, bundle):
    before = bundle.read_bytes()
    Path("bad.jsonl").write_text(json.dumps(LINE) + "\n" + json.dumps(LINE | {"expr": "x[9]"}))
    assert "bad.jsonl, line 2" in ixjit.refusal("bundle", "bad.jsonl", "-o", bundle)
    assert "another name" in ixjit.refusal("bundle", "model.jsonl", "-o", "model.jsonl")
    assert bundle.read_bytes() == before
    assert json.loads(Path("model.jsonl").read_text()) == LINE


def test_a_bundle_of_another_version_says_so_and_is_rebuilt(ixjit, serve):
    """The file is of format 1, and must open in every later ixjit."""
    old = Path("old.ixb")
    old.write_bytes(Path(__file__).with_name("version_1.ixb").read_bytes())
    old.chmod(0o644)
    assert "made by another version" in serve(old, status=1)
    ixjit("bundle", old, "-o", "new.ixb", "--arch=native")
    serve("new.ixb")
