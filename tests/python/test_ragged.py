"""Ragged batches, beside loops over their segments."""

import itertools
import threading

import numpy as np
import pytest
from judge import assert_same

import ixjit

RANDOM = np.random.default_rng(0)
ROWS = 300_000
OFFSETS = {
    "even": np.arange(0, ROWS + 1, 30),
    "one very long": np.array([5, 5, 6, 290_000, 290_001, ROWS - 1]),
    "long, at the borders of chunks": np.array([0, 65_536, 131_072, ROWS]),
    "mostly empty": np.sort(RANDOM.integers(0, 40, 20_000) * 3000),
}


def segments_of(values, offsets):
    return [values[begin:end] for begin, end in itertools.pairwise(offsets)]


@pytest.mark.parametrize("row", [(), (3,), (2, 17)])
@pytest.mark.parametrize("offsets", OFFSETS.values(), ids=OFFSETS)
def test_segments_of_any_length_are_reduced(offsets, row):
    values = RANDOM.integers(-9, 10, (ROWS, *row)).astype(np.float32)
    for name, reduce in [("add", np.sum), ("amin", np.amin)]:
        want = [reduce(s, 0) if len(s) else np.full(row, 7) for s in segments_of(values, offsets)]
        assert_same(ixjit.segment_reduce(values, offsets, name, 7), np.array(want, np.float32))


@pytest.mark.parametrize("width", [600, 2100])
def test_bags_of_wide_rows(width):
    table = RANDOM.integers(-9, 10, (50, width)).astype(np.float32)
    ids, offsets = RANDOM.integers(-50, 50, 2600), np.array([0, 0, 3, 70, 2590])
    want = np.array([table[each].sum(0) for each in segments_of(ids, offsets)])
    assert_same(ixjit.jit("segment_reduce(t[i], o)")(table, ids, offsets), want)
    assert_same(
        ixjit.jit("amax(t[i], 1)")(table, ids.reshape(-1, 5)), table[ids.reshape(-1, 5)].max(1)
    )


@pytest.mark.parametrize("offsets", OFFSETS.values(), ids=OFFSETS)
def test_softmax_and_ids(offsets):
    values = RANDOM.normal(500, 30, (ROWS, 2))
    ids, want = np.full(ROWS, -1), np.zeros_like(values)
    for k, (begin, end) in enumerate(itertools.pairwise(offsets)):
        weights = np.exp(values[begin:end] - values[begin:end].max(0, initial=0))
        ids[begin:end], want[begin:end] = k, weights / weights.sum(0)
    assert_same(ixjit.segment_ids(offsets, ROWS), ids)
    np.testing.assert_allclose(ixjit.segment_softmax(values, offsets), want, rtol=1e-11)


@pytest.mark.parametrize("count", [1, 64, 200_000])
def test_group_by_is_a_stable_sort(count):
    keys = RANDOM.integers(count, size=ROWS)
    order, offsets = ixjit.group_by(keys, count)
    assert_same(order, np.argsort(keys, kind="stable"))
    assert_same(offsets, np.searchsorted(np.sort(keys), np.arange(count + 1)))


def test_searches_and_repeats_on_lengths_that_change_take_few_plans():
    before = ixjit.stats()["plans"]
    for length in range(20, 220):
        a, v = np.sort(RANDOM.random(length)), RANDOM.random(length + 7)
        counts = RANDOM.integers(1, 4, length)
        assert_same(ixjit.searchsorted(a, v), np.searchsorted(a, v))
        assert_same(ixjit.repeat(a, counts), np.repeat(a, counts))
    assert ixjit.stats()["plans"] - before <= 12


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([0, 3, 2, 4], r"the offset at offsets\[2\] is less than the one before it"),
        ([-1, 2], r"the offset at offsets\[0\] is negative"),
        ([0, 5], r"the offset at offsets\[1\] is 5, past the end at 4"),
        (np.array([0, 2**64 - 1], np.uint64), "past the end at 4"),
    ],
)
def test_bad_offsets_are_named(offsets, message):
    values, offsets = np.ones((4, 2)), np.asarray(offsets)
    for call in (
        lambda: ixjit.segment_reduce(values, offsets),
        lambda: ixjit.segment_softmax(values, offsets),
        lambda: ixjit.segment_ids(offsets, 4),
        lambda: ixjit.segment_pad(values, offsets, 0),
        lambda: ixjit.segment_unpad(np.ones((len(offsets) - 1, 2)), offsets, 4),
        lambda: ixjit.segment_take(values, offsets, [0]),
    ):
        with pytest.raises(IndexError, match=message):
            call()


def test_counts_cannot_wrap():
    counts = np.array([2**62] * 4)
    assert ixjit.repeat(np.arange(4), counts, size=3).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="more than can be added up"):
        ixjit.repeat(np.arange(4), counts)


def test_offsets_that_change_during_a_call_reach_nothing_outside():
    values, good = np.ones((ROWS, 4), np.float32), OFFSETS["even"]
    offsets, keys, is_done = good.copy(), np.zeros(ROWS, np.int64), threading.Event()

    def spoil():
        while not is_done.is_set():
            offsets[-3], keys[5] = 2**40, -(2**40)
            offsets[-3], keys[5] = good[-3], 0

    spoiler = threading.Thread(target=spoil)
    spoiler.start()
    try:
        for _ in range(15):
            for call, shape in (
                (lambda: ixjit.segment_reduce(values, offsets), (len(good) - 1, 4)),
                (lambda: ixjit.segment_softmax(values, offsets), values.shape),
                (lambda: ixjit.group_by(keys, 9)[0], keys.shape),
            ):
                try:
                    assert call().shape == shape
                except IndexError as error:
                    assert "1099511627776" in str(error)
    finally:
        is_done.set()
        spoiler.join()


def test_a_bad_segment_is_reported_with_no_advice_of_a_mode():
    for i in ([2], np.array([2])):
        with pytest.raises(IndexError, match=r"segment_take: index 2 .* the number of segments$"):
            ixjit.segment_take(np.ones(3), np.array([0, 1, 3]), i)
