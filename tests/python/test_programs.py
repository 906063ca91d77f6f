"""Small programs give the same with and without the decorator, or are refused with a reason.

Each is run twice: `jit` is `ixjit.jit`, or nothing. It shows what it finds with `see`.
"""

import textwrap
import types

import numpy as np
import pytest

import ixjit

pytestmark = pytest.mark.filterwarnings("ignore")

PRELUDE = """
import collections, ctypes, functools, io, logging, queue, random, types
import numpy as np
x = np.arange(4.0)
"""
TORCH = """
t = torch.arange(4.0)
w = t.clone().requires_grad_()
"""
REVERSAL = """
class Reverse(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x * 1)
    backward = staticmethod(lambda context, g: -g)
"""
CONFIG = """
class Config(dict):
    def __getattr__(self, name):
        if name not in self: raise AttributeError(name)
        return self[name]
"""


def plain(value):
    if isinstance(value, list | tuple):
        return type(value).__name__, [plain(item) for item in value]
    if isinstance(value, dict):
        return type(value).__name__, {key: plain(item) for key, item in value.items()}
    return (str(value.dtype), value.tolist()) if hasattr(value, "tolist") else value


def run(source, jit):
    seen = []
    scope = {"__name__": "program", "ixjit": ixjit, "jit": jit, "pytest": pytest}
    scope["see"] = lambda *values: seen.append(plain(values))
    names = [name for name in ("torch", "paddle", "jax") if name in source]
    scope |= {name: pytest.importorskip(name) for name in names}
    exec(PRELUDE + (TORCH if "torch" in names else "") + textwrap.dedent(source), scope)
    return seen


def changing(setup, term, change):
    return f"{setup}\nf = jit(lambda x: x + {term})\nsee(f(x))\nsee(f(x))\n{change}\nsee(f(x))"


def thrice(setup, line, seen):
    function = f"@jit\ndef f(x, s):\n {line}\n return x * 2"
    calls = f"for _ in 'abc': see(f(x, s), {seen})"
    return f"s = types.new_class('State')()\n{setup}\n{function}\n{calls}"


