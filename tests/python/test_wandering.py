"""One jitted function, forty calls whose extents, strides and numbers wander.

For a longer hunt: IXJIT_TEST_FUNCTIONS=1000:3000 pytest tests/python/test_wandering.py
"""

import os

import numpy as np
import pytest
from libraries import Library
from test_random_functions import outcome
from wandering import Wanderer

import ixjit

SEEDS = range(*map(int, os.environ.get("IXJIT_TEST_FUNCTIONS", "0:40").split(":")))
CALLS = 40

pytestmark = pytest.mark.filterwarnings("ignore")


def tensors_of(library, function, arguments, seed):
    results, _, gradients = outcome(library, function, arguments, seed)
    return results, arguments[:2], gradients


def agrees(library, program, call, seed, tolerance):
    """Whether the call was compared, and not refused by both, or by us for a known reason."""
    try:
        want = tensors_of(library, program.plain, program.arguments(call), seed)
    except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError):
        return False
    try:
        got = tensors_of(library, program.jitted, program.arguments(call), seed)
    except ixjit.Error as error:
        if "may or may not share memory" in str(error):
            return False
        raise
    library.assert_same(got, want, tolerance)
    return True


@pytest.mark.parametrize(("name", "smooth"), [("numpy", False), ("torch", False), ("torch", True)])
def test_each_call_gives_what_the_undecorated_function_gives(name, smooth):
    library, compared, failures = Library(name), 0, []
    seeds = SEEDS[::2] if smooth else SEEDS
    plans = ixjit.stats()["plans"]
    for seed in seeds:
        program = Wanderer(library, seed, smooth)
        for call in range(CALLS):
            try:
                with np.errstate(all="ignore"):
                    compared += agrees(library, program, call, seed, 1e-9 if smooth else 0)
            except Exception as error:
                *tensors, t, u, s = program.arguments(call)
                given = [f"{x.dtype}{[*x.shape]}" for x in tensors], t, u, s
                failures.append(
                    f"seed {seed}, call {call}, {given}:\n{program.source}{error!r:.400}"
                )
                break
    assert not failures, "\n\n".join(failures)
    assert compared > 0.7 * CALLS * len(seeds)
    # Unless plans are used again, this tests no guard.
    assert ixjit.stats()["plans"] - plans < 0.8 * compared * (2 if smooth else 1)
