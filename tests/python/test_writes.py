"""A write inside a jitted function reaches every alias, and the caller's tensor."""

import numpy as np
import pytest
from libraries import NAMES, Library

import ixjit


@pytest.fixture(params=NAMES)
def library(request):
    return Library(request.param)


def through_a_view(x, v):
    y = x * 1
    head = y[:2]
    head += 10
    return y


def into_an_argument(x, v):
    x -= v
    return x * 2


def seen_by_an_older_view(x, v):
    column = x.T[1]
    x[1:3] = v[:2]
    x.reshape([-1])[::5] = -1
    return column, x[[0, 3]]


def by_rows(x, v):
    for k in range(3):
        x[k + 1] += x[k]
    x[x > 20] = 0


def swapped(x, v):
    x[[0, 1]] = x[[1, 0]]
    v[...] = x[0]


def through_a_copy(x, v):
    x[[0, 1]][0] = 9
    x.T.reshape([-1])[0] = 9
    return x + 0


@pytest.mark.parametrize(
    "body",
    [through_a_view, into_an_argument, seen_by_an_older_view, by_rows, swapped, through_a_copy],
)
def test_as_without_the_decorator(library, body):
    jitted = ixjit.jit(body)
    for call in range(20):  # past the point where a call turns into a shortcut
        ours, theirs = (
            [library.tensor(np.arange(16.0).reshape(4, 4) + k + call) for k in (0, 3)] for _ in "ab"
        )
        library.assert_same([jitted(*ours), ours], [body(*theirs), theirs])


def test_the_issue_of_a_lost_head():
    assert ixjit.jit(through_a_view)(np.arange(4), 0).tolist() == [10, 11, 2, 3]


@ixjit.jit
def step(w, g):
    w -= g
    return w


def test_a_written_argument_is_returned_itself():
    w = np.ones(3)
    assert step(w, 0.25) is w
    assert step(w, 0.25, out=w) is w
    assert step(w, 0.25, out=np.empty(3)).tolist() == w.tolist() == [0.25] * 3
    assert str(step.infer("f32[3]", 1)) == "[f32[3]]"


def test_a_write_to_a_row_needs_no_workspace():
    @ixjit.jit
    def store(cache, i, row):
        cache[i] = row

    plan = store.plan("f32[100000,64]", "i64[2]", "f32[2,64]")
    assert (plan.kernels, plan.workspace_bytes) == (1, 0)


def test_a_bad_index_leaves_the_argument():
    def store(x, i):
        x[i] = 7

    x = np.zeros(3)
    with pytest.raises(IndexError):
        ixjit.jit(store)(x, np.array([0, 3]))
    assert not x.any()


def test_one_tensor_given_twice_is_one():
    @ixjit.jit
    def bump(a, b):
        a += 1
        return b * (2 if a is b else 3)

    x = np.zeros(2)
    assert bump(x, np.ones(2)).tolist() == [3, 3]
    assert bump(x, x).tolist() == [4, 4]
    with pytest.raises(ValueError, match="writes to a, which may overlap b"):
        bump(x, x[::-1])
    assert x.tolist() == [2, 2]

    same = ixjit.jit(lambda a, b: a + (a is b))
    for _ in range(40):
        same(x, x + 0)
    assert same(x, x).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("x", "cause"),
    [(np.frombuffer(bytes(16)), "read-only"), (np.broadcast_to(np.zeros(1), 2), "overlap")],
)
def test_what_cannot_be_written_is_refused(x, cause):
    with pytest.raises(ValueError, match=cause):
        step(x, 1)


def test_an_element_of_numpys_is_a_scalar():
    def body(x):
        first = alias = x[0]
        first += 5
        x[0] = 9
        return first, alias

    x = np.arange(3)
    assert [*ixjit.jit(body)(x), *x] == [5, 0, 9, 1, 2]


@pytest.mark.parametrize("line", ["c['k'] = x", "c.pop('v')", "c['v'].append(1)"])
def test_a_change_to_a_container_is_refused(line):
    scope, cache = {}, {"v": [np.ones(2)]}
    exec(f"def f(x, c):\n {line}\n return x", scope)
    with pytest.raises(TypeError, match="that was passed in"):
        ixjit.jit(scope["f"])(np.ones(2), cache)
    assert list(cache) == ["v"]


def test_a_tensor_in_a_dict_is_written():
    def body(cache):
        cache["k"] += 1

    cache = {"k": np.ones(2)}
    ixjit.jit(body)(cache)
    assert cache["k"].tolist() == [2, 2]


def test_a_doubtful_view_is_refused_only_where_it_matters():
    def body(x, i, returns_source):
        picked = x[:, i]
        flat = picked.reshape(-1)
        flat += 1
        return picked if returns_source else flat

    x, i = np.arange(6).reshape(2, 3), np.array([2, 0])
    assert ixjit.jit(body)(x, i, False).tolist() == [3, 1, 6, 4]
    with pytest.raises(ValueError, match="may or may not share memory"):
        ixjit.jit(body)(x, i, True)


def test_pytorchs_methods_and_version_counter():
    torch = pytest.importorskip("torch")

    @ixjit.jit
    def body(x, v):
        x.mul_(2).add_(v)[1:].zero_()
        v[:1].copy_(x[:1])

    x, v, weight = torch.ones(2), torch.ones(2), torch.ones(2, requires_grad=True)
    product = (weight * x).sum()
    body(x, v)
    assert (x.tolist(), v.tolist()) == ([3, 0], [3, 1])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()

    z = torch.tensor([1 + 1j])
    step(z.conj(), 1j)
    assert z.tolist() == [1 + 2j]


def test_a_tensor_that_the_function_built_is_not_written():
    torch = pytest.importorskip("torch")

    def body(x):
        total = torch.zeros(2)
        head = total[:1]
        total += x
        return head + x

    with pytest.raises(ValueError, match="add_"):
        ixjit.jit(body)(torch.ones(2))


def test_jax_arrays_stay_immutable():
    jnp = pytest.importorskip("jax").numpy
    w = jnp.ones(2)
    assert (step(w, 1).tolist(), w.tolist()) == ([0, 0], [1, 1])
    with pytest.raises(TypeError, match=r"ixjit\.update"):
        ixjit.jit(by_rows)(jnp.ones((4, 4)), w)
