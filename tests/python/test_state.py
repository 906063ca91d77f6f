"""What a jitted function reads apart from its tensors is followed, or refused."""

import collections
import dataclasses
import functools
import gc
import itertools
import os
import random
import sys
import textwrap
import time
import types
import weakref

import numpy as np
import pytest

import ixjit

X = np.zeros(2)


def program(source):
    scope = {module.__name__: module for module in MODULES} | {"np": np, "__name__": "program"}
    exec(textwrap.dedent(source), scope)
    return scope


MODULES = [collections, dataclasses, functools, itertools, ixjit, os, random, time, types]
CLASS = "class C:\n k = 1\n"

# A program, what `f(x)` adds to x, and a line that changes it.
CHANGES = [
    ("k = 1", "k", "k = 2"),
    ("k = 1", "k", "k = 1.5"),
    ("k = 0.0", "np.copysign(1, k)", "k = -0.0"),
    ("", "len([1])", "len = lambda _: 2"),
    ("k = 1\ndef g(): return k", "g()", "k = 2"),
    ("def g(): return 1", "g()", "def g(): return 2"),
    ("def g(k=1): return k", "g()", "g.__defaults__ = (2,)"),
    ("def g(k=[1]): return k[0]", "g()", "g.__defaults__[0][0] = 2"),
    ("def m(k): return lambda: k\ng = m(1)", "g()", "g.__closure__[0].cell_contents = 2"),
    (
        "def m(k): return lambda: sum(k for _ in 'a')\ng = m(1)",
        "g()",
        "g.__closure__[0].cell_contents = 2",
    ),
    ("k = 1\ng = ixjit.jit(lambda x: x + k)", "g(x)", "k = 2"),
    ("d = {'k': 1}", "d['k']", "d['k'] = 2"),
    ("d = {}", "d.get('k', 1)", "d['k'] = 2"),
    ("d = {'a': [1]}", "sum(d['a'])", "d['a'].append(1)"),
    ("d = {'a': 1}\ndef g(key): return d[key]", "g('a')", "d['a'] = 2"),
    ("d = [1]", "len(d)", "d.append(0)"),
    ("d = {1}", "(2 in d)", "d.add(2)"),
    ("d = collections.deque([1])", "d[0]", "d.appendleft(2)"),
    ("d = collections.ChainMap({'k': 1})", "d['k']", "d['k'] = 2"),
    ("d = collections.OrderedDict(k=1)", "max(d.values())", "d['k'] = 2"),
    ("d = {'k': 1}\nv = d.values()", "max(v)", "d['k'] = 2"),
    (CLASS + "c = C()", "c.k", "c.k = 2"),
    (CLASS + "c = C()", "c.k", "C.k = 2"),
    (CLASS, "C().k", "C.k = 2"),
    (CLASS + "c = C()", "getattr(c, 'j', 1)", "c.j = 2"),
    (CLASS + "c = C()", "getattr(c, 'K'.lower())", "c.k = 2"),
    (CLASS + "c = C()\nc.j = 1", "sum(vars(c).values())", "c.j = 2"),
    (CLASS + "cs = [C(), C()]", "sum(c.k for c in cs)", "cs[1].k = 2"),
    (CLASS + "c = C()\ndef get(): return c", "get().k", "c.k = 2"),
    (CLASS + "get = functools.cache(C)\nget()", "get().k", "get().k = 2"),
    (CLASS + "c = C()", "types.SimpleNamespace(inner=c).inner.k", "c.k = 2"),
    (CLASS + " @property\n def p(self): return self.k\nc = C()", "c.p", "c.k = 2"),
    (CLASS + " def __call__(self): return self.k\nc = C()", "c()", "c.k = 2"),
    (CLASS + " def get(self): return self.k\nc = C()\ng = c.get", "g()", "c.k = 2"),
    (CLASS + " @classmethod\n def get(cls): return cls.k", "C.get()", "C.k = 2"),
    (CLASS + " def __getattr__(self, _): return self.k\nc = C()", "c.other", "c.k = 2"),
    (CLASS + " def __index__(self): return self.k\nc = C()", "ixjit.arange(3)[c]", "c.k = 2"),
    (CLASS + "c = C()\ng = functools.partial(lambda c: c.k, c)", "g()", "c.k = 2"),
    ("class C: __slots__ = ['k']\nc = C()\nc.k = 1", "c.k", "c.k = 2"),
    ("@dataclasses.dataclass\nclass C: k: int\nc = C(1)", "dataclasses.astuple(c)[0]", "c.k = 2"),
    (CLASS + "p = collections.namedtuple('P', 'c')(C())", "p.c.k", "p.c.k = 2"),
    ("m = types.ModuleType('m')\nm.k = 1", "m.k", "m.k = 2"),
    ("import threading\nt = threading.local()\nt.k = 1", "t.k", "t.k = 2"),
    ("import contextvars\nv = contextvars.ContextVar('v')", "v.get(1)", "v.set(2)"),
    (
        "os.environ['IXJIT_TEST_K'] = '1'",
        "int(os.getenv('IXJIT_TEST_K'))",
        "os.environ['IXJIT_TEST_K'] = '2'",
    ),
    ("a = np.ones(2)", "a[0]", "a[0] = 2"),
    ("a = np.ones(2)", "a * 2", "a[0] = 2"),
    ("a = np.ones(1 << 20)", "a.shape[0]", "a.shape = (2, -1)"),
]


