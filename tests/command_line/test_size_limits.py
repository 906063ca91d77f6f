"""The limits, in a process with little memory and stack."""

import json
import resource

import numpy as np
import pytest


@pytest.fixture
def tight(ixjit):
    """Options that cap the command, unless it is sanitized and so needs much more."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, [400 << 20] * 2)
        resource.setrlimit(resource.RLIMIT_STACK, [256 << 10] * 2)

    return {} if b"__asan_init" in ixjit.program.read_bytes() else {"preexec_fn": cap}


@pytest.mark.parametrize(
    ("expression", "operand", "words"),
    [
        ("x", "u8[" + "1," * 33 + "]", "the limit is 32"),
        ("concat([x] * 65537)", "u8[1]", "limit of 65536"),
        ("(" * 201 + "x" + ")" * 201, "u8[1]", "200 deep"),
        ("x", f"f32[{1 << 61}]", "63 bits"),
        ("x", f"u8[3]{{{1 << 62}}}", "63 bits"),
        ("x" + " " * (1 << 20), "u8[1]", "the limit is 1048576"),
        (",".join(f"x{k}" for k in range(65537)), "u8[1]", "limit of 65536"),
    ],
    ids=["rank", "pieces", "depth", "size", "span", "text", "operands"],
)
def test_what_is_past_a_limit_is_refused(ixjit, tight, monkeypatch, expression, operand, words):
    # In a file, since an argument cannot be as long as a text.
    monkeypatch.setenv("IXJIT_CACHE_DIR", "cache")
    monkeypatch.setenv("IXJIT_CACHE_SIZE", "1M")
    line = json.dumps({"expr": expression, "operands": {"x": {"type": operand}}}).encode()
    assert (
        words in ixjit("cache", "warm", "/dev/stdin", status=1, input=line, **tight).stderr.decode()
    )


def test_the_deepest_text_runs(ixjit, tight):
    np.save("x.npy", [1, 2, 0])
    ixjit("run", "x[" * 200 + "x" + "]" * 200, "x=x.npy", "-o", "out.npy", **tight)
    assert np.load("out.npy").tolist() == [0, 1, 2]


def test_a_result_that_memory_cannot_hold_is_a_failure(ixjit, tight, x):
    message = ixjit.refusal("run", "tile(x, [2 ** 50, 1])", "x=x.npy", "-o", "out.npy", **tight)
    assert "cannot allocate" in message