SAME = {
    "a gradient's value": changing(
        "w.grad = t * 1 # torch", "(w.grad.sum().item())", "w.grad += 1"
    ),
    "a gradient's absence": changing("# torch", "(w.grad is None)", "w.sum().backward()"),
    "gradients of a layer": changing(
        "m = torch.nn.Linear(2, 1)",
        "sum(p.grad is None for p in m.parameters())",
        "m(t[:2]).sum().backward()",
    ),
    "a tensor's attribute": changing("t.k = 1 # torch", "t.k", "t.k = 3"),
    "a setting of torch": changing(
        "torch.manual_seed(1)", "torch.initial_seed()", "torch.manual_seed(2)"
    ),
    "a flag of torch": changing(
        "",
        "torch.is_anomaly_enabled()",
        "with torch.autograd.detect_anomaly(): see(f(x))",
    ),
    "a hook of all layers": changing(
        "m = torch.nn.Identity()",
        "m(x)",
        "with torch.nn.modules.module.register_module_forward_hook(lambda *a: a[2] * 3): see(f(x))",
    ),
    "autocast": """
        f = jit(lambda x: x + (torch.full((4, 4), 0.3) @ torch.full((4, 4), 0.7))[0])
        see(f(t))
        with torch.autocast("cpu"): see(f(t))
    """,
    "a file": changing("s = io.StringIO('1\\n2\\n3\\n')", "int(s.readline())", ""),
    "a file's lines": changing("s = io.StringIO('1\\n2\\n3\\n')", "int(next(s))", ""),
    "a queue": changing("q = queue.SimpleQueue()\n[*map(q.put, range(3))]", "q.get()", ""),
    "ctypes": changing("v = ctypes.c_int(1)", "v.value", "v.value = 2"),
    "a memoryview": changing("b = bytearray(1)\nv = memoryview(b)", "v[0]", "b[0] = 2"),
    "a record": changing("a = np.zeros(1, 'i4,i4')\nr = a[0]", "int(r[0])", "a[0] = 2, 2"),
    "an array of objects": changing("a = np.array([{'k': 1}])", "a[0]['k']", "a[0]['k'] = 2"),
    "globals()": changing("K = 1", "globals()['K']", "K = 2"),
    "format": changing("c = types.new_class('C')()\nc.k = 1", "int('{0.k}'.format(c))", "c.k = 2"),
    "a logger": changing("g = logging.Logger('g', 30)", "g.isEnabledFor(20)", "g.setLevel(10)"),
    "a patched class": changing(
        "class D:\n def __call__(self): return 1\nc = D()",
        "c()",
        "D.__call__ = lambda _: 2",
    ),
    "reloaded code": changing("def g(): return 1", "g()", "g.__code__ = (lambda: 2).__code__"),
    "an array of self's": thrice("s.n = np.zeros(())", "s.n += 1", "s.n"),
    "a tensor of self's": thrice("s.n = torch.ones(2)", "s.n *= 0.5", "s.n"),
    "a list of self's": thrice("s.n = []", "s.n += [1]", "s.n"),
    "a global array": thrice("n = np.zeros(1)", "global n; n += 1", "n"),
    "a dict with attributes": CONFIG
    + "f = jit(lambda x, c: x * getattr(c, 'k', 1))\n"
    + "for k in 2, 3, 4: see(f(x, Config(k=k)), f(x, Config()), f(x, {'k': k}))",
    "a tensor in such a dict": CONFIG + "see(jit(lambda c: Config(y=c.x * 2))(Config(x=x)))",
    "a dict that is its own __dict__": """
        class Config(dict):
            def __init__(self, **items):
                super().__init__(items)
                self.__dict__ = self
        f = jit(lambda c: c.x * c.k)
        for k in 2, 3: see(f(Config(x=x + k, k=k)))
    """,
    "a list with an attribute": """
        class Scaled(list): pass
        f, xs = jit(lambda xs: xs[0] * xs.k), Scaled([x])
        for xs.k in 2, 3: see(f(xs))
    """,
    "an OrderedDict": "see(jit(lambda x: collections.OrderedDict(b=x * 2, a=x + 1))(x))",
    "a Counter": "see(jit(lambda x, c: x + c['b'] + c['a'])(x, collections.Counter('aa')))",
    "a Size": """
        f = jit(lambda x, s: x * s.numel() + isinstance(s, torch.Size))
        for n in range(1, 6): see(f(t, torch.Size([n, 2])))
    """,
    "an argument's attribute": """
        f, p = jit(lambda a: a * getattr(a, "k", 1)), t.clone() # torch
        p.k = 3
        see(f(t), f(p), f(t))
    """,
    "arguments as keys": "see(jit(lambda a, b: a * {a: 2}.get(b, 3) + (a is b))(t, t)) # torch",
    "a result of a result": """
        def f(a, b):
            h = a * 2 # torch
            return h * h * b, h, h * h, h
        y, h, z, _ = jit(f)(w, w + 1)
        h.register_hook(see)
        see(torch.autograd.grad(y.sum() + z.sum(), [h, w], create_graph=True))
        see(torch.autograd.grad(torch.autograd.grad(y.sum(), w, create_graph=True)[0].sum(), w))
    """,
    "a result of a result in Paddle": """
        a = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
        h, y = jit(lambda a: ((h := a * 2), h * h + a))(a)
        see(paddle.grad(y.sum(), [h], retain_graph=True), paddle.grad(y.sum(), [a]))
    """,
    "a custom function with no gradient": REVERSAL + "see(jit(lambda x: Reverse.apply(x))(t))",
    "hasattr": """
        f = jit(lambda x: x + hasattr(x, "astype") + 2 * hasattr(x, "permute")
                + 4 * hasattr(x, "__dlpack__"))
        see(f(x), f(torch.ones(2)))
    """,
    "type beside plain classes": """
        def f(x):
            assert x.ndim == 1, f"{type(x)} {x.ndim == 1}"
            return x * 2 if type(x) is int or type(x) in (list, tuple) else x * 3
        see(jit(f)(x))
    """,
}


@pytest.mark.parametrize("name", SAME)
def test_the_same(name):
    expected = run(SAME[name], lambda function: function)
    assert expected
    assert run(SAME[name], ixjit.jit) == expected