@pytest.mark.parametrize(("source", "term", "change"), CHANGES)
def test_a_change_is_followed_and_nothing_else_traces(source, term, change):
    scope = program(f"{source}\ndef f(x): return x + {term}")
    jitted = ixjit.jit(scope["f"])
    before = jitted(X)
    plans = ixjit.stats()["plans"]
    for _ in range(40):
        assert jitted(X).tolist() == before.tolist()
    assert ixjit.stats()["plans"] == plans
    exec(change, scope)
    assert jitted(X).tolist() == scope["f"](X).tolist() != before.tolist()


@pytest.mark.parametrize(
    ("source", "term"),
    [
        ("n = itertools.count()", "next(n)"),
        ("n = 0\ndef tick():\n global n\n n += 1\ndef get(): return n", "(tick() or get())"),
        ("n = []", "(n.append(0) or len(n))"),
        ("n = [0]\ndef tick(): n[0] += 1", "(tick() or n[0])"),
        ("a = np.zeros(1 << 20)\ndef tick(): a[9] += 1", "(tick() or a[9])"),
    ],
)
def test_state_that_the_function_changes_itself(source, term):
    plain, other = (program(f"{source}\ndef f(x): return x + {term}")["f"] for _ in "ab")
    jitted = ixjit.jit(other)
    assert [jitted(X)[0] for _ in range(4)] == [plain(X)[0] for _ in range(4)]


def test_the_clock_is_read_at_each_call():
    now = ixjit.jit(lambda x: x + time.monotonic())
    assert now(X)[0] < now(X)[0] <= time.monotonic()


def test_what_is_not_read_is_not_compared():
    state, traces, calls = types.SimpleNamespace(k=1, other=0, table={"a": 1, "b": 0}), [], 0

    @ixjit.jit
    def f(x):
        nonlocal calls
        calls += 1
        traces.append(x.shape)
        return x + state.k + state.table["a"]

    for state.other in range(5):
        state.table["b"] += 1
        f(X), f(X[:1])
    assert (calls, traces) == (2, [(2,), (1,)])


def test_a_warm_call_with_state_runs_no_python():
    scope, frames = (
        program(CLASS + "c, d = C(), {'k': [1]}\nf = lambda x: x + c.k + max(d['k'])"),
        [],
    )
    jitted = ixjit.jit(scope["f"])
    jitted(X)
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    jitted(X)
    sys.setprofile(None)
    assert frames == []


def test_a_profiler_outlives_a_trace():
    def profiler(*_):
        pass

    sys.setprofile(profiler)
    ixjit.jit(lambda x: x)(X)
    kept = sys.getprofile()
    sys.setprofile(None)
    assert kept is profiler


@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_training_and_evaluation(name):
    library = pytest.importorskip(name)
    base = library.nn.Module if name == "torch" else library.nn.Layer

    class Inner(base):
        def forward(self, x):
            return x * (2 if self.training else 1)

    class Model(base):
        def __init__(self):
            super().__init__()
            self.head = library.nn.Linear(512, 512)
            self.layers = library.nn.Sequential(Inner(), Inner())

        @ixjit.jit
        def forward(self, x):
            return self.layers(x) + (10 if self.training else 0)

    model, x, plans = Model(), library.ones([1]), []
    for _ in range(2):
        for switch, expected in ((model.train, 14), (model.eval, 1), (model.layers[1].train, 2)):
            switch()
            assert model(x).item() == expected
        plans.append(ixjit.stats()["plans"])
    assert plans[0] == plans[1]


