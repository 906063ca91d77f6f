"""A function cannot tell a number that changes from a plain one, and none outlives its trace."""

import collections
import concurrent.futures
import copy
import dataclasses
import functools
import itertools
import json
import math
import operator
import pickle
import struct
import types

import numpy as np
import pytest
from libraries import Library

import ixjit

pytestmark = pytest.mark.filterwarnings("ignore")

INTEGERS = [5, 6, 0, 1, 2, -1, -7, 12, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 3]
FLOATS = [0.3, 2.5, 3.5, 0.0, -0.0, -1.75, 1e-320, 1e308, 2.0**63, math.inf, math.nan, 0.1]
SENTINEL = -1
ONE = np.ones(1)


def assert_acts_alike(function, calls, x=ONE):
    jitted = ixjit.jit(function)
    for call in calls:
        try:
            want = function(x, *call)
        except Exception as error:
            with pytest.raises((type(error), ixjit.Error)):
                jitted(x, *call)
            continue
        got = jitted(x, *call)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), call
        assert got.tobytes() == want.tobytes() or np.isnan([got, want]).all(), (call, got, want)


def held(x, number):
    """In a tensor that tells an integer exactly, and a float's sign."""
    if isinstance(number, float):
        return x * number
    return x.astype(np.int64) * (number % 1_000_003) + (number < 0) + 2 * (number > 2**63 - 1)


@pytest.mark.parametrize("sign", "+ - * / // % < <= == != > >= & | ^".split())
def test_an_operator_has_pythons_meaning(sign):
    function = eval(f"lambda x, a, b: held(x, a {sign} b)")
    for lefts, rights in itertools.product([INTEGERS, FLOATS], repeat=2):
        assert_acts_alike(function, itertools.product(lefts, rights))


@pytest.mark.parametrize(
    "formula",
    [
        *("-a", "+a", "~a", "abs(a)", "a ** 2", "a ** 3", "a ** -1", "a ** 0.5", "0.5 ** a"),
        *("a << 3", "a >> 2", "a * a * a // 7", "divmod(a, -4)[0]", "divmod(9, a)[1]", "not a"),
        *("round(a)", "round(a, 1)", "math.floor(a)", "math.ceil(a)", "math.trunc(a)", "int(a)"),
        *("float(a)", "math.sqrt(a)", "a + 2**64", "a + True", "min(a, 2)", "max(1.5, a)"),
        *("pow(a, 2, 5)", "a.real", "a.bit_length()", "a.is_integer()", "hash(a == a and a) % 9"),
    ],
)
@pytest.mark.parametrize("kind", [int, float, np.int64, np.float64, np.int8, np.float32])
def test_a_function_of_one_number_has_pythons_meaning(formula, kind):
    numbers = FLOATS if "float" in kind.__name__ else INTEGERS[: 8 if kind is np.int8 else None]
    function = eval(
        f"lambda x, a: held(x, (lambda n: n.item() if hasattr(n, 'item') else n)({formula}))"
    )
    function = eval(f"lambda x, a: held(x, {formula})") if kind in (int, float) else function
    assert_acts_alike(function, [(kind(n),) for n in numbers])


@functools.singledispatch
def weight(_):
    return 0


weight.register(int, lambda _: 1)


def matched(t):
    match t:
        case int() if t > 3:
            return 1
    return 0


def asks_c(t):
    try:
        return len(json.dumps(t))
    except TypeError:
        return -5


def is_exactly_int(t):
    return type(t) is int


@pytest.mark.parametrize(
    "formula",
    [
        *("type(t) is int and t > 3", "is_exactly_int(t) and t > 3", "type(t)(2.5) + t"),
        *("t is SENTINEL", "t is u", "id(t) == id(u)", "operator.is_(t, u)", "t is None"),
        *("[*map(type, [t])] == [int] and t > 3", "t.__class__ is int and t > 3", "matched(t)"),
        *("isinstance(t, int) + isinstance(t, float)", "weight(t) * t", "np.isscalar(t) * t"),
        *("asks_c(t)", "len(f'{t:3}{t}')", "len('%d' % t)", "{5: 7}.get(t, 1)", "t in {1, 2}"),
        *("len([0] * t)", "sum(range(t))", "[3, 1, 4][t % 3]", "struct.pack('q', t)[0]"),
        *("copy.deepcopy(t)", "pickle.loads(pickle.dumps(t))", "np.array(t).dtype.num + t"),
        *("np.float32(2) * t", "np.maximum(t, 2)", "np.array([t, u]).sum()", "np.arange(t).size"),
        *("hasattr(t, '__array__') * t", "len(type(t).__name__) + t", "sorted([t, u, 3])[1]"),
    ],
)
def test_what_is_not_recorded_acts_on_the_plain_number(formula):
    scope = globals() | {each.__name__: each for each in (copy, operator, pickle, struct)}
    function = eval(f"lambda x, t, u: x * ({formula})", scope)
    numbers = [2, 3, 1, 4, 5, 12, -1, 0, 100]
    assert_acts_alike(function, zip(numbers, [0, 1, 1, 2, 5, 3, -1, 7, 9], strict=True))