REFUSED = [
    (REVERSAL + "jit(lambda x: Reverse.apply(x) * 2)(w)", "a gradient of its own"),
    ("jit(lambda x: x * torch.nn.functional.dropout(torch.ones(4)))(t)", "draw them outside"),
    ("jit(lambda x: x * random.Random().random())(x)", "draw them outside"),
    ("rates = {t: 2}\njit(lambda a: a * rates.get(a, 1))(t) # torch", "as a key"),
    ("jit(lambda a: a * (a is x))(x)", "as a key"),
    ("ids = {id(x)}\njit(lambda a: a * (id(a) in ids))(x)", r"id\(a\)"),
    ("@jit\ndef f(a):\n a += 1\n return a * float(x[0])\nf(x * 1)\nf(x[:])", "also captures"),
    ("w.grad = t # torch\njit(lambda a: a - w.grad)(t * 1)", "captures"),
    ("jit(lambda x: x * isinstance(x, torch.FloatTensor))(t)", "compare x.dtype"),
    ("jit(lambda xs: xs[0] * (type(xs[0]) is np.ndarray))([x])", "write isinstance"),
    ("jit(lambda x: x * issubclass(type(x), np.ndarray))(x)", "write isinstance"),
    ("table = {np.ndarray: 2}\njit(lambda x: x * table.get(type(x), 1))(x)", "write isinstance"),
    ("@jit\ndef f(x):\n try: return x * float(x[1])\n except TypeError: return x\nf(x)", "no data"),
    ("jit(lambda x: collections.defaultdict(list, a=x))(x)['b']", "plain dict"),
    ("jit(lambda x, d: x + d['k'])(x, collections.defaultdict(int))", "changes a defaultdict"),
    (
        "jit(lambda a, b: a * b)(jax.numpy.ones(2, 'bfloat16'), jax.numpy.asarray(2.0))",
        "weakly typed",
    ),
]


@pytest.mark.parametrize(("source", "reason"), REFUSED)
def test_refused(source, reason):
    run(source, lambda function: function)
    with pytest.raises(ixjit.Error, match=reason):
        run(source, ixjit.jit)


@pytest.mark.parametrize(
    "term",
    [
        "torch.nn.functional.dropout(torch.ones(9)).tolist()",
        "torch.distributions.Beta(1.0, 1.0).sample().tolist()",
        "paddle.nn.functional.dropout(paddle.ones([9])).tolist()",
    ],
)
def test_a_draw_by_any_name_is_refused_or_made_anew(term):
    source = f"f = jit(lambda x: x + np.array({term}))\nfor _ in range(9): see(f(x[:1]))"
    try:
        seen = run(source, ixjit.jit)
    except ixjit.Error as error:
        assert "draw them outside" in str(error)
    else:  # with other threads alive, it is traced at each call
        assert len(set(map(repr, seen))) > 1


@pytest.mark.parametrize(
    "line",
    [
        "s.table[s.key] = x * 2",
        "s.table.update(other=(x, x))",
        "s.items.append([x * 2])",
        "setattr(s, 'key', x)",
        "s.key = types.SimpleNamespace(inner=lambda: x)",
        "s.cached(x.shape)",
    ],
)
def test_a_traced_value_is_not_left_outside(line):
    source = f"""
        s = types.SimpleNamespace(table={{0: 1}}, key=0, items=[1])
        s.cached = functools.cache(lambda shape: ixjit.full(shape, 1, "i8"))
        @jit
        def f(x):
            {line}
            return x
        with pytest.raises(TypeError, match="stores a traced value"):
            f(x)
        see(s.table, s.key, s.items, s.cached((4,)))
    """
    assert run(source, ixjit.jit) == [plain(({0: 1}, 0, [1], np.ones(4, np.int8)))]


def test_a_buffer_is_not_replaced_by_a_traced_value():
    torch = pytest.importorskip("torch")
    layer, kept = torch.nn.Module(), torch.zeros(2)
    layer.register_buffer("last", kept)

    def remember(x, state):
        state.layer.last = x * 2
        return x

    with pytest.raises(TypeError):
        ixjit.jit(lambda x: remember(x, types.SimpleNamespace(layer=layer)))(torch.ones(2))
    assert layer.last is kept
