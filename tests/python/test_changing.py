"""Numbers and extents that change at every call cost a few traces, plans and compiles in all."""

import contextlib
import math
import os
import types

import numpy as np
import pytest
from judge import run_python
from libraries import NAMES, Library

import ixjit
from ixjit import s_

CALLS = 120
FEW = 8


@pytest.fixture(autouse=True)
def _new_runtime():
    ixjit.configure()


@contextlib.contextmanager
def at_most(plans, compiles=FEW):
    before = ixjit.stats()
    yield
    assert ixjit.stats()["plans"] - before["plans"] <= plans
    assert ixjit.stats()["compiles"] - before["compiles"] <= compiles


def values(*shape):
    return np.arange(math.prod(shape), dtype=np.float32).reshape(shape) % 251


def assigned(k, t, v):
    k[:, :, t] = v
    return k


def mask(t):
    return np.random.default_rng(t).random(50) < t / CALLS


def pieces(t):
    return [values(n) for n in np.random.default_rng(t).integers(0, 4, 12)]


# Each has the arguments of call `t`, our function, and NumPy's if that is another.
LOOPS = {
    "update": (
        lambda t: (values(2, 3, CALLS, 4), t, values(2, 3, 4)),
        lambda k, t, v: ixjit.update(k, s_[:, :, t], v, out=k),
        assigned,
    ),
    "assignment": (lambda t: (values(2, 3, CALLS, 4), t, values(2, 3, 4)), assigned),
    "window": (lambda t: (values(200, 8), t), lambda x, t: x[t : t + 24, ::2] * 2),
    "text": (
        lambda t: (values(200, 8), t),
        ixjit.jit("x[t:t + 24, ::2] * 2"),
        lambda x, t: x[t : t + 24, ::2] * 2,
    ),
    "float": (lambda t: (values(9, 8), np.arange(3), t / 7), lambda x, i, a: x[i] * (1 - a)),
    "mask": (lambda t: (values(50), mask(t)), lambda x, m: x[m]),
    "count": (lambda t: (values(50), mask(t)), lambda x, m: x[m] * len(x[m])),
    "take": (
        lambda t: (values(9, 8), np.arange(t) % 9),
        lambda x, i: ixjit.take(x, i, 0),
        lambda x, i: x[i],
    ),
    "append": (
        lambda t: ([values(2, t, 4), values(2, 1, 4)],),
        lambda xs: ixjit.concat(xs, 1),
        lambda xs: np.concatenate(xs, 1),
    ),
    "pieces": (lambda t: (pieces(t),), ixjit.concat, np.concatenate),
    "slice": (lambda t: (values(200), s_[t : 2 * t]), lambda x, key: x[key]),
    "nested": (lambda t: (values(200), {"at": [(t, 5)]}), lambda x, d: x[sum(d["at"][0]) :]),
    "shape": (lambda t: (values(t, 6),), lambda x: x.reshape(x.shape[0], 2, x.shape[1] // 2) + 1),
    "whole shape": (lambda t: (values(t, 6),), lambda x: x.reshape((*x.shape[:-1], 3, 2))),
    "len": (lambda t: (values(t + 1),), lambda x: x[len(x) // 2 :] / len(x)),
    "len inside": (lambda t: ([values(t), values(3)],), lambda xs: [x * len(x) for x in xs]),
    "min": (lambda t: (values(60), t), lambda x, t: x[max(t - 9, 0) : min(t, len(x))]),
    "branch": (lambda t: (values(5), t), lambda x, t: x * t if t % 3 else x - t / 2),
    "fill": (lambda t: (values(2, 3, 4), t % 4, t / 9), assigned),
    "halves": (lambda t: (values(5).astype(np.float16), t / 7), lambda x, a: x * a + a),
    "integers": (lambda t: (np.arange(5, dtype=np.int32), t), lambda x, t: x // (t + 1) < t),
}


def converted(library, value):
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        return [library.tensor(x) for x in value]
    return library.tensor(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("name", ["numpy", "torch"])
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_settles_on_a_few_plans(name, loop):
    library = Library(name)
    arguments, function, *numpys = LOOPS[loop]
    ours = function if numpys else ixjit.jit(function)
    with at_most(FEW):
        for t in range(CALLS):
            given = [[converted(library, x) for x in arguments(t)] for _ in range(2)]
            want = converted(library, numpys[0](*arguments(t))) if numpys else function(*given[1])
            library.assert_same(ours(*given[0]), want)


@pytest.mark.parametrize("name", NAMES)
def test_a_shape_that_changes_acts_as_the_librarys_own(name):
    library, traces = Library(name), []

    def function(x):
        traces.append(None)
        shape = x.shape
        assert isinstance(shape, kind) and isinstance(shape[1:], kind)
        assert (shape == [*shape], shape == (*shape,)) == equalities
        count = x.numel() if name == "torch" else x.size
        return x.reshape(shape[:1] + kind([3, 2])) * count

    sample = library.tensor(values(2, 6)).shape
    kind, equalities = type(sample), (sample == [2, 6], sample == (2, 6))
    jitted = ixjit.jit(function)
    for t in range(2, 50):
        want = values(t, 3, 2) * (6 * t)
        np.testing.assert_array_equal(library.values(jitted(library.tensor(values(t, 6)))), want)
    assert len(traces) <= 3


@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_numpys_scalars_of_64_bits_change_freely(kind):
    def function(x, t):
        return x * (t + 1) - t // 2

    jitted = ixjit.jit(function)
    with at_most(3):
        for t in np.arange(1, 40, dtype=kind):
            np.testing.assert_array_equal(jitted(values(4), t), function(values(4), t), strict=True)


def test_every_integer_of_numpys_changes_freely_in_an_operation():
    with at_most(3):
        for t in np.arange(40, dtype=np.uint8):
            np.testing.assert_array_equal(ixjit.getitem(values(50), s_[t:]), values(50)[t:])


def test_a_function_is_not_run_again_once_its_plan_is_general():
    seen = []

    @ixjit.jit
    def window(x, t):
        seen.append(t)
        return x[t : t + 3]

    for t in range(1, 90):
        assert window(values(100), t).tolist() == [t, t + 1, t + 2]
    assert seen == [1, 2]


@pytest.mark.parametrize("name", ["torch", "paddle"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i, t, a: x[t : t + 2, ::2] * a,
        lambda x, i, t, a: x[i] * x[i] / len(x),
        lambda x, i, t, a: x[x[:, 0] > 20] * a,
    ],
)
def test_both_passes_of_autograd_settle_on_a_few_plans(name, function):
    library, jitted = Library(name), ixjit.jit(function)

    def gradient(function, t):
        x = library.tensor(values(t + 9, 4), "float64", needs_gradient=True)
        y = function(x, library.tensor(np.arange(t + 2) % 5), t, t / 3)
        (y * y).sum().backward()
        return x.grad.detach()

    with at_most(2 * FEW, 2 * FEW):
        for t in range(1, 60):
            library.assert_same(gradient(jitted, t), gradient(function, t), 1e-9)


def test_a_backward_pass_has_the_numbers_of_its_own_forward_call():
    torch = pytest.importorskip("torch")
    cubed = ixjit.jit(lambda x, t, a: x[t:] * x[t:] * x[t:] * a)
    x = torch.arange(30.0, dtype=torch.float64, requires_grad=True)
    with at_most(2 * FEW, 2 * FEW):
        ys = [cubed(x, t, t / 4) for t in range(25)]
        firsts = [torch.autograd.grad(y.sum(), x, create_graph=True)[0] for y in ys]
        for t, first in reversed([*enumerate(firsts)]):
            (second,) = torch.autograd.grad(first.sum(), x)
            assert second.tolist() == [6 * n * t / 4 if n >= t else 0 for n in range(30)]


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (lambda x, y, t, u: x[t:] * x[t:] * y[t:], [(3, 2, 1, 0), (4, 2, 2, 0), (0, 2, 1, 0)]),
        (lambda x, y, t, u: x[t:] * x[t:], [(3, 2, 2, 0), (0, 4, 4, 0)]),
        (lambda x, y, t, u: x[t:u] * 3, [(3, 2, 5, -1), (0, 0, 2, 4), (2, 3, 2, 0)]),
    ],
)
def test_a_backward_pass_survives_a_batch_that_becomes_empty(function, calls):
    torch = pytest.importorskip("torch")
    jitted = ixjit.jit(function)

    def gradients(function, m, n, t, u):
        x, y = (torch.tensor(values(m, n) + k, requires_grad=True) for k in (1, 2))
        result = function(x, y, t, u)
        result.backward(torch.ones_like(result))
        return [(torch.zeros_like(z) if z.grad is None else z.grad).tolist() for z in (x, y)]

    for call in calls:
        assert gradients(jitted, *call) == gradients(function, *call)


def append(k, n):
    return ixjit.concat([k, n * (1 / k.shape[1])], 1)


def test_a_warm_update_in_place_still_minds_overlaps_and_read_only_arrays():
    def put(x, t, v):
        return ixjit.update(x, ixjit.s_[t : t + 4], v, out=x)

    x, want = values(12), values(12)
    for t in range(8):
        assert put(x, t, values(4)) is x
        want[t : t + 4] = values(4)
    put(x, 3, x[1:5])
    want[3:7] = want[1:5].copy()
    np.testing.assert_array_equal(x, want)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        put(x, 3, values(4))


@pytest.mark.parametrize("count", [33, 700])
def test_a_concat_of_many_pieces_of_any_lengths_settles(count):
    joined = ixjit.jit(lambda xs: ixjit.concat(xs, 1) + 1)
    random = np.random.default_rng(count)
    with at_most(FEW):
        for _ in range(20):
            pieces = [values(2, length) for length in random.integers(0, 9, count)]
            np.testing.assert_array_equal(joined(pieces), np.concatenate(pieces, 1) + 1)


def test_a_concat_of_ever_more_pieces_settles():
    joined = ixjit.jit(lambda xs: ixjit.concat(xs, 1))
    random = np.random.default_rng(0)
    with at_most(80, compiles=8):
        for count in random.permutation(40) + 1:
            pieces = [values(4, length) for length in random.integers(0, 50, count)]
            np.testing.assert_array_equal(joined(pieces), np.concatenate(pieces, 1))


def test_a_range_of_tangled_formulas_is_covered():
    def tangle(xp, x):
        return xp.roll(xp.flip(xp.repeat(x.T.reshape(-1), 3), 0), 5)[::-2]

    jitted = ixjit.jit(lambda x: tangle(ixjit, x))
    jitted.plan("f32[n,d]", extents={"n": (1, 200), "d": (1, 200)})
    with at_most(2 * FEW, compiles=0):
        for n, d in [(1, 1), (2, 1), (7, 31), (200, 3), (200, 200)]:
            x = values(n, d).astype(np.float32)
            np.testing.assert_array_equal(jitted(x), tangle(np, x))


def test_a_range_of_scatters_is_covered():
    added = ixjit.jit(lambda x, i, v: ixjit.index_reduce(x, i, v, 0, reduce="add"))
    extents = {"m": (1, 50000), "n": (1, 100000), "d": (1, 256)}
    added.plan("f32[m,d]", "i64[n]", "f32[n,d]", extents=extents)
    with at_most(2 * FEW, compiles=0):
        for m, n, d in [(1, 1, 1), (50000, 512, 255), (9000, 100000, 3), (40, 3000, 64)]:
            x, i, v = np.zeros((m, d), "f4"), np.arange(n) * 7 % m, np.ones((n, d), "f4")
            want = np.bincount(i, minlength=m)[:, None] + x
            np.testing.assert_array_equal(added(x, i, v), want)


def test_a_guard_on_a_float_is_logged_as_it_was_written():
    program = """
        import os, numpy as np
        os.dup2(1, 2)
        import ixjit
        f = ixjit.jit(lambda x, s: x * s if s * 2 < 1.5 else x + s)
        for s in (0.1, 0.2, 3.0):
            f(np.ones(3), s)
    """
    log = run_python(program, env=os.environ | {"IXJIT_LOG": "1", "IXJIT_CACHE_SIZE": "0"})
    assert "it fails the guard '(s * 2) < 1.5'" in log


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_calls_in_a_planned_range_compile_nothing(name):
    library, jitted = Library(name), ixjit.jit(append)
    options = {} if name == "numpy" else {"library": name}
    plan = jitted.plan("f16[b,t,40]", "f16[b,1,40]", extents={"b": (1, 32)}, **options)
    assert plan.extents == {"b": (1, 32), "t": (1, 2**31 - 1)}
    assert plan.inputs[0].shape == ("b", "t", 40)
    with at_most(2 * FEW, compiles=0):
        for b, t in [(3, 7), (1, 1), (32, 2), (2, 5000), (1, 90), (17, 1), (3, 7)]:
            k, n = (library.tensor(values(b, rows, 40), "float16") for rows in (t, 1))
            want = np.concatenate([library.values(k), library.values(n * (1 / t))], 1)
            np.testing.assert_array_equal(library.values(jitted(k, n)), want, strict=True)


def test_a_plan_follows_the_rules_of_the_library_that_it_is_told():
    pytest.importorskip("torch")
    halved = ixjit.jit(lambda x: x / 2)
    assert halved.plan("u8[n]").results[0].dtype == "f64"
    assert halved.plan("u8[n]", library="torch").results[0].dtype == "f32"


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"extents": [1, 2]}, TypeError, "is a dict"),
        ({"extents": {"n": 5}}, TypeError, "least and its greatest"),
        ({"extents": {"n": (5, 4)}}, ValueError, "must rise"),
        ({"extents": {"m": (1, 4)}}, ValueError, "m"),
        ({"library": "tensorflow"}, ValueError, "must be one of"),
    ],
)
def test_a_bad_range_is_refused(options, kind, message):
    with pytest.raises(kind, match=message) as refused:
        ixjit.flip.plan("f32[n]", **options)
    assert isinstance(refused.value, ixjit.Error)


