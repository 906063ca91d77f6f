"""PyTorch's own functions and methods inside a jitted function."""

import pytest
from idioms import check, check_or_refused, check_refused, lines_of
from libraries import Library

import ixjit

TORCH = Library("torch")
torch = TORCH.module
MODULES = {"torch": torch, "F": torch.nn.functional}

REARRANGING = """
    x.view(-1, 3), x.view(x.size(0), 2, 3), x.view_as(y), z.reshape(shape=(-1,)), z.flatten(1), torch.flatten(z), x.unflatten(1, (2, 3))
    x.unsqueeze(1), x.unsqueeze(-1).squeeze(), x[:, :1].squeeze(1), torch.squeeze(x, 0), torch.atleast_3d(v), x.T.ravel()
    x.t(), z.transpose(0, -1), z.permute(dims=(2, 0, 1)), torch.permute(z, (1, 0, 2)), z.movedim(0, 2), z.mT, torch.swapaxes(z, 1, 2)
    z.transpose(1, 2).contiguous().view(len(z), -1), x.clone(), x.data, x.detach() + x
    v.expand(3, -1), v[:, None].expand_as(x), torch.broadcast_to(v, (2, len(v))), torch.broadcast_tensors(x, v[:, None])
    x.repeat(2, 1), x.tile(2), x.repeat_interleave(2, 0), torch.repeat_interleave(x, 3), v.repeat_interleave(j[:, 0])
    x.flip(0), torch.flip(z, (0, 2)), x.fliplr(), x.roll(2), torch.roll(x, (1, -len(x) // 2), (1, 0)), torch.rot90(x)
    x.narrow(1, 1, 3), x.select(0, -1), x.unfold(1, 3, 2), x.diagonal(1), torch.diag(v), torch.diag_embed(x), x.tril(), x.triu(2)
    x.split(4, 1), x.split([1, 5], -1), x.chunk(2), x.unbind(1), torch.tensor_split(x, 4, 1), torch.hsplit(x, 2)
    torch.cat([x, y]), torch.cat((x, k), dim=-1), torch.stack([x, y], 2), torch.hstack([v, v]), torch.vstack([x, y[0]]), torch.column_stack([v, x])
    F.pad(x, (1, 2)), F.pad(x, (0, -1, 1, 0), value=1.5), F.pad(v, (0, -len(v) % 4))
    [F.pad(z, (2, 1), mode) for mode in ("reflect", "replicate", "circular")]
    F.pixel_shuffle(x.repeat(4, 1, 1), 2), F.pixel_unshuffle(x[None, :4], 2), F.unfold(x[None, None], 2), F.channel_shuffle(x[..., None], 2)
    F.interpolate(x[None, None], scale_factor=2), torch.meshgrid(v, x[0], indexing="ij"), torch.block_diag(x, y)
    x.to(torch.float64), x.to(k), x.half(), k.float(), x.long(), x.bool(), x.type_as(k), x.to(x.device), x.to("cpu", torch.int16), x.type(torch.int32)
    x.new_zeros(len(x), 2), x.new_ones((2,), dtype=torch.int8), k.new_full((2, 2), 7), torch.zeros_like(x), torch.full_like(x, 2.5)
    x + torch.arange(6, device=x.device), x[torch.arange(x.size(0)), j[:, 0]], torch.arange(9.0)[i], torch.ones(6) - x
    x * x.dim() * x.numel() * x.size(-1) * x.element_size() * x.is_floating_point() * x.is_contiguous() + x.T.is_contiguous()
"""

