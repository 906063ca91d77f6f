"""The table of ATen operators against eager, on PyTorch's own sample inputs (OpInfo)."""

import itertools
import os

import pytest

import ixjit

torch = pytest.importorskip("torch")
op_db = pytest.importorskip("torch.testing._internal.common_methods_invocations").op_db
pytree = torch.utils._pytree

# For every sample of each: IXJIT_SAMPLES=1000 pytest tests/python/test_aten_table.py
SAMPLES = int(os.environ.get("IXJIT_SAMPLES", "4"))

NAMES = """
abs add addcdiv addcmul all amax amin aminmax any argmax argmin argwhere atleast_2d bincount
bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor block_diag
broadcast_tensors broadcast_to bucketize cat ceil chunk clamp clamp_max clamp_min clone column_stack
contiguous count_nonzero cumsum diag diag_embed diagflat diagonal diff div dot dsplit dstack eq exp
expand expand_as fill flatten flip fliplr floor floor_divide fmod full_like gather ge gt hsplit
hstack index_add index_copy index_fill index_put index_reduce index_select isfinite isinf isnan
isneginf isposinf le lerp linalg.vector_norm log log_softmax logical_and logical_not logical_or
logical_xor logsumexp lt masked_fill masked_scatter masked_select max maximum mean meshgrid min
minimum movedim mul nan_to_num nansum narrow ne neg new_full new_ones new_zeros
nn.functional.channel_shuffle nn.functional.cross_entropy nn.functional.embedding
nn.functional.embedding_bag nn.functional.glu nn.functional.hardtanh nn.functional.layer_norm
nn.functional.leaky_relu nn.functional.mse_loss nn.functional.nll_loss nn.functional.normalize
nn.functional.one_hot nn.functional.pad nn.functional.pixel_shuffle nn.functional.pixel_unshuffle
nn.functional.relu nn.functional.relu6 nn.functional.silu nn.functional.smooth_l1_loss
nn.functional.unfold nn.functional.upsample_nearest nonzero ones_like permute pow prod ravel
reciprocal remainder repeat repeat_interleave reshape reshape_as roll rot90 round rsqrt rsub scatter
scatter_add scatter_reduce searchsorted select select_scatter sigmoid sign slice_scatter softmax
split split_with_sizes sqrt square squeeze stack std sub sum t take take_along_dim tensor_split tile
to trace transpose tril triu true_divide trunc unbind unflatten unfold unsqueeze var var_mean view
view_as vsplit vstack where zero_ zeros_like
""".split()
OPERATORS = {op.full_name: op for op in op_db if op.name in NAMES}

# Their samples need what ixjit lacks: a tensor as a divisor or an exponent, decimals, a sorter.
ALWAYS_REFUSED = ("div.trunc", "div.floor", "fmod", "pow", "round.", "searchsorted")
ALWAYS_REFUSED += ("nn.functional.silu.complex",)


def outcome(function, tensors, needs_gradient):
    given = [x.detach().clone().requires_grad_(needs_gradient and x.requires_grad) for x in tensors]
    results = pytree.tree_leaves(function(*given))
    wanted = [x for x in given if x.requires_grad]
    seeds = [(y, torch.linspace(1, 2, y.numel()).view(y.shape)) for y in results if y.requires_grad]
    total = sum((y * seed).sum() for y, seed in seeds)
    gradients = torch.autograd.grad(total, wanted, materialize_grads=True) if seeds else []
    return results, gradients or [torch.zeros_like(x) for x in wanted]


def agrees(op, sample):
    """False if it is refused. It fails if it differs."""
    leaves, nesting = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
    others = [None if isinstance(x, torch.Tensor) else (x,) for x in leaves]

    def plain(*operands):
        given = iter(operands)
        first, args, kwargs = nesting.unflatten([x[0] if x else next(given) for x in others])
        return pytree.tree_leaves(op.op(first, *args, **kwargs))

    want = outcome(plain, tensors, True)
    try:
        got = outcome(ixjit.jit(plain), tensors, True)
    except ixjit.Error:
        return False
    # Some of PyTorch's sums of 16-bit floats round at each step.
    is_half = any(y.dtype in (torch.bfloat16, torch.float16) for y in (*tensors, *want[0]))
    rtol, atol = (3e-2, 0.2) if is_half else (1e-4, 1e-4)
    torch.testing.assert_close(
        got, want, rtol=rtol, atol=atol, equal_nan=True, msg=lambda why: f"{why}\n{sample}"
    )
    return True


def test_each_name_is_one_of_pytorchs():
    assert {op.name for op in OPERATORS.values()} == set(NAMES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_agrees_with_eager_or_is_refused(name):
    op, taken = OPERATORS[name], []
    dtypes = (
        torch.float32,
        torch.int64,
        *[torch.bfloat16, torch.uint8, torch.bool] * (SAMPLES > 4),
    )
    for dtype in filter(op.supported_dtypes("cpu").__contains__, dtypes):
        needs_gradient = dtype is torch.float32 and op.supports_autograd
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=needs_gradient))
        spread = itertools.islice(reversed(samples), 0, None, -(-len(samples) // SAMPLES) or 1)
        taken += [agrees(op, sample) for sample in spread]
        taken.append(any(taken) or any(agrees(op, sample) for sample in samples))
    assert any(taken) or name.startswith(ALWAYS_REFUSED)