@pytest.mark.parametrize(
    "term",
    [
        *("rng.integers(9)", "np.random.rand()", "np.random.ranf()", "random.random()"),
        *("random.choice([1, 2])", "np.random.default_rng().random()", "os.urandom(1)[0]"),
        *("torch.rand(1).item()", "torch.empty(1).normal_().item()", "paddle.randn([1]).item()"),
    ],
)
def test_drawing_is_refused(term):
    scope = program(f"rng = np.random.default_rng(0)\ndef f(x): return x + {term}")
    if (name := term.partition(".")[0]) in ("torch", "paddle"):
        scope[name] = pytest.importorskip(name)
    with pytest.raises(TypeError, match="draw them outside"):
        ixjit.jit(scope["f"])(X)


def test_a_generator_that_is_not_drawn_from_or_is_the_functions_own_is_fine():
    rng = np.random.default_rng(0)

    def body(x, training):
        return x + (rng.random() if training else np.random.default_rng(1).random())

    assert ixjit.jit(body)(X, False).tolist() == body(X, False).tolist()


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object
    ignored: object = dataclasses.field(default=None, compare=False)


@pytest.mark.parametrize(
    "pair",
    [
        (Frozen(0.0), Frozen(-0.0)),
        (Frozen((1, 0)), Frozen((True, False))),
        (Frozen(Frozen(1)), Frozen(Frozen(1.0))),
        (Frozen(0, [1]), Frozen(0, [2])),
        (frozenset([1]), frozenset([True])),
        ({0.0: None}, {-0.0: None}),
    ],
)
def test_constants_that_are_equal_but_not_the_same(pair):
    seen = []
    function = ixjit.jit(lambda x, constant: seen.append(constant) or x)
    for constant in pair * 2:
        function(X, constant)
    assert list(map(repr, seen)) == list(map(repr, pair))


def test_a_constant_that_is_made_for_each_call_is_traced_once_a_shape():
    traces = []
    function = ixjit.jit(lambda x, c: traces.append(0) or x + c.value)
    for x in [X, X[:1]] * 3:
        assert function(x, Frozen(1.5))[0] == 1.5
    assert len(traces) == 2


class Box:
    shift = 1


def test_an_argument_that_changes_or_is_changed():
    box, shifted = Box(), ixjit.jit(lambda x, boxes: x + boxes[0].shift)
    for box.shift in (1, 2):
        assert shifted(X, [box])[0] == box.shift

    @ixjit.jit
    def advance(x, box):
        box.shift += 1
        return x

    advance(X, box), advance(X, box)
    assert box.shift == 4


def test_storing_a_traced_value_is_refused_and_loses_nothing():
    def remember(x, box):
        box.shift = x + 1
        return x

    box = Box()
    box.shift = X
    with pytest.raises(TypeError, match="stores a traced value in 'shift'"):
        ixjit.jit(remember)(X, box)
    assert box.shift is X


def test_what_an_instance_holds_goes_with_it():
    class Cache:
        @ixjit.jit
        def scaled(self, x):
            return x * self.parts["k"]

    cache = Cache()
    cache.parts = {"k": 2, "large": np.zeros(9)}
    cache.scaled(X)
    gone = weakref.ref(cache.parts["large"])
    del cache
    gc.collect()
    assert gone() is None


def test_an_array_that_the_function_builds_is_a_constant():
    def body(x):
        return x.reshape(np.array([4, 3]))[np.array([3, 0])] + np.arange(3, dtype=np.int8)

    x = np.arange(12, dtype=np.float32)
    np.testing.assert_array_equal(ixjit.jit(body)(x), body(x), strict=True)
    with pytest.raises(TypeError, match="too large"):
        ixjit.jit(lambda x: x + np.linspace(0, 1, 1 << 20)[:, None])(x)


def test_captured_tensors_of_pytorchs():
    torch = pytest.importorskip("torch")
    scale, x = torch.nn.Parameter(torch.ones(())), torch.ones(3)
    function = ixjit.jit(lambda x: torch.arange(3) * x * (scale * 2))
    with torch.no_grad():
        assert function(x).tolist() == [0, 2, 4]
        scale.data.fill_(2)
        assert function(x).tolist() == [0, 4, 8]
    with pytest.raises(TypeError, match="needs a gradient"):
        function(x)
