"""These tests run build/bin/ixjit, or the program that IXJIT_COMMAND names."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("IXJIT_COMMAND", ROOT / "build/bin/ixjit")).resolve()


class Command:
    program = PROGRAM
    workloads = ROOT / "bench/workloads.jsonl"

    def __call__(self, *arguments, status=0, **options):
        """Runs the command and checks its exit status."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 60, **options}
        done = subprocess.run([self.program, *arguments], **options)
        assert done.returncode == status, done.stderr
        return done

    def text(self, *arguments):
        return self(*arguments).stdout.decode()

    def refusal(self, *arguments, status=1, **options):
        """The message of a run that must fail and print nothing else."""
        done = self(*arguments, status=status, **options)
        assert not done.stdout
        return done.stderr.decode()

    def check(self, expression, expected, *arguments, **operands):
        """Saves the operands with NumPy, runs the expression, and compares every bit."""
        for name, array in operands.items():
            np.save(f"{name}.npy", array)
        bindings = [f"{name}={name}.npy" for name in operands]
        self("run", expression, *bindings, *arguments, "-o", "result.npy")
        result = np.load("result.npy")
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        assert result.tobytes() == expected.tobytes()


@pytest.fixture
def ixjit(tmp_path, monkeypatch):
    """The command, in an empty folder and with no disk cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IXJIT_CACHE_SIZE", "0")
    monkeypatch.delenv("IXJIT_LOG", raising=False)
    return Command()


@pytest.fixture
def x(ixjit):
    """An array that is also the file x.npy."""
    array = np.arange(24, dtype=np.float32).reshape(4, 6)
    np.save("x.npy", array)
    return array


@pytest.fixture
def nvrtc(ixjit):
    arguments = ["explain", "x.T", "x=f32[2,3]", "--stage", "ptx", "--arch", "sm_90"]
    message = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True).stderr
    if ("NVRTC" in message or "without CUDA" in message) and os.environ.get("CI") != "true":
        pytest.skip(message)
