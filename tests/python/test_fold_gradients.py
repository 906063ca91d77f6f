"""The gradients of reductions, ragged batches and functions: PyTorch's, and finite differences."""

import pytest

import ixjit

torch = pytest.importorskip("torch")
OFFSETS = torch.tensor([1, 3, 3, 4, 7])

# Each with the same in PyTorch, where that has it.
CASES = {
    "sum(x, [0, 2])": lambda x: x.sum((0, 2)),
    "prod(x, 1)": lambda x: x.prod(1),
    "mean(x, -1, keepdims=True)": lambda x: x.mean(-1, keepdim=True),
    "amax(x.T, [0, 2])": lambda x: x.permute(2, 1, 0).amax((0, 2)),
    "amin(x)": lambda x: x.amin(),
    "cumsum(x, 1)": lambda x: x.cumsum(1),
    "cumsum(x, 0, True)": None,
    "x * x[:, :1] + x[0, 0]": lambda x: x * x[:, :1] + x[0, 0],
    "exp(x) * log(abs(x) + 1) + sqrt(x * x + 1)": lambda x: (
        x.exp() * (x.abs() + 1).log() + (x * x + 1).sqrt()
    ),
    "x ** 3 + (x * x + 1) ** -2 + floor(x)": lambda x: x**3 + (x * x + 1) ** -2 + x.floor(),
    "clip(x, -1, x[0] + 2)": lambda x: x.maximum(-x.new_ones(())).minimum(x[0] + 2),
    **{f"segment_reduce(x, o, '{how}', x[0, 0, 0])": None for how in "add mul mean amax".split()},
    "segment_softmax(x, o)": None,
    "segment_pad(x, o, 2)": None,
    "segment_unpad(x[:4], o)": None,
    "segment_unpad(x[:4, :, 0], o, 9)": None,
    "segment_take(x[:, 0, 0], o, [3, 0, 3])[0]": None,
    "repeat(x, [2, 0, 3], 1)": lambda x: x.repeat_interleave(torch.tensor([2, 0, 3]), 1),
    "abs(bitcast(x, 'c128'))": lambda x: torch.view_as_complex(x)[..., None].abs(),
}


def function_of(text):
    jitted = ixjit.jit(f"lambda x, o: {text}")
    return lambda x: jitted(x, OFFSETS)


@pytest.mark.parametrize("text", CASES)
def test_first_and_second_gradients_match_finite_differences(text):
    x = torch.randn(8, 3, 2, dtype=torch.float64, generator=torch.manual_seed(0)).requires_grad_()
    assert torch.autograd.gradcheck(function_of(text), x, fast_mode=True)
    if "prod" not in text and "mul" not in text:
        assert torch.autograd.gradgradcheck(function_of(text), x, fast_mode=True)


@pytest.mark.parametrize("text", [text for text, theirs in CASES.items() if theirs])
def test_ties_and_zeros_are_as_in_pytorch(text):
    x = torch.randint(-2, 3, (8, 3, 2), generator=torch.manual_seed(0)).double().requires_grad_()
    ours, theirs = function_of(text)(x), CASES[text](x)
    seed = torch.rand_like(theirs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, seed) for y in (ours, theirs)))