@pytest.mark.parametrize(
    "formula",
    [
        *("type(x.shape[0]) is int and len(x) > 3", "type(x.shape) is tuple and len(x) > 3"),
        *("len(str(x.shape))", "{(5,): 3}.get(x.shape, 1)", "np.prod(x.shape)", "x.size ** 2"),
        *("{len: 2, abs: 3}[len] * len(x)", "sum(1 for _ in x)", "asks_c(x.shape)"),
    ],
)
def test_the_same_holds_for_an_extent(formula):
    function = eval(f"lambda x: x * ({formula})")
    jitted = ixjit.jit(function)
    for n in [2, 3, 1, 4, 5, 12, 0, 6]:
        np.testing.assert_array_equal(jitted(np.ones(n)), function(np.ones(n)), strict=True)
    assert "len" not in globals()


def test_pytorchs_functions_take_it():
    torch = pytest.importorskip("torch")

    def function(x, a):
        return x + torch.arange(len(x)) * a + torch.full(x.shape, a) + torch.tensor(a)

    jitted = ixjit.jit(function)
    for n in range(6):
        Library("torch").assert_same(jitted(torch.ones(n), n / 3), function(torch.ones(n), n / 3))


def test_a_thread_of_its_own_gets_the_plain_number():
    def function(x, t):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return x * pool.submit(lambda: t + 1).result()

    assert_acts_alike(function, [(t,) for t in range(5)])


@pytest.mark.parametrize("name", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "uint8", "int64"])
def test_beside_a_tensor_it_is_converted_as_the_library_does(name, dtype):
    def function(x, a):
        y = x * 1
        y[0] = a
        return y, x + a, x * a, x == a

    library, jitted = Library(name), ixjit.jit(function)
    x = library.tensor([1, 3, 44], dtype)
    ties = [1 + 2.0**-bits + 2.0**-40 for bits in (8, 11, 24)]
    for a in [
        0.1,
        0.2,
        *ties,
        6e-8,
        3e-8,
        1e-41,
        65519.0,
        7e4,
        -0.0,
        2,
        3,
        44,
        300,
        -1,
        2049,
        2**40,
    ]:
        try:
            want = function(x, a)
        except (OverflowError, RuntimeError):
            with pytest.raises(ixjit.Error):
                jitted(x, a)
            continue
        library.assert_same(jitted(x, a), want)


@dataclasses.dataclass
class Entry:
    at: object


@dataclasses.dataclass(slots=True, frozen=True)
class Slotted:
    at: object


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_none_is_left_in_captured_state(name):
    log, queue, box = [], collections.deque(), types.SimpleNamespace(last=None)

    @ixjit.jit
    def function(x, t):
        log.append([(t, x.shape), {t: slice(t + 1)}, Entry(t / 2), Slotted(len(x))])
        queue.append(t)
        box.last = t
        return {t: x[t:]}

    library = Library(name)
    for t in range(1, 6):
        x = library.tensor(np.arange(t + 3))
        [(key, _)] = function(x, t).items()
        assert (type(key), key) == (int, t)
        assert type(box.last) is int
        for (at, shape), table, entry, slotted in log:
            [(key, cut)] = table.items()
            numbers = at, shape[0], key, cut.stop, slotted.at, *queue
            assert {type(number) for number in numbers} == {int}
            assert (type(shape), type(entry.at)) == (type(x.shape), float)


class Counter:
    def __init__(self):
        self.total = 0
        self.steps = []
        self.numbers = itertools.count()

    def adds(self, x, t):
        if t > 3:
            self.total += t
        return x * self.total

    def inspects(self, x, t):
        if t > 3:
            self.steps.append(t)
            self.total += is_exactly_int(t)
        return x * self.total * len(self.steps)

    def is_refused(self, x, t):
        if t > 3:
            self.total += 1
            return x * self.total * len(json.dumps(t))
        return x

    def iterates(self, x, t):
        return x * next(self.numbers) * t


@pytest.mark.parametrize("method", ["adds", "inspects", "is_refused", "iterates"])
def test_state_that_it_reads_is_changed_once_a_call(method):
    ours, theirs = Counter(), Counter()
    jitted = ixjit.jit(getattr(Counter, method))
    for t in [1, 2, 3, 4, 5, 1, 6, 2, 7]:
        assert jitted(ours, np.ones(1), t) == getattr(theirs, method)(np.ones(1), t)
        assert (type(ours.total), ours.total, ours.steps) == (int, theirs.total, theirs.steps)


def test_an_error_that_it_catches_holds_only_for_those_numbers():
    def function(x, t):
        try:
            return x[t] * 1 + x[:1] / (1 / (t - 2))
        except (IndexError, ZeroDivisionError):
            return x[:1] - 50

    assert_acts_alike(function, [(t,) for t in [0, 9, 8, 1, 2, 3, 7, -1, -9]], np.arange(5.0))


def test_a_write_through_a_reshape_follows_each_calls_strides():
    def function(x):
        x.reshape(-1)[::2] = 7
        return x * 1

    jitted = ixjit.jit(function)
    for rows, columns, pitch in itertools.product([3, 2, 1], [4, 1, 2], [4, 5, 6]):
        ours, theirs = np.zeros((2, rows, pitch))
        np.testing.assert_array_equal(jitted(ours[:, :columns]), function(theirs[:, :columns]))
        np.testing.assert_array_equal(ours, theirs)
