"""The benchmark's generator of workloads."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))

import fusion
from comparison.chains import generate_chain
from comparison.generator import FAMILIES, generate
from comparison.measure import Effort, measure
from comparison.steps import IXJIT

SIZES = (16 << 10, 256 << 20)
SMALL = (4 << 10, 64 << 10)


def test_a_seed_gives_the_same_workloads_and_another_gives_others():
    first, again, other = ([generate(seed, n, SIZES) for n in range(60)] for seed in (1, 1, 2))
    assert first == again
    assert not {each.description for each in first} & {each.description for each in other}


def test_workloads_cover_what_users_bring():
    workloads = [generate(0, number, SIZES) for number in range(1200)]
    operands = [operand for each in workloads for operand in each.operands]
    assert {each.family for each in workloads} == set(FAMILIES)
    assert {step.kind for each in workloads for step in each.steps} == set(IXJIT)
    assert {len(each.shape) for each in operands} >= {1, 2, 3, 4, 5, 6}
    assert {each.shape[-1] for each in operands} >= {1, 2, 3, 7, 4096}
    assert {each.dtype for each in operands} >= {"uint8", "int16", "float64", "complex128"}
    assert any(each.view for each in operands)
    assert any(each.offset for each in operands)


def test_an_operand_has_the_layout_that_its_type_states():
    for number in range(200):
        workload = generate(0, number, SMALL)
        for operand, array in zip(workload.operands, workload.make_operands(), strict=True):
            assert array.shape == operand.shape
            assert array.ctypes.data % 64 == operand.offset * array.itemsize
            if operand.view:
                stated = [stride * array.itemsize for stride in operand.view.strides]
                axes = [axis for axis, extent in enumerate(array.shape) if extent > 1]
                assert all(array.strides[axis] == stated[axis] for axis in axes)


@pytest.mark.parametrize("number", range(48))
def test_ixjit_and_numpy_agree(number):
    workload = generate(0, number, SMALL)
    measurement = measure(workload, ["ixjit", "numpy"], Effort(rounds=0, turn_seconds=0))
    assert not measurement.failures, workload.description
    assert set(measurement.first_call) == {"ixjit", "numpy"}


@pytest.mark.parametrize("number", range(16))
def test_a_chain_gives_the_same_fused_and_one_operation_at_a_time(number):
    chain = generate_chain(0, number, SMALL)
    assert chain == generate_chain(0, number, SMALL)
    race = fusion.race_of(chain)
    assert fusion.agree(race.ours(), race.yardstick()), chain.workload.description