INDEXING = """
    x.gather(1, j), torch.gather(x, 0, i[None] % 3), x.index_select(0, i), torch.take(x, i), torch.take_along_dim(x, j, 1)
    F.embedding(i, x), F.embedding(j % 4, x, padding_idx=1), F.one_hot(j, 6), F.one_hot(i)
    F.embedding_bag(i, x, torch.tensor([0, 2, 2])), F.embedding_bag(j % 4, x, mode="sum", per_sample_weights=y[:, :2])
    x.masked_fill(m, 0), x.masked_fill(m[0], float("-inf")), torch.where(m, x, y), torch.where(m, x, 0), x.where(m, y), torch.where(m, 1.0, 0.0)
    x.masked_select(m), m.nonzero(), torch.where(m), torch.nonzero(k, as_tuple=True), x[m].sum()
    x.scatter(1, j, y[:, :2]), x.scatter(1, j, 1.0), x.scatter_add(1, j // 2, y[:, :2]), torch.scatter(x, 0, i[None] % 3, y[:1, :5])
    [x.scatter_reduce(1, j // 3, y[:, :2], how, include_self=False) for how in ("sum", "mean", "amax", "amin")]
    x.index_add(0, i, y[i]), x.index_add(1, j[0], y[:, :2], alpha=2), x.index_copy(1, j[0], y[:, :2]), x.index_fill(0, i, -1)
    x.index_put((i,), y[0], accumulate=True), torch.slice_scatter(x, y[:, :2], 1, 1, 3), torch.select_scatter(x, v, 1, 0)
    torch.searchsorted(v.abs().cumsum(0), x), torch.bucketize(x, torch.tensor([-1.0, 0, 2])), torch.bincount(i, minlength=3)
"""

WRITING = """
    x.new_zeros(len(x), 6).index_add_(0, i, y[i])
    x.new_zeros(x.shape).scatter_add_(0, i.view(-1, 1).expand(-1, 6), y[i])
    s = torch.zeros(len(x), 6); s.index_add_(0, i, x[i]); s / s.shape[0] + s[0]
    s = torch.zeros(len(x), 6); s[1:] = x[:-1]; s += x; s
    x.masked_fill_(m, 2); y.scatter_(1, j, 0.5); x.index_fill_(0, i, 1); x * y
    x.index_copy_(1, j[0], y[:, :2] * 2); y.index_put_((i,), x[0], accumulate=True); y
    x.view(-1)[::5] = 0; y.t()[1].add_(v); z.select(1, 0).zero_(); z.unsqueeze(0).narrow(3, 1, 1).mul_(2); x
    x.clamp_(min=0.25).sub_(y, alpha=2).neg_(); y[0].copy_(k[1]); v.fill_(2); x.relu_()
    x.contiguous()[0] = 1; y.t().contiguous()[0] = 1; z.flatten()[0] = 1; v.to(v.dtype)[0] = 1; x
    x.diagonal(1).mul_(2); z.diagonal(0, 2, 0).zero_(); v.detach().add_(1); y.data[0] = 0; x + y
    w = v.expand(2, -1); v.mul_(2); w + 0
"""

COMPUTING = """
    torch.add(x, k), x.mul(2), x.div(4), torch.sub(x, y, alpha=2), k.div(2, rounding_mode="floor"), k.remainder(4), k.fmod(4), x.pow(2), x.neg(), +x
    x.abs(), x.exp(), (x.abs() + 1).log(), (x * x + 1).sqrt(), (x * x + 1).rsqrt(), x.floor(), x.round(), x.sign(), x.square(), k.exp()
    x.clamp(-1, 2), x.clamp(min=0), k.clamp_max(2), torch.maximum(x, y), torch.min(x, y), x.relu(), F.leaky_relu(x), x.sigmoid(), F.silu(x)
    x.eq(y), x.gt(0), torch.le(k, 1.5), m.logical_and(x), torch.logical_not(k), (x / y).isnan(), (x / y).isinf(), (x / y).isfinite()
    x.sum(), x.sum(0), z.sum((0, 2), keepdim=True), m.sum(), k.sum(dtype=torch.float32), x.mean(-1), x.prod(1), m.any(0), m.all()
    x.amax(1), x.max(), x.min(0).values, x.max(1, keepdim=True)[1], x.argmax(), x.argmin(1), x.cumsum(0), torch.diff(x), m.count_nonzero()
    x.softmax(-1), F.log_softmax(x, 0), x.var(1), x.std(), x.norm(dim=1), F.normalize(x), x.trace(), F.dropout(x, 0.5, training=False)
    x.max(1)
    F.relu6(x * 3), F.hardtanh(x), x.clamp(y), torch.clamp(x, y - 1, y + 1), torch.nan_to_num(k / 0), (x * x + 1).pow_(-0.5), x[:1].var(0).isnan()
    F.layer_norm(x, (6,), y[0]), F.cross_entropy(x, j[:, 0]), F.mse_loss(x, y), F.smooth_l1_loss(x, y), F.glu(x), x.logsumexp(1)
    x.add(y, alpha=0.1), x.lerp(y, 0.25), x.addcmul(x, y), torch.var_mean(x, 0), v.dot(v), x.div(1.5, rounding_mode="floor"), x.norm(p=float("inf"))
    x.masked_scatter(m, y)
"""