def test_a_function_keeps_its_own_parameter_named_extents():
    shaped = ixjit.jit(lambda x, extents: x.reshape(extents))
    assert shaped.plan("f32[6]", extents=(2, 3)).results[0].shape == (2, 3)


def test_a_restarted_program_with_other_numbers_compiles_nothing(tmp_path):
    program = """
        import numpy as np, ixjit
        f = ixjit.jit(lambda x, t: x[:, t:] * len(x))
        for n in range(START, START + 30):
            x = np.ones((n, n + 20), np.float32)
            assert (f(x, n // 2) == x[:, n // 2:] * n).all()
        print(ixjit.stats()["compiles"])
    """
    settings = os.environ | {"IXJIT_CACHE_DIR": str(tmp_path), "IXJIT_CACHE_SIZE": "64M"}
    compiles = [run_python(program.replace("START", n), env=settings) for n in ("5", "40")]
    assert compiles[0] != "0"
    assert compiles[1] == "0"


def test_a_number_in_a_table_of_settings_is_looked_up():
    box = types.SimpleNamespace(scales=[2, 3, 5])
    scaled = ixjit.jit(lambda x, k: x * box.scales[k])
    for scales in ([2, 3, 5], [7, 3, 11]):
        box.scales[:] = scales
        assert [scaled(np.ones(1), k)[0] for k in range(3)] == scales
