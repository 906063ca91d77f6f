"""The backward pass of a jitted function is that of the call that ran, in PyTorch and Paddle."""

import pytest
from libraries import Library

import ixjit


@pytest.fixture(params=["torch", "paddle"])
def library(request):
    return Library(request.param)


def leaf(library, values):
    return library.tensor(values, "float64", needs_gradient=True)


def test_follows_the_expression_that_ran(library):
    state, traces, x = {"k": 0}, [], leaf(library, [1, 2, 3])
    y = ixjit.jit(lambda x: traces.append(0) or x[state["k"]])(x)
    state["k"] = 2
    y.backward()
    assert (x.grad.tolist(), traces) == ([1, 0, 0], [0])


def test_keeps_the_settings_and_counts_that_it_had(library):
    x, start = leaf(library, [1, -2, 3, 4]), library.tensor([1])
    function = ixjit.jit(
        lambda x, start: (picked := x[start[0] :][x[start[0] :] > 0]) * len(picked)
    )
    first = function(x, start)
    second = function(x, library.tensor([0]))
    (first.sum() + 10 * second.sum()).backward()
    assert x.grad.tolist() == [30, 0, 32, 32]


def test_no_grad_inside(library):
    @ixjit.jit
    def body(x):
        with library.module.no_grad():
            scale = x * 2
        return x * scale, scale

    x = leaf(library, [1, 2])
    product, scale = body(x)
    product.sum().backward()
    assert (x.grad.tolist(), library.needs_gradient(scale)) == ([2, 4], False)


def test_an_input_that_no_used_result_depends_on_gets_none(library):
    a, b = leaf(library, [1]), leaf(library, [0])
    ixjit.jit(lambda a, b: (a * 2, b * 2))(a, b * 1 if library.name == "paddle" else b.sqrt())[
        0
    ].sum().backward()
    assert (a.grad.tolist(), b.grad) == ([2], None)


def test_an_unused_result_brings_no_nan(library):
    a = leaf(library, [0])
    ixjit.jit(lambda a: (a * 2, 1 / a))(a)[0].sum().backward()
    assert a.grad.tolist() == [2]


def test_an_operand_that_the_gradient_does_not_read_may_change(library):
    w, buffer = leaf(library, [1, 2]), library.tensor([3.0])
    y = ixjit.concat([w, buffer])
    buffer.zero_()
    y.sum().backward()
    assert w.grad.tolist() == [1, 1]


def test_a_write_to_an_argument_is_recorded(library):
    @ixjit.jit
    def store(cache, v):
        cache[1:] = cache[1:] * v

    v, start = leaf(library, [2, 3]), leaf(library, [4, 5, 6])
    cache = start * 1
    store(cache, v)
    cache.sum().backward()
    assert (cache.tolist(), v.grad.tolist(), start.grad.tolist()) == (
        [4, 10, 18],
        [5, 6],
        [1, 2, 3],
    )


def test_a_step_under_its_own_no_grad(library):
    @ixjit.jit
    def step(w, g):
        with library.module.no_grad():
            w[...] = w - g
        return w * 3

    w = leaf(library, [1, 2])
    step(w, library.tensor([0.5, 0.5])).sum().backward()
    assert (w.tolist(), w.grad.tolist(), w.is_leaf) == ([0.5, 1.5], [3, 3], True)


def test_duplicates_in_an_assignment_share_as_the_librarys_do(library):
    def body(x, i, v):
        y = x * 1
        y[i] = v
        return y

    # Paddle gives it to the last, but its own kernel reads past the gradient of a sum here.
    is_torch = library.name == "torch"
    for function in (body, ixjit.jit(body)) if is_torch else (ixjit.jit(body),):
        x, v = leaf(library, [1, 2]), leaf(library, [3, 4])
        function(x, library.tensor([0, 0]), v).sum().backward()
        assert [x.grad.tolist(), v.grad.tolist()] == [[0, 1], [1, 1] if is_torch else [0, 1]]


def test_saves_only_what_the_gradient_reads():
    torch, saved = pytest.importorskip("torch"), []

    @ixjit.jit
    def rotary(x, cos, sin):
        return x * cos + ixjit.concat([-x[..., 4:], x[..., :4]], -1) * sin

    x, cos, sin = torch.ones(16, 5, 8, requires_grad=True), torch.ones(5, 8), torch.ones(5, 8)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        rotary(x, cos, sin)
    assert list(map(id, saved)) == [id(cos), id(sin)]


def test_the_mode_that_the_function_reads_is_followed():
    torch = pytest.importorskip("torch")
    function, x = ixjit.jit(lambda x: x + torch.is_grad_enabled()), torch.zeros(1)
    assert function(x).item() == 1
    with torch.no_grad():
        assert function(x).item() == 0
        with pytest.raises(TypeError, match="enable_grad"):
            ixjit.jit(torch.enable_grad()(lambda x: x * 2))(x)