IDIOMS = lines_of(REARRANGING + INDEXING + WRITING + COMPUTING)


@pytest.mark.parametrize("line", IDIOMS)
def test_an_idiom_gives_what_pytorch_gives(line):
    check(TORCH, line, MODULES)


@pytest.mark.parametrize("line", IDIOMS)
def test_an_idiom_has_pytorchs_gradient(line):
    check(TORCH, line, MODULES, sizes=[4], needs_gradient=True)


@pytest.mark.parametrize("dtype", ["uint8", "bfloat16"])
def test_no_idiom_differs_on_another_dtype(dtype, subtests):
    for line in IDIOMS:
        with subtests.test(line), torch.inference_mode():
            check_or_refused(TORCH, line, MODULES, dtype)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("torch.sort(x)", "PyTorch's sort cannot take a traced value.*outside the jitted function"),
        ("x.tanh()", "PyTorch's tanh"),
        ("F.linear(x, y)", "PyTorch's linear"),
        ("F.dropout(x)", "PyTorch's dropout"),
        ("x * x.stride(0)", "PyTorch's stride"),
        ("x.requires_grad_()", "new leaf"),
        ("x.unsqueeze_(0)", "unsqueeze_"),
        ("x.to('meta')", "another device"),
        ("x.unfold(1, 2, 2).zero_()", "cannot write through unfold"),
        ("x.detach_()", "detach_"),
        ("s = torch.zeros(4, 6); s[0].add_(x[0]); s", "shares its memory"),
        ("x.index_select(0, i - 1)", "it is -1"),
        ("x.gather(1, j - 6)", "out of range"),
        ("F.embedding(i - 1, x)", "out of range"),
        ("x.index_add(0, i - 1, y[i])", "out of range"),
        ("F.one_hot(i, 2)", "out of range"),
    ],
)
def test_a_refusal_says_what_and_why(line, message):
    check_refused(TORCH, line, MODULES, message)


def test_the_functions_of_transformers_run_as_they_are():
    llama = pytest.importorskip("transformers.models.llama.modeling_llama")
    swin = pytest.importorskip("transformers.models.swin.modeling_swin")
    for function, arguments in {
        llama.apply_rotary_pos_emb: lambda n: [(2, 4, n, 8), (2, 2, n, 8), (2, n, 8), (2, n, 8)],
        llama.repeat_kv: lambda n: [(2, 2, n, 8), 3],
        swin.window_partition: lambda n: [(n, 8, 12, 5), 4],
        swin.window_reverse: lambda n: [(6 * n, 4, 4, 5), 4, 8, 12],
    }.items():
        jitted, before = ixjit.jit(function), ixjit.stats()["plans"]
        for n in range(3, 20):
            given = [torch.randn(x) if isinstance(x, tuple) else x for x in arguments(n)]
            torch.testing.assert_close(jitted(*given), function(*given))
        assert ixjit.stats()["plans"] - before <= 4, function


@pytest.mark.parametrize(
    "line",
    [
        "x[torch.arange(x.size(0), device=x.device), j[:, 0]]",
        "x * (torch.arange(len(x))[:, None] > j[:, :1])",
    ],
)
def test_a_range_of_a_changing_length_pins_nothing(line):
    before = ixjit.stats()["plans"]
    check(TORCH, line, MODULES, sizes=range(10, 22))
    assert ixjit.stats()["plans"] - before <= 4


@pytest.mark.parametrize(
    "line",
    [
        "x * torch.arange(len(x)).sum()",
        "x * len(torch.arange(len(x)))",
        "s = torch.arange(len(x)); s[-1] = 5; v * s",
        "v * torch.arange(len(x)).to(torch.float32).flip(0)",
    ],
)
def test_any_other_use_of_it_is_right_too(line):
    check(TORCH, line, MODULES, sizes=range(4, 9))


def test_autocast_is_followed():
    f = ixjit.jit(lambda x: torch.nn.functional.pad(x, (1, 1), "reflect"))
    x = torch.ones(2, 3, dtype=torch.bfloat16)
    assert f(x).dtype is torch.bfloat16
    with torch.autocast("cpu"):
        assert f(x).dtype is torch.nn.functional.pad(x, (1, 1), "reflect").dtype is torch.float32
