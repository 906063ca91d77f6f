"""Random functions give the same with and without the decorator.

For a longer hunt: IXJIT_TEST_FUNCTIONS=1000:3000 pytest tests/python/test_random_functions.py
"""

import os
import re

import numpy as np
import pytest
from libraries import NAMES, Library
from programs import Program

import ixjit

SEEDS = range(*map(int, os.environ.get("IXJIT_TEST_FUNCTIONS", "0:100").split(":")))

# It divides bools into bools, and cuts `np.float32(0.5)` to 0 beside integers.
PADDLES_ODDITIES = "cannot be applied to bool|would cut the NumPy scalar"

pytestmark = pytest.mark.filterwarnings("ignore")


def outcome(library, function, arguments, seed):
    """The results, the arguments afterwards, and the gradients of some of the results."""
    results = function(*arguments)
    used = [y for y in results if library.needs_gradient(y)][seed % 3 :]
    if used:
        sum((y * (k + 1)).sum() for k, y in enumerate(used)).backward()
    leaves = [x for x in arguments if library.needs_gradient(x)]
    return results, arguments, [x.grad if x.grad is None else x.grad.detach() for x in leaves]


def compare(library, program, seed, tolerance):
    """Whether it was compared, and not refused for a known reason."""
    jitted = ixjit.jit(program.function)
    for call in range(3):
        try:
            want = outcome(library, program.function, program.arguments(call), seed)
        except Exception:  # such as a division by zero, on other data than it was written for
            continue
        try:
            got = outcome(library, jitted, program.arguments(call), seed)
        except ixjit.Error as error:
            is_odd = library.name == "paddle" and re.search(PADDLES_ODDITIES, str(error))
            if not is_odd and "may or may not share memory" not in str(error):
                raise
            return False
        library.assert_same(got, want, tolerance)
        if call == 1:
            program.change_state()
    return True


def check(name, seeds, smooth):
    library, compared, failures = Library(name), 0, []
    for seed in seeds:
        with np.errstate(all="ignore"):
            program = Program(library, seed, smooth)
            # Paddle divides a number by a tensor to within a last bit.
            is_loose = smooth or (name == "paddle" and "/" in program.source)
            try:
                compared += compare(library, program, seed, 1e-6 if is_loose else 0)
            except Exception as error:
                dtypes = [str(x.dtype) for x in program.arguments(0)[:2]]
                failures.append(f"seed {seed}, {dtypes}:\n{program.source}{error!r:.400}")
    assert not failures, "\n\n".join(failures)
    assert compared > 0.9 * len(seeds)


@pytest.mark.parametrize("name", NAMES)
def test_values_dtypes_and_writes(name):
    check(name, SEEDS, smooth=False)


@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_gradients(name):
    check(name, SEEDS[::3], smooth=True)
