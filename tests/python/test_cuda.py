"""The CUDA side of the package, with mock libraries and the stand-in for the driver. No GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_against_the_stand_in():
    drivers = list(HERE.parents[1].glob("build/stand-in/libcuda.so.1")) or list(
        HERE.parents[1].glob("build-dev/stand-in/libcuda.so.1")
    )
    if not drivers:
        pytest.skip("needs the CMake target ixjit_stand_in")
    folders = [str(drivers[0].parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "cuda_checks.py"],
        env={**os.environ, "LD_LIBRARY_PATH": ":".join(folders)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
