"""Gradients through PyTorch's autograd, against finite differences and the documented rules."""

import numpy as np
import pytest

import ixjit

torch = pytest.importorskip("torch")

I = torch.tensor([2, 0, 2])  # noqa: E741
M = torch.tensor([True, False, True])
EXPRESSIONS = [
    "x[1:, ::-2]",
    "transpose(reshape(roll(x, 1, 1), [2, 6]))",
    "concat([x, tile(v, [1, 2]), repeat(x, 2, 1)], 1)",
    "split(pad(x, [[1, 2], [5, 0]], 'reflect'), [1, -1])",
    "sliding_window_view(x, 2, 1)[i]",
    "take(x, i, 0) * v / (x[0] * x[0] + 1)",
    "take_along_axis(x, reshape(i, [3, 1]), 1)",
    "(x[m], nonzero(m)[0])",
    "compact(x, m, 3)",
    "where(x > v, x, -v) + maximum(x, v)",
    "update(x, s_[m], v[:2])",
    *(
        f"index_reduce(x, i, v, 0, reduce='{reduce}', include_self={include_self})"
        for reduce in ("assign", "add", "mul", "mean", "amax")
        for include_self in (True, False)
    ),
]


def leaves(*values):
    return [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in values]


def random_leaves(dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(3, 4, dtype=dtype, generator=generator, requires_grad=True) for _ in "xv"]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_against_finite_differences(expression):
    function = ixjit.jit(f"lambda x, v, i, m: {expression}")

    def call(x, v):
        result = function(x, v, I, M)
        return tuple(result) if isinstance(result, list) else result

    assert torch.autograd.gradcheck(call, random_leaves())
    if "'mul'" not in expression:
        assert torch.autograd.gradgradcheck(call, random_leaves(), fast_mode=True)


def test_complex_gradients_follow_pytorchs_convention():
    function = ixjit.jit("x[i] * v / (x + 5)")
    assert torch.autograd.gradcheck(lambda x, v: function(x, I, v), random_leaves(torch.complex128))


@pytest.mark.parametrize(
    ("reduce", "x", "values", "x_grad", "values_grad"),
    [
        ("assign", [1, 9], [2, 3, 4], [0, 12], [0, 0, 12]),
        ("add", [1, 9], [2, 3, 4], [12, 12], [12, 12, 12]),
        ("mean", [1, 9], [2, 3, 4], [3, 12], [3, 3, 3]),
        ("mul", [2, 9], [0, 3, 4], [0, 12], [288, 0, 0]),
        ("amax", [4, 9], [4, 3, 4], [4, 12], [4, 0, 4]),
        ("amin", [1, 9], [np.nan, 3, np.nan], [0, 12], [6, 0, 6]),
    ],
)
def test_ties_zeros_and_duplicates(reduce, x, values, x_grad, values_grad):
    x, values = leaves(x, values)
    i, g = torch.zeros(3, dtype=int), torch.full((2,), 12.0, dtype=torch.float64)
    ixjit.put_along_axis(x, i, values, 0, reduce=reduce).backward(g)
    assert (x.grad.tolist(), values.grad.tolist()) == (x_grad, values_grad)
    named = ixjit.put_along_axis_grad(g, x.detach(), i, values.detach(), 0, reduce=reduce)
    assert [each.tolist() for each in named] == [x_grad, values_grad]


def test_only_what_needs_a_gradient_gets_one():
    x, v = random_leaves()
    first, second, positions = ixjit.jit("(x * 2, v * 3, nonzero(m)[0])")(x, v.detach(), M)
    assert [y.requires_grad for y in (first, second, positions)] == [True, False, False]
    first.sum().backward()
    assert (x.grad == 2).all()
    assert v.grad is None
    with torch.no_grad():
        assert not ixjit.flip(x).requires_grad


def test_methods_keywords_and_numpy_indices():
    class Lookup(torch.nn.Module):
        def __init__(self, scale):
            super().__init__()
            self.scale = scale

        @ixjit.jit
        def forward(self, x, i):
            return x[i] * self.scale

    for scale in (2, 3):
        (x,), i = leaves([1, 2, 3]), np.array([0, 0, 2])
        result = Lookup(scale)(i=i, x=x)
        i[:] = 1
        result.sum().backward()
        assert x.grad.tolist() == [2 * scale, 0, scale]


def test_a_gradient_is_never_lost_silently():
    x, v = random_leaves()
    for source, out in ((x, torch.empty(3, 4, dtype=x.dtype)), (v.detach(), x), (x, x)):
        with pytest.raises(ValueError, match="autograd"):
            ixjit.flip(source, out=out)
    with pytest.raises(TypeError, match="needs a gradient"):
        ixjit.minimum(np.zeros((3, 4)), x)
    with torch.no_grad():
        assert ixjit.copy(v, out=x) is x

    i = I.clone()
    result = ixjit.take(x, i)
    i += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_dict_of_results_has_gradients():
    function = ixjit.jit(lambda x: {"rows": x[[1, 1]], "twice": (x * 2, None)})
    x = torch.ones(3, requires_grad=True)
    result = function(x)
    (result["rows"].sum() + result["twice"][0][0]).backward()
    assert x.grad.tolist() == [2, 2, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "text", ["x % 2", "x % t", "x ** -1", "x ** -2", "x ** -3", "x ** 1", "x ** 5"]
)
def test_gradients_at_zeros_and_exact_multiples_are_pytorchs(text, dtype):
    function = eval(f"lambda x, t: ({text}) + 0 * x + 0 * t")
    gradients = []
    for each in (function, ixjit.jit(function)):
        x, t = leaves([-2, 5, 0, 1.5, -0.0, 6], [2, 2, 2, -0.5, 4, -3])
        gradients.append(torch.autograd.grad(each(x.to(dtype), t.to(dtype)).sum(), [x, t]))
    torch.testing.assert_close(*gradients, rtol=1e-6, atol=0)
